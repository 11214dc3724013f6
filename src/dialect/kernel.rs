//! The functions that lowering makes of constructs.

use crate::{Op, ffi::attribute};
use melior::Context;

const UNALIASED: &str = "acc.unaliased";

/// A kernel, as a step at [`HostStage::After`](crate::HostStage::After) sees it in a context that
/// has a [`MemoryModel`](crate::MemoryModel).
#[derive(Clone, Copy)]
pub struct KernelOp<'a>(Op<'a>);

impl<'a> KernelOp<'a> {
    /// Returns none for any other operation.
    pub fn of(op: Op<'a>) -> Option<Self> {
        (op.name() == "func.func" && op.attribute(UNALIASED).is_some()).then_some(Self(op))
    }

    /// For each argument, whether it is proved to overlap nothing else that the kernel touches.
    pub fn unaliased_arguments(self) -> Vec<bool> {
        self.0.attribute(UNALIASED).map(attribute::bool_array).unwrap_or_default()
    }

    pub(crate) fn mark(context: &'a Context, function: Op<'a>, unaliased: &[bool]) -> Self {
        function.set_attribute(UNALIASED, attribute::new_bool_array(context, unaliased));
        Self(function)
    }

    pub(crate) fn unmark(self) {
        self.0.remove_attribute(UNALIASED);
    }
}
