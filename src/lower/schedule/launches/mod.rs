//! Makes several launches of a stepwise construct on a GPU, where gangs can wait for each other in no other way.
//!
//! The construct becomes a data region. Each parallel loop is a launch, the code between two is one
//! with a single gang, and the host runs the loops and branches around them.

mod cells;
mod clauses;
mod plan;
mod rewrite;

use super::{super::Target, kernels};
use crate::{
    Acc, Op, Result,
    analysis::Analysis,
    dialect::{ComputeOp, ELSE_REALLOCATES, LoopMode, LoopOp, marks::Mark},
    ffi::Trait,
};
use plan::Plan;
use rustc_hash::FxHashSet;

pub use plan::changes_descriptor;

pub fn split_all<'a>(acc: Acc<'a>, stepwise: &[ComputeOp<'a>], target: &dyn Target) -> Result<()> {
    let is_wanted = |it: &ComputeOp| it.device().is_some() && target.at(it.op()).has_lanes();
    let constructs = Vec::from_iter(stepwise.iter().copied().filter(is_wanted));
    constructs.iter().try_for_each(|&construct| forbid_reallocation(acc, construct))?;
    let (mut analysis, mut candidates) = (Analysis::new(acc), Vec::new());
    for construct in constructs {
        let loops = kernels::parallel_loops(&mut analysis, construct)?;
        if !loops.is_empty()
            && (construct.is_kernels() || are_all_settled(construct, &loops))
            && let Some(changing) = clauses::changing(&mut analysis, construct)?
        {
            candidates.push((construct, loops, changing));
        }
    }
    for (construct, _, changing) in &candidates {
        changing.iter().try_for_each(|&clause| clauses::hold_on_stack(acc, *construct, clause))?;
    }
    let (mut analysis, mut plans) = (Analysis::new(acc), Vec::new());
    for (construct, loops, _) in candidates {
        plans.extend(Plan::of(&mut analysis, construct, &loops)?.map(|plan| (construct, plan)));
    }
    plans.into_iter().try_for_each(|(construct, plan)| rewrite::apply(acc, construct, plan))
}

/// A loop that is left between the launches must not use a gang's variables as its own.
fn are_all_settled<'a>(construct: ComputeOp<'a>, launches: &[LoopOp<'a>]) -> bool {
    let launches = FxHashSet::from_iter(launches.iter().map(|r#loop| r#loop.op()));
    let mut loops = construct.op().descendants().into_iter().filter_map(LoopOp::of);
    loops.all(|r#loop| {
        r#loop.mode() != LoopMode::Independent
            || Mark::ScalarsSettled.is_on(r#loop.op())
            || r#loop.op().ancestors().any(|outer| launches.contains(&outer))
    })
}

/// Each kernel has a descriptor of its own, so no other code would find the new memory.
fn forbid_reallocation<'a>(acc: Acc<'a>, construct: ComputeOp<'a>) -> Result<()> {
    let is_marked = |op: &Op| op.name() == "scf.if" && op.attribute(ELSE_REALLOCATES).is_some();
    for choice in construct.op().post_order_where(|op| is_marked(&op) && op.results().len() == 0) {
        for op in choice.operations_in(1).into_iter().rev() {
            match op.has_trait(Trait::Terminator) {
                true => acc.before(op).refuse_to_reallocate()?,
                false => op.erase(),
            }
        }
    }
    Ok(())
}
