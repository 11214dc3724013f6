//! `acc.loop`.

use super::Directive;
use crate::{
    Builder, Error, Op, Result, Value,
    dialect::{Kind, Level, LoopMode, LoopOp, LoopRangeValues},
};
use melior::ir::{Type, ValueLike};
use std::ops::{Range, RangeInclusive};

/// The values of one induction variable. `start..end` and `start..=end` convert into it.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct LoopRange<'a> {
    start: Value<'a>,
    end: Value<'a>,
    step: Option<Value<'a>>,
    is_inclusive: bool,
}

impl<'a> From<Range<Value<'a>>> for LoopRange<'a> {
    fn from(range: Range<Value<'a>>) -> Self {
        Self { start: range.start, end: range.end, step: None, is_inclusive: false }
    }
}

impl<'a> From<RangeInclusive<Value<'a>>> for LoopRange<'a> {
    fn from(range: RangeInclusive<Value<'a>>) -> Self {
        Self { is_inclusive: true, ..Self::from(*range.start()..*range.end()) }
    }
}

impl<'a> LoopRange<'a> {
    /// Steps by `step`, which may be negative, in place of 1.
    pub fn step(self, step: Value<'a>) -> Self {
        Self { step: Some(step), ..self }
    }

    fn values(self, builder: &Builder<'a>) -> Result<LoopRangeValues<'a>> {
        let Self { start, end, is_inclusive, .. } = self;
        let step = self.step.map_or_else(|| builder.integer(start.r#type(), 1), Ok)?;
        Ok(LoopRangeValues { start, end, step, is_inclusive })
    }
}

/// The kind of a [`Directive`] that is `loop`.
pub struct Loop<'a> {
    ranges: Vec<LoopRange<'a>>,
    mode: LoopMode,
    levels: Vec<Level>,
}

impl<'a> Builder<'a> {
    /// Starts an `independent` `acc.loop`. Several ranges, outermost first, are collapsed.
    pub fn loop_over(
        &self,
        ranges: impl IntoIterator<Item = impl Into<LoopRange<'a>>>,
    ) -> Directive<'a, Loop<'a>> {
        let ranges: Vec<LoopRange> = ranges.into_iter().map(Into::into).collect();
        Directive::new(
            self,
            Kind::Loop,
            Loop { ranges, mode: LoopMode::Independent, levels: Vec::new() },
        )
    }
}

impl<'a> Directive<'a, Loop<'a>> {
    /// Adds `gang`.
    pub fn gang(self) -> Self {
        self.level(Level::Gang)
    }

    /// Adds `worker`.
    pub fn worker(self) -> Self {
        self.level(Level::Worker)
    }

    /// Adds `vector`.
    pub fn vector(self) -> Self {
        self.level(Level::Vector)
    }

    /// Makes the loop `seq`.
    pub fn sequential(mut self) -> Self {
        self.kind.mode = LoopMode::Sequential;
        self
    }

    /// Makes the loop `auto`.
    pub fn auto(mut self) -> Self {
        self.kind.mode = LoopMode::Auto;
        self
    }

    fn level(mut self, level: Level) -> Self {
        self.kind.levels.push(level);
        self
    }

    /// Inserts the loop. `body` is given the induction variables, and need not terminate its block.
    pub fn build<T>(
        self,
        body: impl FnOnce(&Builder<'a>, &[Value<'a>]) -> Result<T>,
    ) -> Result<Op<'a>> {
        let (builder, Loop { ranges, mode, levels }) = (&self.builder, &self.kind);
        if self.condition.is_some() || self.queues.queue.is_some() || self.queues.waits.is_some() {
            return self.refuse("if, async or wait");
        }
        if ranges.is_empty() {
            return Err(Error::invalid("a loop needs at least one range").at(builder.location()));
        }
        let header = || {
            let values = ranges.iter().map(|range| range.values(builder));
            let r#loop = LoopOp::build(builder, &values.collect::<Result<Vec<_>>>()?, *mode)?;
            levels.iter().for_each(|&level| r#loop.add_level(builder.context(), level));
            if ranges.len() > 1 {
                r#loop.set_collapse(builder.context(), ranges.len());
            }
            Ok(r#loop.directive())
        };
        self.insert(header, |op| {
            let types: Vec<Type> = ranges.iter().map(|range| range.start.r#type()).collect();
            let (inside, indices) = builder.add_block(op, 0, &types)?;
            body(&inside, &indices)?;
            Kind::Loop.terminator().start(&inside, &[]).build().map(drop)
        })
    }
}
