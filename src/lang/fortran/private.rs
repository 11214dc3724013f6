//! Makes and destroys private copies. A copy is contiguous and keeps its original's bounds.

use super::{
    AddressKind, Dialect, Form,
    data::{Data, address_in},
    elements,
    layout::{Holder, Layout, owns_memory},
};
use crate::{Allocation, Builder, Error, Privatization, Result, Value};
use melior::ir::{Type, ValueLike};

/// How a copy is allocated, on which init and destroy must agree.
pub struct Plan<'r, 'a> {
    variable: Type<'a>,
    layout: Layout<'a>,
    request: &'r Privatization<'a>,
    is_on_stack: bool,
    /// The section that alone is allocated, or nothing if the whole variable is.
    allocated: &'r [Value<'a>],
}

impl<'r, 'a> Plan<'r, 'a> {
    pub fn new<D: Dialect>(variable: Type<'a>, request: &'r Privatization<'a>) -> Result<Self> {
        let layout = Layout::of_private::<D>(variable)?;
        if layout.is_polymorphic && request.has_initial_value() {
            return Err(Error::unsupported("a polymorphic variable cannot be reduced or filled"));
        }
        let is_on_stack = layout.fits_on_stack::<D>(request.stack_limit)?;
        // The region may pass the address of an allocatable's first element to `free`.
        let is_whole =
            is_on_stack || layout.is_polymorphic || matches!(layout.holder, Holder::Mutable(_));
        Ok(Self {
            variable,
            layout,
            request,
            is_on_stack,
            allocated: if is_whole { &[] } else { &request.bounds },
        })
    }

