//! The resolve stage. It takes a prepared module, and leaves each construct with a single target:
//!
//! - no `device_type` is left, and a loop has just the ranges that its clauses are about;
//! - a construct holds the loops of the routines that it calls, where its target can divide those;
//! - each private clause has a recipe, filled under the target's limits unless someone chose it.

use super::{Target, routines};
use crate::{
    Acc, Op, Result,
    dialect::{DeviceType, DirectiveOp, Kind, LoopMode, LoopOp},
    ffi::ValueExt,
    recipe::{Replace, assign_recipes_by_frame},
};
use melior::ir::ValueLike;

pub fn run<'a>(acc: Acc<'a>, module: Op<'a>, target: &dyn Target) -> Result<()> {
    target.make_versions(acc, module)?;
    if target.has_devices() || target.has_many_gangs() {
        routines::inline(acc, module, target)?;
    }
    let has_clauses =
        |op: &Op| Kind::of(*op).is_some_and(|kind| kind.takes_clauses() || kind == Kind::Routine);
    for op in module.descendants_where(has_clauses) {
        if let Some(device) = DeviceType::choose(op, target.at(op).device_types()) {
            keep_clauses(acc, op, device)?;
        }
    }
    assign_recipes_by_frame(acc, module, Replace::ForTarget, &|frame| {
        target.at(frame).stack_limit()
    })
}

fn keep_clauses<'a>(acc: Acc<'a>, op: Op<'a>, device: DeviceType) -> Result<()> {
    let context = acc.context();
    if let Some(r#loop) = LoopOp::of(op) {
        return r#loop
            .keep_clauses(context, device)
            .map_or(Ok(()), |depth| split(acc, r#loop, depth));
    }
    match DirectiveOp::of(op) {
        Some(directive) => directive.keep_clauses(context, device),
        None => device.keep_clauses(context, op),
    }
    Ok(())
}

/// Moves the ranges past `depth` to a sequential loop inside. A front end collapses as many loops
/// as any device asks for, and this device may ask for fewer.
fn split<'a>(acc: Acc<'a>, r#loop: LoopOp<'a>, depth: usize) -> Result<()> {
    let (inductions, ranges): (Vec<_>, Vec<_>) = r#loop.checked_ranges()?.into_iter().unzip();
    if ranges.len() <= depth || r#loop.op().results().len() > 0 {
        return Ok(());
    }
    let inner = LoopOp::build(&acc.before(r#loop.op()), &ranges[depth..], LoopMode::Sequential)?;
    let body = inner.op().region(0);
    body.take_body(r#loop.op().region(0));
    let types: Vec<_> = inductions[..depth].iter().map(ValueLike::r#type).collect();
    let (inside, outer) =
        acc.before(r#loop.op()).open_block(r#loop.op(), &types, Kind::Loop.terminator().name())?;
    inner.op().move_to(inside.position());
    r#loop.set_ranges(acc.context(), &ranges[..depth]);

    let entry = body.entry().expect("the loop had induction variables");
    let kept =
        inductions[depth..].iter().map(|old| entry.add_argument(old.r#type(), old.location()));
    let replacements = outer.into_iter().chain(kept).collect::<Vec<_>>();
    inductions.iter().zip(replacements).for_each(|(old, new)| old.replace_with(new));
    entry.erase_leading_arguments(inductions.len());
    Ok(())
}
