//! What an opaque pointer points to, where no clause says.

use super::guard;
use crate::{
    Acc, Builder, PointerLike, Result, Value, Variable,
    dialect::{BoundsOp, DataEntry, Group, PrivateClause},
    ffi::types::TypeClass,
};
use melior::ir::{Type, ValueLike};

/// All of the variable behind an opaque pointer; see
/// [`PointerLikeModel::pointee_of`](crate::PointerLikeModel::pointee_of).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Pointee<'a> {
    /// The variable's type, or with a `count` that of its elements.
    pub r#type: Type<'a>,
    /// An integer that says how many elements there are, if only the running program knows.
    pub count: Option<Value<'a>>,
}

impl<'a> Pointee<'a> {
    /// One value of a type, which may be an array.
    pub fn one(r#type: Type<'a>) -> Self {
        Self { r#type, count: None }
    }

    /// `count` values of a type.
    pub fn several(r#type: Type<'a>, count: Value<'a>) -> Self {
        Self { r#type, count: Some(count) }
    }
}

impl<'a> Acc<'a> {
    /// Whether the type is a pointer that does not say what it points to.
    pub(crate) fn is_opaque_pointer(self, r#type: Type<'a>) -> bool {
        let attached = self.registry().pointer_like.get(&TypeClass::of(r#type));
        let is_opaque = || Ok(attached.is_some_and(|it| it.model.element_type(r#type).is_none()));
        guard::catch(is_opaque).unwrap_or(false)
    }

    /// What `pointer` is known to point to, if it is opaque. The result of a data clause points to
    /// what its variable does, or failing that to what the clause says.
    pub(crate) fn pointee_of(self, pointer: Value<'a>) -> Result<Option<Pointee<'a>>> {
        if !self.is_opaque_pointer(pointer.r#type()) {
            return Ok(None);
        }
        let mut stated = None;
        for alias in self.aliases(pointer) {
            let Some(entry) = DataEntry::defining(alias) else {
                return Ok(self.pointer_like(alias.r#type())?.pointee_of(alias)?.or(stated));
            };
            stated = entry.pointee().filter(|_| entry.bounds().is_empty()).map(Pointee::one);
            if PrivateClause::of(entry.op).is_some() {
                break;
            }
        }
        Ok(stated)
    }

    /// The pointee that `variable` gives, or else the one that its definition tells.
    pub(crate) fn pointee_for(self, variable: &Variable<'a>) -> Result<Option<Type<'a>>> {
        if variable.pointee.is_some() {
            return Ok(variable.pointee);
        }
        let is_measured = |it: &Pointee| it.count.is_none() || !variable.bounds.is_empty();
        Ok(self.pointee_of(variable.value)?.filter(is_measured).map(|it| it.r#type))
    }

    /// The pointer-like model of `pointer`, which knows the pointee if anything tells that.
    pub(crate) fn pointer_to(self, pointer: Value<'a>) -> Result<PointerLike<'a>> {
        self.pointer_like(pointer.r#type())?.with_pointee(self.pointee_for(&pointer.into())?)
    }
}

impl<'a> Builder<'a> {
    /// Gives bounds to the whole of an opaque pointer's variable, if its length is a run-time value.
    pub(crate) fn with_known_count(&self, variable: Variable<'a>) -> Result<Variable<'a>> {
        if variable.pointee.is_none()
            && variable.bounds.is_empty()
            && let Some(Pointee { r#type, count: Some(count) }) =
                self.acc().pointee_of(variable.value)?
        {
            return Ok(variable.pointee(r#type).bounds(&[self.counted(self.index(0)?, count)?]));
        }
        Ok(variable)
    }

    /// The bounds of `count` elements from `first` on.
    pub(crate) fn counted(&self, first: Value<'a>, count: Value<'a>) -> Result<Value<'a>> {
        BoundsOp::build(self, &[(Group::Start, &[first]), (Group::Extent, &[count])], false)
    }
}
