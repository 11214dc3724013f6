//! Keeps a model's faults from reaching MLIR or the module.

use crate::{
    Acc, Builder, Error, ErrorKind, Result, Value,
    ffi::{context, validity},
};
use melior::ir::{Type, ValueLike};
use std::{
    any::Any,
    panic::{self, AssertUnwindSafe},
};

pub(crate) use crate::ir::check_idle;

/// Runs a model or a pass under [`catch`], and notes meanwhile that the context is not idle.
#[inline]
pub fn serve<T>(answer: impl FnOnce() -> Result<T>) -> Result<T> {
    let was_serving = context::set_serving(true);
    let result = catch(answer);
    context::set_serving(was_serving);
    result
}

/// Runs the caller's code, which may build anything, and turns a panic into an error.
#[inline]
pub fn catch<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    validity::assuming_verified(false, || panic::catch_unwind(AssertUnwindSafe(call)))
        .unwrap_or_else(|payload| Err(panicked(payload)))
}

#[cold]
fn panicked(payload: Box<dyn Any + Send>) -> Error {
    let message = payload
        .downcast_ref::<&str>()
        .copied()
        .or(payload.downcast_ref::<String>().map(String::as_str));
    Error::new(ErrorKind::Model, format!("it panicked: {}", message.unwrap_or("no message")))
}

pub fn not_provided<T>() -> Result<T> {
    Err(Error::new(ErrorKind::NoModel, "the type's model does not provide it"))
}

/// One call of a model's method, which its errors name along with the variable.
#[derive(Clone, Copy)]
pub struct Guard<'r, 'a> {
    pub acc: Acc<'a>,
    pub method: &'static str,
    pub r#type: Type<'a>,
    pub variable: Option<Value<'a>>,
    pub name: Option<&'r str>,
}

impl<'a> Guard<'_, 'a> {
    #[inline]
    pub fn ask<T>(self, call: impl FnOnce() -> Result<T>) -> Result<T> {
        self.check_variable().and_then(|()| serve(call)).map_err(|error| self.explain(error))
    }

    /// Like [`Self::ask`], where the model was found by the variable's type, which then needs no
    /// check.
    #[inline]
    pub fn ask_own<T>(self, variable: Value<'a>, call: impl FnOnce() -> Result<T>) -> Result<T> {
        let answer = self.acc.check_not_undone(variable).and_then(|()| serve(call));
        answer.map_err(|error| self.explain(error))
    }

    /// Also verifies the operations that the method builds, and undoes them if it fails.
    pub fn build<T>(
        self,
        builder: &Builder<'a>,
        is_trusted: bool,
        call: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.ask(|| {
            self.acc.check_context(builder.location().context(), "builder")?;
            if is_trusted {
                builder.or_undo(|| catch(call))
            } else {
                builder.verified(|| catch(call))
            }
        })
    }

    #[inline]
    fn check_variable(self) -> Result<()> {
        let Some(variable) = self.variable else { return Ok(()) };
        let actual = variable.r#type();
        if actual != self.r#type {
            self.acc.check_type(actual)?;
            return Err(Error::invalid(format!("the value has type `{actual}`")));
        }
        self.acc.check_not_undone(variable)
    }

    #[cold]
    fn explain(self, error: Error) -> Error {
        let variable = self.variable.filter(|&variable| self.acc.check_value(variable).is_ok());
        let name = self.name.map(str::to_owned).or_else(|| self.acc.variable_name(variable?));
        let subject: String = name.map_or("a variable".into(), |name| format!("variable {name:?}"));
        let kind = match error.kind() {
            ErrorKind::InvalidIr => ErrorKind::Model,
            other => other,
        };
        let error = error.with_kind(kind).within(format_args!(
            "`{}` failed for {subject} of type `{}`",
            self.method, self.r#type
        ));
        match variable {
            Some(variable) => error.at(variable.location()),
            None => error,
        }
    }
}

/// Checks a value that a model built with `builder`, or passed on from what it was `given`.
pub fn expect_value<'a>(
    builder: &Builder<'a>,
    given: Option<Value<'a>>,
    value: Value<'a>,
    expected: Type<'a>,
) -> Result<Value<'a>> {
    builder.acc().check_not_undone(expect_type(value, expected)?)?;
    if given == Some(value) || builder.position().comes_after(value) {
        return Ok(value);
    }
    Err(out_of_scope())
}

pub fn out_of_scope() -> Error {
    Error::new(ErrorKind::Model, "it gave a value that is not in scope there")
}

/// Checks the type of a value that a model returned.
pub fn expect_type<'a>(value: Value<'a>, expected: Type<'a>) -> Result<Value<'a>> {
    if value.r#type() == expected {
        return Ok(value);
    }
    Err(Error::new(
        ErrorKind::Model,
        format!("it gave a `{}` where a `{expected}` is needed", value.r#type()),
    ))
}
