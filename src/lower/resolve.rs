//! The resolve stage. It takes a prepared module, and leaves each construct with a single target:
//!
//! - no `device_type` is left, and a loop has just the ranges that its clauses are about;
//! - a construct holds the loops of the routines that it calls, where its target can divide those;
//! - each private clause has a recipe, filled under the target's limits unless someone chose it.

use super::{StageContext, routines};
use crate::{
    Acc, Op, Result,
    dialect::{DeviceType, DirectiveOp, Kind, LoopMode, LoopOp},
    ffi::ValueExt,
    recipe::{Replace, assign_recipes_by_frame},
};
use melior::ir::ValueLike;

pub fn run(stage: &mut StageContext<'_, '_>) -> Result<()> {
    stage.edit(make_versions)?;
    stage.edit(routines::inline)?;
    stage.edit(choose_device_types)?;
    stage.edit(fill_recipes)
}

fn make_versions(stage: &mut StageContext<'_, '_>) -> Result<()> {
    if !stage.target.has_devices() {
        return stage.keep_analyses();
    }
    stage.target.make_versions(stage.acc, stage.module)
}

/// Leaves each directive with only the clauses that apply to its target.
fn choose_device_types(stage: &mut StageContext<'_, '_>) -> Result<()> {
    let all = stage.acc_ops();
    for op in
        all.iter().filter(|it| it.kind.takes_clauses() || it.kind == Kind::Routine).map(|it| it.op)
    {
        if let Some(device) = DeviceType::choose(op, stage.target.at(op).device_types()) {
            keep_clauses(stage.acc, op, device)?;
        }
    }
    Ok(())
}

fn fill_recipes(stage: &mut StageContext<'_, '_>) -> Result<()> {
    let stack_limit = |frame: Op| stage.target.at(frame).stack_limit();
    assign_recipes_by_frame(stage.acc, stage.module, Replace::ForTarget, &stack_limit)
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
