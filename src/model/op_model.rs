//! What a language says about its operations.

use super::guard;
use crate::{
    Acc, Error, ErrorKind, Op, Result, Value, View,
    dialect::marks,
    ffi::{
        Trait,
        op_interface::{self, EffectKind, EffectOn, Interface},
    },
};
use melior::ir::ValueLike;

/// A memory effect on the operand or result with the given number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effect {
    /// Reads through an operand.
    Read(usize),
    /// Writes through an operand.
    Write(usize),
    /// Frees an operand.
    Free(usize),
    /// Allocates a result on the heap.
    AllocateHeap(usize),
    /// Allocates a result on the stack.
    AllocateStack(usize),
}

type Predicate = Box<dyn Fn(Op<'_>) -> bool + Send + Sync>;
type ViewHook = Box<dyn for<'a> Fn(Op<'a>) -> Option<View<'a>> + Send + Sync>;
type Hook<T> = Box<dyn for<'a> Fn(Acc<'a>, Op<'a>) -> Result<T> + Send + Sync>;
type FoldHook = Box<dyn for<'a> Fn(Acc<'a>, Op<'a>) -> Result<Option<Value<'a>>> + Send + Sync>;

/// Properties of one operation, for [`Acc::describe_op`]. C++ passes see them as interfaces,
/// except where a method says otherwise.
///
/// A hook cannot keep the operation that it is lent:
///
/// ```compile_fail,E0521
/// # use {melior_acc::{Op, OpModel}, std::cell::Cell};
/// thread_local!(static KEPT: Cell<Option<Op<'static>>> = const { Cell::new(None) });
/// let model = OpModel::new().verify(|_, op| Ok(KEPT.set(Some(op))));
/// ```
#[derive(Default)]
#[must_use]
pub struct OpModel {
    interfaces: Vec<Interface>,
    rematerialize: Option<Predicate>,
    effects: Vec<Effect>,
    view: Option<ViewHook>,
    pub(super) views_operands: bool,
    pub(super) constant_flag: Option<String>,
    pub(super) symbol_attribute: Option<String>,
    fold: Option<FoldHook>,
    verify: Option<Hook<()>>,
}

