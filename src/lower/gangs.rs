//! Decides which loops are divided among gangs, and whether a construct can have several.
//!
//! Fewer gangs than were asked for are always allowed, so every doubt ends in one gang.

use super::{
    access::{accesses_in, is_local_to},
    hazards::Hazards,
    launch::Share,
    loop_mode::{LoopMode, has_gang_clause, has_inner_level, num_gangs},
};
use crate::{
    Acc, Op, Result, TypeCategory,
    dialect::{self, ANY_DEVICE, Clause, is_compute, is_loop},
    ffi::{Block, Region},
};
use melior::ir::attribute::DenseI32ArrayAttribute;
use rustc_hash::{FxHashMap, FxHashSet};
use std::iter;

/// The loops that gangs share, or none if the construct must run as one gang.
pub fn plan<'a>(
    acc: Acc<'a>,
    construct: Op<'a>,
    gang_routines: &FxHashSet<String>,
) -> Option<Vec<(Op<'a>, Share)>> {
    let mut shares = Vec::new();
    let mut pending = children(construct);
    while let Some(op) = pending.pop() {
        // A routine's loops do not know their gang, so each gang that called it would run them all.
        if op.text("callee").is_some_and(|callee| gang_routines.contains(&*callee)) {
            return None;
        }
        match share_of(op) {
            Some(share) => shares.push((op, share)),
            None if !is_compute(op) => pending.extend(children(op)),
            None => {}
        }
    }
    let has_work = shares.iter().any(|&(_, share)| share == Share::Divided);
    ((has_work || !num_gangs(construct).is_empty()) && is_safe(acc, construct, &shares))
        .then_some(shares)
}

/// A program that says `gang` or `num_gangs` answers for races and for the code that each gang
/// repeats. Where gangs are our idea, the result must be that of one gang.
fn is_safe<'a>(acc: Acc<'a>, construct: Op<'a>, shares: &[(Op<'a>, Share)]) -> bool {
    let is_implied = |&&(op, share): &&(Op, Share)| share != Share::Divided || !has_gang_clause(op);
    let implied: FxHashSet<Op> = shares.iter().filter(is_implied).map(|&(op, _)| op).collect();
    if implied.is_empty() {
        return true;
    }
    let common: FxHashSet<Op> = shares.iter().map(|&(op, _)| op).collect();
    let hazards = Hazards::of(acc, construct, &common, &implied);
    let is_asked_for = (!num_gangs(construct).is_empty()
        || common.iter().any(|&op| has_gang_clause(op)))
        && !implied.iter().any(|&op| has_inner_level(op));
    let has_other_result = || {
        hazards.races()
            || hazards.repeats_an_effect()
            || implied.iter().any(|&op| may_repeat(op, construct))
    };
    !hazards.splits_own_data() && (is_asked_for || !has_other_result())
}

/// Whether `op` may run again, and so race with the gangs that are still in its last run.
fn may_repeat<'a>(op: Op<'a>, construct: Op<'a>) -> bool {
    let mut enclosing =
        iter::once(op).chain(op.ancestors()).take_while(|&outer| outer != construct);
    enclosing.any(|outer| {
        let is_in_entry =
            outer.block().and_then(Block::region).and_then(Region::entry) == outer.block();
        !is_in_entry || outer != op && !outer.name().ends_with(".if")
    })
}

/// Last first, to be popped in order.
fn children(op: Op<'_>) -> Vec<Op<'_>> {
    let mut children: Vec<Op> =
        op.regions().flat_map(|region| region.blocks()).flat_map(Block::ops).collect();
    children.reverse();
    children
}

fn can_divide(r#loop: Op<'_>) -> bool {
    LoopMode::of(r#loop) == LoopMode::Independent
        && !r#loop.operand_group(0).is_empty()
        && r#loop.results().len() == 0
}

/// None for what every gang runs in full.
fn share_of(op: Op<'_>) -> Option<Share> {
    if !is_loop(op) {
        return None;
    }
    let is_gang = has_gang_clause(op);
    let is_shared = match LoopMode::of(op) {
        LoopMode::Sequential => false,
        LoopMode::Auto => is_gang || op.attribute("combined").is_some(),
        LoopMode::Independent => true,
    };
    let holds_gang_loop = || op.descendants_where(|&nested| is_loop(nested)).any(has_gang_clause);
    (is_shared && (is_gang || !holds_gang_loop()))
        .then(|| if can_divide(op) { Share::Divided } else { Share::FirstGang })
}

/// Puts each outermost independent loop of a kernels construct in a parallel construct of its own,
/// so that it finishes before the next starts.
pub fn split_kernels<'a>(acc: Acc<'a>, kernels: Op<'a>) -> Result<()> {
    let counts = num_gangs(kernels);
    let condition = kernels.operand_group(dialect::ComputeGroups::of(kernels).condition);
    let mut pending = children(kernels);
    while let Some(op) = pending.pop() {
        if is_loop(op) && can_divide(op) && !writes_shared_scalar(acc, op)? {
            let builder = acc.before(op);
            let mut header = builder.op("acc.parallel").operand_groups(&[
                &[],
                &[],
                &counts,
                &[],
                &[],
                &condition,
                &[],
                &[],
                &[],
                &[],
                &[],
            ]);
            if !counts.is_empty() {
                let segments = DenseI32ArrayAttribute::new(acc.context(), &[counts.len() as i32]);
                header = header
                    .attribute("numGangsSegments", segments)
                    .own_attribute("numGangsDeviceType", ANY_DEVICE);
            }
            let (body, _) = builder.open_block(header.regions(1).build()?, &[], "acc.yield")?;
            Clause::all_on(op).into_iter().for_each(|clause| clause.op.move_to(body.position()));
            op.move_to(body.position());
            op.set_attribute("gang", acc.own_attribute(ANY_DEVICE));
        } else if !is_compute(op) {
            pending.extend(children(op));
        }
    }
    Ok(())
}

/// Scalars are shared in a kernels construct, so a temporary with no `private` would be raced for.
fn writes_shared_scalar<'a>(acc: Acc<'a>, r#loop: Op<'a>) -> Result<bool> {
    for access in accesses_in(acc, r#loop).values() {
        let is_temporary = access.is_written || !access.reductions.is_empty() && access.uses > 0;
        if is_temporary
            && !is_local_to(r#loop, access.root)
            && !acc.category(access.value)?.intersects(TypeCategory::AGGREGATE)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The functions that hold a loop for gangs outside any compute construct, or call one that does.
pub fn gang_routines(module: Op<'_>) -> FxHashSet<String> {
    let function_of = |op: Op| {
        op.ancestors()
            .take_while(|&op| !is_compute(op))
            .find_map(|op| op.text("sym_name"))
            .map(String::from)
    };
    let mut callers: FxHashMap<String, Vec<String>> = FxHashMap::default();
    let mut pending = Vec::new();
    module.walk(|op, _| {
        if op.name() == "acc.routine" && op.attribute("gang").or(op.attribute("gangDim")).is_some()
        {
            pending.extend(op.text("func_name").map(String::from));
        } else if is_loop(op) && (has_gang_clause(op) || LoopMode::of(op) == LoopMode::Independent)
        {
            pending.extend(function_of(op));
        } else if let Some(callee) = op.text("callee") {
            callers.entry(callee.into()).or_default().extend(function_of(op));
        }
    });
    let mut routines = FxHashSet::default();
    while let Some(name) = pending.pop() {
        pending.extend(callers.remove(&name).unwrap_or_default());
        routines.insert(name);
    }
    routines
}
