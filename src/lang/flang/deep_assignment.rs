//! Finds the assignments for which Flang's library does more than copy bits.

use crate::{
    Op,
    language::shims::flang::{Kind, describe},
};
use melior::ir::{Type, ValueLike};
use rustc_hash::FxHashSet;

/// Whether `op` assigns to a variable that is polymorphic, or that is of a derived type with an
/// allocatable component somewhere in it.
pub fn is_deep_assignment(op: &Op<'_>) -> bool {
    let Some(variable) = op.operand(1).filter(|_| op.name() == "hlfir.assign") else {
        return false;
    };
    let mut parts = describe(variable.r#type());
    while let Some(inner) = parts.element.filter(|_| parts.kind != Kind::Class) {
        parts = describe(inner);
    }
    parts.kind == Kind::Class || leads_to_allocatable(parts.fields)
}

/// A derived type may point to itself, so this looks at each type once.
fn leads_to_allocatable(mut pending: Vec<Type<'_>>) -> bool {
    let mut seen = FxHashSet::default();
    while let Some(r#type) = pending.pop() {
        let parts = describe(r#type);
        if parts.kind == Kind::Heap {
            return true;
        }
        if seen.insert(r#type) {
            pending.extend(parts.element.into_iter().chain(parts.fields));
        }
    }
    false
}
