//! Addresses as pointers.

use super::{
    AddressKind, Dialect, Form, Model,
    data::{Data, DeclaredShape, check_has_length, unknown_extents},
    definitions, elements,
    layout::{self, Holder, Layout},
};
use crate::{
    Acc, Allocation, AllocationRequest, Builder, Error, PointerLikeModel, Result, TypeCategory,
    Value,
};
use melior::{
    dialect::llvm,
    ir::{Type, ValueLike},
};

impl<D: Dialect> PointerLikeModel for Model<D> {
    fn element_type<'a>(&self, pointer_type: Type<'a>) -> Option<Type<'a>> {
        match D::form(pointer_type) {
            Form::Address(_, pointee) => Some(pointee),
            _ => None,
        }
    }

    fn category<'a>(
        &self,
        acc: Acc<'a>,
        pointer: Value<'a>,
        _: Option<Type<'a>>,
    ) -> Result<TypeCategory> {
        Ok(layout::category::<D>(acc, pointer))
    }

    fn allocate<'a>(
        &self,
        builder: &Builder<'a>,
        request: &AllocationRequest<'a>,
    ) -> Result<Allocation<'a>> {
        let layout = Layout::of::<D>(request.pointer_type)?;
        let (data, is_on_stack) = match layout.holder {
            Holder::Mutable(descriptor) => (descriptor, true),
            _ => (layout.data, layout.fits_on_stack::<D>(request.stack_limit)?),
        };
        let mut dynamic = Vec::new();
        if layout.holder == Holder::Address {
            let extents = extents_of::<D>(builder, request.original, &layout)?;
            dynamic.extend(
                extents
                    .into_iter()
                    .zip(&layout.extents)
                    .filter(|(_, known)| known.is_none())
                    .map(|(extent, _)| extent),
            );
        }
        let kind = if is_on_stack { AddressKind::Reference } else { AddressKind::Heap };
        let address = D::allocate(builder, kind, data, &dynamic, None, request.name.as_deref())?;
        let address = D::convert(builder, address, request.pointer_type)?;
        Ok(if is_on_stack { Allocation::stack(address) } else { Allocation::heap(address) })
    }

    fn free<'a>(
        &self,
        builder: &Builder<'a>,
        pointer: Value<'a>,
        allocation: Value<'a>,
    ) -> Result<()> {
        let origin = definitions(builder.acc(), allocation).last().map(|op| op.name());
        match self.element_type(pointer.r#type()) {
            _ if origin == Some(D::ALLOCA) => Ok(()),
            Some(pointee) if origin == Some(D::ALLOCMEM) => D::free(
                builder,
                D::convert(
                    builder,
                    pointer,
                    D::address_type(builder.acc(), AddressKind::Heap, pointee)?,
                )?,
            ),
            _ => Err(Error::unsupported("it is not known whether it is on the stack or the heap")),
        }
    }

    fn copy<'a>(
        &self,
        builder: &Builder<'a>,
        source: Value<'a>,
        destination: Value<'a>,
        pointee: Type<'a>,
    ) -> Result<()> {
        if self.element_type(source.r#type()) != Some(pointee) {
            return Err(Error::invalid(format!(
                "the source is a `{}`, of another shape or element type",
                source.r#type()
            )));
        }
        let layout = Layout::of::<D>(destination.r#type())?;
        if layout.holder != Holder::Address {
            return D::store(builder, D::load(builder, source, pointee)?, destination);
        }
        let extents = extents_of::<D>(builder, Some(source), &layout)?;
        let [source, destination] = [source, destination]
            .map(|address| Data::contiguous(address, layout.element, &extents, None));
        elements::copy::<D>(builder, &source, &destination, &[])
    }

    fn load<'a>(
        &self,
        builder: &Builder<'a>,
        pointer: Value<'a>,
        pointee: Type<'a>,
    ) -> Result<Value<'a>> {
        check_is_single::<D>(pointee)?;
        D::load(builder, pointer, pointee)
    }

    /// Converts a number first, as Fortran's assignment does.
    fn store<'a>(&self, builder: &Builder<'a>, value: Value<'a>, pointer: Value<'a>) -> Result<()> {
        let pointee = self
            .element_type(pointer.r#type())
            .ok_or_else(|| Error::invalid("its type is malformed"))?;
        check_is_single::<D>(pointee)?;
        D::store(builder, D::convert(builder, value, pointee)?, pointer)
    }

    fn address<'a>(&self, builder: &Builder<'a>, pointer: Value<'a>) -> Result<Value<'a>> {
        D::convert(builder, pointer, llvm::r#type::pointer(builder.context(), 0))
    }

    fn word_width(&self, pointee: Type<'_>) -> Option<u32> {
        match D::form(pointee) {
            Form::Logical(bytes) => u32::try_from(bytes).ok()?.checked_mul(8),
            _ => None,
        }
    }
}

fn check_is_single<D: Dialect>(pointee: Type<'_>) -> Result<()> {
    match D::form(pointee) {
        Form::Array(..) | Form::Character(None) => {
            Err(Error::unsupported("it is no single element of a static size"))
        }
        _ => Ok(()),
    }
}

/// The extents of `variable`, from its type or else from the shape that it was declared with.
fn extents_of<'a, D: Dialect>(
    builder: &Builder<'a>,
    variable: Option<Value<'a>>,
    layout: &Layout<'a>,
) -> Result<Vec<Value<'a>>> {
    check_has_length::<D>(layout)?;
    let declared =
        variable.and_then(|variable| DeclaredShape::of::<D>(builder.acc(), variable, layout));
    let extent = |(dimension, known): (usize, &Option<i64>)| match (known, &declared) {
        (&Some(extent), _) => builder.index(extent),
        (None, Some(shape)) => builder.index_cast(shape.extents[dimension], builder.index_type()),
        (None, None) => Err(unknown_extents()),
    };
    layout.extents.iter().enumerate().map(extent).collect()
}
