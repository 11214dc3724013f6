//! `acc.loop`.

use super::Directive;
use crate::{
    Builder, Error, Op, Result, Value,
    dialect::{DeviceClauses, GangArguments, Kind, LoopMode, LoopOp, LoopRangeValues},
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
}

impl<'a> Builder<'a> {
    /// Starts an `independent` `acc.loop`. Several ranges, outermost first, are collapsed, unless
    /// [`collapse`](Directive::collapse) or [`tile`](Directive::tile) says otherwise.
    pub fn loop_over(
        &self,
        ranges: impl IntoIterator<Item = impl Into<LoopRange<'a>>>,
    ) -> Directive<'a, Loop<'a>> {
        let ranges = ranges.into_iter().map(Into::into).collect();
        Directive::new(self, Kind::Loop, Loop { ranges }).independent()
    }
}

impl<'a> Directive<'a, Loop<'a>> {
    /// Adds `gang`.
    pub fn gang(self) -> Self {
        self.with_gang(|_| {})
    }

    /// Adds `gang(num:)`, for a loop in `kernels`.
    pub fn gang_num(self, count: Value<'a>) -> Self {
        self.with_gang(|gang| gang.count = Some(count))
    }

    /// Adds `gang(dim:)`, from 1 to 3.
    pub fn gang_dim(self, dimension: u8) -> Self {
        self.with_gang(|gang| gang.dimension = Some(dimension))
    }

    /// Adds `gang(static:)`: the gangs take chunks of this size in turn. None stands for `*`.
    pub fn gang_static(self, size: impl Into<Option<Value<'a>>>) -> Self {
        let size = size.into();
        self.with_gang(|gang| gang.chunk = Some(size))
    }

    /// Adds `worker`.
    pub fn worker(self) -> Self {
        self.for_devices(|clauses| clauses.worker = clauses.worker.or(Some(None)))
    }

    /// Adds `worker(num:)`, for a loop in `kernels`.
    pub fn worker_num(self, count: Value<'a>) -> Self {
        self.for_devices(|clauses| clauses.worker = Some(Some(count)))
    }

    /// Adds `vector`.
    pub fn vector(self) -> Self {
        self.for_devices(|clauses| clauses.vector = clauses.vector.or(Some(None)))
    }

    /// Adds `vector(length:)`, for a loop in `kernels`.
    pub fn vector_length(self, length: Value<'a>) -> Self {
        self.for_devices(|clauses| clauses.vector = Some(Some(length)))
    }

    /// Makes the loop `seq`.
    pub fn sequential(self) -> Self {
        self.for_devices(|clauses| clauses.mode = Some(LoopMode::Sequential))
    }

    /// Makes the loop `auto`.
    pub fn auto(self) -> Self {
        self.for_devices(|clauses| clauses.mode = Some(LoopMode::Auto))
    }

    /// Makes the loop `independent`, as it is at first.
    pub fn independent(self) -> Self {
        self.for_devices(|clauses| clauses.mode = Some(LoopMode::Independent))
    }

    /// Adds `collapse`: the directive is about the outermost `depth` ranges, and the others run in
    /// order inside them.
    pub fn collapse(self, depth: usize) -> Self {
        self.for_devices(|clauses| clauses.collapse = Some(depth))
    }

    /// Adds `tile`, which is about as many of the outermost ranges as it has sizes. As in a
    /// program, the first size is for the **innermost** of those. None stands for `*`.
    pub fn tile(self, sizes: impl IntoIterator<Item = impl Into<Option<Value<'a>>>>) -> Self {
        let sizes: Vec<Option<Value>> = sizes.into_iter().map(Into::into).collect();
        self.for_devices(|clauses| clauses.tile = sizes.clone())
    }

    /// Inserts the loop. `body` is given the induction variables, and need not terminate its block.
    ///
    /// # Errors
    /// Those of `body`, and [those of every directive](super#errors). It is an
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) to give no range, or fewer than
    /// `collapse` or `tile` is about.
    pub fn build<T>(
        mut self,
        body: impl FnOnce(&Builder<'a>, &[Value<'a>]) -> Result<T>,
    ) -> Result<Op<'a>> {
        let depth = self.settle_depth().map_err(|error| error.at(self.builder.location()))?;
        let (outer, inner) = self.kind.ranges.split_at(depth);
        let header = |_: &[Value<'a>]| {
            let values = outer.iter().map(|range| range.values(&self.builder));
            let values = values.collect::<Result<Vec<_>>>()?;
            Ok(LoopOp::build(&self.builder, &values, LoopMode::Independent)?.directive())
        };
        self.insert(header, |op| {
            let (inside, outer) = self.builder.add_block(op, 0, &types(outer))?;
            if inner.is_empty() {
                body(&inside, &outer)?;
            } else {
                let values = inner.iter().map(|range| range.values(&inside));
                let values = values.collect::<Result<Vec<_>>>()?;
                let rest = LoopOp::build(&inside, &values, LoopMode::Sequential)?.op();
                let (innermost, inner) = inside.add_block(rest, 0, &types(inner))?;
                body(&innermost, &[outer, inner].concat())?;
                inside.close_blocks(rest.region(0), Kind::Loop.terminator().name(), &[])?;
            }
            inside.close_blocks(op.region(0), Kind::Loop.terminator().name(), &[])
        })
    }

    /// Decides how many ranges the operation gets, which is the most that any device collapses or
    /// tiles.
    fn settle_depth(&mut self) -> Result<usize> {
        let count = self.kind.ranges.len();
        if count == 0 {
            return Err(Error::invalid("a loop needs at least one range"));
        }
        let common = &mut self.by_device[0].1;
        if count > 1 && common.collapse.is_none() && common.tile.is_empty() {
            common.collapse = Some(count);
        }
        let depth_of = |(_, clauses): &(_, DeviceClauses)| match clauses
            .collapse
            .unwrap_or(1)
            .max(clauses.tile.len())
        {
            0 => Err(Error::invalid("`collapse` is about at least one range")),
            depth if depth > count => Err(Error::invalid(format!(
                "`collapse` or `tile` is about {depth} ranges, and the loop has {count}"
            ))),
            depth => Ok(depth),
        };
        self.by_device.iter().try_fold(1, |most, clauses| Ok(depth_of(clauses)?.max(most)))
    }
}

impl<'a, Kind> Directive<'a, Kind> {
    pub(super) fn with_gang(self, change: impl Fn(&mut GangArguments<'a>)) -> Self {
        self.for_devices(|clauses| change(clauses.gang.get_or_insert_default()))
    }
}

fn types<'a>(ranges: &[LoopRange<'a>]) -> Vec<Type<'a>> {
    ranges.iter().map(|range| range.start.r#type()).collect()
}
