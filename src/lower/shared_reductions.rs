//! Loop reductions into variables that all gangs share.
//!
//! Each becomes a reduction of the construct too, so that a gang collects its partial result on its
//! own and the launcher combines them in gang order.

use super::{
    access::{Accesses, accesses_in, is_local_to, is_synthetic, storage_of},
    launch::Share,
    loop_mode::num_gangs,
};
use crate::{
    Acc, Op, RecipeKind, Result, Value,
    dialect::Clause,
    ffi::{
        Use, ValueExt,
        op_interface::{self, EffectKind},
    },
    recipe::Storage,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// Returns the loops that must combine under a lock instead, because their variable changes from
/// one iteration of a divided loop to the next. Returns none, with nothing changed, if the
/// construct must run as one gang.
pub fn promote<'a>(
    acc: Acc<'a>,
    construct: Op<'a>,
    shares: &[(Op<'a>, Share)],
) -> Result<Option<Vec<Op<'a>>>> {
    let accesses = accesses_in(acc, construct);
    let shared_loops: FxHashSet<Op> = shares.iter().map(|&(op, _)| op).collect();
    let hoister = Hoister { acc, construct, accesses: &accesses };
    let mut promoted = Vec::new();
    let (mut locked, mut seen): (Vec<Op>, FxHashSet<Storage>) = Default::default();
    for clause in Clause::all_in(construct).filter(|clause| clause.kind == RecipeKind::Reduction) {
        let storage = storage_of(acc, clause.original());
        let Some(access) = accesses
            .get(&storage)
            .filter(|access| !is_local_to(construct, access.root) && seen.insert(storage))
        else {
            continue;
        };
        // Each gang would add the whole result of a loop that they all run in full.
        let is_common = |clause: &Clause<'a>| {
            let owners = clause.private().uses().into_iter().map(|r#use| r#use.user);
            owners.chain(clause.op.ancestors()).any(|op| shared_loops.contains(&op))
        };
        if num_gangs(construct).is_empty() && !access.reductions.iter().all(is_common) {
            return Ok(None);
        }
        let is_alike = |other: &Clause<'a>| {
            other.op.attribute("recipe") == clause.op.attribute("recipe")
                && other.op.operands().eq(clause.op.operands())
        };
        match hoister
            .slice_of(clause)
            .filter(|_| access.uses == 0 && access.reductions.iter().all(is_alike))
        {
            Some(slice) => promoted.push((access, slice)),
            None if access
                .reductions
                .iter()
                .all(|clause| clause.op.ancestors().any(|op| shared_loops.contains(&op))) =>
            {
                locked.extend(
                    access
                        .reductions
                        .iter()
                        .flat_map(|clause| clause.private().uses())
                        .map(|r#use| r#use.user),
                );
            }
            None => return Ok(None),
        }
    }

    let mut partials = Vec::new();
    for (access, slice) in promoted {
        let partial = hoister.copy_out(&slice)?;
        access.reductions.iter().for_each(|clause| Use { user: clause.op, index: 0 }.set(partial));
        partials.push(partial);
    }
    Clause::add_all(construct, RecipeKind::Reduction, &partials);
    Ok(Some(locked))
}

struct Hoister<'r, 'a> {
    acc: Acc<'a>,
    construct: Op<'a>,
    accesses: &'r Accesses<'a>,
}

impl<'a> Hoister<'_, 'a> {
    /// The clause, last, and what it needs from inside the construct, if all of that can be
    /// computed ahead of the construct.
    fn slice_of(&self, clause: Clause<'a>) -> Option<Vec<Op<'a>>> {
        let mut needed = FxHashSet::default();
        let mut pending: Vec<Value> = clause.op.operands().collect();
        while let Some(value) = pending.pop() {
            if self.construct.defines_inside(value) {
                let op = Op::defining(value).filter(|&op| self.is_invariant(op))?;
                if needed.insert(op) {
                    pending.extend(op.operands());
                }
            } else if is_local_to(self.construct, value) && self.original_of(value).is_none() {
                return None;
            }
        }
        let in_order = self.construct.descendants_where(|op| needed.contains(op));
        Some(in_order.chain([clause.op]).collect())
    }

    fn is_invariant(&self, op: Op<'a>) -> bool {
        if op.regions().len() > 0 || Clause::of(op).is_some() {
            return false;
        }
        // What is guarded may not be safe to compute unguarded.
        let is_unconditional =
            op.parent() == Some(self.construct) && op.block() == self.construct.region(0).entry();
        let is_never_written = |value: Value<'a>| {
            self.accesses
                .get(&storage_of(self.acc, value))
                .is_none_or(|access| !access.is_written && access.reductions.is_empty())
        };
        self.acc.view(op).is_some()
            || is_synthetic(self.acc, op)
            || op_interface::effects(op).is_some_and(|effects| {
                (is_unconditional || op.operand_count() == 0)
                    && effects.into_iter().all(|(kind, on)| {
                        kind == EffectKind::Read && on.is_some_and(is_never_written)
                    })
            })
    }

    /// What a firstprivate copy starts as.
    fn original_of(&self, private: Value<'a>) -> Option<Value<'a>> {
        Op::defining(private)
            .and_then(Clause::of)
            .filter(|clause| clause.kind == RecipeKind::Firstprivate)
            .map(Clause::original)
    }

    /// Clones a slice ahead of the construct, and returns the result of its last operation.
    fn copy_out(&self, slice: &[Op<'a>]) -> Result<Value<'a>> {
        let builder = self.acc.before(self.construct);
        let mut outside = FxHashMap::default();
        let mut last = None;
        for &op in slice {
            let copy = builder.insert(op.copy())?;
            for (index, operand) in op.operands().enumerate() {
                let original =
                    || self.original_of(operand).filter(|_| is_local_to(self.construct, operand));
                outside
                    .get(&operand.key())
                    .copied()
                    .or_else(original)
                    .inspect(|&value| Use { user: copy, index }.set(value));
            }
            outside.extend(op.results().map(ValueExt::key).zip(copy.results()));
            last = copy.result(0);
        }
        Ok(last.expect("a slice ends in a clause"))
    }
}
