//! Makes several launches of `kernels` on a GPU, where gangs can wait for each other in no other way.
//!
//! The construct becomes a data region. Each parallel loop is a launch, the code between two is one
//! with a single gang, and the host runs the loops and branches around them.

mod cells;
mod plan;
mod rewrite;

use super::{super::Target, kernels};
use crate::{
    Acc, Op, Result,
    analysis::Analysis,
    dialect::{ComputeOp, ELSE_REALLOCATES, marks::Mark},
    ffi::Trait,
};
use plan::Plan;

pub use plan::changes_descriptor;

/// Returns whether it changed any.
pub fn split_all<'a>(acc: Acc<'a>, ops: &[Op<'a>], target: &dyn Target) -> Result<bool> {
    let is_wanted = |it: &ComputeOp| {
        it.is_kernels() && Mark::Target.is_on(it.op()) && target.at(it.op()).has_lanes()
    };
    let constructs =
        Vec::from_iter(ops.iter().filter_map(|&op| ComputeOp::of(op)).filter(is_wanted));
    constructs.iter().try_for_each(|&construct| forbid_reallocation(acc, construct))?;
    let (mut analysis, mut plans) = (Analysis::new(acc), Vec::new());
    for &construct in &constructs {
        let loops = kernels::parallel_loops(&mut analysis, construct)?;
        plans.extend(Plan::of(&mut analysis, construct, &loops)?.map(|plan| (construct, plan)));
    }
    plans.into_iter().try_for_each(|(construct, plan)| rewrite::apply(acc, construct, plan))?;
    Ok(!constructs.is_empty())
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
