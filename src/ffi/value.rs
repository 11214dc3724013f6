//! Values and their uses.

use super::{Block, Op};
use melior::ir::ValueLike;
use mlir_sys::*;
use std::{iter, ptr};

/// A melior value whose context and owner both outlive `'a`. Any `melior::ir::Value` converts
/// to it implicitly.
pub type Value<'a> = melior::ir::Value<'a, 'a>;

/// A value's identity, for hashing.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ValueKey(usize);

/// One operand of one operation.
#[derive(Clone, Copy, Debug)]
pub struct Use<'a> {
    /// The operation.
    pub user: Op<'a>,
    /// The number of the operand.
    pub index: usize,
}

/// The operands that `value` is, in no particular order.
pub fn uses(value: Value<'_>) -> Vec<Use<'_>> {
    value.uses()
}

impl<'a> Use<'a> {
    pub(crate) fn set(self, value: Value<'a>) {
        assert!(self.index < self.user.operand_count());
        // SAFETY: the handles are live and the index is in range.
        unsafe { mlirOperationSetOperand(self.user.raw(), self.index as isize, value.to_raw()) }
    }
}

pub trait ValueExt<'a>: Copy {
    fn key(self) -> ValueKey;
    /// The block that defines the value; none for a result of a detached operation.
    fn block(self) -> Option<Block<'a>>;
    fn argument_number(self) -> Option<usize>;
    fn uses(self) -> Vec<Use<'a>>;
    fn is_used(self) -> bool;
    fn replace_with(self, replacement: Value<'a>);
}

impl<'a> ValueExt<'a> for Value<'a> {
    fn key(self) -> ValueKey {
        ValueKey(self.to_raw().ptr as usize)
    }

    fn block(self) -> Option<Block<'a>> {
        match Op::defining(self) {
            Some(op) => op.block(),
            // SAFETY: a live value that is no result is a block argument.
            None => Block::wrap(unsafe { mlirBlockArgumentGetOwner(self.to_raw()) }),
        }
    }

    fn argument_number(self) -> Option<usize> {
        // SAFETY: the value is live and is a block argument.
        self.is_block_argument()
            .then(|| unsafe { mlirBlockArgumentGetArgNumber(self.to_raw()) } as usize)
    }

    fn uses(self) -> Vec<Use<'a>> {
        let present = |raw: MlirOpOperand| (!raw.ptr.is_null()).then_some(raw);
        // SAFETY: the value is live, so its uses are, and none changes during this walk.
        unsafe {
            iter::successors(present(mlirValueGetFirstUse(self.to_raw())), |&raw| {
                present(mlirOpOperandGetNextUse(raw))
            })
            .filter_map(|raw| {
                Some(Use {
                    user: Op::wrap(mlirOpOperandGetOwner(raw))?,
                    index: mlirOpOperandGetOperandNumber(raw) as usize,
                })
            })
            .collect()
        }
    }

    fn is_used(self) -> bool {
        // SAFETY: the value is live.
        !unsafe { mlirValueGetFirstUse(self.to_raw()) }.ptr.is_null()
    }

    fn replace_with(self, replacement: Value<'a>) {
        if self != replacement {
            // SAFETY: both values are live, and they differ, so the use list runs out.
            unsafe { mlirValueReplaceAllUsesOfWith(self.to_raw(), replacement.to_raw()) }
        }
    }
}

pub(super) fn raw_or_null(value: Option<Value<'_>>) -> MlirValue {
    value.map_or(MlirValue { ptr: ptr::null() }, |value| value.to_raw())
}

/// # Safety
/// `raw` is null, or live for `'a`.
pub(super) unsafe fn value_or_none<'a>(raw: MlirValue) -> Option<Value<'a>> {
    // SAFETY: the caller's promise.
    (!raw.ptr.is_null()).then(|| unsafe { Value::from_raw(raw) })
}
