//! Calls the mappable model of any type, under a presence guard where one is needed.

use super::{
    DEFAULT_STACK_LIMIT, Info,
    any_mappable::AnyMappableModel,
    guard::{self, Guard, expect_value},
    native::NativeModel,
};
use crate::{
    Acc, Allocation, Builder, DataLayout, Error, ErrorKind, Op, Privatization, Result, Storage,
    TypeCategory, Value, Variable,
    ffi::{
        Block, ValueExt,
        type_interface::{self, Interface},
        types::TypeClass,
    },
};
use melior::ir::{Type, ValueLike};

/// A type with `MappableType`, whether from Rust or from C++. The methods are those of
/// [`MappableModel`](crate::MappableModel), checked: one that fails leaves no operation behind.
///
/// # Errors
///
/// Each method gives the errors that the model returns, and:
/// - [`ErrorKind::InvalidArgument`] for a value or a request of another type, or for wrong bounds;
/// - [`ErrorKind::WrongContext`] for a handle of another context;
/// - [`ErrorKind::NoModel`] if the model lacks the method;
/// - [`ErrorKind::Model`] if it panics, or builds a wrong type or invalid operations.
#[derive(Clone, Copy)]
pub struct Mappable<'a> {
    acc: Acc<'a>,
    r#type: Type<'a>,
    model: &'a dyn AnyMappableModel,
    trust: Trust,
}

/// What is verified of the operations that a model builds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Trust {
    None,
    /// The model builds only through another model, whose operations are verified.
    Delegated,
    Full,
}

/// The model with all of the trait's defaults, for a type that is only pointer-like.
struct ThroughPointer;

impl crate::MappableModel for ThroughPointer {
    type Info = ();
}

