//! Expands the `memref.expand_shape` on which MLIR's own conversion crashes.

use crate::{
    Op, Result, Rewriter, Value,
    ffi::{attribute, types::MemRef},
};
use melior::ir::{ValueLike, attribute::DenseI64ArrayAttribute};
use std::ops::Range;

/// MLIR's marker for a number that is an operand.
const DYNAMIC: i64 = i64::MIN;

/// Whether one dimension becomes several whose sizes are known only at run time.
pub fn has_two_unknown_sizes(op: Op<'_>) -> bool {
    let shape = result_type(op).shape();
    groups(op).into_iter().any(|group| shape[group].iter().filter(|it| it.is_none()).count() > 1)
}

/// Builds a `memref.reinterpret_cast` with the sizes that the operation is given.
pub fn expand<'a>(with: &Rewriter<'a>, op: Op<'a>) -> Result<Vec<Value<'a>>> {
    let (mut operands, result, groups) = (op.operands(), result_type(op), groups(op));
    let source = operands.next().expect("the operation was verified");
    let given = op.attribute("static_output_shape").into_iter().flat_map(attribute::i64_array);
    let size = |size| {
        if size == DYNAMIC {
            Ok(operands.next().expect("each has an operand"))
        } else {
            with.index(size)
        }
    };
    let sizes = given.map(size).collect::<Result<Vec<_>>>()?;

    let mut parts = vec![with.index_type(); 2 + 2 * groups.len()];
    parts[0] = MemRef::contiguous(result.element(), &[], result.space()).r#type();
    let layout = with.op("memref.extract_strided_metadata").operands(&[source]).results(&parts);
    let layout = Vec::from_iter(layout.build()?.results());
    let mut strides = sizes.clone();
    for (group, mut stride) in groups.iter().cloned().zip(layout[2 + groups.len()..].to_vec()) {
        for dimension in group.rev() {
            strides[dimension] = stride;
            stride = with.multiply(stride, sizes[dimension])?;
        }
    }

    // What the type knows must be an attribute, and the rest are operands.
    let (known_strides, known_offset) = result.strides_and_offset().unwrap_or_default();
    let mut cast = with.op("memref.reinterpret_cast").operand_groups(&[&[source]]);
    for (name, known, values) in [
        ("static_offsets", &[known_offset][..], &layout[1..2]),
        ("static_sizes", &result.shape(), &sizes),
        ("static_strides", &known_strides, &strides),
    ] {
        let unknown = known.iter().zip(values).filter(|it| it.0.is_none()).map(|it| *it.1);
        let numbers = Vec::from_iter(known.iter().map(|it| it.unwrap_or(DYNAMIC)));
        cast = cast.operand_groups(&[&Vec::from_iter(unknown)]);
        cast = cast.attribute(name, DenseI64ArrayAttribute::new(with.context(), &numbers));
    }
    Ok(vec![cast.value(result.r#type())?])
}

fn result_type(op: Op<'_>) -> MemRef<'_> {
    op.result(0).and_then(|it| MemRef::of(it.r#type())).expect("the operation was verified")
}

/// The dimensions of the result that each one of the source becomes.
fn groups(op: Op<'_>) -> Vec<Range<usize>> {
    let mut end = 0;
    let next = |group| {
        let start = end;
        end += attribute::array(group).len();
        start..end
    };
    op.attribute("reassociation").into_iter().flat_map(attribute::array).map(next).collect()
}
