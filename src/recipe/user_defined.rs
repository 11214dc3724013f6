//! Reductions from the caller's own identity and combiner.

use super::{Recipe, RecipeKind, Recipes, regions::fill_with};
use crate::{
    Builder, Error, Mappable, Op, Privatization, Result, Value, Variable, dialect::module,
    ffi::ValueExt,
};
use melior::ir::ValueLike;
use std::cell::Cell;

impl<'a> Recipes<'a> {
    /// A recipe for a user-defined reduction, which [`with_recipe`] puts on a directive. An array
    /// is reduced element by element.
    ///
    /// `identity` builds the value that leaves any other unchanged. `combine` builds the result for
    /// two values, and must be associative and commutative, since each target groups and orders the
    /// partial results in its own way. Both build code of their own: they can use no value from
    /// outside, and must have no effects.
    ///
    /// Values that are reduced together, as in an argmax, are the fields of one variable: an
    /// `!llvm.ptr` to a struct here, or any variable with [`Self::reduction_in_place`].
    ///
    /// # Errors
    /// Those of the closures and of [`Self::private`]. Types that do not fit the variable's
    /// elements, and invalid operations, give [`InvalidArgument`](crate::ErrorKind::InvalidArgument)
    /// or [`InvalidIr`](crate::ErrorKind::InvalidIr).
    ///
    /// [`with_recipe`]: crate::directive::Directive::with_recipe
    pub fn reduction_with(
        &mut self,
        variable: impl Into<Variable<'a>>,
        identity: impl FnOnce(&Builder<'a>) -> Result<Value<'a>>,
        combine: impl FnOnce(&Builder<'a>, Value<'a>, Value<'a>) -> Result<Value<'a>>,
    ) -> Result<Recipe<'a>> {
        self.user_defined(variable.into(), |builder, recipe, model, request| {
            let element = Cell::new(None);
            let init = |inside: &Builder<'a>, original, request: &Privatization<'a>| {
                let value = inside.verified(|| identity(inside))?;
                inside.acc().check_value(value)?;
                element.set(Some(value.r#type()));
                let request = Privatization { fill: Some(value), ..request.clone() };
                let copy = model.private_init(inside, original, &request)?;
                let ignored = "the type's model does not use the request's `initial_value`";
                value.is_used().then_some(copy).ok_or_else(|| Error::unsupported(ignored))
            };
            let fold = |inside: &Builder<'a>, [into, from]: [_; 2], request: &Privatization<'a>| {
                let element = element.get().expect("the init region comes first");
                // The model inlines this wherever it combines two elements.
                let combiner = inside.op("scf.execute_region").regions(1).build()?;
                let (body, pair) = inside.add_block(combiner, 0, &[element; 2])?;
                let both = body.verified(|| combine(&body, pair[0], pair[1]))?;
                body.op("scf.yield").operands(&[both]).build()?;
                if both.r#type() != element {
                    let given = both.r#type();
                    return Err(Error::invalid(format!(
                        "the identity is a `{element}`, but the combiner gives a `{given}`"
                    )));
                }
                let request = Privatization { combiner: Some(combiner), ..request.clone() };
                model.combine(inside, into, from, &request)?;
                Op::undo_all(vec![combiner]);
                Ok(())
            };
            fill_with(builder, recipe, model, request, init, fold)
        })
    }

    /// Like [`Self::reduction_with`], but on whole variables of any type, such as a record or a
    /// short array. `identity` fills a new copy, and `combine` folds its second variable into the
    /// first. On a GPU, copies are moved byte by byte, so they must own no other memory.
    ///
    /// # Errors
    /// Those of [`Self::reduction_with`], and [`Unsupported`](crate::ErrorKind::Unsupported) for a
    /// section.
    pub fn reduction_in_place(
        &mut self,
        variable: impl Into<Variable<'a>>,
        identity: impl FnOnce(&Builder<'a>, Value<'a>) -> Result<()>,
        combine: impl FnOnce(&Builder<'a>, Value<'a>, Value<'a>) -> Result<()>,
    ) -> Result<Recipe<'a>> {
        self.user_defined(variable.into(), |builder, recipe, model, request| {
            if !request.bounds.is_empty() {
                return Err(Error::unsupported("a section is reduced by `reduction_with` alone"));
            }
            let init = |inside: &Builder<'a>, original, request: &Privatization<'a>| {
                let copy = model.private_init(inside, original, request)?;
                let is_present = model.is_present(inside, original, request)?;
                verified_if(inside, is_present, |it| identity(it, copy.value)).map(|()| copy)
            };
            let fold = |inside: &Builder<'a>, [into, from]: [_; 2], request: &Privatization<'a>| {
                let is_present = model.is_present(inside, into, request)?;
                verified_if(inside, is_present, |it| combine(it, into, from))
            };
            fill_with(builder, recipe, model, request, init, fold)
        })
    }

    fn user_defined(
        &mut self,
        variable: Variable<'a>,
        fill: impl FnOnce(&Builder<'a>, Recipe<'a>, Mappable<'a>, Privatization<'a>) -> Result<()>,
    ) -> Result<Recipe<'a>> {
        let (acc, r#type) = (self.acc, variable.value.r#type());
        acc.check_variable(&variable)?;
        let location = acc.plain_location(variable.value.location());
        let model = acc.any_mappable(r#type).map_err(|error| error.at(location))?;
        let mut request = model.privatization(variable)?;
        (request.stack_limit, request.label) = (self.stack_limit, None);
        self.create(RecipeKind::Reduction, r#type, None, location, |builder, recipe| {
            fill(builder, recipe, model, request)?;
            module::verify(acc, recipe.op(), "invalid reduction")
        })
    }
}

/// Builds and verifies `body`, which runs only where `condition` holds, if there is one.
fn verified_if<'a>(
    builder: &Builder<'a>,
    condition: Option<Value<'a>>,
    body: impl FnOnce(&Builder<'a>) -> Result<()>,
) -> Result<()> {
    builder.verified(|| match condition {
        Some(condition) => builder.if_then(condition, body),
        None => body(builder),
    })
}
