//! Sizes of types.

use super::{
    Op, diagnostics, sys, text_of,
    types::{TypeKey, vector_shape},
};
use melior::ir::{Type, TypeLike};
use mlir_sys::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::{ffi::c_void, iter, marker::PhantomData, ptr};

/// How deep a type may nest, since MLIR measures types recursively.
const NESTING_LIMIT: usize = 100;
/// The largest size in bytes. MLIR counts a type's bits in a 64-bit integer, which wraps around.
const SIZE_LIMIT: u64 = 1 << 60;

/// The data layout in force at some place in a module.
pub struct DataLayout<'a> {
    pub(super) raw: *const sys::MaccDataLayout,
    is_owned: bool,
    is_valid: bool,
    _context: PhantomData<&'a ()>,
}

#[derive(Clone, Copy)]
struct Measures {
    size: u64,
    alignment: u64,
}

impl<'a> DataLayout<'a> {
    /// The layout in force at `op`, or MLIR's default one. A malformed layout gives no sizes.
    pub fn at(op: Option<Op<'a>>) -> Self {
        let is_valid = op.is_none_or(has_valid_layout);
        let op = op.filter(|_| is_valid).map_or(MlirOperation { ptr: ptr::null_mut() }, Op::raw);
        Self {
            // SAFETY: the operation is null, or live and under a valid layout.
            raw: unsafe { sys::maccDataLayoutCreate(op) },
            is_owned: true,
            is_valid,
            _context: PhantomData,
        }
    }

    /// # Safety
    /// `raw` is a layout that outlives `'a`.
    pub(super) unsafe fn borrowed(raw: *const sys::MaccDataLayout) -> Self {
        Self { raw, is_owned: false, is_valid: true, _context: PhantomData }
    }