impl OpModel {
    /// A model that says nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    fn with(mut self, interface: Interface) -> Self {
        self.interfaces.push(interface);
        self
    }

    /// Outlining rebuilds the operation inside a kernel in place of passing its results.
    pub fn rematerialize(self) -> Self {
        self.with(Interface::Rematerialization)
    }

    /// Like [`Self::rematerialize`], for some instances only. C++ passes do not see this.
    pub fn rematerialize_if(
        self,
        predicate: impl Fn(Op<'_>) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { rematerialize: Some(Box::new(predicate)), ..self }
    }

    /// The operation has these memory effects and no others. With none, an unused one is removed.
    pub fn effects(self, effects: &[Effect]) -> Self {
        Self { effects: effects.to_vec(), ..self }.with(Interface::MemoryEffects)
    }

    /// The result is the whole of the variable in the given operand, as with a cast.
    pub fn view_of(self, operand: usize) -> Self {
        self.view_with(move |op| op.operand(operand).map(View::whole))
            .with(Interface::PartialAccess)
    }

    /// The result is a part of the variable in the given operand, such as an element or a field.
    pub fn part_of(self, operand: usize) -> Self {
        self.view_with(move |op| op.operand(operand).map(View::part)).with(Interface::PartialAccess)
    }

    /// Like [`Self::view_of`] and [`Self::part_of`], decided for each instance. C++ passes do not
    /// see this, and keep any such interface that the operation has.
    pub fn view_with(
        self,
        view: impl for<'a> Fn(Op<'a>) -> Option<View<'a>> + Send + Sync + 'static,
    ) -> Self {
        Self { view: Some(Box::new(view)), ..self }
    }

    /// The result is made of all the variables among the operands, as a struct of slices or a zip of
    /// two arrays is. It may touch just what they may, and in a region where one of them is private or
    /// on a device, it leads to that copy.
    ///
    /// The operation has no memory effects, unless [`Self::effects`] or C++ says otherwise. C++ passes
    /// see only that.
    pub fn view_of_operands(self) -> Self {
        Self { views_operands: true, ..self }
    }

    /// The operation defines the global variable `sym_name`, which is constant if it has the
    /// attribute `constant_flag`. A region, if it has one, initializes it.
    pub fn global(self, constant_flag: &str) -> Self {
        Self { constant_flag: Some(constant_flag.to_owned()), ..self }
            .with(Interface::GlobalVariable)
    }

    /// The result is the address of the global that the attribute `symbol_attribute` refers to.
    pub fn address_of(self, symbol_attribute: &str) -> Self {
        Self { symbol_attribute: Some(symbol_attribute.to_owned()), ..self }
            .with(Interface::AddressOfGlobal)
    }

    /// `hook` may return an existing value to replace the operation's only result; see also
    /// [`Acc::carry_attributes`].
    pub fn fold(
        self,
        hook: impl for<'a> Fn(Acc<'a>, Op<'a>) -> Result<Option<Value<'a>>> + Send + Sync + 'static,
    ) -> Self {
        Self { fold: Some(Box::new(hook)), ..self }.with(Interface::Fold)
    }

    /// `hook` checks what IRDL cannot express, after IRDL's own checks have passed. Only an
    /// operation that was defined at run time can take it.
    pub fn verify(
        self,
        hook: impl for<'a> Fn(Acc<'a>, Op<'a>) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self { verify: Some(Box::new(hook)), ..self }.with(Interface::Verify)
    }

    pub(super) fn effects_of<'a>(&self, op: Op<'a>) -> Vec<EffectOn<'a>> {
        let resolve = |effect: &Effect| match *effect {
            Effect::Read(index) => (EffectKind::Read, op.operand(index)),
            Effect::Write(index) => (EffectKind::Write, op.operand(index)),
            Effect::Free(index) => (EffectKind::Release, op.operand(index)),
            Effect::AllocateHeap(index) => (EffectKind::AllocateHeap, op.result(index)),
            Effect::AllocateStack(index) => (EffectKind::AllocateStack, op.result(index)),
        };
        self.effects.iter().map(resolve).collect()
    }

    pub(super) fn has_view(&self) -> bool {
        self.view.is_some()
    }

    pub(super) fn view_of_op<'a>(&self, op: Op<'a>) -> Option<View<'a>> {
        self.view.as_ref()?(op).filter(|view| op.sees(view.base))
    }

    pub(super) fn fold_op<'a>(&self, acc: Acc<'a>, op: Op<'a>) -> Result<Vec<Value<'a>>> {
        let Some(value) =
            self.fold.as_ref().map_or(Ok(None), |hook| guard::catch(|| hook(acc, op)))?
        else {
            return Ok(Vec::new());
        };
        match op.results().collect::<Vec<Value>>()[..] {
            [result] if result != value && !op.can_use(value) => Err(guard::out_of_scope()),
            [result] if result != value => Ok(vec![guard::expect_type(value, result.r#type())?]),
            _ => Err(Error::new(
                ErrorKind::Model,
                "a fold must replace the only result by another value",
            )),
        }
    }

    pub(super) fn verify_op<'a>(&self, acc: Acc<'a>, op: Op<'a>) -> Result<()> {
        self.verify.as_ref().map_or(Ok(()), |hook| hook(acc, op))
    }
}

impl<'a> Acc<'a> {
    /// Gives the operation `name`, of any loaded dialect, the properties in `model`. Each
    /// operation is described once.
    ///
    /// # Errors
    ///
    /// - [`ErrorKind::NotLoaded`] if no loaded dialect defines it.
    /// - [`ErrorKind::AlreadyAttached`] if it is described, or has one of the properties from C++.
    /// - [`ErrorKind::InvalidArgument`] inside a model or pass, and for a verifier of a C++ operation.
    pub fn describe_op(self, name: &str, mut model: OpModel) -> Result<()> {
        guard::check_idle(self.context())?;
        if !self.context().is_registered_operation(name) {
            return Err(Error::new(
                ErrorKind::NotLoaded,
                format!("no loaded dialect defines the operation {name:?}"),
            ));
        }
        if self.is_described(name) {
            return Err(Error::new(
                ErrorKind::AlreadyAttached,
                format!("`{name}` is already described"),
            ));
        }
        if model.views_operands
            && !model.interfaces.contains(&Interface::MemoryEffects)
            && op_interface::accepts(self.context(), name, Interface::MemoryEffects)
        {
            model = model.effects(&[]);
        }
        let refused = model
            .interfaces
            .iter()
            .find(|&&interface| !op_interface::accepts(self.context(), name, interface));
        match refused {
            Some(Interface::Verify) => {
                return Err(Error::invalid(format!(
                    "`{name}` is defined in C++, and keeps its verifier"
                )));
            }
            Some(_) => {
                return Err(Error::new(
                    ErrorKind::AlreadyAttached,
                    format!("`{name}` already has one of these properties from C++"),
                ));
            }
            None => {}
        }
        model
            .interfaces
            .iter()
            .for_each(|&interface| op_interface::forward(self.context(), name, interface));
        self.registry().ops.push(name.to_owned(), model);
        Ok(())
    }

    /// Whether [`Self::describe_op`] has been called for the operation `name`.
    pub fn is_described(self, name: &str) -> bool {
        self.registry().ops.get(name).is_some()
    }

    /// For a fold hook about to replace `folded` by `replacement`: moves the attributes named
    /// `acc.*` to the operation that defines `replacement`.
    ///
    /// Returns false, and changes nothing, if one would be lost because `replacement` is a block
    /// argument or its operation has a different value under that name. Do not fold then.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::WrongContext`] for a handle of another context.
    pub fn carry_attributes(self, folded: Op<'a>, replacement: Value<'a>) -> Result<bool> {
        self.check_op(folded)?;
        self.check_value(replacement)?;
        let mut attributes = folded.discardable_attributes();
        attributes.retain(|(name, _)| marks::is_acc_attribute(name));
        let Some(target) = Op::defining(replacement) else {
            return Ok(attributes.is_empty());
        };
        if attributes
            .iter()
            .any(|(name, value)| target.attribute(name).is_some_and(|held| held != *value))
        {
            return Ok(false);
        }
        attributes.iter().for_each(|(name, value)| target.set_attribute(name, *value));
        Ok(true)
    }

    pub(crate) fn is_rematerializable(self, op: Op<'a>) -> Result<bool> {
        if op.has_trait(Trait::Constant)
            || op_interface::implements(op, Interface::Rematerialization)
            || crate::dialect::RebuiltRegion::of(op).is_some()
        {
            return Ok(true);
        }
        let predicate =
            self.registry().ops.get(op.name()).and_then(|model| model.rematerialize.as_ref());
        predicate.map_or(Ok(false), |predicate| guard::catch(|| Ok(predicate(op)))).map_err(
            |error| {
                error
                    .within(format_args!("`OpModel::rematerialize_if` failed for `{}`", op.name()))
                    .at(op.location())
            },
        )
    }
}
