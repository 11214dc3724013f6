//! Makes a construct's first reads once, ahead of it.
//!
//! Take a `parallel loop` whose bound is the size of an array. Each gang would read the array's
//! descriptor while others already run a body that may, for all that is known, write it. That race
//! would cost the construct its gangs. A read that comes before the region's first write or assertion gives the
//! same value ahead of the construct, where it races with nothing.

use crate::{
    Acc, Op, RecipeKind,
    analysis::{Action, RegionAccesses},
    dialect::{ComputeOp, is_acc_op},
    ffi::ValueExt,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// Moves those reads, and returns whether there were any. The construct must use the host's memory.
pub fn hoist<'a>(acc: Acc<'a>, construct: ComputeOp<'a>, region: &RegionAccesses<'a>) -> bool {
    let copies = construct.private_clauses().into_iter();
    let unset = copies.filter(|clause| clause.kind() != RecipeKind::Firstprivate);
    let mut unavailable = FxHashSet::from_iter(unset.map(|clause| clause.private().key()));
    let mut is_shared: FxHashMap<Op, bool> = FxHashMap::default();
    let reads =
        region.accesses.iter().take_while(|it| it.action() == Action::Read && !it.is_assertion());
    for access in reads.clone() {
        *is_shared.entry(access.op).or_insert(true) &= region.origin(access.root()).is_none();
    }
    let first_change = region.accesses.get(reads.count()).map(|access| access.op);

    let entry = construct.op().region(0).entry().into_iter().flat_map(|entry| entry.ops());
    let mut candidates = Vec::new();
    for op in entry.take_while(|&op| op.regions().len() == 0 && Some(op) != first_change) {
        let is_available = op.operands().all(|value| !unavailable.contains(&value.key()));
        if is_available && !is_acc_op(op) && acc.can_repeat(op) {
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
    let (mut outside, position) = (super::hoist::ahead_of(construct), construct.op().before());
    for op in candidates.into_iter().filter(|op| needed.contains(op)) {
        match moves(op) {
            true => outside.move_op(op, position),
            false => _ = outside.insert(op, position),
        }
    }
    !needed.is_empty()
}