impl<'a> Acc<'a> {
    /// The mappable model of a type.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NoModel`] if it has none, and [`ErrorKind::WrongContext`].
    pub fn mappable(self, r#type: Type<'a>) -> Result<Mappable<'a>> {
        self.check_type(r#type)?;
        let missing = || Error::new(ErrorKind::NoModel, format!("`{type}` is not mappable"));
        let (model, trust) = self.mappable_model(r#type).ok_or_else(missing)?;
        Ok(Mappable { acc: self, r#type, model, trust })
    }

    /// Whether values of this type are variables, which is to say mappable or pointer-like.
    pub fn is_variable_type(self, r#type: Type<'_>) -> bool {
        [Interface::Mappable, Interface::PointerLike]
            .into_iter()
            .any(|interface| type_interface::implements(r#type, interface))
    }

    /// The mappable model of a type, or one that stands on its pointer-like model.
    #[inline]
    pub(crate) fn any_mappable(self, r#type: Type<'a>) -> Result<Mappable<'a>> {
        self.check_type(r#type)?;
        let (model, trust) = match self.mappable_model(r#type) {
            Some(found) => found,
            None if self.is_variable_type(r#type) => (&ThroughPointer as _, Trust::Delegated),
            None => {
                return Err(Error::new(
                    ErrorKind::NoModel,
                    format!("`{type}` is neither mappable nor pointer-like"),
                ));
            }
        };
        Ok(Mappable { acc: self, r#type, model, trust })
    }

    #[inline]
    fn mappable_model(self, r#type: Type<'a>) -> Option<(&'a dyn AnyMappableModel, Trust)> {
        match self.registry().mappable.get(&TypeClass::of(r#type)) {
            Some(attached) => Some((
                attached.model.as_ref(),
                if attached.is_trusted() { Trust::Full } else { Trust::None },
            )),
            None => type_interface::implements(r#type, Interface::Mappable)
                .then_some((NativeModel::current(), Trust::None)),
        }
    }
}

impl<'a> Mappable<'a> {
    /// The type's C++ model, even if a Rust one has replaced it. It does what upstream does, which
    /// for some types is to exit the process.
    pub fn native(self) -> Option<Self> {
        match self.acc.registry().mappable.get(&TypeClass::of(self.r#type)) {
            Some(attached) => {
                Some(Self { model: attached.replaced.as_ref()?, trust: Trust::None, ..self })
            }
            None => Some(self),
        }
    }

    /// The category of `variable`.
    #[inline]
    pub fn category(self, variable: Value<'a>) -> Result<TypeCategory> {
        self.guard("MappableModel::category", variable, None)
            .ask(|| self.model.category(self.acc, variable))
    }

    /// Like [`Self::category`], for the variable by whose type this model was found.
    #[inline]
    pub(super) fn own_category(self, variable: Value<'a>) -> Result<TypeCategory> {
        self.guard("MappableModel::category", variable, None)
            .ask_own(variable, || self.model.category(self.acc, variable))
    }

    /// The address of `variable`, if it can be found.
    pub fn variable_pointer(self, variable: Value<'a>) -> Result<Option<Value<'a>>> {
        self.guard("MappableModel::variable_pointer", variable, None).ask(|| {
            let Some(pointer) = self.model.variable_pointer(self.acc, variable)? else {
                return Ok(None);
            };
            self.acc.check_value(pointer)?;
            let is_in_scope =
                variable.block().is_none_or(|block| block.end().sees_region_of(pointer));
            if is_in_scope { Ok(Some(pointer)) } else { Err(guard::out_of_scope()) }
        })
    }

    /// The size of the variable or its section, if that is constant.
    pub fn size_in_bytes(self, variable: impl Into<Variable<'a>>) -> Result<Option<u64>> {
        let variable: Variable = variable.into();
        self.size_in(&variable, &self.layout_of(&variable)?)
    }

    /// How far the section's first element is from the variable's, if that is constant.
    pub fn offset_in_bytes(self, variable: impl Into<Variable<'a>>) -> Result<Option<i64>> {
        let variable: Variable = variable.into();
        self.offset_in(&variable, &self.layout_of(&variable)?)
    }

    /// Whether neither the type nor a value of it gives all extents.
    pub fn has_unknown_dimensions(self) -> Result<bool> {
        self.type_guard("MappableModel::has_unknown_dimensions")
            .ask(|| Ok(self.model.has_unknown_dimensions(self.r#type)))
    }

    /// Builds `acc.bounds` that span `variable`, innermost dimension first.
    pub fn bounds(self, builder: &Builder<'a>, variable: Value<'a>) -> Result<Vec<Value<'a>>> {
        self.build(builder, "MappableModel::bounds", variable, None, || {
            let bounds = self.model.bounds(builder, variable)?;
            bounds
                .into_iter()
                .map(|bound| expect_value(builder, None, bound, self.acc.bounds_type()))
                .collect()
        })
    }

    /// Starts a request for a private copy of `variable`, with the model's info about it.
    pub fn privatization(self, variable: impl Into<Variable<'a>>) -> Result<Privatization<'a>> {
        let variable: Variable = variable.into();
        self.acc.check_variable(&variable)?;
        let variable = Variable { pointee: self.acc.pointee_for(&variable)?, ..variable };
        let guard =
            self.guard("MappableModel::variable_info", variable.value, variable.name.as_deref());
        let info = guard.ask(|| self.model.variable_info(self.acc, &variable))?;
        Ok(Privatization {
            bounds: variable.bounds,
            reduction: None,
            fill: None,
            combiner: None,
            alignment: None,
            stack_limit: DEFAULT_STACK_LIMIT,
            label: variable.name.clone(),
            allocation: None,
            r#type: self.r#type,
            pointee: variable.pointee,
            name: variable.name,
            info,
        })
    }

    /// Allocates and initializes a private copy of `original`.
    pub fn private_init(
        self,
        builder: &Builder<'a>,
        original: Value<'a>,
        request: &Privatization<'a>,
    ) -> Result<Allocation<'a>> {
        let init = |builder: &Builder<'a>| {
            self.build(
                builder,
                "MappableModel::private_init",
                original,
                request.name.as_deref(),
                || {
                    let copy = self.model.private_init(builder, original, request)?;
                    expect_value(builder, Some(original), copy.value, self.r#type)?;
                    Ok(copy)
                },
            )
        };
        let absent = |builder: &Builder<'a>| {
            self.build(builder, "MappableModel::absent", original, request.name.as_deref(), || {
                expect_value(builder, None, self.model.absent(builder, self.r#type)?, self.r#type)
            })
        };
        builder.or_undo(|| {
            let Some(is_present) = self.is_present(builder, original, request)? else {
                return init(builder);
            };
            let mut needs_free = false;
            let present = |builder: &Builder<'a>| {
                init(builder).inspect(|copy| needs_free = copy.needs_free).map(|copy| copy.value)
            };
            let value = builder.if_else(is_present, self.r#type, present, absent)?;
            Ok(Allocation { value, needs_free })
        })
    }

    /// Frees what [`Self::private_init`] allocated for the same request.
    pub fn private_destroy(
        self,
        builder: &Builder<'a>,
        private: Value<'a>,
        request: &Privatization<'a>,
    ) -> Result<()> {
        self.if_present(builder, "MappableModel::private_destroy", private, request, |builder| {
            self.model.private_destroy(builder, private, request)
        })
    }

    /// Copies the requested section of `source` to `destination`.
    pub fn copy(
        self,
        builder: &Builder<'a>,
        source: Value<'a>,
        destination: Value<'a>,
        request: &Privatization<'a>,
    ) -> Result<()> {
        self.guard("MappableModel::copy", destination, request.name.as_deref()).ask(|| Ok(()))?;
        self.if_present(builder, "MappableModel::copy", source, request, |builder| {
            self.model.copy(builder, source, destination, request)
        })
    }

    /// Folds the requested section of `private` into `original`.
    pub fn combine(
        self,
        builder: &Builder<'a>,
        original: Value<'a>,
        private: Value<'a>,
        request: &Privatization<'a>,
    ) -> Result<()> {
        self.guard("MappableModel::combine", private, request.name.as_deref()).ask(|| Ok(()))?;
        self.if_present(builder, "MappableModel::combine", original, request, |builder| {
            self.model.combine(builder, original, private, request)
        })
    }

    pub(crate) fn size_in(
        self,
        variable: &Variable<'a>,
        layout: &DataLayout<'a>,
    ) -> Result<Option<u64>> {
        let variable = &Variable { pointee: self.acc.pointee_for(variable)?, ..variable.clone() };
        self.guard("MappableModel::size_in_bytes", variable.value, variable.name.as_deref())
            .ask(|| self.model.size_in_bytes(self.acc, variable, layout))
    }

    pub(crate) fn offset_in(
        self,
        variable: &Variable<'a>,
        layout: &DataLayout<'a>,
    ) -> Result<Option<i64>> {
        self.guard("MappableModel::offset_in_bytes", variable.value, variable.name.as_deref())
            .ask(|| self.model.offset_in_bytes(self.acc, variable, layout))
    }

    pub(crate) fn cast(
        self,
        builder: &Builder<'a>,
        private: Value<'a>,
        to: Type<'a>,
    ) -> Result<Value<'a>> {
        if to == self.r#type {
            return Ok(private);
        }
        self.build(builder, "MappableModel::cast", private, None, || {
            expect_value(builder, Some(private), self.model.cast(builder, private, to)?, to)
        })
    }

    pub(crate) fn storage(
        self,
        builder: &Builder<'a>,
        variable: &Variable<'a>,
    ) -> Result<Storage<'a>> {
        self.build(
            builder,
            "MappableModel::storage",
            variable.value,
            variable.name.as_deref(),
            || self.model.storage(builder, variable)?.checked(builder, variable.value),
        )
    }

    /// A variable of this type that is not there.
    pub(crate) fn absent(self, builder: &Builder<'a>) -> Result<Value<'a>> {
        self.type_guard("MappableModel::absent").build(builder, self.trust != Trust::None, || {
            expect_value(builder, None, self.model.absent(builder, self.r#type)?, self.r#type)
        })
    }

    pub(crate) fn rebuild(
        self,
        builder: &Builder<'a>,
        base: Value<'a>,
        parameters: &[Value<'a>],
    ) -> Result<Value<'a>> {
        self.type_guard("MappableModel::rebuild").build(builder, self.trust != Trust::None, || {
            let value = self.model.rebuild(builder, self.r#type, base, parameters)?;
            expect_value(builder, Some(base), value, self.r#type)
        })
    }

    pub(crate) fn pointers(
        self,
        builder: &Builder<'a>,
        variable: Value<'a>,
    ) -> Result<Vec<Value<'a>>> {
        self.build(builder, "MappableModel::pointers", variable, None, || {
            let check = |pointer: Value<'a>| expect_value(builder, None, pointer, pointer.r#type());
            self.model.pointers(builder, variable)?.into_iter().map(check).collect()
        })
    }

    pub(crate) fn for_each_pointer(
        self,
        builder: &Builder<'a>,
        variable: &Variable<'a>,
        visit: &mut dyn FnMut(&Builder<'a>, Value<'a>) -> Result<()>,
    ) -> Result<()> {
        self.build(builder, "MappableModel::for_each_pointer", variable.value, None, || {
            let mut checked = |builder: &Builder<'a>, pointer: Value<'a>| {
                visit(builder, expect_value(builder, None, pointer, pointer.r#type())?)
            };
            self.model.for_each_pointer(builder, variable, &mut checked)
        })
    }

    pub(crate) fn rejects_recipe(self, name: &str) -> Result<bool> {
        self.type_guard("MappableModel::rejects_recipe").ask(|| Ok(self.model.rejects_recipe(name)))
    }

    pub(crate) fn is_same_info(self, first: &Info, second: &Info) -> bool {
        guard::catch(|| Ok(self.model.is_same_info(first, second))).unwrap_or(false)
    }

    /// Whether all that the type's models build can go unverified.
    pub(crate) fn is_trusted(self) -> bool {
        self.trust == Trust::Full
    }

    fn layout_of(self, variable: &Variable<'a>) -> Result<DataLayout<'a>> {
        self.acc.check_variable(variable)?;
        Ok(DataLayout::at(
            Op::defining(variable.value).or(variable.value.block().and_then(Block::parent)),
        ))
    }

    pub(crate) fn is_present(
        self,
        builder: &Builder<'a>,
        variable: Value<'a>,
        request: &Privatization<'a>,
    ) -> Result<Option<Value<'a>>> {
        self.acc.check_bounds(&request.bounds)?;
        if request.r#type != self.r#type {
            return Err(Error::invalid(format!(
                "the request is for a `{}`, not a `{}`",
                request.r#type, self.r#type
            )));
        }
        self.build(builder, "MappableModel::is_present", variable, request.name.as_deref(), || {
            let condition = self.model.is_present(builder, variable, request)?;
            condition
                .map(|condition| expect_value(builder, None, condition, builder.integer_type(1)))
                .transpose()
        })
    }

    fn if_present(
        self,
        builder: &Builder<'a>,
        method: &'static str,
        variable: Value<'a>,
        request: &Privatization<'a>,
        call: impl FnOnce(&Builder<'a>) -> Result<()>,
    ) -> Result<()> {
        let call = |builder: &Builder<'a>| {
            self.build(builder, method, variable, request.name.as_deref(), || call(builder))
        };
        builder.or_undo(|| match self.is_present(builder, variable, request)? {
            Some(is_present) => builder.if_then(is_present, call),
            None => call(builder),
        })
    }

    fn build<T>(
        self,
        builder: &Builder<'a>,
        method: &'static str,
        variable: Value<'a>,
        name: Option<&str>,
        call: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.guard(method, variable, name).build(builder, self.trust != Trust::None, call)
    }

    #[inline]
    fn guard<'r>(
        self,
        method: &'static str,
        variable: Value<'a>,
        name: Option<&'r str>,
    ) -> Guard<'r, 'a> {
        Guard { acc: self.acc, method, r#type: self.r#type, variable: Some(variable), name }
    }

    fn type_guard(self, method: &'static str) -> Guard<'a, 'a> {
        Guard { acc: self.acc, method, r#type: self.r#type, variable: None, name: None }
    }
}
