//! Finds the touches of any operation in a construct.

use crate::{
    Op,
    analysis::{RegionAccesses, Touch},
    dialect::ComputeOp,
};
use rustc_hash::FxHashMap;
use std::ops::RangeInclusive;

/// The planning is recursive, and looks at each touch once for each region around it.
const DEEPEST: usize = 64;

pub struct Layout<'r, 'a> {
    pub region: &'r RegionAccesses<'a>,
    positions: FxHashMap<Op<'a>, RangeInclusive<usize>>,
}

impl<'r, 'a> Layout<'r, 'a> {
    /// Returns none for a construct that is nested too deeply.
    pub fn of(construct: ComputeOp<'a>, region: &'r RegionAccesses<'a>) -> Option<Self> {
        let (mut ops, mut deepest) = (vec![construct.op()], 0);
        construct.op().walk(|op, depth| {
            ops.push(op);
            deepest = deepest.max(depth);
        });
        let mut positions = FxHashMap::<Op, RangeInclusive<usize>>::default();
        for (position, &op) in ops.iter().enumerate().rev() {
            let last = op.children().last().map_or(position, |child| *positions[&child].end());
            positions.insert(op, position..=last);
        }
        (deepest <= DEEPEST).then_some(Self { region, positions })
    }

    /// Of `op` and all that is in it.
    pub fn positions(&self, op: Op<'a>) -> RangeInclusive<usize> {
        self.positions[&op].clone()
    }

    /// Those of `op` and all that is in it.
    pub fn touches_in(&self, op: Op<'a>) -> &'r [Touch<'a>] {
        self.touches_between(self.positions(op))
    }

    /// Those of `op` alone.
    pub fn touches_of(&self, op: Op<'a>) -> &'r [Touch<'a>] {
        let position = *self.positions(op).start();
        self.touches_between(position..=position)
    }

    fn touches_between(&self, positions: RangeInclusive<usize>) -> &'r [Touch<'a>] {
        let touches = &self.region.touches;
        let start = touches.partition_point(|touch| touch.position < *positions.start());
        &touches[start..touches.partition_point(|touch| touch.position <= *positions.end())]
    }
}

/// Whether `op` runs one of its regions once, or none.
pub fn is_branch(op: Op<'_>) -> bool {
    op.name().ends_with(".if")
}
