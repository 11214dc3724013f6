//! Finds the clauses whose original may be accessed while their region runs.
//!
//! A `firstprivate` is read as each gang or iteration starts, and a reduction is combined as each gang
//! ends. If the region reaches the original by another name, one more copy must stand in for it.

use super::StageContext;
use crate::{
    Acc, RecipeKind, Result,
    analysis::{Action, Index, RegionAccesses},
    dialect::LoopMode,
};
use rustc_hash::FxHashSet;

/// Isolates each `firstprivate` of a loop whose iterations may write the original.
pub fn isolate_loop_clauses(stage: &mut StageContext<'_, '_>) -> Result<()> {
    for r#loop in stage.loops() {
        let has_firstprivate =
            r#loop.private_clauses().iter().any(|clause| clause.kind() == RecipeKind::Firstprivate);
        if has_firstprivate && r#loop.mode() != LoopMode::Sequential {
            let region = stage.analysis().region(r#loop.op(), &FxHashSet::default())?;
            isolate(stage.acc, &region, false);
        }
    }
    Ok(())
}

/// Isolates the clauses of a construct of many gangs, one of which may end before another starts.
pub fn isolate_for_gangs<'a>(acc: Acc<'a>, region: &RegionAccesses<'a>) {
    isolate(acc, region, true);
}

fn isolate<'a>(acc: Acc<'a>, region: &RegionAccesses<'a>, combines_early: bool) {
    let mut combines = Index::default();
    let reductions = region
        .of_clauses
        .iter()
        .filter(|access| combines_early && access.action() == Action::Reduce);
    reductions.for_each(|access| combines.insert(access));
    for access in &region.of_clauses {
        let Some(clause) = access.clause else { continue };
        let is_accessed = |index: &Index<'a>, counts: fn(Action) -> bool| {
            !index.overlapping(access, counts).is_empty()
        };
        let is_at_risk = match (clause.kind(), access.action()) {
            (RecipeKind::Firstprivate, _) => {
                is_accessed(&region.index, |action| action != Action::Read)
                    || is_accessed(&combines, |_| true)
            }
            (_, Action::Reduce) => combines_early && is_accessed(&region.index, |_| true),
            _ => false,
        };
        if is_at_risk {
            clause.set_isolated(acc.context(), true);
        }
    }
}
