//! Conversions between numbers.

use super::{Builder, bit_width, integer_width, is_integer, is_unsigned};
use crate::{Error, Result, Value};
use melior::ir::{Type, TypeLike, ValueLike};

impl<'a> Builder<'a> {
    /// Converts a float to another float, or to or from an integer or `index`, dropping any
    /// fraction. An integer is signed unless its type is unsigned. A float that does not fit
    /// an integer gives an undefined value.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) for any other pair of types.
    pub fn float_cast(&self, value: Value<'a>, to: Type<'a>) -> Result<Value<'a>> {
        let (from, wide) = (value.r#type(), self.integer_type(64));
        self.acc().check_type(to)?;
        self.verified(|| match (from.is_float(), to.is_float()) {
            (true, true) if from == to => Ok(value),
            (true, true) if bit_width(from) < bit_width(to) => {
                self.convert("arith.extf", value, to)
            }
            (true, true) if bit_width(from) > bit_width(to) => {
                self.convert("arith.truncf", value, to)
            }
            // The two have one width, as `f16` and `bf16` do.
            (true, true) => {
                let exact = self.convert("arith.extf", value, Type::float64(self.context()))?;
                self.convert("arith.truncf", exact, to)
            }
            (false, true) if from.is_index() => self.float_cast(self.index_cast(value, wide)?, to),
            (true, false) if to.is_index() => self.index_cast(self.float_cast(value, wide)?, to),
            (false, true) if from.is_integer() => self.convert(
                if is_unsigned(from) { "arith.uitofp" } else { "arith.sitofp" },
                value,
                to,
            ),
            (true, false) if to.is_integer() => self.convert(
                if is_unsigned(to) { "arith.fptoui" } else { "arith.fptosi" },
                value,
                to,
            ),
            _ => Err(Error::invalid(format!("a float cast cannot turn `{from}` into `{to}`"))),
        })
    }

    /// Converts between any two integer or index types, as Rust's `as` does: it drops upper bits, or
    /// extends the sign, but fills with zeroes from an unsigned type or an `i1`.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) for any other type.
    pub fn integer_cast(&self, value: Value<'a>, to: Type<'a>) -> Result<Value<'a>> {
        let from = value.r#type();
        self.acc().check_type(to)?;
        let is_truth = integer_width(from) == Some(1);
        self.verified(|| match integer_width(from).zip(integer_width(to)) {
            _ if !is_integer(from) || !is_integer(to) => {
                Err(Error::invalid(format!("an integer cast cannot turn `{from}` into `{to}`")))
            }
            None if is_truth => self.convert("arith.index_castui", value, to),
            None => self.index_cast(value, to),
            Some((old, new)) if old == new => self.reinterpret(value, to),
            Some((old, new)) if old > new => self.convert("arith.trunci", value, to),
            Some(_) if is_truth || is_unsigned(from) => self.convert("arith.extui", value, to),
            Some(_) => self.convert("arith.extsi", value, to),
        })
    }

    /// Converts between any integer or index type and `index`, or back.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) unless one type is `index` and the
    /// other an integer, or they are equal.
    pub fn index_cast(&self, value: Value<'a>, to: Type<'a>) -> Result<Value<'a>> {
        let from = value.r#type();
        if from == to {
            return Ok(value);
        }
        if !is_integer(from) || !is_integer(to) || from.is_index() == to.is_index() {
            return Err(Error::invalid(format!("an index cast cannot turn `{from}` into `{to}`"))
                .at(self.location()));
        }
        self.acc().check_type(to)?;
        let name = if is_unsigned(from) { "arith.index_castui" } else { "arith.index_cast" };
        self.convert(name, value, to)
    }

    /// Gives a value another type that lowers to the same one, through a cast that disappears then.
    pub fn reinterpret(&self, value: Value<'a>, to: Type<'a>) -> Result<Value<'a>> {
        if value.r#type() == to {
            return Ok(value);
        }
        self.op("builtin.unrealized_conversion_cast").operands(&[value]).value(to)
    }

    fn convert(&self, name: &str, value: Value<'a>, to: Type<'a>) -> Result<Value<'a>> {
        let signless = self.reinterpret(value, self.signless(value.r#type()))?;
        self.reinterpret(self.op(name).operands(&[signless]).value(self.signless(to))?, to)
    }
}
