//! Constants and arithmetic.

use super::Builder;
use crate::{
    Error, Op, Result, Value,
    ffi::{Trait, attribute},
};
use melior::ir::{
    Type, TypeLike, ValueLike,
    attribute::{FloatAttribute, IntegerAttribute},
    r#type::IntegerType,
};

/// A comparison of signed integers or of floats. With a NaN, only `NotEqual` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Comparison {
    /// `==`
    Equal,
    /// `!=`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    LessOrEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterOrEqual,
}

impl Comparison {
    /// The numbers of the predicates of `arith.cmpi` and `arith.cmpf`.
    fn predicates(self) -> (i64, i64) {
        match self {
            Self::Equal => (0, 1),
            Self::NotEqual => (1, 13),
            Self::Less => (2, 4),
            Self::LessOrEqual => (3, 5),
            Self::Greater => (4, 2),
            Self::GreaterOrEqual => (5, 3),
        }
    }
}

/// The value of an integer or index that a constant operation defines.
pub fn constant_integer(value: Value<'_>) -> Option<i64> {
    let op = Op::defining(value).filter(|op| op.has_trait(Trait::Constant))?;
    attribute::integer(op.attribute("value")?)
}

impl<'a> Builder<'a> {
    /// The `index` type.
    pub fn index_type(&self) -> Type<'a> {
        Type::index(self.context())
    }

    /// A signless integer type.
    pub fn integer_type(&self, bits: u16) -> Type<'a> {
        IntegerType::new(self.context(), bits.into()).into()
    }

    /// An `index` constant.
    pub fn index(&self, value: i64) -> Result<Value<'a>> {
        self.integer(self.index_type(), value)
    }

    /// A constant of a signless integer or index type.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) for a type of another kind.
    pub fn integer(&self, r#type: Type<'a>, value: i64) -> Result<Value<'a>> {
        if !r#type.is_index() && !as_integer(r#type).is_some_and(|integer| integer.is_signless()) {
            return Err(
                Error::invalid(format!("`{type}` is no signless integer type")).at(self.location())
            );
        }
        // The C API fills the upper bits of a wide constant with zeroes.
        if value < 0 && integer_width(r#type) > Some(64) {
            self.acc().check_type(r#type)?;
            let narrow = self.integer(self.integer_type(64), value)?;
            return self.op("arith.extsi").operands(&[narrow]).value(r#type);
        }
        self.op("arith.constant")
            .attribute("value", IntegerAttribute::new(r#type, value))
            .value(r#type)
    }

    /// A constant of a floating-point type.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) for a type of another kind.
    pub fn float(&self, r#type: Type<'a>, value: f64) -> Result<Value<'a>> {
        self.acc().check_type(r#type)?;
        if !r#type.is_float() {
            return Err(
                Error::invalid(format!("`{type}` is no floating-point type")).at(self.location())
            );
        }
        self.op("arith.constant")
            .attribute("value", FloatAttribute::new(self.context(), r#type, value))
            .value(r#type)
    }

    /// An operation such as `arith.mulf` whose result has the type of its two operands.
    pub fn binary(&self, name: &str, left: Value<'a>, right: Value<'a>) -> Result<Value<'a>> {
        self.op(name).operands(&[left, right]).value(left.r#type())
    }

    /// The sum of two integers or floats.
    pub fn add(&self, left: Value<'a>, right: Value<'a>) -> Result<Value<'a>> {
        match (constant_integer(left), constant_integer(right)) {
            (Some(0), _) => Ok(right),
            (_, Some(0)) => Ok(left),
            _ => self.arithmetic(["arith.addi", "arith.addf"], left, right),
        }
    }

    /// The difference of two integers or floats.
    pub fn subtract(&self, left: Value<'a>, right: Value<'a>) -> Result<Value<'a>> {
        match constant_integer(right) {
            Some(0) => Ok(left),
            _ => self.arithmetic(["arith.subi", "arith.subf"], left, right),
        }
    }

    /// The product of two integers or floats.
    pub fn multiply(&self, left: Value<'a>, right: Value<'a>) -> Result<Value<'a>> {
        match (constant_integer(left), constant_integer(right)) {
            (Some(1), _) | (_, Some(0)) => Ok(right),
            (_, Some(1)) | (Some(0), _) => Ok(left),
            _ => self.arithmetic(["arith.muli", "arith.mulf"], left, right),
        }
    }

    /// The quotient of two floats, or of two signed integers rounded towards zero.
    pub fn divide(&self, left: Value<'a>, right: Value<'a>) -> Result<Value<'a>> {
        self.arithmetic(["arith.divsi", "arith.divf"], left, right)
    }

    /// What [`Self::divide`] leaves of two signed integers, or C's `fmod` of two floats. It has the
    /// sign of `left`.
    pub fn remainder(&self, left: Value<'a>, right: Value<'a>) -> Result<Value<'a>> {
        self.arithmetic(["arith.remsi", "arith.remf"], left, right)
    }

    fn arithmetic(
        &self,
        [for_integers, for_floats]: [&str; 2],
        left: Value<'a>,
        right: Value<'a>,
    ) -> Result<Value<'a>> {
        self.binary(if left.r#type().is_float() { for_floats } else { for_integers }, left, right)
    }

    /// Compares two signed integers or two floats, giving an `i1`.
    pub fn compare(
        &self,
        left: Value<'a>,
        comparison: Comparison,
        right: Value<'a>,
    ) -> Result<Value<'a>> {
        let (name, predicate) = match left.r#type().is_float() {
            true => ("arith.cmpf", comparison.predicates().1),
            false => ("arith.cmpi", comparison.predicates().0),
        };
        self.op(name)
            .number("predicate", predicate)
            .operands(&[left, right])
            .value(self.integer_type(1))
    }

    /// One of two values, chosen by an `i1`.
    pub fn select(
        &self,
        condition: Value<'a>,
        if_true: Value<'a>,
        if_false: Value<'a>,
    ) -> Result<Value<'a>> {
        self.op("arith.select").operands(&[condition, if_true, if_false]).value(if_true.r#type())
    }

    /// The signless type of the same width, since `arith` takes no `si32` or `ui32`.
    pub(crate) fn signless(&self, r#type: Type<'a>) -> Type<'a> {
        integer_width(r#type).map_or(r#type, |width| IntegerType::new(self.context(), width).into())
    }

    pub(crate) fn to_index(self, value: Value<'a>) -> Result<Value<'a>> {
        self.index_cast(value, self.index_type())
    }
}

fn as_integer(r#type: Type<'_>) -> Option<IntegerType<'_>> {
    // A failed conversion prints the type for its error, which is slow.
    r#type.is_integer().then(|| r#type.try_into().ok())?
}

pub(crate) fn is_integer(r#type: Type<'_>) -> bool {
    r#type.is_integer() || r#type.is_index()
}

pub(crate) fn is_unsigned(r#type: Type<'_>) -> bool {
    as_integer(r#type).is_some_and(|integer| integer.is_unsigned())
}

pub(crate) fn integer_width(r#type: Type<'_>) -> Option<u32> {
    as_integer(r#type).map(|integer| integer.width())
}

/// The width in bits of an integer or a float type.
pub fn bit_width(r#type: Type<'_>) -> Option<u32> {
    integer_width(r#type).or_else(|| r#type.is_float().then(|| r#type.float_width()))
}
