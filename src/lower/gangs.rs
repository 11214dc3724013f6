//! Decides which loops are divided among gangs, and whether a construct can have several.
//!
//! Fewer gangs than were asked for are always allowed, so every doubt ends in one gang.

use super::{
    access::{Accesses, accesses_in, is_local_to, storage_of},
    launch::Share,
    loop_mode::{LoopMode, has_gang_clause, num_gangs},
};
use crate::{
    Acc, Op, RecipeKind, Result, TypeCategory, Value,
    dialect::{self, Clause, is_compute, is_loop},
    ffi::Block,
};
use melior::ir::attribute::DenseI32ArrayAttribute;
use rustc_hash::{FxHashMap, FxHashSet};

/// The loops that gangs share, or none if the construct must run as one gang.
pub fn plan<'a>(
    acc: Acc<'a>,
    construct: Op<'a>,
    gang_routines: &FxHashSet<String>,
) -> Result<Option<Vec<(Op<'a>, Share)>>> {
    let mut accesses: Option<Accesses> = None;
    let mut shares: Vec<(Op, Share)> = Vec::new();
    let mut pending: Vec<Op> = children(construct);
    while let Some(op) = pending.pop() {
        // A routine's loops do not know their gang, so each gang that called it would run them all.
        if op.text("callee").is_some_and(|callee| gang_routines.contains(&*callee)) {
            return Ok(None);
        }
        match share_of(op) {
            Some(share) => {
                let is_implied: bool = share != Share::Divided || !has_gang_clause(op);
                if is_implied
                    && leaves_private_data(
                        acc,
                        construct,
                        op,
                        accesses.get_or_insert_with(|| accesses_in(acc, construct)),
                    )?
                {
                    return Ok(None);
                }
                shares.push((op, share));
            }
            None if !is_compute(op) => pending.extend(children(op)),
            None => {}
        }
    }
    let has_work: bool = shares.iter().any(|&(_, share)| share == Share::Divided);
    Ok((has_work || !num_gangs(construct).is_empty()).then_some(shares))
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
    let is_gang: bool = has_gang_clause(op);
    let is_shared: bool = match LoopMode::of(op) {
        LoopMode::Sequential => false,
        LoopMode::Auto => is_gang || op.attribute("combined").is_some(),
        LoopMode::Independent => true,
    };
    let holds_gang_loop =
        || op.descendants().into_iter().any(|nested| is_loop(nested) && has_gang_clause(nested));
    (is_shared && (is_gang || !holds_gang_loop()))
        .then(|| if can_divide(op) { Share::Divided } else { Share::FirstGang })
}

/// Whether other code uses what the loop computes into a gang's own array or reduces into a gang's
/// own scalar. Each gang would see only its share of that, which a loop with no `gang` does not expect.
fn leaves_private_data<'a>(
    acc: Acc<'a>,
    construct: Op<'a>,
    r#loop: Op<'a>,
    all: &Accesses<'a>,
) -> Result<bool> {
    let inside: Accesses = accesses_in(acc, r#loop);
    let mut results: Vec<Value> = reduced_by(r#loop);
    for access in inside.values() {
        if !access.reductions.is_empty()
            || access.is_written && acc.category(access.value)? != TypeCategory::SCALAR
        {
            results.push(access.value);
        }
    }
    Ok(results.into_iter().map(|value| storage_of(acc, value)).any(|storage| {
        let uses_inside: usize = inside.get(&storage).map_or(0, |access| access.uses);
        all.get(&storage)
            .is_some_and(|access| access.uses > uses_inside && is_local_to(construct, access.root))
    }))
}

fn reduced_by(r#loop: Op<'_>) -> Vec<Value<'_>> {
    Clause::all_on(r#loop)
        .into_iter()
        .filter(|clause| clause.kind == RecipeKind::Reduction)
        .map(Clause::original)
        .collect()
}

/// Puts each outermost independent loop of a kernels construct in a parallel construct of its own,
/// so that it finishes before the next starts.
pub fn split_kernels<'a>(acc: Acc<'a>, kernels: Op<'a>) -> Result<()> {
    let counts: Vec<Value> = num_gangs(kernels);
    let condition: Vec<Value> =
        kernels.operand_group(dialect::ComputeGroups::of(kernels).condition);
    let mut pending: Vec<Op> = children(kernels);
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
                    .keyword("numGangsDeviceType", "[#acc.device_type<none>]");
            }
            let (body, _) = builder.open_block(header.regions(1).build()?, &[], "acc.yield")?;
            Clause::all_on(op).into_iter().for_each(|clause| clause.op.move_to(body.position()));
            op.move_to(body.position());
        } else if !is_compute(op) {
            pending.extend(children(op));
        }
    }
    Ok(())
}

/// Scalars are shared in a kernels construct, so a temporary with no `private` would be raced for.
fn writes_shared_scalar<'a>(acc: Acc<'a>, r#loop: Op<'a>) -> Result<bool> {
    for access in accesses_in(acc, r#loop).values() {
        let is_temporary: bool =
            access.is_written || !access.reductions.is_empty() && access.uses > 0;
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
    let mut pending: Vec<String> = Vec::new();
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
    let mut routines: FxHashSet<String> = FxHashSet::default();
    while let Some(name) = pending.pop() {
        pending.extend(callers.remove(&name).unwrap_or_default());
        routines.insert(name);
    }
    routines
}