    /// The bytes that one array element of this type takes, padding included. Returns none for a
    /// type that does not say.
    pub fn size_of(&self, r#type: Type<'a>) -> Option<u64> {
        Some(self.checked_measures(r#type)?.size)
    }

    /// The alignment in bytes, or none for a type that does not say.
    pub fn alignment_of(&self, r#type: Type<'a>) -> Option<u64> {
        Some(self.checked_measures(r#type)?.alignment)
    }

    /// Where each field of an `!llvm.struct` starts.
    pub(crate) fn field_offsets(&self, r#type: Type<'a>) -> Option<Vec<u64>> {
        let (is_packed, mut end) = (llvm_packing(r#type)?, 0_u64);
        let place = |field| {
            let Measures { size, alignment } = self.checked_measures(field)?;
            let start = end.checked_next_multiple_of(if is_packed { 1 } else { alignment })?;
            end = start.checked_add(size).filter(|&end| end < SIZE_LIMIT)?;
            Some(start)
        };
        super::llvm::fields(r#type)?.into_iter().map(place).collect()
    }

    fn checked_measures(&self, r#type: Type<'a>) -> Option<Measures> {
        (self.is_valid && self.is_sized(r#type, 0, &mut FxHashMap::default())).then_some(())?;
        self.measures(r#type, &mut FxHashMap::default())
    }

    /// MLIR's default layout aligns wide integers to 4 bytes, which no 64-bit target does. So LLVM's
    /// structs and arrays are laid out here, from parts that are put right. The type must be sized.
    fn measures(
        &self,
        r#type: Type<'a>,
        known: &mut FxHashMap<TypeKey, Measures>,
    ) -> Option<Measures> {
        if let Some(&measures) = known.get(&TypeKey::of(r#type)) {
            return Some(measures);
        }
        let (mut size, mut alignment) =
            (self.unpadded_size(r#type), self.stock_alignment(r#type).max(1));
        if let Some(is_packed) = llvm_packing(r#type) {
            let (parts, repeats) = parts_of(r#type)?;
            size = 0;
            for part in parts {
                let part = self.measures(part, known)?;
                let own = if is_packed { 1 } else { part.alignment };
                size = size.checked_next_multiple_of(own)?.checked_add(part.size)?;
                alignment = alignment.max(own);
            }
            size = size.checked_mul(repeats)?.checked_next_multiple_of(alignment)?;
            known.insert(TypeKey::of(r#type), Measures { size, alignment });
        } else if alignment == 4
            && (r#type.is_integer() || r#type.is_index())
            && size > 4
            && self.unpadded_size(index_like(r#type)) == 8
        {
            alignment = size.next_power_of_two().min(16);
        }
        Some(Measures { size: size.checked_next_multiple_of(alignment)?, alignment })
    }

    /// The type must be sized.
    fn unpadded_size(&self, r#type: Type<'a>) -> u64 {
        // SAFETY: the handles are live, and MLIR knows the layout of this type: it exits otherwise.
        unsafe { sys::maccDataLayoutSize(self.raw, r#type.to_raw()) }
    }

    /// The type must be sized.
    fn stock_alignment(&self, r#type: Type<'a>) -> u64 {
        // SAFETY: the handles are live, and MLIR knows the layout of this type: it exits otherwise.
        unsafe { sys::maccDataLayoutAlignment(self.raw, r#type.to_raw()) }
    }

    /// Whether MLIR can measure the type and all in it. `known` keeps shared parts to one visit.
    fn is_sized(
        &self,
        r#type: Type<'a>,
        depth: usize,
        known: &mut FxHashMap<TypeKey, bool>,
    ) -> bool {
        if r#type.is_integer() || r#type.is_index() || r#type.is_float() {
            return true;
        }
        if let Some(&is_sized) = known.get(&TypeKey::of(r#type)) {
            return is_sized;
        }
        let Some((parts, repeats)) = parts_of(r#type).filter(|_| depth < NESTING_LIMIT) else {
            return false;
        };
        let add = |sum: u64, part: Type<'a>| {
            self.is_sized(part, depth + 1, known).then_some(())?;
            // MLIR divides by the alignment, which is 0 for `i0`.
            let padding = self.stock_alignment(part).checked_sub(1)?;
            sum.checked_add(self.unpadded_size(part))?.checked_add(padding)
        };
        let most = parts.into_iter().try_fold(0, add).and_then(|size| size.checked_mul(repeats));
        let is_sized = most.is_some_and(|size| size < SIZE_LIMIT);
        known.insert(TypeKey::of(r#type), is_sized);
        is_sized
    }
}

/// The types that an aggregate holds and how many times, or none if it has no layout.
fn parts_of(r#type: Type<'_>) -> Option<(SmallVec<[Type<'_>; 4]>, u64)> {
    unsafe extern "C" fn push(part: MlirType, parts: *mut c_void) {
        // SAFETY: `parts` is the vector given below, and MLIR passes a live type.
        unsafe { (*parts.cast::<SmallVec<[Type; 4]>>()).push(Type::from_raw(part)) }
    }
    let (raw, mut parts) = (r#type.to_raw(), SmallVec::new());
    // SAFETY: the type is live and the vector outlives the call.
    let facts =
        unsafe { sys::maccTypeLayoutParts(raw, Some(push), ptr::from_mut(&mut parts).cast()) };
    if !r#type.is_vector() {
        let has_layout = r#type.is_complex() || facts.hasLayoutInterface && !facts.isOpaque;
        return has_layout.then_some((parts, facts.repeats));
    }
    // MLIR reads the last size, whether or not there is one.
    let sizes = vector_shape(r#type).filter(|sizes| !sizes.is_empty())?;
    Some((parts, sizes.into_iter().try_fold(1, |count: u64, size| count.checked_mul(size as u64))?))
}

/// For a struct or an array of the `llvm` dialect, whether it is a packed struct.
fn llvm_packing(r#type: Type<'_>) -> Option<bool> {
    let raw = r#type.to_raw();
    // SAFETY: the type is live, and only a struct is asked whether it is packed.
    unsafe {
        if mlirTypeIsALLVMStructType(raw) {
            return Some(mlirLLVMStructTypeIsPacked(raw));
        }
        // The C API has no test for an array, so this compares with one.
        let array = || mlirLLVMArrayTypeGet(mlirIntegerTypeGet(mlirTypeGetContext(raw), 8), 1);
        let is_of_llvm = text_of(mlirDialectGetNamespace(mlirTypeGetDialect(raw))) == "llvm";
        (is_of_llvm && mlirTypeIDEqual(mlirTypeGetTypeID(raw), mlirTypeGetTypeID(array())))
            .then_some(false)
    }
}

/// Goes from the outermost operation inwards, since each layout is combined with those around it.
fn has_valid_layout(op: Op<'_>) -> bool {
    let scopes = SmallVec::<[Op; 8]>::from_iter(iter::once(op).chain(op.ancestors()));
    // SAFETY: the operations are live.
    let verify = |scope: &Op| unsafe { sys::maccOperationVerifyLayout(scope.raw()) };
    diagnostics::silenced(op, || scopes.iter().rev().all(verify))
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
