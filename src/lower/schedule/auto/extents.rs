//! Measures, ahead of a loop, the bytes that it may access behind an opaque pointer.
//!
//! Such a pointer does not say where its variable ends, so the subscripts are evaluated in interval
//! arithmetic. An interval holds each value that its subscript takes in any iteration, provided
//! that nothing wraps around. For types narrower than 64 bits, that is checked at run time.

use crate::{
    Builder, Comparison, DataLayout, Op, Result, Value, constant_integer,
    dialect::LoopOp,
    ffi::{Block, ValueExt, ValueKey},
    ir::{
        integer_width,
        integers::{Computation, checked_lengths},
        is_integer,
        pointers::{Displacement, Scaled, accessed_bytes},
    },
};
use melior::ir::ValueLike;
use rustc_hash::FxHashMap;

/// Longer computations are not followed, which keeps the recursion short.
const DEEPEST: usize = 48;

/// The least and the greatest value, as `index` values.
type Interval<'a> = [Value<'a>; 2];

/// The offsets from their base of the first byte that `accesses` may reach, and of the byte past the
/// last. The two are equal if that turns out to be unknown at run time, and there are none if it is
/// unknown now. Each access is an operation in `r#loop`, with its address.
pub fn accessed_span<'a>(
    builder: &Builder<'a>,
    r#loop: Op<'a>,
    accesses: &[(Op<'a>, Value<'a>)],
) -> Result<Option<Interval<'a>>> {
    let is_exact = builder.integer(builder.integer_type(1), 1)?;
    let mut intervals =
        Intervals { builder: *builder, r#loop, known: FxHashMap::default(), is_exact };
    let (layout, mut span) = (DataLayout::at(Some(r#loop)), None);
    for &(op, address) in accesses {
        let Some(own) = intervals.of_access(op, address, &layout)? else { return Ok(None) };
        span = Some(span.map_or(Ok(own), |others| intervals.hull(own, others))?);
    }
    let Some([start, end]) = span else { return Ok(None) };
    Ok(Some([start, builder.select(intervals.is_exact, end, start)?]))
}

struct Intervals<'a> {
    builder: Builder<'a>,
    r#loop: Op<'a>,
    known: FxHashMap<ValueKey, Option<Interval<'a>>>,
    /// An `i1` that holds if no value wraps around.
    is_exact: Value<'a>,
}

impl<'a> Intervals<'a> {
    fn of_access(
        &mut self,
        op: Op<'a>,
        address: Value<'a>,
        layout: &DataLayout<'a>,
    ) -> Result<Option<Interval<'a>>> {
        let Some(bytes) = accessed_bytes(op, layout) else { return Ok(None) };
        let (builder, Displacement { constant, subscripts, .. }) =
            (self.builder, Displacement::of_chain(address, layout));
        let mut span =
            [builder.index(constant)?, builder.index(constant.wrapping_add(bytes as i64))?];
        for Scaled { subscript, stride } in subscripts {
            let Some(interval) = self.of_subscript(subscript, op)? else { return Ok(None) };
            for (end, bound) in span.iter_mut().zip(interval) {
                *end = builder.add(*end, builder.multiply(bound, builder.index(stride)?)?)?;
            }
        }
        Ok(Some(span))
    }

    /// A subscript that is loaded, as in `a[b[i]]`, is known only by its bounds check.
    fn of_subscript(&mut self, subscript: Value<'a>, op: Op<'a>) -> Result<Option<Interval<'a>>> {
        if let Some(interval) = self.of(subscript, DEEPEST)? {
            return Ok(Some(interval));
        }
        for length in checked_lengths(subscript, op) {
            if let Some([shortest, longest]) = self.of(length, DEEPEST)? {
                let (zero, one) = (self.builder.index(0)?, self.builder.index(1)?);
                self.require(zero, shortest)?;
                return Ok(Some([zero, self.builder.subtract(longest, one)?]));
            }
        }
        Ok(None)
    }

    fn of(&mut self, value: Value<'a>, depth: usize) -> Result<Option<Interval<'a>>> {
        if let Some(&known) = self.known.get(&value.key()) {
            return Ok(known);
        }
        let width = integer_width(value.r#type());
        let found = match constant_integer(value) {
            _ if depth == 0 || !is_integer(value.r#type()) => None,
            _ if width.is_some_and(|width| !(2..=64).contains(&width)) => None,
            Some(constant) => Some([self.builder.index(constant)?; 2]),
            None if !self.r#loop.defines_inside(value) => Some([self.builder.to_index(value)?; 2]),
            None => match Computation::of(value) {
                Some(computation) => self.of_result(computation, depth - 1)?,
                None => self.of_induction(value, depth - 1)?,
            },
        };
        if let (Some([least, most]), Some(width @ ..64)) = (found, width)
            && self.r#loop.defines_inside(value)
        {
            self.require(self.builder.index(-1 << (width - 1))?, least)?;
            self.require(most, self.builder.index((1 << (width - 1)) - 1)?)?;
        }
        self.known.insert(value.key(), found);
        Ok(found)
    }

    fn of_result(&mut self, result: Computation<'a>, depth: usize) -> Result<Option<Interval<'a>>> {
        let (builder, mut inputs) = (self.builder, Vec::new());
        for operand in result.op.operands().skip((result.name == "arith.select").into()) {
            let Some(interval) = self.of(operand, depth)? else { return Ok(None) };
            inputs.push(interval);
        }
        Ok(Some(match (result.name, &inputs[..]) {
            ("arith.extsi" | "arith.trunci" | "arith.index_cast", &[only]) => only,
            ("arith.extui" | "arith.index_castui", &[only]) => {
                self.require(builder.index(0)?, only[0])?;
                only
            }
            (name @ "arith.addi", &[left, right]) => {
                [builder.binary(name, left[0], right[0])?, builder.binary(name, left[1], right[1])?]
            }
            (name @ "arith.subi", &[left, right]) => {
                [builder.binary(name, left[0], right[1])?, builder.binary(name, left[1], right[0])?]
            }
            ("arith.muli", &[left, right]) => self.product(left, right)?,
            ("arith.shli", &[left, _])
                if let Some(bits @ 0..32) = result.op.operand(1).and_then(constant_integer) =>
            {
                self.product(left, [builder.index(1 << bits)?; 2])?
            }
            // The dependence test takes this for the value itself too.
            ("arith.minui", &[left, _])
                if result.op.operand(1).and_then(constant_integer) == Some(i64::MAX) =>
            {
                left
            }
            (
                "arith.select" | "arith.maxsi" | "arith.minsi" | "arith.maxui" | "arith.minui",
                &[left, right],
            ) => self.hull(left, right)?,
            _ => return Ok(None),
        }))
    }

    fn of_induction(&mut self, value: Value<'a>, depth: usize) -> Result<Option<Interval<'a>>> {
        let r#loop = value.block().and_then(Block::parent).and_then(LoopOp::of);
        let ranges = r#loop.map(|it| it.inductions().into_iter().zip(it.ranges()));
        let Some((_, range)) = ranges.and_then(|mut all| all.find(|&(own, _)| own == value)) else {
            return Ok(None);
        };
        let Some((start, end)) = self.of(range.start, depth)?.zip(self.of(range.end, depth)?)
        else {
            return Ok(None);
        };
        let excluded = self.builder.index((!range.is_inclusive).into())?;
        Ok(Some(match constant_integer(range.step) {
            Some(1..) => [start[0], self.builder.subtract(end[1], excluded)?],
            Some(_) => [self.builder.add(end[0], excluded)?, start[1]],
            None => self.hull(start, end)?,
        }))
    }

    fn product(&self, left: Interval<'a>, right: Interval<'a>) -> Result<Interval<'a>> {
        let by = |factor| {
            let [first, second] = left.map(|bound| self.builder.multiply(bound, factor));
            self.hull([first?; 2], [second?; 2])
        };
        self.hull(by(right[0])?, by(right[1])?)
    }

    fn hull(&self, first: Interval<'a>, second: Interval<'a>) -> Result<Interval<'a>> {
        Ok([
            self.builder.binary("arith.minsi", first[0], second[0])?,
            self.builder.binary("arith.maxsi", first[1], second[1])?,
        ])
    }

    fn require(&mut self, lesser: Value<'a>, greater: Value<'a>) -> Result<()> {
        let holds = self.builder.compare(lesser, Comparison::LessOrEqual, greater)?;
        self.is_exact = self.builder.binary("arith.andi", self.is_exact, holds)?;
        Ok(())
    }
}
