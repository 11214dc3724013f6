//! Marks the loads that a GPU's loop need make only once, such as those of a record's descriptors.
//!
//! LLVM cannot move them itself, since it does not know that the loop's stores leave them alone. A
//! load is marked if nothing in the kernel writes its memory, if its address is the same in each
//! iteration, and if each iteration reaches it. The compute stage then makes it ahead of the loop,
//! unless that has no iteration.

use super::StageContext;
use crate::{
    Op, Result,
    analysis::{Access, Action, Code, Root},
    dialect::{LoopOp, PrivateClause, schedule::set_invariant},
    ffi::Block,
};
use rustc_hash::FxHashSet;

pub fn mark_on_gpus(stage: &mut StageContext<'_, '_>) -> Result<()> {
    for construct in stage.constructs() {
        let loops = construct.op().descendants().into_iter().filter_map(LoopOp::of);
        let loops = Vec::from_iter(loops.filter(|r#loop| !r#loop.ranges().is_empty()));
        if stage.target.at(construct.op()).has_lanes() && !loops.is_empty() {
            let code = Code::of(stage.analysis(), construct.op())?;
            loops.into_iter().for_each(|r#loop| mark(&code, r#loop));
        }
    }
    Ok(())
}

fn mark<'a>(code: &Code<'a>, r#loop: LoopOp<'a>) {
    // A load that follows an assertion or a STOP may be valid only because of it.
    let may_stop = |access: &Access<'a>| matches!(access.root(), Root::Output | Root::Anything);
    let first_stop = code.accesses_in(r#loop.op()).iter().find(|access| may_stop(access));
    let is_reached = |&op: &Op<'a>| first_stop.is_none_or(|it| *code.span(op).end() < it.position);
    let is_constant = |access: &Access<'a>| {
        code.region.origin(access.root()).is_none()
            && code.region.index.overlapping(access, |action| action != Action::Read).is_empty()
    };
    let mut invariant = FxHashSet::default();
    for op in r#loop.op().region(0).entry().into_iter().flat_map(Block::ops).take_while(is_reached)
    {
        let is_the_same = |operand| {
            !r#loop.op().defines_inside(operand)
                || Op::defining(operand).is_some_and(|source| invariant.contains(&source))
        };
        if code.acc.can_repeat(op)
            && op.results().len() > 0
            && PrivateClause::of(op).is_none()
            && op.operands().all(is_the_same)
            && code.accesses_in(op).iter().all(is_constant)
        {
            invariant.insert(op);
            if !code.accesses_in(op).is_empty() {
                set_invariant(code.acc.context(), op);
            }
        }
    }
}
