//! Turns `acc.loop` into `scf.for`, over all iterations or over one gang's share.

use super::launch::{Gang, Share};
use crate::{
    Acc, Builder, Comparison, Error, Op, Result, Value, constant_integer,
    ffi::{Block, ValueExt, attribute},
    ir::{integer_width, is_integer, is_unsigned, types_of},
};
use melior::ir::{Type, TypeLike, ValueLike};
use std::ops::Range;

pub fn lower<'a>(acc: Acc<'a>, op: Op<'a>, share: Option<(Share, Gang<'a>)>) -> Result<()> {
    let lowered = || -> Result<()> {
        let mut builder = acc.before(op);
        if let Some((Share::FirstGang, gang)) = share {
            builder = builder.open_condition(builder.compare(
                gang.number,
                Comparison::Equal,
                builder.index(0)?,
            )?)?;
        }
        let dimensions = Dimension::all_of(&builder, op)?;
        if op.results().any(ValueExt::is_used) && (share.is_some() || !dimensions.is_empty()) {
            return Err(Error::unsupported(
                "a loop that iterates cannot have results: use a reduction",
            ));
        }
        let (body, inductions) = match share {
            Some((Share::Divided, gang)) => open_share(&builder, &dimensions, gang)?,
            _ => open_nest(&builder, &dimensions)?,
        };
        let results = body.splice_region(op.region(0), &inductions)?;
        if dimensions.is_empty() && op.results().len() > 0 {
            if types_of(&results) != types_of(&op.results().collect::<Vec<Value>>()) {
                return Err(Error::invalid("the loop does not yield the types of its results"));
            }
            op.results().zip(results).for_each(|(result, value)| result.replace_with(value));
        }
        Ok(())
    };
    lowered().map_err(|error| error.at(op.location()))?;
    op.erase();
    Ok(())
}

/// One induction variable, whose values are `start + step * k` for `k` below `count`.
struct Dimension<'a> {
    r#type: Type<'a>,
    start: Value<'a>,
    step: Value<'a>,
    count: Value<'a>,
}

impl<'a> Dimension<'a> {
    fn all_of(builder: &Builder<'a>, op: Op<'a>) -> Result<Vec<Self>> {
        let inductions = op.region(0).entry().map(Block::arguments).unwrap_or_default();
        let [starts, ends, steps] = [0, 1, 2].map(|group| op.operand_group(group));
        if [&starts, &ends, &steps].iter().any(|group| group.len() != inductions.len()) {
            return Err(Error::invalid(
                "the loop needs bounds and a step for each induction variable",
            ));
        }
        let inclusive =
            op.attribute("inclusiveUpperbound").map(attribute::bool_array).unwrap_or_default();
        let dimension = |index: usize| {
            let values = [inductions[index], starts[index], ends[index], steps[index]];
            Self::new(builder, values, inclusive.get(index) == Some(&true))
        };
        (0..inductions.len()).map(dimension).collect()
    }

