//! Private copies of what an `!llvm.ptr` points to, or of a section of that.
//!
//! The copy of a section takes only the bytes from its first element to its last. Its pointer lies
//! that far ahead of them as the section does in the original, so a body keeps its subscripts.

use super::{LlvmPointerModel, pointer_like::allocate_on_heap};
use crate::{
    Acc, Allocation, AllocationRequest, Builder, DataLayout, Error, MappableModel, Op, PointerLike,
    Privatization, Result, Section, StaticSection, Value, Variable,
    language::llvm::{array_element, fields},
};
use melior::{
    dialect::llvm::r#type::array,
    ir::{Type, ValueLike},
};
use std::iter;

/// How bounds divide a pointee: they select within its arrays, and one more counts pointees.
struct Shape<'a> {
    /// What one subscript for each dimension selects.
    element: Type<'a>,
    /// The bytes from one element to the next in each dimension, innermost first.
    strides: Vec<u64>,
    /// The extents, innermost first, as far as the pointee gives them.
    extents: Vec<Option<i64>>,
}

impl<'a> Shape<'a> {
    fn of(pointee: Option<Type<'a>>, rank: usize, layout: &DataLayout<'a>) -> Result<Self> {
        let pointee = pointee.ok_or_else(|| {
            Error::invalid(
                "`!llvm.ptr` does not say what it points to, and no pointee type is given",
            )
        })?;
        let nest = Vec::from_iter(iter::successors(Some(pointee), |&outer| array_element(outer)));
        let first = usize::from(nest.len() > rank);
        let selected = nest.get(first..first + rank).ok_or_else(|| {
            Error::invalid(format!("its type has fewer dimensions than its {rank} bounds"))
        })?;
        let sizes = |types: &[Type<'a>]| -> Result<Vec<u64>> {
            types.iter().rev().map(|&r#type| size_of(r#type, layout)).collect()
        };
        let (strides, outer) = (sizes(selected)?, sizes(&nest[..first + rank])?);
        let extent = |dimension: usize| {
            let count = outer.get(dimension + 1)?.checked_div(strides[dimension])?;
            (count > 0).then_some(count as i64)
        };
        let extents = (0..rank).map(extent).collect();
        Ok(Self { element: selected.last().copied().unwrap_or(pointee), strides, extents })
    }

    fn of_request(builder: &Builder<'a>, request: &Privatization<'a>) -> Result<Self> {
        Self::of(request.pointee(), request.bounds.len(), &DataLayout::at(builder.parent()))
    }

    /// The bytes of a constant section of one dimension.
    fn static_bytes(&self, bounds: &[Value<'a>]) -> Result<Option<u64>> {
        let size = StaticSection::new(bounds, &self.extents)?.size(self.strides[0])?;
        Ok(size.filter(|_| bounds.len() == 1))
    }

    fn section(
        &self,
        builder: &Builder<'a>,
        bounds: &[Value<'a>],
    ) -> Result<(Section<'a>, Vec<Value<'a>>)> {
        let strides = self.strides.iter().map(|&stride| builder.index(stride as i64));
        let strides = strides.collect::<Result<Vec<_>>>()?;
        // Where there are bounds, the extents serve only to give the rank.
        Ok((Section::new(builder, bounds, &strides)?, strides))
    }

    /// The offset and the size of the memory that the copy of a section needs. The offset is a
    /// multiple of any alignment that is asked for, so that the copy's pointer has that too.
    fn span(&self, builder: &Builder<'a>, request: &Privatization<'a>) -> Result<[Value<'a>; 2]> {
        let (section, strides) = self.section(builder, &request.bounds)?;
        let (first, positions) = section.span(builder, &strides)?;
        let bytes = builder.add(positions, builder.index(self.strides[0] as i64 - 1)?)?;
        let Some(alignment) = request.alignment else { return Ok([first, bytes]) };
        let start = builder.binary("arith.andi", first, builder.index(-(alignment as i64))?)?;
        Ok([start, builder.add(bytes, builder.subtract(first, start)?)?])
    }

    /// Gives `visit` the address of each selected element, behind each of `pointers`.
    fn for_each<const N: usize>(
        &self,
        builder: &Builder<'a>,
        bounds: &[Value<'a>],
        pointers: [Value<'a>; N],
        visit: impl FnOnce(&Builder<'a>, [Value<'a>; N]) -> Result<()>,
    ) -> Result<()> {
        if bounds.is_empty() {
            return visit(builder, pointers);
        }
        let (section, strides) = self.section(builder, bounds)?;
        section.for_each(builder, |inside, subscripts| {
            let mut offset = inside.index(0)?;
            for (&subscript, &stride) in subscripts.iter().zip(&strides) {
                offset = inside.add(offset, inside.multiply(subscript, stride)?)?;
            }
            visit(inside, displaced(inside, pointers, offset)?)
        })
    }
}

fn size_of<'a>(r#type: Type<'a>, layout: &DataLayout<'a>) -> Result<u64> {
    layout
        .size_of(r#type)
        .ok_or_else(|| Error::unsupported(format!("the size of a `{type}` is unknown")))
}

fn displaced<'a, const N: usize>(
    builder: &Builder<'a>,
    mut pointers: [Value<'a>; N],
    bytes: Value<'a>,
) -> Result<[Value<'a>; N]> {
    for pointer in &mut pointers {
        *pointer = builder.offset_address(*pointer, bytes)?;
    }
    Ok(pointers)
}

fn pointer_to<'a>(
    builder: &Builder<'a>,
    pointer: Value<'a>,
    pointee: Type<'a>,
) -> Result<PointerLike<'a>> {
    builder.acc().pointer_like(pointer.r#type())?.with_pointee(Some(pointee))
}

/// Gives `visit` the type and the addresses of each value that a reduction works on. Arrays reduce
/// element by element.
fn for_each_operand<'a, const N: usize>(
    builder: &Builder<'a>,
    request: &Privatization<'a>,
    pointers: [Value<'a>; N],
    visit: impl FnOnce(&Builder<'a>, Type<'a>, [Value<'a>; N]) -> Result<()>,
) -> Result<()> {
    let (shape, layout) = (Shape::of_request(builder, request)?, DataLayout::at(builder.parent()));
    let inner = |outer: &Type<'a>| {
        let only_field = || fields(*outer).filter(|fields| fields.len() == 1)?.pop();
        array_element(*outer).or_else(only_field).filter(|_| request.operand_type() != Some(*outer))
    };
    let bytes = size_of(shape.element, &layout)?;
    let operand = iter::successors(Some(shape.element), inner).last().unwrap_or(shape.element);
    if let Some(given) = request.operand_type().filter(|&given| given != operand) {
        return Err(Error::invalid(format!("a `{}` cannot hold a `{given}`", shape.element)));
    }
    let stride = size_of(operand, &layout)?;
    shape.for_each(builder, &request.bounds, pointers, |builder, pointers| {
        if bytes == stride {
            return visit(builder, operand, pointers);
        }
        let count = builder.index((bytes / stride) as i64)?;
        builder.for_range(builder.index(0)?, count, |inside, index| {
            let offset = inside.multiply(index, inside.index(stride as i64)?)?;
            visit(inside, operand, displaced(inside, pointers, offset)?)
        })
    })
}

/// The type to allocate on the stack for a section of `bytes`, if they are few enough.
fn on_stack<'a>(
    shape: &Shape<'a>,
    request: &Privatization<'a>,
    bytes: Option<u64>,
) -> Option<Type<'a>> {
    let bytes = bytes?.checked_add(request.alignment.unwrap_or(0))?.max(1);
    let count = bytes.div_ceil(shape.strides[0].max(1));
    let fits = count * shape.strides[0] <= request.stack_limit;
    Some(array(shape.element, count.try_into().ok().filter(|_| fits)?))
}

impl MappableModel for LlvmPointerModel {
    /// The size of a section, if that is constant.
    type Info = Option<u64>;

    fn variable_info<'a>(&self, acc: Acc<'a>, variable: &Variable<'a>) -> Result<Option<u64>> {
        if variable.bounds.is_empty() {
            return Ok(None);
        }
        self.size_in_bytes(acc, variable, &DataLayout::at(Op::defining(variable.bounds[0])))
    }

    fn size_in_bytes<'a>(
        &self,
        _: Acc<'a>,
        variable: &Variable<'a>,
        layout: &DataLayout<'a>,
    ) -> Result<Option<u64>> {
        let Some(pointee) = variable.pointee else { return Ok(None) };
        match variable.bounds.len() {
            0 => Ok(layout.size_of(pointee)),
            rank => Shape::of(Some(pointee), rank, layout)?.static_bytes(&variable.bounds),
        }
    }

