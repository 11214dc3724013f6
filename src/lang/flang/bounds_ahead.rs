//! Moves the code that evaluates a nest's bounds out of a loop whose blocks do their own counting.

use super::{
    components::replace_operands,
    counting::Counter,
    designator::{key, whole_variable},
};
use crate::{
    Acc, Op, Result, Rewriter, Value,
    dialect::{LoopOp, LoopRangeValues},
    language::{Use, uses},
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::iter;

pub struct BoundsAhead<'a> {
    /// The operations that go ahead of the loop, in order, each with whether the body needs it too.
    ops: Vec<(Op<'a>, bool)>,
}

impl<'a> BoundsAhead<'a> {
    /// Finds the code that evaluates the bounds. Returns none if moving it would change what the
    /// nest does.
    pub fn plan(acc: Acc<'a>, r#loop: LoopOp<'a>, nest: &[Counter<'a>]) -> Option<Self> {
        let counting = nest.iter().flat_map(|level| level.counting().chain([level.first_store]));
        let counting = FxHashSet::from_iter(counting);
        let starts = nest.iter().flat_map(|level| level.start.ops());
        let starts = Vec::from_iter(starts.filter(|op| !counting.contains(op)));
        let all = FxHashSet::from_iter(starts.iter().copied());
        let needed_by = |roots: &mut dyn Iterator<Item = Op<'a>>| {
            let (mut pending, mut needed) = (Vec::from_iter(roots), FxHashSet::default());
            while let Some(op) = pending.pop() {
                if all.contains(&op) && needed.insert(op) {
                    pending.extend(operands_in(op).filter_map(Op::defining));
                }
            }
            needed
        };
        let bounds_of = |levels: &[Counter<'a>]| {
            Vec::from_iter(levels.iter().flat_map(Counter::bounds).filter_map(Op::defining))
        };
        let variables = || nest.iter().filter_map(|level| Op::defining(level.variable));
        let effects = || starts.iter().copied().filter(|&op| !acc.can_repeat(op) && !allocates(op));
        let outside = needed_by(&mut effects().chain(bounds_of(nest)));

        let is_in_body = |r#use: Use<'a>| {
            let mut around = iter::once(r#use.user).chain(r#use.user.ancestors());
            !around.any(|op| all.contains(&op) || counting.contains(&op))
        };
        let stays =
            |op: &Op<'a>| !outside.contains(op) || op.results().flat_map(uses).any(is_in_body);
        let inside = needed_by(&mut starts.iter().copied().filter(stays).chain(variables()));

        // A DO variable must be private, or the code after the loop could read its last value.
        let is_private = |level: &Counter<'a>| {
            let whole = whole_variable(acc, level.variable);
            r#loop.op().operands().any(|clause| clause == whole)
        };
        let inner_bounds = needed_by(&mut bounds_of(&nest[1..]).into_iter());
        let is_sound = nest.iter().all(is_private)
            && effects().all(|op| op.block() == Some(nest[0].start))
            && variables().all(|variable| !inner_bounds.contains(&variable))
            && outside.intersection(&inside).all(|&op| acc.can_repeat(op));
        let ops = starts.iter().filter(|op| outside.contains(op));
        is_sound.then(|| Self { ops: ops.map(|&op| (op, inside.contains(&op))).collect() })
    }

    /// Moves or copies the code ahead of the loop, and returns the ranges that it computes there.
    pub fn apply(
        self,
        rewriter: &Rewriter<'a>,
        r#loop: LoopOp<'a>,
        nest: &[Counter<'a>],
    ) -> Result<Vec<LoopRangeValues<'a>>> {
        // Ahead of the loop, its private copies are still their originals.
        let clauses = r#loop.private_clauses().into_iter();
        let mut outside =
            FxHashMap::from_iter(clauses.map(|it| (key(it.private()), it.original())));
        let ahead = rewriter.acc().builder_before(r#loop.op())?;
        for (op, stays) in self.ops {
            let placed = match stays {
                true => rewriter.copy_with(&ahead, op)?,
                false => rewriter.move_op(op, &ahead).map(|()| op)?,
            };
            let users = Vec::from_iter(iter::once(placed).chain(placed.descendants()));
            replace_operands(rewriter, &users, &outside)?;
            if stays {
                outside.extend(op.results().map(key).zip(placed.results()));
            }
        }
        let range = |level: &Counter<'a>| {
            let [start, end, step] =
                level.bounds().map(|value| outside.get(&key(value)).copied().unwrap_or(value));
            LoopRangeValues::inclusive(start, end, step)
        };
        Ok(nest.iter().map(range).collect())
    }
}

/// The operands of `op` and of all that is in it.
fn operands_in(op: Op<'_>) -> impl Iterator<Item = Value<'_>> {
    iter::once(op).chain(op.descendants()).flat_map(Op::operands)
}

fn allocates(op: Op<'_>) -> bool {
    op.name() == "fir.alloca"
}
