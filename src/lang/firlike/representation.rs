//! How the dialect's values are laid out in LLVM's types.
//!
//! A shape of any kind is an array of `[lower bound, extent, stride]`, one for each dimension, and
//! a box is `{ address, is present, shape }`. An absent variable is all zeroes.

use super::{FirType, types::malformed};
use crate::{Builder, DynamicType, Error, ErrorKind, Result, Value, element_of};
use melior::{
    Context,
    dialect::llvm::r#type::{array, pointer, r#struct},
    ir::{Type, TypeLike, ValueLike, attribute::DenseI64ArrayAttribute, r#type::IntegerType},
};

/// Positions in a box.
pub const ADDRESS: i64 = 0;
pub const IS_PRESENT: i64 = 1;
pub const DIMENSIONS: i64 = 2;

/// Positions in a dimension.
pub const LOWER_BOUND: i64 = 0;
pub const EXTENT: i64 = 1;
pub const STRIDE: i64 = 2;

pub fn is_firlike(r#type: Type<'_>) -> bool {
    DynamicType::of(r#type).is_some_and(|parts| parts.dialect == "firlike")
}

/// The type that LLVM loads and stores.
pub fn stored<'a>(context: &'a Context, r#type: Type<'a>) -> Result<Type<'a>> {
    let integer = |bits: u32| -> Type<'a> { IntegerType::new(context, bits).into() };
    let dimensions = |rank: u32| array(array(integer(64), 3), rank);
    Ok(match FirType::of(r#type) {
        Some(FirType::Ref(_) | FirType::Heap(_) | FirType::Pointer(_)) => pointer(context, 0),
        Some(FirType::Box(_)) => {
            let rank = super::types::Contents::of(r#type)?.rank();
            r#struct(context, &[pointer(context, 0), integer(1), dimensions(rank as u32)], false)
        }
        Some(FirType::Array(element, extents)) => {
            let too_large = || {
                Error::new(
                    ErrorKind::LimitExceeded,
                    format!("a `{type}` is too large to be a value or a field"),
                )
            };
            let length = |extent: Option<i64>| {
                extent.and_then(|extent| extent.try_into().ok()).ok_or_else(too_large)
            };
            extents.into_iter().try_fold(stored(context, element)?, |inner, extent| {
                length(extent).map(|length| array(inner, length))
            })?
        }
        Some(FirType::Record(_, fields)) => {
            let fields: Vec<Type> = fields
                .into_iter()
                .map(|(_, field)| stored(context, field))
                .collect::<Result<_>>()?;
            r#struct(context, &fields, false)
        }
        Some(FirType::Character(length)) => array(integer(8), length),
        Some(FirType::Logical(bytes)) => integer(8 * u32::from(bytes)),
        Some(FirType::Shape(rank) | FirType::ShapeShift(rank) | FirType::Shift(rank)) => {
            dimensions(rank.into())
        }
        Some(FirType::Field) => integer(1),
        None if is_firlike(r#type) => return Err(malformed(r#type)),
        None if r#type.is_index() => integer(64),
        None if r#type.is_integer() => integer(IntegerType::try_from(r#type)?.width()),
        None => match element_of(r#type).filter(|_| r#type.is_complex()) {
            Some(part) => r#struct(context, &[part; 2], false),
            None => r#type,
        },
    })
}

/// A box or a shape in its LLVM type.
#[derive(Clone, Copy)]
pub struct Aggregate<'a> {
    builder: Builder<'a>,
    pub value: Value<'a>,
}

impl<'a> Aggregate<'a> {
    pub fn of(builder: &Builder<'a>, value: Value<'a>) -> Result<Self> {
        Ok(Self {
            builder: *builder,
            value: builder.reinterpret(value, stored(builder.context(), value.r#type())?)?,
        })
    }

    pub fn zero(builder: &Builder<'a>, r#type: Type<'a>) -> Result<Self> {
        Ok(Self {
            builder: *builder,
            value: builder.op("llvm.mlir.zero").value(stored(builder.context(), r#type)?)?,
        })
    }

    pub fn get(self, position: &[i64], r#type: Type<'a>) -> Result<Value<'a>> {
        let position = DenseI64ArrayAttribute::new(self.builder.context(), position);
        self.builder
            .op("llvm.extractvalue")
            .operands(&[self.value])
            .attribute("position", position)
            .value(r#type)
    }

    pub fn index(self, position: &[i64]) -> Result<Value<'a>> {
        self.builder.index_cast(
            self.get(position, self.builder.integer_type(64))?,
            self.builder.index_type(),
        )
    }

    pub fn set(&mut self, position: &[i64], mut part: Value<'a>) -> Result<()> {
        let builder = self.builder;
        if part.r#type().is_index() {
            part = builder.index_cast(part, builder.integer_type(64))?;
        }
        let position = DenseI64ArrayAttribute::new(builder.context(), position);
        self.value = builder
            .op("llvm.insertvalue")
            .operands(&[self.value, part])
            .attribute("position", position)
            .value(self.value.r#type())?;
        Ok(())
    }
}
