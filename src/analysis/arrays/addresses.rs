//! Recognizes the raw addresses that cannot lead to an array.

use crate::{Op, Value, ffi::ValueExt};
use rustc_hash::FxHashSet;
use std::iter;

/// A chain of parts that is longer than this counts as an unknown address.
const PART_DEPTH: usize = 8;

fn is_part(op: Op<'_>) -> bool {
    op.name() == "llvm.getelementptr"
}

/// The `llvm.alloca` that `address` lies in.
pub fn slot_of(address: Value<'_>) -> Option<Op<'_>> {
    let bases = iter::successors(Op::defining(address), |&op| {
        Op::defining(op.operand(0).filter(|_| is_part(op))?)
    });
    bases.take(PART_DEPTH).find(|op| op.name() == "llvm.alloca")
}

/// Whether an `llvm.alloca` is only loaded from and stored to, so that no memref is made of it.
pub fn stays_put(slot: Op<'_>) -> bool {
    !leads_elsewhere(slot, |user, index| match (user.name(), index) {
        ("llvm.load", _) | ("llvm.store", 1) => Some(false),
        _ => is_part(user).then_some(true),
    })
}

/// Whether the address that `op` takes is only compared, as in a check for overlap.
pub fn only_compares(op: Op<'_>) -> bool {
    !leads_elsewhere(op, |user, _| match user.name() {
        "arith.cmpi" | "llvm.icmp" => Some(false),
        "llvm.inttoptr" | "llvm.ptrtoint" | "llvm.getelementptr" => Some(true),
        name => name.starts_with("arith.").then_some(true),
    })
}

/// Follows the uses of the results of `start`. For each, `follows` says whether to go on with the
/// user's results, or gives none for a use that it does not allow. Returns whether there is such a use.
fn leads_elsewhere<'a>(start: Op<'a>, follows: impl Fn(Op<'a>, usize) -> Option<bool>) -> bool {
    let (mut pending, mut seen) = (vec![start], FxHashSet::default());
    while let Some(op) = pending.pop() {
        for r#use in op.results().flat_map(ValueExt::uses) {
            match follows(r#use.user, r#use.index) {
                Some(true) if seen.insert(r#use.user) => pending.push(r#use.user),
                Some(_) => {}
                None => return true,
            }
        }
    }
    false
}
