//! Allocates and frees memrefs of any strided layout.
//!
//! LLVM lowers allocations of the identity layout only, so any other gets a flat buffer and a cast.

use super::{DYNAMIC, contiguous, reversed, size, sizes};
use crate::{
    Allocation, AllocationRequest, Builder, DataLayout, Error, Result, Section, StaticSection,
    Value,
    language::{Dimensions, MemRef, bit_width},
};
use melior::ir::{Type, ValueLike, attribute::DenseI64ArrayAttribute};

pub fn strides_and_offset(r#type: MemRef<'_>) -> Result<(Dimensions, Option<i64>)> {
    r#type
        .strides_and_offset()
        .ok_or_else(|| Error::unsupported("its layout cannot be written as strides and an offset"))
}

/// Whether a copy goes on the stack. The type alone decides, so that init and destroy agree.
pub fn is_on_stack(r#type: MemRef<'_>, stack_limit: u64) -> Result<bool> {
    let lengths: Dimensions = match r#type.has_identity_layout() {
        true => r#type.shape(),
        false => [static_buffer(r#type)?.map(|buffer| buffer.length)].into_iter().collect(),
    };
    let element = r#type.element();
    // Setting up a layout would take a fifth of a recipe's time.
    let element_size = match bit_width(element) {
        Some(bits) => Some(u64::from(bits.div_ceil(8)).next_power_of_two()),
        None => DataLayout::at(None).size_of(element),
    };
    let bytes = StaticSection::new(&[], &lengths)?.size(element_size.unwrap_or(1))?;
    Ok(element_size.is_some()
        && !lengths.contains(&None)
        && bytes.is_some_and(|bytes| bytes <= stack_limit))
}

/// Allocates a memref of `type`. With `bounds`, one whose offset is dynamic gets just the span of
/// the section.
pub fn allocate<'a>(
    builder: &Builder<'a>,
    r#type: MemRef<'a>,
    request: &AllocationRequest<'a>,
    bounds: &[Value<'a>],
) -> Result<Allocation<'a>> {
    let is_on_stack = is_on_stack(r#type, request.stack_limit)?;
    // A shifted base would not be aligned.
    let bounds = if request.alignment.is_some() { &[] } else { bounds };
    let reserve = |buffer: Type<'a>, sizes: &[Value<'a>]| {
        let mut op = builder
            .op(if is_on_stack { "memref.alloca" } else { "memref.alloc" })
            .operand_groups(&[sizes, &[]])
            .variable_name(request.name.as_deref());
        if let Some(alignment) = request.alignment {
            op = op.number("alignment", alignment as i64);
        }
        op.value(buffer)
    };
    let value = if r#type.has_identity_layout() {
        let dynamic = r#type.shape().into_iter().enumerate().filter(|(_, known)| known.is_none());
        let sizes: Vec<Value> = dynamic
            .map(|(dimension, _)| size(builder, request.original, dimension, None))
            .collect::<Result<_>>()?;
        reserve(r#type.r#type(), &sizes)?
    } else {
        let sizes = sizes(builder, r#type, request.original)?;
        let flat = |length: Option<i64>| contiguous(r#type.element(), &[length], r#type.space());
        match static_buffer(r#type)?.filter(|_| is_on_stack) {
            Some(buffer) => cast(
                builder,
                reserve(flat(Some(buffer.length)), &[])?,
                r#type,
                builder.index(buffer.offset)?,
                &[],
                &[],
            )?,
            None => {
                let buffer = dynamic_buffer(builder, r#type, &sizes, bounds)?;
                cast(
                    builder,
                    reserve(flat(None), &[buffer.length])?,
                    r#type,
                    buffer.offset,
                    &sizes,
                    &buffer.strides,
                )?
            }
        }
    };
    Ok(if is_on_stack { Allocation::stack(value) } else { Allocation::heap(value) })
}

struct StaticBuffer {
    length: i64,
    offset: i64,
}

/// The flat buffer that holds a strided memref, or none if a size or a stride is dynamic.
fn static_buffer(r#type: MemRef<'_>) -> Result<Option<StaticBuffer>> {
    let (strides, offset) = strides_and_offset(r#type)?;
    // `below` and `above` are how far the elements reach on either side of the one whose subscripts
    // are all zero.
    let (mut below, mut above, mut is_static) = (0, 0, true);
    for (size, stride) in r#type.shape().into_iter().zip(strides) {
        let (Some(size), Some(stride)) = (size, stride) else {
            is_static = false;
            continue;
        };
        let side: &mut i64 = if stride < 0 { &mut below } else { &mut above };
        let reach: Option<i64> = (size - 1).max(0).checked_mul(stride.abs());
        *side =
            reach.and_then(|reach| side.checked_add(reach)).ok_or_else(StaticSection::overflow)?;
    }
    let offset = offset.unwrap_or(below);
    if offset < below {
        return Err(Error::unsupported(
            "its layout puts elements ahead of the start of its buffer",
        ));
    }
    let length = offset
        .checked_add(above)
        .and_then(|last| last.checked_add(1))
        .ok_or_else(StaticSection::overflow)?;
    Ok(is_static.then_some(StaticBuffer { length, offset }))
}

struct DynamicBuffer<'a> {
    length: Value<'a>,
    offset: Value<'a>,
    strides: Vec<Value<'a>>,
}

fn dynamic_buffer<'a>(
    builder: &Builder<'a>,
    r#type: MemRef<'a>,
    sizes: &[Value<'a>],
    bounds: &[Value<'a>],
) -> Result<DynamicBuffer<'a>> {
    let (fixed_strides, fixed_offset) = strides_and_offset(r#type)?;
    let (zero, one) = (builder.index(0)?, builder.index(1)?);
    let at_least_one = |size: Value<'a>| builder.binary("arith.maxsi", size, one);

    let (mut below, mut span) = (zero, one);
    for (&size, stride) in sizes.iter().zip(&fixed_strides) {
        let Some(stride) = *stride else { continue };
        let reach = builder
            .multiply(builder.subtract(at_least_one(size)?, one)?, builder.index(stride.abs())?)?;
        span = builder.add(span, reach)?;
        if stride < 0 {
            below = builder.add(below, reach)?;
        }
    }
    // A copy can choose its dynamic strides, so each steps over all that is placed so far.
    let mut strides = Vec::new();
    for (&size, stride) in sizes.iter().zip(&fixed_strides).rev() {
        strides.push(stride.map_or(Ok(span), |stride| builder.index(stride))?);
        if stride.is_none() {
            span = builder.multiply(span, at_least_one(size)?)?;
        }
    }

    let is_ascending = fixed_strides.iter().flatten().all(|&stride| stride >= 0);
    let (offset, length) = match fixed_offset {
        Some(offset) => {
            let offset = builder.index(offset)?;
            (offset, builder.add(offset, builder.subtract(span, below)?)?)
        }
        None if is_ascending && !bounds.is_empty() => {
            let (first, length) =
                Section::new(builder, bounds, &reversed(sizes))?.span(builder, &strides)?;
            (opaque(builder, builder.subtract(zero, first)?)?, length)
        }
        None => (below, span),
    };
    Ok(DynamicBuffer { length, offset, strides: reversed(&strides) })
}

/// Hides an index from folding. MLIR lowers a negative offset, but rejects one that it can fold
/// into a constant.
fn opaque<'a>(builder: &Builder<'a>, index: Value<'a>) -> Result<Value<'a>> {
    let integer = builder.index_cast(index, builder.integer_type(64))?;
    let frozen = builder.op("llvm.freeze").operands(&[integer]).value(integer.r#type())?;
    builder.index_cast(frozen, builder.index_type())
}

/// Views `buffer` as a memref of `type`. Of the values given, it uses those that the type leaves
/// dynamic.
fn cast<'a>(
    builder: &Builder<'a>,
    buffer: Value<'a>,
    r#type: MemRef<'a>,
    offset: Value<'a>,
    sizes: &[Value<'a>],
    strides: &[Value<'a>],
) -> Result<Value<'a>> {
    let (fixed_strides, fixed_offset) = strides_and_offset(r#type)?;
    let dynamic = |fixed: &[Option<i64>], values: &[Value<'a>]| -> Vec<Value<'a>> {
        values
            .iter()
            .zip(fixed)
            .filter(|(_, fixed)| fixed.is_none())
            .map(|(&value, _)| value)
            .collect()
    };
    let fixed = |fixed: &[Option<i64>]| {
        let values: Vec<i64> = fixed.iter().map(|value| value.unwrap_or(DYNAMIC)).collect();
        DenseI64ArrayAttribute::new(builder.context(), &values)
    };
    builder
        .op("memref.reinterpret_cast")
        .operand_groups(&[
            &[buffer],
            &dynamic(&[fixed_offset], &[offset]),
            &dynamic(&r#type.shape(), sizes),
            &dynamic(&fixed_strides, strides),
        ])
        .attribute("static_offsets", fixed(&[fixed_offset]))
        .attribute("static_sizes", fixed(&r#type.shape()))
        .attribute("static_strides", fixed(&fixed_strides))
        .value(r#type.r#type())
}
