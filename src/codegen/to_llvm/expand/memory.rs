//! Expands operations on memrefs into loops.

use crate::{Builder, Op, Result, Rewriter, Section, Value, ffi::types::MemRef};
use melior::ir::ValueLike;

/// Whether MLIR would leave a `memref.copy` to its own run-time library, which programs would then have
/// to link.
pub fn is_strided_copy(copy: Op<'_>) -> bool {
    let types: Option<Vec<_>> = copy.operands().map(|side| MemRef::of(side.r#type())).collect();
    types.is_some_and(|types| !types.into_iter().all(MemRef::has_identity_layout))
}

pub fn copy<'a>(with: &Rewriter<'a>, op: Op<'a>) -> Result<Vec<Value<'a>>> {
    let [source, target] = sides(op);
    for_each_index(with, &sizes(with, source)?, |inside, at| {
        inside.store(inside.load(source, at)?, target, at)
    })?;
    Ok(Vec::new())
}

/// Expands `linalg.softmax`. It subtracts the largest element of each line first, so that no
/// exponential overflows.
pub fn softmax<'a>(with: &Rewriter<'a>, op: Op<'a>) -> Result<Vec<Value<'a>>> {
    let [input, output] = sides(op);
    let along = op.number("dimension").unwrap_or(0) as usize;
    let element = crate::element_of(input.r#type()).expect("a memref has elements");
    let mut others = sizes(with, input)?;
    let (zero, one, length) = (with.index(0)?, with.index(1)?, others.remove(along));
    for_each_index(with, &others, |line, outer| {
        let at = |index| [&outer[..along], &[index], &outer[along..]].concat();
        type Step<'r, 'a> = &'r dyn Fn(&Builder<'a>, Value<'a>, &[Value<'a>]) -> Result<Value<'a>>;
        let fold = |start: f64, step: Step<'_, 'a>| {
            let header =
                line.op("scf.for").operands(&[zero, length, one, line.float(element, start)?]);
            let r#loop = header.results(&[element]).regions(1).build()?;
            let (inside, arguments) = line.add_block(r#loop, 0, &[line.index_type(), element])?;
            let next = step(&inside, arguments[1], &at(arguments[0]))?;
            inside.op("scf.yield").operands(&[next]).build()?;
            Result::<_>::Ok(r#loop.result(0).expect("the loop was given a result"))
        };
        let largest = fold(f64::NEG_INFINITY, &|inside, largest, at| {
            inside.binary("arith.maxnumf", largest, inside.load(input, at)?)
        })?;
        let total = fold(0.0, &|inside, total, at| {
            let shifted = inside.subtract(inside.load(input, at)?, largest)?;
            let power = inside.op("math.exp").operands(&[shifted]).value(element)?;
            inside.store(power, output, at)?;
            inside.add(total, power)
        })?;
        line.for_range(zero, length, |inside, index| {
            inside.store(
                inside.divide(inside.load(output, &at(index))?, total)?,
                output,
                &at(index),
            )
        })
    })?;
    Ok(Vec::new())
}

fn sides(op: Op<'_>) -> [Value<'_>; 2] {
    [0, 1].map(|index| op.operand(index).expect("the operation was verified"))
}

fn sizes<'a>(builder: &Builder<'a>, array: Value<'a>) -> Result<Vec<Value<'a>>> {
    let size = |dimension: usize| {
        let operands = [array, builder.index(dimension as i64)?];
        builder.op("memref.dim").operands(&operands).value(builder.index_type())
    };
    (0..MemRef::of(array.r#type()).map_or(0, MemRef::rank)).map(size).collect()
}

/// Builds a nest of loops. Its sizes and subscripts are outermost first, whereas a section's are
/// innermost first.
fn for_each_index<'a>(
    builder: &Builder<'a>,
    sizes: &[Value<'a>],
    body: impl FnOnce(&Builder<'a>, &[Value<'a>]) -> Result<()>,
) -> Result<()> {
    let reversed = |values: &[Value<'a>]| Vec::from_iter(values.iter().rev().copied());
    Section::new(builder, &[], &reversed(sizes))?
        .for_each(builder, |inside, at| body(inside, &reversed(at)))
}
