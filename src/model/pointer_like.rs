//! Calls the pointer-like model of any type.

use super::{
    Allocation, AllocationRequest, Pointee, PointerLikeModel,
    guard::{Guard, expect_value},
    native::NativeModel,
};
use crate::{
    Acc, Builder, Error, ErrorKind, Result, TypeCategory, Value,
    ffi::{
        type_interface::{self, Interface},
        types::TypeClass,
    },
};
use melior::ir::{Type, ValueLike};

/// A type with `PointerLikeType`, whether from Rust or from C++. The methods are those of
/// [`PointerLikeModel`], checked: one that fails leaves no operation behind.
///
/// # Errors
///
/// Each method gives those of [`Mappable`](crate::Mappable)'s, and [`ErrorKind::InvalidArgument`] if
/// it needs the pointee of an opaque pointer that was given none.
#[derive(Clone, Copy)]
pub struct PointerLike<'a> {
    acc: Acc<'a>,
    r#type: Type<'a>,
    pointee: Option<Type<'a>>,
    model: &'a dyn PointerLikeModel,
    is_trusted: bool,
}

impl<'a> Acc<'a> {
    /// The pointer-like model of a type.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NoModel`] if it has none, and [`ErrorKind::WrongContext`].
    pub fn pointer_like(self, r#type: Type<'a>) -> Result<PointerLike<'a>> {
        self.check_type(r#type)?;
        let attached = self.registry().pointer_like.get(&TypeClass::of(r#type));
        let is_trusted = attached.is_some_and(|attached| attached.is_trusted());
        let model = match attached {
            Some(attached) => attached.model.as_ref(),
            None if type_interface::implements(r#type, Interface::PointerLike) => {
                NativeModel::current()
            }
            None => {
                return Err(Error::new(
                    ErrorKind::NoModel,
                    format!("`{type}` is not pointer-like"),
                ));
            }
        };
        Ok(PointerLike { acc: self, r#type, pointee: None, model, is_trusted })
    }

    /// Whether `value` is the address of another variable, as that of a descriptor is.
    pub(crate) fn holds_address(self, value: Value<'a>) -> bool {
        let pointee = || self.pointer_like(value.r#type()).ok()?.element_type().ok()?;
        self.is_variable_type(value.r#type())
            && pointee().is_some_and(|it| self.is_variable_type(it))
    }
}

impl<'a> PointerLike<'a> {
    /// Says what an opaque pointer points to.
    pub fn with_pointee(self, pointee: Option<Type<'a>>) -> Result<Self> {
        pointee.map_or(Ok(()), |pointee| self.acc.check_type(pointee))?;
        Ok(Self { pointee, ..self })
    }

    /// The type's C++ model, even if a Rust one has replaced it. It does what upstream does, which
    /// for some types is to exit the process.
    pub fn native(self) -> Option<Self> {
        match self.acc.registry().pointer_like.get(&TypeClass::of(self.r#type)) {
            Some(attached) => {
                Some(Self { model: attached.replaced.as_ref()?, is_trusted: false, ..self })
            }
            None => Some(self),
        }
    }

    /// What the type points to, or none if it is opaque.
    pub fn element_type(self) -> Result<Option<Type<'a>>> {
        self.guard("PointerLikeModel::element_type", None)
            .ask(|| Ok(self.model.element_type(self.r#type)))
    }

    pub(super) fn pointee_of(self, pointer: Value<'a>) -> Result<Option<Pointee<'a>>> {
        self.guard("PointerLikeModel::pointee_of", Some(pointer)).ask(|| {
            let Some(pointee) = self.model.pointee_of(self.acc, pointer) else { return Ok(None) };
            self.acc.check_type(pointee.r#type)?;
            pointee.count.map_or(Ok(()), |count| self.acc.check_value(count))?;
            Ok(Some(pointee))
        })
    }

    pub(crate) fn word_width(self) -> Result<Option<u32>> {
        let pointee = self.pointee()?;
        self.guard("PointerLikeModel::word_width", None).ask(|| Ok(self.model.word_width(pointee)))
    }

    /// The category of the variable that `pointer` points to or into.
    pub fn category(self, pointer: Value<'a>) -> Result<TypeCategory> {
        let pointee = self.known_pointee()?;
        self.guard("PointerLikeModel::category", Some(pointer))
            .ask(|| self.model.category(self.acc, pointer, pointee))
    }

    /// Allocates uninitialized memory.
    pub fn allocate(
        self,
        builder: &Builder<'a>,
        request: &AllocationRequest<'a>,
    ) -> Result<Allocation<'a>> {
        let pointee = self.with_pointee(request.pointee.or(self.pointee))?.known_pointee()?;
        let request = AllocationRequest { pointee, ..request.clone() };
        let guard = Guard {
            name: request.name.as_deref(),
            ..self.guard("PointerLikeModel::allocate", request.original)
        };
        guard.build(builder, self.is_trusted, || {
            if request.pointer_type != self.r#type {
                return Err(Error::invalid(format!(
                    "the request is for a `{}`",
                    request.pointer_type
                )));
            }
            let allocation = self.model.allocate(builder, &request)?;
            expect_value(builder, request.original, allocation.value, self.r#type)?;
            Ok(allocation)
        })
    }

    /// Frees `pointer`. `allocation` is what [`Self::allocate`] returned, or `pointer` itself.
    pub fn free(
        self,
        builder: &Builder<'a>,
        pointer: Value<'a>,
        allocation: Value<'a>,
    ) -> Result<()> {
        self.acc.check_value(allocation)?;
        self.guard("PointerLikeModel::free", Some(pointer))
            .build(builder, self.is_trusted, || self.model.free(builder, pointer, allocation))
    }

    /// Copies the pointee of `source` to `destination`.
    pub fn copy(
        self,
        builder: &Builder<'a>,
        source: Value<'a>,
        destination: Value<'a>,
    ) -> Result<()> {
        self.acc.check_value(source)?;
        self.acc.pointer_like(source.r#type())?;
        self.guard("PointerLikeModel::copy", Some(destination)).build(
            builder,
            self.is_trusted,
            || self.model.copy(builder, source, destination, self.pointee()?),
        )
    }

    /// Loads the pointee.
    pub fn load(self, builder: &Builder<'a>, pointer: Value<'a>) -> Result<Value<'a>> {
        self.guard("PointerLikeModel::load", Some(pointer)).build(builder, self.is_trusted, || {
            let pointee = self.pointee()?;
            expect_value(
                builder,
                Some(pointer),
                self.model.load(builder, pointer, pointee)?,
                pointee,
            )
        })
    }

    /// Stores `value` as the pointee.
    pub fn store(self, builder: &Builder<'a>, value: Value<'a>, pointer: Value<'a>) -> Result<()> {
        self.acc.check_value(value)?;
        self.guard("PointerLikeModel::store", Some(pointer))
            .build(builder, self.is_trusted, || self.model.store(builder, value, pointer))
    }

    /// The pointer as an `!llvm.ptr`.
    pub fn address(self, builder: &Builder<'a>, pointer: Value<'a>) -> Result<Value<'a>> {
        self.guard("PointerLikeModel::address", Some(pointer)).build(
            builder,
            self.is_trusted,
            || {
                expect_value(
                    builder,
                    Some(pointer),
                    self.model.address(builder, pointer)?,
                    self.acc.llvm_pointer_type(),
                )
            },
        )
    }

    fn known_pointee(self) -> Result<Option<Type<'a>>> {
        Ok(self.element_type()?.or(self.pointee))
    }

    pub(crate) fn pointee(self) -> Result<Type<'a>> {
        let opaque = || {
            Error::invalid(format!(
                "`{}` does not say what it points to, and no pointee type is given",
                self.r#type
            ))
        };
        self.known_pointee()?.ok_or_else(opaque)
    }

    fn guard(self, method: &'static str, variable: Option<Value<'a>>) -> Guard<'a, 'a> {
        Guard { acc: self.acc, method, r#type: self.r#type, variable, name: None }
    }
}
