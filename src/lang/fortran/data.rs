//! A variable's data at run time: its address, its dimensions and its elements.

use super::{
    AddressKind, Dialect, Form, definitions,
    layout::{Holder, Layout},
};
use crate::{Acc, Builder, Comparison, Error, Op, Result, Section, Value, dialect::BoundsPart};
use melior::ir::{Type, ValueLike};

#[derive(Clone)]
pub struct Data<'a> {
    /// An address or a descriptor.
    pub base: Value<'a>,
    pub element: Type<'a>,
    pub extents: Vec<Value<'a>>,
    /// The lower bounds and the strides are empty unless `base` is a descriptor.
    pub lower_bounds: Vec<Value<'a>>,
    pub strides: Vec<Value<'a>>,
    pub length: Option<Value<'a>>,
}

impl<'a> Data<'a> {
    pub fn contiguous(
        address: Value<'a>,
        element: Type<'a>,
        extents: &[Value<'a>],
        length: Option<Value<'a>>,
    ) -> Self {
        Self {
            base: address,
            element,
            extents: extents.to_vec(),
            lower_bounds: Vec::new(),
            strides: Vec::new(),
            length,
        }
    }

    /// Reads the data of `variable`. `bounds` supply the extents that neither the type nor a
    /// descriptor does.
    pub fn of<D: Dialect>(
        builder: &Builder<'a>,
        variable: Value<'a>,
        layout: &Layout<'a>,
        bounds: &[Value<'a>],
    ) -> Result<Self> {
        let descriptor = match layout.holder {
            Holder::Descriptor => variable,
            Holder::Mutable(descriptor) => D::load(builder, variable, descriptor)?,
            Holder::Address => {
                check_has_length::<D>(layout)?;
                let extent = |(dimension, known): (usize, &Option<i64>)| match (
                    known,
                    bounds.get(dimension),
                ) {
                    (&Some(extent), _) => builder.index(extent),
                    (None, Some(&bound)) => BoundsPart::Extent.read(builder, bound),
                    (None, None) => Err(unknown_extents()),
                };
                let extents: Vec<Value> =
                    layout.extents.iter().enumerate().map(extent).collect::<Result<_>>()?;
                return Ok(Self::contiguous(variable, layout.element, &extents, None));
            }
        };
        let mut data = Self::contiguous(
            descriptor,
            layout.element,
            &[],
            D::character_length(builder, descriptor, layout.element)?,
        );
        for dimension in 0..layout.extents.len() {
            let [lower_bound, extent, stride] = D::dimension(builder, descriptor, dimension)?;
            data.lower_bounds.push(lower_bound);
            data.extents.push(extent);
            data.strides.push(stride);
        }
        Ok(data)
    }

    /// An `i1` that says whether the variable is allocated or associated, or none if it always is.
    pub fn exists<D: Dialect>(
        &self,
        builder: &Builder<'a>,
        layout: &Layout<'a>,
    ) -> Result<Option<Value<'a>>> {
        if !layout.may_be_null() {
            return Ok(None);
        }
        let address =
            D::convert(builder, address_in::<D>(builder, self.base)?, builder.index_type())?;
        builder.compare(address, Comparison::NotEqual, builder.index(0)?).map(Some)
    }

    pub fn if_exists<D: Dialect>(
        &self,
        builder: &Builder<'a>,
        layout: &Layout<'a>,
        body: impl FnOnce(&Builder<'a>) -> Result<()>,
    ) -> Result<()> {
        match self.exists::<D>(builder, layout)? {
            Some(exists) => builder.if_then(exists, body),
            None => body(builder),
        }
    }

    pub fn section(&self, builder: &Builder<'a>, bounds: &[Value<'a>]) -> Result<Section<'a>> {
        Section::new(builder, bounds, &self.extents)
    }

    /// The strides, in elements, of a contiguous array of these extents.
    pub fn contiguous_strides(&self, builder: &Builder<'a>) -> Result<Vec<Value<'a>>> {
        let mut strides = Vec::new();
        for dimension in 0..self.extents.len() {
            strides.push(match strides.last() {
                Some(&inner) => builder.multiply(inner, self.extents[dimension - 1])?,
                None => builder.index(1)?,
            });
        }
        Ok(strides)
    }

    /// The address of an element, given indices that count from zero.
    pub fn element_at<D: Dialect>(
        &self,
        builder: &Builder<'a>,
        indices: &[Value<'a>],
    ) -> Result<Value<'a>> {
        if indices.is_empty() {
            return address_in::<D>(builder, self.base);
        }
        let is_descriptor = matches!(D::form(self.base.r#type()).sized(), Form::Descriptor(_));
        let zero = builder.index(0)?;
        let shape = match is_descriptor {
            true => D::shift(builder, &vec![zero; indices.len()])?,
            false => D::shape_shift(
                builder,
                &self.extents.iter().map(|&extent| (zero, extent)).collect::<Vec<_>>(),
            )?,
        };
        D::element(
            builder,
            self.base,
            shape,
            indices,
            self.length.filter(|_| !is_descriptor),
            self.element,
        )
    }
}

/// The address that a descriptor holds, or an address itself.
pub fn address_in<'a, D: Dialect>(builder: &Builder<'a>, base: Value<'a>) -> Result<Value<'a>> {
    let Form::Descriptor(inner) = D::form(base.r#type()).sized() else { return Ok(base) };
    let address = match D::form(inner) {
        Form::Address(..) => inner,
        _ => D::address_type(builder.acc(), AddressKind::Reference, inner)?,
    };
    D::descriptor_address(builder, base, address)
}

/// Refuses a string of unknown length, for a variable that has no descriptor to give that.
pub fn check_has_length<D: Dialect>(layout: &Layout<'_>) -> Result<()> {
    match D::form(layout.element) {
        Form::Character(None) => {
            Err(Error::unsupported("its length is unknown without a descriptor"))
        }
        _ => Ok(()),
    }
}

/// The operands of the shape that an array was declared with.
pub struct DeclaredShape<'a> {
    /// The lower bounds, or none if all are 1.
    pub lower_bounds: Vec<Value<'a>>,
    pub extents: Vec<Value<'a>>,
}

impl<'a> DeclaredShape<'a> {
    pub fn of<D: Dialect>(acc: Acc<'a>, variable: Value<'a>, layout: &Layout<'a>) -> Option<Self> {
        let read = |shape: Op<'a>| {
            let operands: Vec<Value> = shape.operands().collect();
            if shape.name() == D::SHAPE_SHIFT {
                let (lower_bounds, extents) =
                    operands.as_chunks().0.iter().map(|&[lower, extent]| (lower, extent)).unzip();
                return Some(Self { lower_bounds, extents });
            }
            (shape.name() == D::SHAPE).then(|| Self { lower_bounds: Vec::new(), extents: operands })
        };
        let shapes = definitions(acc, variable).flat_map(Op::operands).filter_map(Op::defining);
        shapes.filter_map(read).find(|shape| shape.extents.len() == layout.extents.len())
    }
}

pub fn unknown_extents() -> Error {
    Error::unsupported(
        "its extents are unknown: declare it with a shape, or give the clause bounds",
    )
}
