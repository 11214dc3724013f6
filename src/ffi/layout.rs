//! Sizes of types.

use super::{Op, sys, types};
use melior::ir::{Type, TypeLike};
use mlir_sys::{MlirOperation, mlirIndexTypeGet, mlirTypeGetContext};
use std::{marker::PhantomData, ptr};

/// The data layout in force at some place in a module.
pub struct DataLayout<'a> {
    pub(super) raw: *const sys::MaccDataLayout,
    is_owned: bool,
    _context: PhantomData<&'a ()>,
}

impl<'a> DataLayout<'a> {
    /// The layout in force at `op`, or MLIR's default one.
    pub fn at(op: Option<Op<'a>>) -> Self {
        let op = op.map_or(MlirOperation { ptr: ptr::null_mut() }, Op::raw);
        Self {
            // SAFETY: the operation is null or live.
            raw: unsafe { sys::maccDataLayoutCreate(op) },
            is_owned: true,
            _context: PhantomData,
        }
    }

    /// # Safety
    /// `raw` is a layout that outlives `'a`.
    pub(super) unsafe fn borrowed(raw: *const sys::MaccDataLayout) -> Self {
        Self { raw, is_owned: false, _context: PhantomData }
    }

    /// The bytes that one array element of this type takes, padding included. Returns none for a
    /// type that does not say.
    pub fn size_of(&self, r#type: Type<'a>) -> Option<u64> {
        let alignment = self.alignment_of(r#type)?;
        self.unpadded_size(r#type).checked_next_multiple_of(alignment)
    }

    /// The alignment in bytes, or none for a type that does not say.
    pub fn alignment_of(&self, r#type: Type<'a>) -> Option<u64> {
        if !Self::is_sized(r#type) {
            return None;
        }
        // SAFETY: the handles are live, and MLIR knows the layout of this type: it exits otherwise.
        let alignment = unsafe { sys::maccDataLayoutAlignment(self.raw, r#type.to_raw()) };
        // MLIR's default layout aligns wide integers to 4 bytes, which no 64-bit target does.
        if alignment == 4
            && (r#type.is_integer() || r#type.is_index())
            && let size @ 5.. = self.unpadded_size(r#type)
            && self.unpadded_size(index_like(r#type)) == 8
        {
            return Some(size.next_power_of_two().min(16));
        }
        Some(alignment.max(1))
    }

    /// The type must be sized.
    fn unpadded_size(&self, r#type: Type<'a>) -> u64 {
        // SAFETY: the handles are live, and MLIR knows the layout of this type: it exits otherwise.
        unsafe { sys::maccDataLayoutSize(self.raw, r#type.to_raw()) }
    }

    fn is_sized(r#type: Type<'_>) -> bool {
        if r#type.is_integer() || r#type.is_index() || r#type.is_float() {
            return true;
        }
        if r#type.is_complex() || r#type.is_vector() && !r#type.is_scalable_vector() {
            return types::element_of(r#type).is_some_and(Self::is_sized);
        }
        // SAFETY: the type is live.
        unsafe { sys::maccTypeHasLayoutInterface(r#type.to_raw()) }
    }
}

/// The `index` type of the same context.
fn index_like(r#type: Type<'_>) -> Type<'_> {
    // SAFETY: the type is live, so its context is, and that owns the result.
    unsafe { Type::from_raw(mlirIndexTypeGet(mlirTypeGetContext(r#type.to_raw()))) }
}

impl Drop for DataLayout<'_> {
    fn drop(&mut self) {
        if self.is_owned {
            // SAFETY: this handle created the layout and is the only one to it.
            unsafe { sys::maccDataLayoutDestroy(self.raw.cast_mut()) }
        }
    }
}
