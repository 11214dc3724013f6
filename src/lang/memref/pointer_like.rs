//! Memrefs as pointers.

use super::{
    MemRefModel, allocation, memref,
    ops::{load, store},
    read_layout, reversed, sizes,
};
use crate::{
    Acc, Allocation, AllocationRequest, Builder, DataLayout, Error, Op, PointerLikeModel, Result,
    Section, TypeCategory, Value, language::MemRef,
};
use melior::ir::{Type, ValueLike};
use std::iter;

impl PointerLikeModel for MemRefModel {
    fn element_type<'a>(&self, pointer_type: Type<'a>) -> Option<Type<'a>> {
        MemRef::of(pointer_type).map(MemRef::element)
    }

    fn category<'a>(
        &self,
        acc: Acc<'a>,
        pointer: Value<'a>,
        _: Option<Type<'a>>,
    ) -> Result<TypeCategory> {
        super::category(acc, pointer)
    }

    fn allocate<'a>(
        &self,
        builder: &Builder<'a>,
        request: &AllocationRequest<'a>,
    ) -> Result<Allocation<'a>> {
        allocation::allocate(builder, memref(request.pointer_type)?, request, &[])
    }

    fn free<'a>(
        &self,
        builder: &Builder<'a>,
        pointer: Value<'a>,
        allocation: Value<'a>,
    ) -> Result<()> {
        let bases =
            iter::once(allocation).chain(builder.acc().views(allocation).map(|view| view.base));
        let mut origins = bases.map(|base| Op::defining(base).map_or("", Op::name));
        match origins.find(|name| {
            !matches!(*name, "memref.cast" | "memref.reinterpret_cast" | "memref.memory_space_cast")
        }) {
            Some("memref.alloca") => Ok(()),
            Some("memref.alloc") => builder.dealloc(pointer),
            _ => Err(Error::unsupported("it is not known whether it is on the stack or the heap")),
        }
    }

    fn copy<'a>(
        &self,
        builder: &Builder<'a>,
        source: Value<'a>,
        destination: Value<'a>,
        _: Type<'a>,
    ) -> Result<()> {
        let (from, to) = (memref(source.r#type())?, memref(destination.r#type())?);
        if from.shape() != to.shape() || from.element() != to.element() {
            return Err(Error::invalid(format!(
                "the source is a `{}`, of another shape or element type",
                from.r#type()
            )));
        }
        copy_section(builder, source, destination, &[])
    }

    fn load<'a>(
        &self,
        builder: &Builder<'a>,
        pointer: Value<'a>,
        _: Type<'a>,
    ) -> Result<Value<'a>> {
        load(builder, pointer, &only_element(builder, pointer)?)
    }

    fn store<'a>(&self, builder: &Builder<'a>, value: Value<'a>, pointer: Value<'a>) -> Result<()> {
        store(builder, value, pointer, &only_element(builder, pointer)?)
    }

    fn address<'a>(&self, builder: &Builder<'a>, pointer: Value<'a>) -> Result<Value<'a>> {
        let r#type = memref(pointer.r#type())?;
        let mut address = builder
            .op("memref.extract_aligned_pointer_as_index")
            .operands(&[pointer])
            .value(builder.index_type())?;
        if !r#type.has_identity_layout() {
            let size = DataLayout::at(builder.parent()).size_of(r#type.element());
            let size =
                size.ok_or_else(|| Error::unsupported("the size of its elements is unknown"))?;
            address = builder.add(
                address,
                builder.multiply(read_layout(builder, pointer)?.0, builder.index(size as i64)?)?,
            )?;
        }
        let address = builder.index_cast(address, builder.integer_type(64))?;
        builder
            .op("llvm.inttoptr")
            .operands(&[address])
            .value(melior::dialect::llvm::r#type::pointer(builder.context(), 0))
    }
}

fn only_element<'a>(builder: &Builder<'a>, pointer: Value<'a>) -> Result<Vec<Value<'a>>> {
    let index = |size: Option<i64>| match size {
        Some(1) => builder.index(0),
        _ => Err(Error::unsupported("it is an array, not a single element")),
    };
    memref(pointer.r#type())?.shape().into_iter().map(index).collect()
}

/// Builds loops over a section, and gives `body` the subscripts of each element.
pub fn for_each_element<'a>(
    builder: &Builder<'a>,
    variable: Value<'a>,
    bounds: &[Value<'a>],
    body: impl FnOnce(&Builder<'a>, &[Value<'a>]) -> Result<()>,
) -> Result<()> {
    let extents = reversed(&sizes(builder, memref(variable.r#type())?, Some(variable))?);
    Section::new(builder, bounds, &extents)?
        .for_each(builder, |builder, indices| body(builder, &reversed(indices)))
}

pub fn copy_section<'a>(
    builder: &Builder<'a>,
    source: Value<'a>,
    destination: Value<'a>,
    bounds: &[Value<'a>],
) -> Result<()> {
    // `memref.copy` becomes `memcpy` in this case, and otherwise needs MLIR's run-time library.
    if bounds.is_empty()
        && source.r#type() == destination.r#type()
        && memref(source.r#type())?.has_identity_layout()
    {
        return builder.op("memref.copy").operands(&[source, destination]).build().map(drop);
    }
    for_each_element(builder, source, bounds, |builder, indices| {
        store(builder, load(builder, source, indices)?, destination, indices)
    })
}
