//! Makes a construct's first reads once, ahead of it.
//!
//! In `parallel loop` over `1, size(a)`, each gang would read `a`'s descriptor while others already
//! run a body that may, for all that is known, write it.

use crate::{
    Acc, Op, RecipeKind, Result, Value,
    analysis::{Action, RegionAccesses},
    dialect::{ComputeOp, is_acc_op},
    ffi::{
        Use, ValueExt, ValueKey,
        op_interface::{self, EffectKind},
    },
};
use melior::ir::ValueLike;
use rustc_hash::{FxHashMap, FxHashSet};

/// Returns whether any moved. The host must be able to read what the construct does.
pub fn hoist<'a>(
    acc: Acc<'a>,
    construct: ComputeOp<'a>,
    region: &RegionAccesses<'a>,
) -> Result<bool> {
    let (mut outside, mut unavailable) = (FxHashMap::default(), FxHashSet::default());
    for clause in construct.private_clauses() {
        match clause.kind() {
            // Nothing has written the copy yet.
            RecipeKind::Firstprivate => {
                _ = outside.insert(clause.private().key(), clause.original())
            }
            _ => _ = unavailable.insert(clause.private().key()),
        }
    }
    let mut is_shared: FxHashMap<Op, bool> = FxHashMap::default();
    let reads = region.touches.iter().take_while(|touch| touch.action() == Action::Read);
    for touch in reads.clone() {
        *is_shared.entry(touch.op).or_insert(true) &= region.origin(touch.root()).is_none();
    }
    let first_change = region.touches.get(reads.count()).map(|touch| touch.op);

    let entry = construct.op().region(0).entry().into_iter().flat_map(|entry| entry.ops());
    let mut candidates = Vec::new();
    for op in entry.take_while(|&op| op.regions().len() == 0 && Some(op) != first_change) {
        if only_reads(acc, op) && !op.operands().any(|value| unavailable.contains(&value.key())) {
            candidates.push(op);
        } else {
            unavailable.extend(op.results().map(ValueExt::key));
        }
    }
    let moves = |op: Op<'a>| is_shared.get(&op) == Some(&true) && acc.view(op).is_none();
    let mut needed = FxHashSet::default();
    for &op in candidates.iter().rev() {
        if moves(op) || needed.contains(&op) {
            needed.insert(op);
            needed.extend(op.operands().filter_map(Op::defining));
        }
    }
    let builder = acc.before(construct.op());
    for op in candidates.into_iter().filter(|op| needed.contains(op)) {
        let early = if moves(op) { op } else { builder.insert(op.copy())? };
        early.move_to(builder.position());
        use_outside(early, &outside);
        outside.extend(op.results().map(ValueExt::key).zip(early.results()));
    }
    Ok(!needed.is_empty())
}

fn only_reads<'a>(acc: Acc<'a>, op: Op<'a>) -> bool {
    let reads = |effects: Vec<_>| effects.into_iter().all(|(kind, _)| kind == EffectKind::Read);
    // Flang's scopes claim to write, to keep their place.
    let is_synthetic = op.results().any(|result| acc.kernel_passing(result.r#type()).is_some());
    !is_acc_op(op)
        && (is_synthetic || acc.view(op).is_some() || op_interface::effects(op).is_some_and(reads))
}

fn use_outside<'a>(user: Op<'a>, outside: &FxHashMap<ValueKey, Value<'a>>) {
    for (index, operand) in user.operands().enumerate() {
        outside.get(&operand.key()).inspect(|&&value| Use { user, index }.set(value));
    }
}