    pub fn init<D: Dialect>(
        &self,
        builder: &Builder<'a>,
        original: Value<'a>,
    ) -> Result<Allocation<'a>> {
        let layout = &self.layout;
        let source = Data::of::<D>(builder, original, layout, &self.request.bounds)?;
        let address_type = D::address_type(builder.acc(), layout.kind, layout.data)?;
        let create = |builder: &Builder<'a>| self.create::<D>(builder, &source, address_type);
        let address = match source.exists::<D>(builder, layout)? {
            Some(exists) => builder.if_else(exists, address_type, create, |builder| {
                D::convert(builder, builder.index(0)?, address_type)
            })?,
            None => create(builder)?,
        };
        let describe = |descriptor: Type<'a>| {
            let dimensions: Vec<(Value, Value)> =
                source.lower_bounds.iter().copied().zip(source.extents.iter().copied()).collect();
            let shape = (!dimensions.is_empty())
                .then(|| D::shape_shift(builder, &dimensions))
                .transpose()?;
            if !layout.is_polymorphic {
                return D::embox(builder, address, shape, source.length, descriptor);
            }
            let copy = D::embox_like(builder, address, shape, source.base)?;
            let initialize =
                |builder: &Builder<'a>| self.initialize::<D>(builder, copy, source.base);
            source.if_exists::<D>(builder, layout, initialize).map(|()| copy)
        };
        let copy = match layout.holder {
            Holder::Address => D::convert(builder, address, self.variable)?,
            Holder::Descriptor => describe(self.variable)?,
            Holder::Mutable(descriptor) => {
                D::convert(builder, self.hold::<D>(builder, describe(descriptor)?)?, self.variable)?
            }
        };
        let needs_destroy = !self.is_on_stack || owns_memory::<D>(layout.element);
        Ok(if needs_destroy { Allocation::heap(copy) } else { Allocation::stack(copy) })
    }

    fn create<D: Dialect>(
        &self,
        builder: &Builder<'a>,
        source: &Data<'a>,
        address_type: Type<'a>,
    ) -> Result<Value<'a>> {
        let address = D::convert(builder, self.allocate::<D>(builder, source)?, address_type)?;
        let copy = Data::contiguous(address, source.element, &source.extents, source.length);
        if matches!(D::form(copy.element), Form::Record(_))
            && !self.layout.is_polymorphic
            && D::needs_initializing(builder, copy.element)?
        {
            let section = copy.section(builder, self.allocated)?;
            section.for_each(builder, |builder, indices| {
                let [record, original] =
                    [&copy, source].map(|it| it.element_at::<D>(builder, indices));
                self.initialize::<D>(builder, record?, original?)
            })?;
        }
        if self.request.has_initial_value() {
            elements::fill::<D>(builder, &copy, self.request)?;
        }
        Ok(address)
    }

    /// A record's components are allocated as the original's are, as an allocatable itself is. The
    /// target of a pointer is not read, since the pointer may be undefined.
    fn initialize<D: Dialect>(
        &self,
        builder: &Builder<'a>,
        record: Value<'a>,
        original: Value<'a>,
    ) -> Result<()> {
        D::initialize(builder, record)?;
        let layout = &self.layout;
        if layout.kind != AddressKind::Pointer
            && (layout.is_polymorphic || owns_memory::<D>(layout.element))
        {
            D::allocate_components(builder, record, original)?;
        }
        Ok(())
    }

    /// Returns where the first element of the whole variable is, or would be.
    fn allocate<D: Dialect>(&self, builder: &Builder<'a>, source: &Data<'a>) -> Result<Value<'a>> {
        let name = self.request.label.as_deref();
        if self.layout.is_polymorphic {
            let size = D::element_size(builder, source.base, source.element)?;
            let size = size.expect("a descriptor has the size of an element");
            let bytes =
                source.extents.iter().try_fold(size, |all, &it| builder.multiply(all, it))?;
            let buffer = D::buffer_type(builder.acc(), builder.integer_type(8))?;
            return D::allocate(builder, AddressKind::Heap, buffer, &[bytes], None, name);
        }
        if self.allocated.is_empty() {
            let kind = if self.is_on_stack { AddressKind::Reference } else { AddressKind::Heap };
            let dynamic = source
                .extents
                .iter()
                .zip(&self.layout.extents)
                .filter(|(_, known)| known.is_none());
            let extents: Vec<Value> = dynamic.map(|(&extent, _)| extent).collect();
            return D::allocate(builder, kind, self.layout.data, &extents, source.length, name);
        }
        let (first, count) = source
            .section(builder, self.allocated)?
            .span(builder, &source.contiguous_strides(builder)?)?;
        let buffer_type = D::buffer_type(builder.acc(), source.element)?;
        let buffer =
            D::allocate(builder, AddressKind::Heap, buffer_type, &[count], source.length, name)?;
        // Integers can step outside the buffer, which LLVM assumes that addresses do not.
        let integer = |address: Value<'a>| D::convert(builder, address, builder.index_type());
        let ahead = Data::contiguous(buffer, source.element, &[count], source.length)
            .element_at::<D>(builder, &[first])?;
        let start = integer(buffer)?;
        builder.subtract(start, builder.subtract(integer(ahead)?, start)?)
    }

    /// The region may aim a pointer elsewhere, so a second descriptor remembers what to free.
    fn hold<D: Dialect>(&self, builder: &Builder<'a>, descriptor: Value<'a>) -> Result<Value<'a>> {
        let r#type = descriptor.r#type();
        let reserve = |data: Type<'a>| {
            D::allocate(
                builder,
                AddressKind::Reference,
                data,
                &[],
                None,
                self.request.label.as_deref(),
            )
        };
        if self.layout.kind == AddressKind::Heap {
            let slot = reserve(r#type)?;
            return D::store(builder, descriptor, slot).map(|()| slot);
        }
        let pair = reserve(D::pair_type(builder.acc(), r#type)?)?;
        (0..2).try_for_each(|index| {
            D::store(builder, descriptor, D::field(builder, pair, index, r#type)?)
        })?;
        Ok(pair)
    }

    pub fn destroy<D: Dialect>(&self, builder: &Builder<'a>, mut private: Value<'a>) -> Result<()> {
        let (acc, layout) = (builder.acc(), &self.layout);
        if let Holder::Mutable(descriptor) = layout.holder
            && layout.kind != AddressKind::Heap
        {
            let pair_type =
                D::address_type(acc, AddressKind::Reference, D::pair_type(acc, descriptor)?)?;
            private = D::field(builder, D::convert(builder, private, pair_type)?, 1, descriptor)?;
        }
        let copy = Data::of::<D>(builder, private, layout, &self.request.bounds)?;
        copy.if_exists::<D>(builder, layout, |builder| {
            let section = copy.section(builder, self.allocated)?;
            if layout.is_polymorphic {
                D::release(builder, copy.base)?;
            } else if owns_memory::<D>(layout.element) {
                section.for_each(builder, |builder, indices| {
                    D::release(builder, copy.element_at::<D>(builder, indices)?)
                })?;
            }
            if self.is_on_stack {
                return Ok(());
            }
            let start = match self.allocated {
                [] => address_in::<D>(builder, copy.base)?,
                _ => copy.element_at::<D>(builder, &section.first())?,
            };
            D::free(
                builder,
                D::convert(builder, start, D::address_type(acc, AddressKind::Heap, layout.data)?)?,
            )
        })
    }
}
