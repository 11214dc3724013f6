//! Hands a request for a private copy on to the model of a field.

use crate::{
    Allocation, Builder, Error, ErrorKind, Mappable, Privatization, Result, Value, Variable,
};
use melior::ir::ValueLike;
use std::cell::Cell;

/// How deep variables may nest. A type that holds itself would otherwise be taken apart for ever.
const NESTING_LIMIT: usize = 32;

/// Runs `visit`, which goes from a variable to its fields, and may come here again for theirs.
pub fn descend<T>(visit: impl FnOnce() -> Result<T>) -> Result<T> {
    thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });
    let depth = DEPTH.get();
    if depth == NESTING_LIMIT {
        let message =
            format!("structs are nested more than {NESTING_LIMIT} deep, or one contains itself");
        return Err(Error::new(ErrorKind::LimitExceeded, message));
    }
    DEPTH.set(depth + 1);
    // Models run under guard, so this does not unwind.
    let result = visit();
    DEPTH.set(depth);
    result
}

/// These serve the model of a type that holds other variables. Each call asks the field's own model
/// for what this request asks: the same reduction, limits and bounds, unless the field has bounds
/// of its own.
///
/// # Errors
///
/// [`NoModel`](crate::ErrorKind::NoModel) if the field is no variable, and those of its model.
impl<'a> Privatization<'a> {
    /// Makes a private copy of a field of the original; see [`Allocation::of_fields`].
    pub fn init_field(
        &self,
        builder: &Builder<'a>,
        original: impl Into<Variable<'a>>,
    ) -> Result<Allocation<'a>> {
        let (model, original, request) = self.for_field(builder, original.into())?;
        descend(|| model.private_init(builder, original, &request))
    }

    /// Frees what [`Self::init_field`] took for a field of the copy, if it took anything.
    pub fn destroy_field(
        &self,
        builder: &Builder<'a>,
        private: impl Into<Variable<'a>>,
    ) -> Result<()> {
        let (model, private, mut request) = self.for_field(builder, private.into())?;
        builder.or_undo(|| {
            // Only the init region shows how the field was allocated, so it is built once more, in
            // a scratch region, for the model to look at.
            let scratch = builder.op("scf.execute_region").regions(1).build()?;
            let inside = builder.add_block(scratch, 0, &[])?.0;
            let copy = descend(|| model.private_init(&inside, private, &request))?;
            if copy.needs_free {
                request.allocation = Some(copy.value);
                descend(|| model.private_destroy(builder, private, &request))?;
            }
            scratch.erase();
            Ok(())
        })
    }

    /// Copies a field of the source to that of the destination.
    pub fn copy_field(
        &self,
        builder: &Builder<'a>,
        source: impl Into<Variable<'a>>,
        destination: Value<'a>,
    ) -> Result<()> {
        let (model, source, request) = self.for_field(builder, source.into())?;
        descend(|| model.copy(builder, source, destination, &request))
    }

    /// Folds a field of the copy into that of the original.
    pub fn combine_field(
        &self,
        builder: &Builder<'a>,
        original: impl Into<Variable<'a>>,
        private: Value<'a>,
    ) -> Result<()> {
        let (model, original, request) = self.for_field(builder, original.into())?;
        descend(|| model.combine(builder, original, private, &request))
    }

    fn for_field(
        &self,
        builder: &Builder<'a>,
        mut field: Variable<'a>,
    ) -> Result<(Mappable<'a>, Value<'a>, Self)> {
        let (value, model) = (field.value, builder.acc().any_mappable(field.value.r#type())?);
        if field.bounds.is_empty() {
            field.bounds.clone_from(&self.bounds);
        }
        field.name = field_name(self.name.as_deref(), field.name.as_deref());
        let Self { bounds, r#type, pointee, name, info, .. } = model.privatization(field)?;
        let request =
            Self { bounds, r#type, pointee, name, info, allocation: None, ..self.clone() };
        Ok((model, value, request))
    }
}

/// The name `whole.field`, or as much of that as is known.
pub fn field_name(whole: Option<&str>, field: Option<&str>) -> Option<String> {
    [whole, field]
        .into_iter()
        .flatten()
        .map(String::from)
        .reduce(|whole, field| whole + "." + &field)
}

impl<'a> Allocation<'a> {
    /// A variable that is made of the copies of its fields. It must be destroyed if one of them must.
    pub fn of_fields(value: Value<'a>, fields: &[Self]) -> Self {
        Self { value, needs_free: fields.iter().any(|field| field.needs_free) }
    }
}
