//! The subprograms of the LLVM dialect's debug info.

use super::{Op, string_ref, sys};
use melior::ir::{Attribute, AttributeLike, Location};
use mlir_sys::mlirOperationSetLocation;

#[derive(Clone, Copy)]
pub struct Subprogram<'a>(Attribute<'a>);

impl<'a> Subprogram<'a> {
    pub fn of(function: Op<'a>) -> Option<Self> {
        // SAFETY: the location is live, and the result is null or owned by its context.
        unsafe {
            Attribute::from_option_raw(sys::maccLocationSubprogram(function.location().to_raw()))
        }
        .map(Self)
    }

    /// A distinct one, for a local function of the same file.
    pub fn derive(self, name: &str) -> Self {
        // SAFETY: the attribute is a subprogram, and its context copies the name.
        Self(unsafe {
            Attribute::from_raw(sys::maccSubprogramDerive(self.0.to_raw(), string_ref(name)))
        })
    }

    /// Moves all in `op` that is in this one's scope to that of `other`.
    pub fn replace_in(self, op: Op<'a>, other: Self) {
        // SAFETY: the handles are live, and both attributes are of one kind.
        unsafe { sys::maccOperationReplaceAttribute(op.raw(), self.0.to_raw(), other.0.to_raw()) }
    }

    pub fn attach_to(self, context: &'a melior::Context, function: Op<'a>) {
        let location = Location::fused(context, &[function.location()], self.0);
        // SAFETY: the handles are live.
        unsafe { mlirOperationSetLocation(function.raw(), location.to_raw()) }
    }
}
