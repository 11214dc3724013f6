//! Finds the clauses whose original may be touched while their region runs.
//!
//! A `firstprivate` is read as each gang or iteration starts, and a reduction is combined as each gang
//! ends. If the region reaches the original by another name, one more copy must stand in for it.

use crate::{
    Acc, RecipeKind, Result,
    analysis::{Action, Analysis, Index, RegionAccesses},
    dialect::{LoopMode, LoopOp, marks::Mark},
};
use rustc_hash::FxHashSet;

pub fn isolate_for_loop<'a>(analysis: &mut Analysis<'a>, r#loop: LoopOp<'a>) -> Result<()> {
    let has_firstprivate =
        r#loop.private_clauses().iter().any(|clause| clause.kind() == RecipeKind::Firstprivate);
    if has_firstprivate && r#loop.mode() != LoopMode::Sequential {
        let region = analysis.region(r#loop.op(), &FxHashSet::default())?;
        isolate(analysis.acc(), &region, false);
    }
    Ok(())
}

pub fn isolate_for_gangs<'a>(acc: Acc<'a>, region: &RegionAccesses<'a>) {
    isolate(acc, region, true);
}

fn isolate<'a>(acc: Acc<'a>, region: &RegionAccesses<'a>, combines_early: bool) {
    let mut combines = Index::default();
    let reductions =
        region.of_clauses.iter().filter(|touch| combines_early && touch.action() == Action::Reduce);
    reductions.for_each(|touch| combines.insert(touch));
    for touch in &region.of_clauses {
        let Some(clause) = touch.clause else { continue };
        let is_touched = |index: &Index<'a>, counts: fn(Action) -> bool| {
            !index.overlapping(touch, counts).is_empty()
        };
        let is_at_risk = match (clause.kind(), touch.action()) {
            (RecipeKind::Firstprivate, _) => {
                is_touched(&region.index, |action| action != Action::Read)
                    || is_touched(&combines, |_| true)
            }
            (_, Action::Reduce) => combines_early && is_touched(&region.index, |_| true),
            _ => false,
        };
        if is_at_risk {
            Mark::Isolated.set(acc.context(), clause.op());
        }
    }
}
