//! What a variable's type says about its data.

use super::{AddressKind, Dialect, Form};
use crate::{Acc, DataLayout, Error, Result, StaticSection, TypeCategory, Value};
use melior::ir::{Type, TypeLike, ValueLike};
use std::iter;

/// How a variable leads to its data.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holder<'a> {
    /// It is the data's address.
    Address,
    /// It is a descriptor.
    Descriptor,
    /// It is the address of a descriptor of this type, as an allocatable or a pointer is.
    Mutable(Type<'a>),
}

pub struct Layout<'a> {
    pub holder: Holder<'a>,
    pub kind: AddressKind,
    /// An array or a single element.
    pub data: Type<'a>,
    pub element: Type<'a>,
    pub extents: Vec<Option<i64>>,
    /// Whether `element` is only the declared type, which the dynamic type may extend.
    pub is_polymorphic: bool,
}

impl<'a> Layout<'a> {
    /// The layout of a variable whose type says what its elements are.
    pub fn of<D: Dialect>(variable: Type<'a>) -> Result<Self> {
        Self::read::<D>(variable, sized::<D>)
    }

    /// Like [`Self::of`], but also takes a variable whose type only its descriptor knows.
    pub fn of_any<D: Dialect>(variable: Type<'a>) -> Result<Self> {
        Self::read::<D>(variable, |r#type| match D::form(r#type) {
            Form::Unsized(_, form) if matches!(*form, Form::Descriptor(_)) => Ok(*form),
            Form::Unsized(what, _) => {
                Err(Error::unsupported(format!("{what} variables cannot be moved to a device")))
            }
            form => Ok(form),
        })
    }

    /// The layout of a variable that a private copy can be made of.
    pub fn of_private<D: Dialect>(variable: Type<'a>) -> Result<Self> {
        match Self::of_any::<D>(variable) {
            Ok(layout) if layout.is_polymorphic => Ok(layout),
            _ => Self::of::<D>(variable),
        }
    }

    fn read<D: Dialect>(
        variable: Type<'a>,
        sized: fn(Type<'a>) -> Result<Form<'a>>,
    ) -> Result<Self> {
        let described = |inner: Type<'a>| match D::form(inner) {
            Form::Address(kind, data) => (kind, data),
            _ => (AddressKind::Reference, inner),
        };
        let (holder, (kind, data)) = match sized(variable)? {
            Form::Descriptor(inner) => (Holder::Descriptor, described(inner)),
            Form::Address(kind, pointee) => match sized(pointee)? {
                Form::Descriptor(inner) => (Holder::Mutable(pointee), described(inner)),
                _ => (Holder::Address, (kind, pointee)),
            },
            _ => return Err(Error::invalid(format!("`{variable}` is malformed"))),
        };
        let (element, extents) = match sized(data)? {
            Form::Array(element, extents) => (element, extents),
            _ => (data, Vec::new()),
        };
        sized(element)?;
        let descriptor =
            if let Holder::Mutable(descriptor) = holder { descriptor } else { variable };
        let is_polymorphic = matches!(D::form(descriptor), Form::Unsized(..));
        Ok(Self { holder, kind, data, element, extents, is_polymorphic })
    }

    /// The type of the descriptor that a variable of this layout is or holds.
    pub fn descriptor(&self, variable: Type<'a>) -> Option<Type<'a>> {
        match self.holder {
            Holder::Address => None,
            Holder::Descriptor => Some(variable),
            Holder::Mutable(descriptor) => Some(descriptor),
        }
    }

    pub fn element_size<D: Dialect>(&self, layout: &DataLayout<'a>) -> Result<Option<u64>> {
        Ok(measure::<D>(self.element, layout)?.map(|(size, _)| size))
    }

    /// Whether the variable may be unallocated or disassociated.
    pub fn may_be_null(&self) -> bool {
        self.holder != Holder::Address && self.kind != AddressKind::Reference
    }

    pub fn has_unknown_extents(&self) -> bool {
        self.holder == Holder::Address && self.extents.contains(&None)
    }

    /// Whether a copy goes on the stack. The type alone decides, so that init and destroy agree.
    pub fn fits_on_stack<D: Dialect>(&self, limit: u64) -> Result<bool> {
        if self.is_polymorphic {
            return Ok(false);
        }
        let size = self.size::<D>(&[], &DataLayout::at(None))?;
        // The region may deallocate an allocatable, so its data must be on the heap.
        Ok(!matches!(self.holder, Holder::Mutable(_)) && size.is_some_and(|size| size <= limit))
    }

    pub fn size<D: Dialect>(
        &self,
        bounds: &[Value<'a>],
        layout: &DataLayout<'a>,
    ) -> Result<Option<u64>> {
        let section = StaticSection::new(bounds, &self.extents)?;
        measure::<D>(self.element, layout)?.map_or(Ok(None), |(size, _)| section.size(size))
    }

    pub fn offset<D: Dialect>(
        &self,
        bounds: &[Value<'a>],
        layout: &DataLayout<'a>,
    ) -> Result<Option<i64>> {
        let is_contiguous = self.holder == Holder::Address || self.kind == AddressKind::Heap;
        let mut stride: Option<i64> = is_contiguous.then_some(1);
        let mut strides = Vec::new();
        for extent in &self.extents {
            strides.push(stride);
            stride = stride.zip(*extent).and_then(|(stride, extent)| stride.checked_mul(extent));
        }
        let section = StaticSection::new(bounds, &self.extents)?;
        Ok(measure::<D>(self.element, layout)?.and_then(|(size, _)| section.offset(&strides, size)))
    }
}

fn sized<D: Dialect>(r#type: Type<'_>) -> Result<Form<'_>> {
    match D::form(r#type) {
        Form::Unsized(what, _) => {
            Err(Error::unsupported(format!("{what} variables have no private copies")))
        }
        _ if r#type.is_none() => {
            Err(Error::unsupported("assumed-type variables have no private copies"))
        }
        form => Ok(form),
    }
}

/// The size and the alignment in bytes, if they are static.
fn measure<'a, D: Dialect>(
    r#type: Type<'a>,
    layout: &DataLayout<'a>,
) -> Result<Option<(u64, u64)>> {
    Ok(match D::form(r#type) {
        Form::Character(size) => size.map(|size| (size, 1)),
        Form::Logical(size) => Some((size, size)),
        Form::Array(element, extents) => match measure::<D>(element, layout)? {
            Some((size, alignment)) => {
                StaticSection::new(&[], &extents)?.size(size)?.map(|size| (size, alignment))
            }
            None => None,
        },
        Form::Record(fields) => {
            let (mut end, mut widest): (u64, u64) = (0, 1);
            for field in fields {
                let Some((size, alignment)) = measure::<D>(field, layout)? else { return Ok(None) };
                let next = end
                    .checked_next_multiple_of(alignment)
                    .and_then(|start| start.checked_add(size));
                end = next
                    .filter(|&end| i64::try_from(end).is_ok())
                    .ok_or_else(StaticSection::overflow)?;
                widest = widest.max(alignment);
            }
            Some((end.next_multiple_of(widest), widest))
        }
        Form::Other => layout.size_of(r#type).zip(layout.alignment_of(r#type)),
        Form::Address(..) | Form::Descriptor(_) | Form::Unsized(..) => None,
    })
}

/// Whether the type is or has an allocatable component.
pub fn owns_memory<D: Dialect>(r#type: Type<'_>) -> bool {
    fn owns<D: Dialect>(form: Form<'_>) -> bool {
        match form {
            Form::Descriptor(inner) => {
                matches!(D::form(inner), Form::Address(AddressKind::Heap, _))
            }
            Form::Array(element, _) => owns_memory::<D>(element),
            Form::Record(fields) => fields.into_iter().any(owns_memory::<D>),
            Form::Unsized(_, form) => owns::<D>(*form),
            _ => false,
        }
    }
    owns::<D>(D::form(r#type))
}

/// The category of the outermost aggregate that `variable` is or is a part of, or else its own.
pub fn category<'a, D: Dialect>(acc: Acc<'a>, variable: Value<'a>) -> TypeCategory {
    let chain = iter::once(variable).chain(acc.views(variable).map(|view| view.base));
    let categories = chain.map(|value| match D::form(value.r#type()) {
        Form::Address(_, pointee) => category_of::<D>(pointee, D::form(pointee)),
        Form::Other => TypeCategory::UNCATEGORIZED,
        form => category_of::<D>(value.r#type(), form),
    });
    categories.fold(TypeCategory::UNCATEGORIZED, |inner, outer| {
        if outer.intersects(TypeCategory::AGGREGATE) || inner.is_empty() { outer } else { inner }
    })
}

fn category_of<'a, D: Dialect>(r#type: Type<'a>, form: Form<'a>) -> TypeCategory {
    match form {
        Form::Array(..) => TypeCategory::ARRAY,
        Form::Record(_) => TypeCategory::COMPOSITE,
        Form::Logical(_) => TypeCategory::SCALAR,
        Form::Unsized(_, form) => category_of::<D>(r#type, *form),
        Form::Address(_, inner) | Form::Descriptor(inner) => {
            match category_of::<D>(inner, D::form(inner)) {
                TypeCategory::SCALAR => TypeCategory::NONSCALAR,
                other => other,
            }
        }
        Form::Other if r#type.is_none() => TypeCategory::UNCATEGORIZED,
        Form::Other if is_number(r#type) || r#type.is_vector() => TypeCategory::SCALAR,
        Form::Character(_) | Form::Other => TypeCategory::NONSCALAR,
    }
}

pub fn is_number(r#type: Type<'_>) -> bool {
    r#type.is_integer() || r#type.is_index() || r#type.is_float() || r#type.is_complex()
}
