//! `acc.loop`.

use super::Directive;
use crate::{Builder, Error, Op, Result, Value, dialect::ANY_DEVICE, ffi::attribute, ir::types_of};
use melior::ir::{
    ValueLike,
    attribute::{ArrayAttribute, IntegerAttribute},
};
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
}

/// The kind of a [`Directive`] that is `loop`.
pub struct Loop<'a> {
    ranges: Vec<LoopRange<'a>>,
    mode: &'static str,
    levels: Vec<&'static str>,
}

impl<'a> Builder<'a> {
    /// Starts an `independent` `acc.loop`. Several ranges, outermost first, are collapsed.
    pub fn loop_over(
        &self,
        ranges: impl IntoIterator<Item = impl Into<LoopRange<'a>>>,
    ) -> Directive<'a, Loop<'a>> {
        let ranges: Vec<LoopRange> = ranges.into_iter().map(Into::into).collect();
        Directive::new(self, "acc.loop", Loop { ranges, mode: "independent", levels: Vec::new() })
    }
}

impl<'a> Directive<'a, Loop<'a>> {
    /// Adds `gang`.
    pub fn gang(self) -> Self {
        self.level("gang")
    }

    /// Adds `worker`.
    pub fn worker(self) -> Self {
        self.level("worker")
    }

    /// Adds `vector`.
    pub fn vector(self) -> Self {
        self.level("vector")
    }

    /// Makes the loop `seq`.
    pub fn sequential(mut self) -> Self {
        self.kind.mode = "seq";
        self
    }

    /// Makes the loop `auto`.
    pub fn auto(mut self) -> Self {
        self.kind.mode = "auto_";
        self
    }

    fn level(mut self, level: &'static str) -> Self {
        self.kind.levels.push(level);
        self
    }

    /// Inserts the loop. `body` is given the induction variables, and need not terminate its block.
    pub fn build<T>(
        self,
        body: impl FnOnce(&Builder<'a>, &[Value<'a>]) -> Result<T>,
    ) -> Result<Op<'a>> {
        let (builder, Loop { ranges, mode, levels }) = (&self.builder, &self.kind);
        if self.schedule.condition.is_some()
            || self.schedule.queue.is_some()
            || self.schedule.waits.is_some()
        {
            return self.refuse("if, async or wait");
        }
        if ranges.is_empty() {
            return Err(Error::invalid("a loop needs at least one range").at(builder.location()));
        }
        self.insert(|entries| {
            let (starts, ends): (Vec<Value>, Vec<Value>) =
                ranges.iter().map(|range| (range.start, range.end)).unzip();
            let step_of = |range: &LoopRange<'a>| {
                range.step.map_or_else(|| builder.integer(range.start.r#type(), 1), Ok)
            };
            let steps: Vec<Value> = ranges.iter().map(step_of).collect::<Result<_>>()?;
            let inclusive: Vec<bool> = ranges.iter().map(|range| range.is_inclusive).collect();
            let mut header = builder
                .op("acc.loop")
                .operand_groups(&[&starts, &ends, &steps, &[], &[], &[], &[], &[]])
                .operand_groups(&[&entries.private, &entries.firstprivate, &entries.reduction])
                .attribute(
                    "inclusiveUpperbound",
                    attribute::new_bool_array(builder.context(), &inclusive),
                );
            for name in levels.iter().chain([mode]) {
                header = header.own_attribute(name, ANY_DEVICE);
            }
            if ranges.len() > 1 {
                let depth = IntegerAttribute::new(builder.integer_type(64), ranges.len() as i64);
                header = header
                    .attribute("collapse", ArrayAttribute::new(builder.context(), &[depth.into()]))
                    .own_attribute("collapseDeviceType", ANY_DEVICE);
            }
            let op = header.regions(1).build()?;
            let (inside, indices) = builder.add_block(op, 0, &types_of(&starts))?;
            body(&inside, &indices)?;
            inside.op("acc.yield").build()?;
            Ok(op)
        })
    }
}
