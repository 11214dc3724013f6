//! The handle through which models are attached and found.

use super::{
    MappableModel, PointerLikeModel, guard,
    native::NativeModel,
    registry::{AppendList, Attached, Registry},
};
use crate::{
    Error, ErrorKind, Lowering, Op, Result, Value,
    ffi::{
        type_interface::{self, Interface},
        types::TypeClass,
    },
};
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
    pub(crate) registry: &'a Registry,
}

/// Why values of a type are no kernel arguments; see [`Acc::set_kernel_passing`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum KernelPassing {
    /// They exist only at compile time, as shapes do. One that cannot be rebuilt is an error.
    Rebuilt,
    /// They are optional operands that mean nothing in another function, and are removed.
    Dropped,
}

/// When a language's own step of host lowering runs; see [`Acc::add_host_lowering`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HostStage {
    /// On the input.
    Before,
    /// Once no `acc` operation remains.
    After,
}

impl<'a> Acc<'a> {
    pub(crate) fn from_parts(context: &'a Context, registry: &'a Registry) -> Self {
        Self { context, registry }
    }

    /// The context.
    pub fn context(self) -> &'a Context {
        self.context
    }

    /// Makes every type of the same definition as `example` pointer-like, for Rust and C++ alike.
    ///
    /// Like all that attaches or describes, this fails inside a model or pass.
    pub fn attach_pointer_like(
        self,
        example: Type<'_>,
        model: impl PointerLikeModel,
    ) -> Result<()> {
        self.attach(
            &self.registry.pointer_like,
            Interface::MaccPointerLike,
            example,
            Box::new(model),
            false,
        )
    }

    /// Makes every type of the same definition as `example` mappable, for Rust and C++ alike.
    pub fn attach_mappable(self, example: Type<'_>, model: impl MappableModel) -> Result<()> {
        self.attach(
            &self.registry.mappable,
            Interface::MaccMappable,
            example,
            Box::new(model),
            false,
        )
    }

    /// Like [`Self::attach_pointer_like`], but takes over from the type's C++ model, which
    /// [`PointerLike::native`](crate::PointerLike::native) still reaches.
    pub fn replace_pointer_like(
        self,
        example: Type<'_>,
        model: impl PointerLikeModel,
    ) -> Result<()> {
        self.attach(
            &self.registry.pointer_like,
            Interface::MaccPointerLike,
            example,
            Box::new(model),
            true,
        )
    }

    /// Like [`Self::attach_mappable`], but takes over from the type's C++ model, which
    /// [`Mappable::native`](crate::Mappable::native) still reaches.
    pub fn replace_mappable(self, example: Type<'_>, model: impl MappableModel) -> Result<()> {
        self.attach(
            &self.registry.mappable,
            Interface::MaccMappable,
            example,
            Box::new(model),
            true,
        )
    }

    fn attach<Model: ?Sized>(
        self,
        models: &AppendList<TypeClass, Attached<Model>>,
        interface: Interface,
        example: Type<'_>,
        model: Box<Model>,
        may_replace: bool,
    ) -> Result<()> {
        guard::check_idle()?;
        self.check_type(example)?;
        let class = TypeClass::of(example);
        if models.get(&class).is_some()
            || !may_replace && type_interface::implements(example, interface)
        {
            return Err(Error::new(
                ErrorKind::AlreadyAttached,
                format!("`{example}` already has such a model"),
            ));
        }
        let replaced = type_interface::forward(example, interface).map(NativeModel::replaced);
        models.push(class, Attached { model, replaced });
        Ok(())
    }

    /// Keeps values of the same type definition as `example` out of kernels' arguments.
    pub fn set_kernel_passing(self, example: Type<'_>, passing: KernelPassing) -> Result<()> {
        self.check_type(example)?;
        if self.kernel_passing(example).is_some() {
            return Err(Error::new(
                ErrorKind::AlreadyAttached,
                format!("how to pass `{example}` is already set"),
            ));
        }
        self.registry.passing.push(TypeClass::of(example), passing);
        Ok(())
    }

    pub(crate) fn kernel_passing(self, r#type: Type<'_>) -> Option<KernelPassing> {
        self.registry.passing.get(&TypeClass::of(r#type)).copied()
    }

    /// Adds a step to [`Self::lower_to_host`] for what is particular to a language.
    pub fn add_host_lowering(self, stage: HostStage, lowering: impl Lowering) {
        self.registry.host_lowerings.push(stage, Box::new(lowering));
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
    pub(crate) fn keyword(self, source: &'static str) -> Attribute<'a> {
        Attribute::parse(self.context, source).expect("the attribute's dialect is loaded")
    }

    /// A type that the C API cannot build, from the crate's own text.
    pub(crate) fn keyword_type(self, source: &'static str) -> Type<'a> {
        Type::parse(self.context, source).expect("the type's dialect is loaded")
    }

    pub(crate) fn llvm_pointer_type(self) -> Type<'a> {
        melior::dialect::llvm::r#type::pointer(self.context, 0)
    }

    pub(crate) fn bounds_type(self) -> Type<'a> {
        self.keyword_type("!acc.data_bounds_ty")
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