    fn private_init<'a>(
        &self,
        builder: &Builder<'a>,
        original: Value<'a>,
        request: &Privatization<'a>,
        &bytes: &Option<u64>,
    ) -> Result<Allocation<'a>> {
        let shape = Shape::of_request(builder, request)?;
        let mut wanted = AllocationRequest::like(original);
        wanted.name.clone_from(&request.label);
        (wanted.stack_limit, wanted.alignment) = (request.stack_limit, request.alignment);
        let allocate = |r#type| pointer_to(builder, original, r#type)?.allocate(builder, &wanted);
        let mut copy;
        if request.bounds.is_empty() {
            copy = allocate(shape.element)?;
        } else {
            let [start, length] = shape.span(builder, request)?;
            copy = match on_stack(&shape, request, bytes) {
                Some(r#type) => allocate(r#type)?,
                None => allocate_on_heap(builder, &wanted, shape.element, length)?,
            };
            let back = builder.subtract(builder.index(0)?, start)?;
            copy.value = builder.offset_address(copy.value, back)?;
        }
        if request.has_initial_value() {
            for_each_operand(builder, request, [copy.value], |inside, operand, [address]| {
                let value = request.initial_value(inside, operand)?.expect("it has one");
                pointer_to(inside, address, operand)?.store(inside, value, address)
            })?;
        }
        Ok(copy)
    }

    fn private_destroy<'a>(
        &self,
        builder: &Builder<'a>,
        private: Value<'a>,
        request: &Privatization<'a>,
        &bytes: &Option<u64>,
    ) -> Result<()> {
        let shape = Shape::of_request(builder, request)?;
        if request.bounds.is_empty() {
            let allocation = request.allocation.unwrap_or(private);
            return pointer_to(builder, private, shape.element)?.free(builder, private, allocation);
        } else if on_stack(&shape, request, bytes).is_some() {
            return Ok(());
        }
        let [start, _] = shape.span(builder, request)?;
        builder.call_libc("free", &[builder.offset_address(private, start)?], None).map(drop)
    }

    fn copy<'a>(
        &self,
        builder: &Builder<'a>,
        source: Value<'a>,
        destination: Value<'a>,
        request: &Privatization<'a>,
        _: &Option<u64>,
    ) -> Result<()> {
        let shape = Shape::of_request(builder, request)?;
        shape.for_each(builder, &request.bounds, [source, destination], |inside, [from, to]| {
            pointer_to(inside, to, shape.element)?.copy(inside, from, to)
        })
    }

    fn combine<'a>(
        &self,
        builder: &Builder<'a>,
        original: Value<'a>,
        private: Value<'a>,
        request: &Privatization<'a>,
        _: &Option<u64>,
    ) -> Result<()> {
        for_each_operand(builder, request, [original, private], |inside, operand, [into, from]| {
            let pointer = pointer_to(inside, into, operand)?;
            let (left, right) = (pointer.load(inside, into)?, pointer.load(inside, from)?);
            pointer.store(inside, request.combine(inside, left, right)?, into)
        })
    }
}