    fn new(builder: &Builder<'a>, values: [Value<'a>; 4], is_inclusive: bool) -> Result<Self> {
        let [induction, start, end, step] = values;
        if values
            .iter()
            .any(|value| !is_integer(value.r#type()) || integer_width(value.r#type()) > Some(64))
        {
            return Err(Error::unsupported("a loop counts with integers of up to 64 bits"));
        }
        let known_step = constant_integer(step);
        if known_step == Some(0) {
            return Err(Error::invalid("the loop's step is zero"));
        }
        let (zero, one) = (builder.index(0)?, builder.index(1)?);
        let step = known_step.map_or_else(|| builder.to_index(step), |step| builder.index(step))?;
        let (start, end) = (builder.to_index(start)?, builder.to_index(end)?);

        // Counting in unsigned distances holds at the very ends of a type's range.
        let (low, high, stride) = match known_step {
            Some(1..) => (start, end, step),
            Some(step) => (end, start, builder.index(step.wrapping_neg())?),
            None => {
                let is_down = builder.compare(step, Comparison::Less, zero)?;
                let stride = builder.select(is_down, builder.subtract(zero, step)?, step)?;
                (
                    builder.select(is_down, end, start)?,
                    builder.select(is_down, start, end)?,
                    builder.binary("arith.maxui", stride, one)?,
                )
            }
        };
        let distance = builder.subtract(high, low)?;
        let count = match (known_step.map(i64::unsigned_abs), is_inclusive) {
            (Some(1), false) => distance,
            (Some(1), true) => builder.add(distance, one)?,
            (_, true) => builder.add(builder.binary("arith.divui", distance, stride)?, one)?,
            (_, false) => builder.add(
                builder.binary("arith.divui", builder.subtract(distance, one)?, stride)?,
                one,
            )?,
        };
        let comparison = if is_inclusive { Comparison::LessOrEqual } else { Comparison::Less };
        let count = builder.select(builder.compare(low, comparison, high)?, count, zero)?;
        Ok(Self { r#type: induction.r#type(), start, step, count })
    }

    /// The variable's value in iteration `k`, as an `index`.
    fn index_at(&self, builder: &Builder<'a>, k: Value<'a>) -> Result<Value<'a>> {
        builder.add(self.start, builder.multiply(k, self.step)?)
    }

    /// Adds a loop over some iterations. Returns a builder for its body, and the variable.
    fn open(
        &self,
        builder: &Builder<'a>,
        iterations: Range<Value<'a>>,
    ) -> Result<(Builder<'a>, Value<'a>)> {
        if self.r#type.is_index() || is_unsigned(self.r#type) {
            let (body, k) = builder.open_loop(iterations.start, iterations.end)?;
            return Ok((body, body.index_cast(self.index_at(&body, k)?, self.r#type)?));
        }
        // LLVM vectorizes over a narrow variable only if it is carried, and known not to wrap.
        let narrow = builder.signless(self.r#type);
        let first = builder.index_cast(self.index_at(builder, iterations.start)?, narrow)?;
        let step = builder.index_cast(self.step, narrow)?;
        let operands = [iterations.start, iterations.end, builder.index(1)?, first];
        let op = builder.op("scf.for").operands(&operands).results(&[narrow]).regions(1).build()?;
        let (end, arguments) = builder.add_block(op, 0, &[builder.index_type(), narrow])?;
        let next = end
            .op("arith.addi")
            .operands(&[arguments[1], step])
            .own_attribute("overflowFlags", "#arith.overflow<nsw>")
            .value(narrow)?;
        end.op("scf.yield").operands(&[next]).build()?;
        let body = end.moved_to(end.position().block().start());
        Ok((body, body.reinterpret(arguments[1], self.r#type)?))
    }
}

fn open_nest<'a>(
    builder: &Builder<'a>,
    dimensions: &[Dimension<'a>],
) -> Result<(Builder<'a>, Vec<Value<'a>>)> {
    let (mut body, mut inductions) = (*builder, Vec::new());
    for dimension in dimensions {
        let (nested, induction) = dimension.open(&body, body.index(0)?..dimension.count)?;
        body = nested;
        inductions.push(induction);
    }
    Ok((body, inductions))
}

/// Gives each gang one contiguous run of the collapsed space. The run is walked row by row, so
/// that the innermost loop stays a plain one.
fn open_share<'a>(
    builder: &Builder<'a>,
    dimensions: &[Dimension<'a>],
    gang: Gang<'a>,
) -> Result<(Builder<'a>, Vec<Value<'a>>)> {
    let (inner, outer) = dimensions.split_last().expect("a divided loop has an induction variable");
    let one = builder.index(1)?;
    let total = outer
        .iter()
        .try_fold(inner.count, |total, dimension| builder.multiply(total, dimension.count))?;
    let (each, spare) = (
        builder.binary("arith.divui", total, gang.count)?,
        builder.binary("arith.remui", total, gang.count)?,
    );
    let start_of = |number: Value<'a>| {
        builder.add(builder.multiply(number, each)?, builder.binary("arith.minui", number, spare)?)
    };
    let run = start_of(gang.number)?..start_of(builder.add(gang.number, one)?)?;
    if outer.is_empty() {
        return inner.open(builder, run).map(|(body, induction)| (body, vec![induction]));
    }

    // An empty space runs no row, but its counts must still be safe to divide by.
    let divisor = |dimension: &Dimension<'a>| builder.binary("arith.maxui", dimension.count, one);
    let (width, divisors): (Value, Vec<Value>) =
        (divisor(inner)?, outer.iter().map(divisor).collect::<Result<_>>()?);
    let end_row = builder.binary(
        "arith.divui",
        builder.add(run.end, builder.subtract(width, one)?)?,
        width,
    )?;
    let (rows, row) =
        builder.open_loop(builder.binary("arith.divui", run.start, width)?, end_row)?;

    let (mut rest, mut inductions) = (row, Vec::new());
    for (dimension, divisor) in outer.iter().zip(divisors).rev() {
        let k = rows.binary("arith.remui", rest, divisor)?;
        inductions.push(rows.index_cast(dimension.index_at(&rows, k)?, dimension.r#type)?);
        rest = rows.binary("arith.divui", rest, divisor)?;
    }
    inductions.reverse();
    let row_start = rows.multiply(row, width)?;
    let first = rows.subtract(rows.binary("arith.maxui", run.start, row_start)?, row_start)?;
    let end = rows.binary("arith.minui", rows.subtract(run.end, row_start)?, width)?;
    let (body, induction) = inner.open(&rows, first..end)?;
    inductions.push(induction);
    Ok((body, inductions))
}
