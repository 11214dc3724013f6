//! The changes that a lowering may make to directives.

use crate::{
    Builder, Error, Result, Rewriter, Value,
    dialect::{ComputeOp, DefaultClause, LoopMode, LoopOp, LoopRangeValues, PrivateClause},
};
use melior::ir::ValueLike;

impl<'a> Rewriter<'a> {
    /// Starts an `acc.loop` where `builder` inserts. Its region is empty: the caller gives it blocks,
    /// the first of which takes an induction variable for each range.
    pub fn start_loop(
        &self,
        builder: &Builder<'a>,
        ranges: &[LoopRangeValues<'a>],
        mode: LoopMode,
    ) -> Result<LoopOp<'a>> {
        self.check_block(Some(builder.position().block()))?;
        LoopOp::build(builder, ranges, mode)
    }

    /// Replaces the ranges of a loop. The caller keeps its induction variables in step.
    pub fn set_ranges(&self, r#loop: LoopOp<'a>, ranges: &[LoopRangeValues<'a>]) -> Result<()> {
        self.check_inside(r#loop.op())?;
        let mut values = ranges.iter().flat_map(|range| [range.start, range.end, range.step]);
        values.try_for_each(|value| self.acc().check_value(value))?;
        r#loop.set_ranges(self.context(), ranges);
        self.log.borrow_mut().changed.push(r#loop.op());
        Ok(())
    }

    /// Leaves a collapsed loop with one iteration of a range, the first.
    pub fn keep_first_iteration(&self, r#loop: LoopOp<'a>, range: usize) -> Result<()> {
        self.check_inside(r#loop.op())?;
        let mut ranges = r#loop.ranges();
        let missing = || Error::invalid(format!("the loop has no range {range}"));
        let values = ranges.get_mut(range).ok_or_else(missing)?;
        *values = LoopRangeValues { end: values.start, is_inclusive: true, ..*values };
        r#loop.set_ranges(self.context(), &ranges);
        Ok(())
    }

    /// Makes a clause on a section name all of `part` instead. Its region must not use the copy yet,
    /// and its recipe must be one that lowering replaces.
    pub fn narrow_clause(&self, clause: PrivateClause<'a>, part: Value<'a>) -> Result<()> {
        self.check_inside(clause.op())?;
        self.acc().check_value(part)?;
        let pointee = self.acc().pointer_like(part.r#type())?.pointee()?;
        clause.entry().rename(part, pointee);
        Ok(())
    }

    /// Removes `default(none)`, for a front end that has checked it on its own variables.
    pub fn remove_default_none(&self, construct: ComputeOp<'a>) -> Result<()> {
        self.check_inside(construct.op())?;
        if construct.directive().default_clause() == Some(DefaultClause::None) {
            construct.directive().set_default_clause(self.context(), None);
        }
        Ok(())
    }
}
