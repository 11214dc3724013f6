//! Loads and stores for the models. Unlike the builder's own, these spend no time on verifying.

use super::memref;
use crate::{Builder, Error, Result, Value};
use melior::ir::ValueLike;

pub fn load<'a>(
    builder: &Builder<'a>,
    variable: Value<'a>,
    subscripts: &[Value<'a>],
) -> Result<Value<'a>> {
    let element = memref(variable.r#type())?.element();
    builder.op("memref.load").operands(&[variable]).operands(subscripts).value(element)
}

pub fn store<'a>(
    builder: &Builder<'a>,
    value: Value<'a>,
    variable: Value<'a>,
    subscripts: &[Value<'a>],
) -> Result<()> {
    if value.r#type() != memref(variable.r#type())?.element() {
        let message = format!("a `{}` cannot hold a `{}`", variable.r#type(), value.r#type());
        return Err(Error::invalid(message));
    }
    builder.op("memref.store").operands(&[value, variable]).operands(subscripts).build().map(drop)
}
