//! Attaches models to types.

use super::{
    MappableModel, PointerLikeModel, guard,
    native::NativeModel,
    registry::{Attached, Registry},
};
use crate::{
    Acc, Error, ErrorKind, Result,
    ffi::{
        AppendList,
        type_interface::{self, Interface},
        types::TypeClass,
    },
};
use melior::ir::Type;

/// Why values of a type are no kernel arguments; see [`Acc::set_kernel_passing`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum KernelPassing {
    /// They exist only at compile time, as shapes do. One that cannot be rebuilt is an error.
    Rebuilt,
    /// They are optional operands that mean nothing in another function, and are removed.
    Dropped,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Claim {
    New,
    Replace,
}

impl<'a> Acc<'a> {
    #[inline]
    pub(super) fn registry(self) -> &'a Registry {
        self.state()
    }

    /// Makes every type of the same definition as `example` pointer-like, for Rust and C++ alike.
    ///
    /// # Errors
    ///
    /// - [`ErrorKind::AlreadyAttached`] if the type has such a model, from Rust or C++.
    /// - [`ErrorKind::WrongContext`] for a type of another context.
    /// - [`ErrorKind::InvalidArgument`] inside a model or pass, as for all that attaches or describes.
    pub fn attach_pointer_like(
        self,
        example: Type<'_>,
        model: impl PointerLikeModel,
    ) -> Result<()> {
        self.attach(
            &self.registry().pointer_like,
            Interface::PointerLike,
            example,
            Box::new(model),
            Claim::New,
        )
    }

    /// Makes every type of the same definition as `example` mappable, for Rust and C++ alike.
    ///
    /// # Errors
    ///
    /// Those of [`Self::attach_pointer_like`].
    pub fn attach_mappable(self, example: Type<'_>, model: impl MappableModel) -> Result<()> {
        self.attach(
            &self.registry().mappable,
            Interface::Mappable,
            example,
            Box::new(model),
            Claim::New,
        )
    }

    /// Like [`Self::attach_pointer_like`], but takes over from the type's C++ model, which
    /// [`PointerLike::native`](crate::PointerLike::native) still reaches.
    ///
    /// # Errors
    ///
    /// Those of [`Self::attach_pointer_like`], but only a Rust model counts as attached.
    pub fn replace_pointer_like(
        self,
        example: Type<'_>,
        model: impl PointerLikeModel,
    ) -> Result<()> {
        self.attach(
            &self.registry().pointer_like,
            Interface::PointerLike,
            example,
            Box::new(model),
            Claim::Replace,
        )
    }

    /// Like [`Self::attach_mappable`], but takes over from the type's C++ model, which
    /// [`Mappable::native`](crate::Mappable::native) still reaches.
    ///
    /// # Errors
    ///
    /// Those of [`Self::replace_pointer_like`].
    pub fn replace_mappable(self, example: Type<'_>, model: impl MappableModel) -> Result<()> {
        self.attach(
            &self.registry().mappable,
            Interface::Mappable,
            example,
            Box::new(model),
            Claim::Replace,
        )
    }

    /// Stops verifying what the models of a type build, to save time. An invalid operation could then
    /// reach C++, so only the crate can grant this, and only to models of its own.
    pub(crate) fn trust_models_of(self, example: Type<'_>) {
        let (Registry { pointer_like, mappable, .. }, class) =
            (self.registry(), TypeClass::of(example));
        pointer_like.get(&class).inspect(|attached| attached.trust());
        mappable.get(&class).inspect(|attached| attached.trust());
    }

    fn attach<Model: ?Sized>(
        self,
        models: &AppendList<TypeClass, Attached<Model>>,
        interface: Interface,
        example: Type<'_>,
        model: Box<Model>,
        claim: Claim,
    ) -> Result<()> {
        guard::check_idle(self.context())?;
        self.check_type(example)?;
        let class = TypeClass::of(example);
        if models.get(&class).is_some()
            || claim == Claim::New && type_interface::implements(example, interface)
        {
            return Err(Error::new(
                ErrorKind::AlreadyAttached,
                format!("`{example}` already has such a model"),
            ));
        }
        let replaced = type_interface::forward(example, interface).map(NativeModel::replaced);
        models.push(class, Attached::new(model, replaced));
        Ok(())
    }

    /// Keeps values of the same type definition as `example` out of kernels' arguments.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::AlreadyAttached`] if that is set already, and [`ErrorKind::WrongContext`].
    pub fn set_kernel_passing(self, example: Type<'_>, passing: KernelPassing) -> Result<()> {
        self.check_type(example)?;
        if self.kernel_passing(example).is_some() {
            return Err(Error::new(
                ErrorKind::AlreadyAttached,
                format!("how to pass `{example}` is already set"),
            ));
        }
        self.registry().passing.push(TypeClass::of(example), passing);
        Ok(())
    }

    pub(crate) fn kernel_passing(self, r#type: Type<'_>) -> Option<KernelPassing> {
        self.registry().passing.get(&TypeClass::of(r#type)).copied()
    }
}
