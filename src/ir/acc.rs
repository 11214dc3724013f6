//! The handle to a context. Each layer above adds its own methods and keeps its own state.

use crate::{Error, ErrorKind, Op, Result, Value, ffi::Slots};
use melior::{
    Context, ContextRef,
    ir::{Attribute, Module, Type, TypeLike, ValueLike},
};

/// OpenACC in one [`Context`]: its models, and everything that is done with them.
///
/// This is a cheap handle. The models belong to the context and are dropped with it.
#[derive(Clone, Copy)]
pub struct Acc<'a> {
    context: &'a Context,
    slots: &'a Slots,
}

impl<'a> Acc<'a> {
    pub(crate) fn from_parts(context: &'a Context, slots: &'a Slots) -> Self {
        Self { context, slots }
    }

    /// The context.
    pub fn context(self) -> &'a Context {
        self.context
    }

    /// The context's one value of this type.
    #[inline]
    pub(crate) fn state<T: Default + Send + Sync + 'static>(self) -> &'a T {
        self.slots.get()
    }

    /// Parses a module, as [`Module::parse`] does, but returns the diagnostics.
    pub fn parse(self, source: &str) -> Result<Module<'a>> {
        if source.contains('\0') {
            return Err(Error::invalid("MLIR text cannot hold a NUL character"));
        }
        Error::capture(self.context, "cannot parse the module", || {
            Module::parse(self.context, source)
        })
    }

    /// An attribute that the C API cannot build, from the crate's own text.
    pub(crate) fn own_attribute(self, source: &'static str) -> Attribute<'a> {
        Attribute::parse(self.context, source).expect("the attribute's dialect is loaded")
    }

    /// A type that the C API cannot build, from the crate's own text.
    pub(crate) fn own_type(self, source: &'static str) -> Type<'a> {
        Type::parse(self.context, source).expect("the type's dialect is loaded")
    }

    pub(crate) fn llvm_pointer_type(self) -> Type<'a> {
        melior::dialect::llvm::r#type::pointer(self.context, 0)
    }

    pub(crate) fn bounds_type(self) -> Type<'a> {
        self.own_type("!acc.data_bounds_ty")
    }

    #[inline]
    pub(crate) fn check_context(self, context: ContextRef<'_>, what: &str) -> Result<()> {
        if *self.context == context {
            return Ok(());
        }
        Err(Error::new(ErrorKind::WrongContext, format!("the {what} belongs to another context")))
    }

    pub(crate) fn check_type(self, r#type: Type<'_>) -> Result<()> {
        self.check_context(r#type.context(), "type")
    }

    pub(crate) fn check_value(self, value: Value<'_>) -> Result<()> {
        self.check_context(value.context(), "value")
    }

    pub(crate) fn check_op(self, op: Op<'_>) -> Result<()> {
        self.check_context(op.location().context(), "operation")
    }
}
