//! Moves the code that evaluates a nest's bounds out of a loop whose blocks do their own counting.

use super::{counting::Counter, designator::whole_variable};
use crate::{
    Acc, Op, Result, Value,
    dialect::{LoopOp, LoopRangeValues},
    ffi::{
        Use, ValueExt, ValueKey,
        op_interface::{self, EffectKind},
    },
};
use melior::ir::ValueLike;
use rustc_hash::{FxHashMap, FxHashSet};
use std::iter;

pub struct BoundsAhead<'a> {
    /// In order, each with whether the body needs it too.
    ops: Vec<(Op<'a>, bool)>,
}

impl<'a> BoundsAhead<'a> {
    /// Returns none if the nest would not do the same afterwards.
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
                    pending.extend(uses_in(op).filter_map(|(_, value)| Op::defining(value)));
                }
            }
            needed
        };
        let bounds_of = |levels: &[Counter<'a>]| {
            Vec::from_iter(levels.iter().flat_map(Counter::bounds).filter_map(Op::defining))
        };
        let variables = || nest.iter().filter_map(|level| Op::defining(level.variable));
        let effects =
            || starts.iter().copied().filter(|&op| !can_repeat(acc, op) && !allocates(op));
        let outside = needed_by(&mut effects().chain(bounds_of(nest)));

        let is_in_body = |r#use: Use<'a>| {
            let mut around = iter::once(r#use.user).chain(r#use.user.ancestors());
            !around.any(|op| all.contains(&op) || counting.contains(&op))
        };
        let stays = |op: &Op<'a>| {
            !outside.contains(op) || op.results().flat_map(ValueExt::uses).any(is_in_body)
        };
        let inside = needed_by(&mut starts.iter().copied().filter(stays).chain(variables()));

        // Otherwise the code after the loop may read the variable's last value.
        let is_private = |level: &Counter<'a>| {
            let whole = whole_variable(acc, level.variable);
            r#loop.op().operands().any(|clause| clause == whole)
        };
        let inner_bounds = needed_by(&mut bounds_of(&nest[1..]).into_iter());
        let is_sound = nest.iter().all(is_private)
            && effects().all(|op| op.block() == Some(nest[0].start))
            && variables().all(|variable| !inner_bounds.contains(&variable))
            && outside.intersection(&inside).all(|&op| can_repeat(acc, op));
        let ops = starts.iter().filter(|op| outside.contains(op));
        is_sound.then(|| Self { ops: ops.map(|&op| (op, inside.contains(&op))).collect() })
    }

    /// Ahead of the loop, its private copies are still their originals.
    pub fn apply(
        self,
        acc: Acc<'a>,
        r#loop: LoopOp<'a>,
        nest: &[Counter<'a>],
    ) -> Result<Vec<LoopRangeValues<'a>>> {
        let clauses = r#loop.private_clauses().into_iter();
        let mut outside: FxHashMap<ValueKey, Value> =
            clauses.map(|clause| (clause.private().key(), clause.original())).collect();
        let builder = acc.before(r#loop.op());
        for (op, stays) in self.ops {
            let early = if stays { builder.insert(op.copy())? } else { op };
            early.move_to(builder.position());
            for (r#use, value) in Vec::from_iter(uses_in(early)) {
                outside.get(&value.key()).inspect(|&&value| r#use.set(value));
            }
            outside.extend(op.results().map(ValueExt::key).zip(early.results()));
        }
        let range = |level: &Counter<'a>| {
            let [start, end, step] =
                level.bounds().map(|value| outside.get(&value.key()).copied().unwrap_or(value));
            LoopRangeValues { start, end, step, ..level.range }
        };
        Ok(nest.iter().map(range).collect())
    }
}

/// The operands of `op` and of all that is in it.
fn uses_in(op: Op<'_>) -> impl Iterator<Item = (Use<'_>, Value<'_>)> {
    iter::once(op).chain(op.descendants()).flat_map(|user| {
        user.operands().enumerate().map(move |(index, value)| (Use { user, index }, value))
    })
}

fn can_repeat<'a>(acc: Acc<'a>, op: Op<'a>) -> bool {
    acc.view(op).is_some()
        || op.results().any(|result| acc.kernel_passing(result.r#type()).is_some())
        || op_interface::effects(op)
            .is_some_and(|effects| effects.iter().all(|&(kind, _)| kind == EffectKind::Read))
            && op.regions().len() == 0
}

fn allocates(op: Op<'_>) -> bool {
    op.name() == "fir.alloca"
}
