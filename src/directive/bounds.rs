//! `acc.bounds`.

use crate::{
    Builder, Result, Value,
    dialect::{BoundsOp, Group},
};

/// A range of one dimension. It is zero-based and inclusive, whatever the language's subscripts are.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Bounds<'a> {
    lower: Value<'a>,
    upper: Option<Value<'a>>,
    extent: Option<Value<'a>>,
    stride: Option<Value<'a>>,
    is_stride_in_bytes: bool,
    start_index: Option<Value<'a>>,
}

impl<'a> Bounds<'a> {
    /// From `lower` to `upper`, both included.
    pub fn inclusive(lower: Value<'a>, upper: Value<'a>) -> Self {
        Self {
            lower,
            upper: Some(upper),
            extent: None,
            stride: None,
            is_stride_in_bytes: false,
            start_index: None,
        }
    }

    /// `extent` elements, starting at `lower`.
    pub fn counted(lower: Value<'a>, extent: Value<'a>) -> Self {
        Self { upper: None, extent: Some(extent), ..Self::inclusive(lower, lower) }
    }

    /// All of a dimension of the given `index` extent.
    pub fn whole(builder: &Builder<'a>, extent: Value<'a>) -> Result<Self> {
        let upper = builder.subtract(extent, builder.index(1)?)?;
        Ok(Self { extent: Some(extent), ..Self::inclusive(builder.index(0)?, upper) })
    }

    /// Gives [`Self::inclusive`] bounds the extent of the whole dimension. An array whose type
    /// lacks that extent, and that has no descriptor, needs it.
    pub fn array_extent(self, extent: Value<'a>) -> Self {
        Self { extent: self.upper.map(|_| extent).or(self.extent), ..self }
    }

    /// The distance in memory between neighbours in this dimension, in elements.
    pub fn stride(self, elements: Value<'a>) -> Self {
        Self { stride: Some(elements), is_stride_in_bytes: false, ..self }
    }

    /// The distance in memory between neighbours in this dimension, in bytes.
    pub fn stride_in_bytes(self, bytes: Value<'a>) -> Self {
        Self { stride: Some(bytes), is_stride_in_bytes: true, ..self }
    }

    /// The language's subscript of the dimension's first element.
    pub fn start_index(self, subscript: Value<'a>) -> Self {
        Self { start_index: Some(subscript), ..self }
    }
}

impl<'a> Builder<'a> {
    /// Builds bounds, for [`Variable::bounds`](crate::Variable::bounds).
    ///
    /// # Errors
    /// [`InvalidIr`](crate::ErrorKind::InvalidIr) if a value is no integer or `index`.
    pub fn bounds(&self, bounds: Bounds<'a>) -> Result<Value<'a>> {
        let Bounds { lower, upper, extent, stride, start_index, .. } = bounds;
        let groups = [
            (Group::Start, &[lower][..]),
            (Group::End, upper.as_slice()),
            (Group::Extent, extent.as_slice()),
            (Group::Step, stride.as_slice()),
            (Group::StartIndex, start_index.as_slice()),
        ];
        self.verified(|| BoundsOp::build(self, &groups, bounds.is_stride_in_bytes))
    }
}
