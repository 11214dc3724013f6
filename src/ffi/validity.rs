//! Keeps malformed operations from C++, whose accessors take for granted what verifiers check.

use super::{Op, Trait, Value, diagnostics};
use melior::ir::{TypeLike, ValueLike};
use rustc_hash::FxHashSet;
use std::cell::Cell;

thread_local! {
    static IS_VERIFIED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `action`, saying whether all that it meets was verified or is the crate's own work.
#[inline]
pub fn assuming_verified<T>(is_verified: bool, action: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        #[inline]
        fn drop(&mut self) {
            IS_VERIFIED.set(self.0);
        }
    }
    let _restore = Restore(IS_VERIFIED.replace(is_verified));
    action()
}

/// Whether C++ may read the operands and attributes of `op`.
pub fn is_well_formed(op: Op<'_>) -> bool {
    IS_VERIFIED.get() || diagnostics::silenced(op, || passes_own_checks(op))
}

/// Runs the checks of `op` itself. Verifiers and accessors fold constant operands, so the constants
/// are checked first.
pub fn passes_own_checks(op: Op<'_>) -> bool {
    let is_usable = |operand: Value<'_>| {
        Op::defining(operand).is_none_or(|source| {
            !source.has_trait(Trait::Constant) || source.verify_own_invariants()
        })
    };
    (0..op.operand_count()).all(|index| op.operand(index).is_some_and(is_usable))
        && op.verify_own_invariants()
}

/// A malformed operation among those that a C++ model may follow back from `values`. Models follow
/// variables and shapes all the way, and numbers through casts alone.
pub fn malformed_source<'a>(values: impl Iterator<Item = Value<'a>>) -> Option<Op<'a>> {
    let (mut pending, mut seen) = (Vec::from_iter(values), FxHashSet::default());
    while let Some(value) = pending.pop() {
        let Some(op) = Op::defining(value).filter(|&op| seen.insert(op)) else { continue };
        let r#type = value.r#type();
        let is_number = r#type.is_integer() || r#type.is_index() || r#type.is_float();
        if !is_well_formed(op) {
            return Some(op);
        }
        if !is_number || op.operand_count() == 1 {
            pending.extend(op.operands());
        }
    }
    None
}
