//! A variable as a clause names it.

use crate::{Acc, Builder, Error, Result, Value};
use melior::ir::{Type, ValueLike};

/// A variable, or a section of one, for a recipe or a clause. A [`Value`] converts into it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Variable<'a> {
    /// The variable's value, of a mappable or pointer-like type.
    pub value: Value<'a>,
    /// Its name in the source language.
    pub name: Option<String>,
    /// One `acc.bounds` value for each dimension, innermost first, or none for the whole variable.
    pub bounds: Vec<Value<'a>>,
    /// What it points to, where its type does not say.
    pub pointee: Option<Type<'a>>,
}

impl<'a> Variable<'a> {
    /// The whole of an unnamed variable.
    pub fn new(value: impl Into<Value<'a>>) -> Self {
        Self { value: value.into(), name: None, bounds: Vec::new(), pointee: None }
    }

    /// Names the variable, for clauses and errors.
    #[must_use]
    pub fn name(self, name: &str) -> Self {
        Self { name: Some(name.to_owned()), ..self }
    }

    /// Selects a section, with the bounds of the innermost dimension first.
    #[must_use]
    pub fn bounds(self, bounds: &[Value<'a>]) -> Self {
        Self { bounds: bounds.to_vec(), ..self }
    }

    /// Says what an opaque pointer, such as `!llvm.ptr`, points to.
    #[must_use]
    pub fn pointee(self, pointee: Type<'a>) -> Self {
        Self { pointee: Some(pointee), ..self }
    }
}

impl<'a> From<Value<'a>> for Variable<'a> {
    fn from(value: Value<'a>) -> Self {
        Self::new(value)
    }
}

impl<'a> Builder<'a> {
    /// Gives bounds to a whole variable whose extents a recipe could not otherwise find.
    pub(crate) fn with_known_extents(&self, variable: Variable<'a>) -> Result<Variable<'a>> {
        let model = self.acc().any_mappable(variable.value.r#type())?;
        let variable = self.with_known_count(variable)?;
        if !variable.bounds.is_empty() || !model.has_unknown_dimensions()? {
            return Ok(variable);
        }
        Ok(Variable { bounds: model.bounds(self, variable.value)?, ..variable })
    }
}

impl<'a> Acc<'a> {
    pub(crate) fn check_variable(self, variable: &Variable<'a>) -> Result<()> {
        self.check_value(variable.value)?;
        variable.pointee.map_or(Ok(()), |pointee| self.check_type(pointee))?;
        self.check_bounds(&variable.bounds)
    }

    pub(crate) fn check_bounds(self, bounds: &[Value<'a>]) -> Result<()> {
        bounds.iter().try_for_each(|&bound| {
            self.check_value(bound)?;
            if bound.r#type() == self.bounds_type() {
                return Ok(());
            }
            Err(Error::invalid(format!("a `{}` is no `acc.bounds` value", bound.r#type()))
                .at(bound.location()))
        })
    }
}
