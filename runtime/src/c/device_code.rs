//! What instrumented device code calls on `check`.

use super::{exports::assert_layout, generated::PackedSite};
use crate::{
    Error, ErrorKind, Result,
    backend::check::{heap, kernel::with_running},
};
use melior_acc_recovery::{disown, own};
use std::{ffi::c_void, ptr};

#[repr(C)]
pub struct ValidRange {
    start: usize,
    end: usize,
}
assert_layout!(ValidRange = Range { start, end });

#[inline]
pub fn macc_check_access(
    address: *const c_void,
    bytes: usize,
    site: PackedSite,
    is_store: i32,
) -> Result<ValidRange> {
    let access = address as usize..(address as usize).saturating_add(bytes);
    let valid = if bytes == 0 {
        access
    } else {
        with_running(|kernel| kernel.check(site.get(), access, is_store != 0))
            .unwrap_or(Ok(0..usize::MAX))?
    };
    Ok(ValidRange { start: valid.start, end: valid.end })
}

pub fn macc_check_global(host: *mut c_void, bytes: usize, _: PackedSite) -> *mut c_void {
    with_running(|kernel| kernel.global(host as usize, bytes) as *mut c_void).unwrap_or(host)
}

/// Has the kernel's failure free a new allocation, as the end of a GPU's heap would.
fn owned(address: *mut c_void) -> *mut c_void {
    unsafe extern "C" fn release(address: *mut c_void) {
        // SAFETY: the allocation is live, since freeing disowns it.
        let _ = unsafe { heap::free(address) };
    }
    // SAFETY: as above.
    unsafe { own(address, release) };
    address
}

pub fn macc_check_malloc(bytes: usize) -> *mut c_void {
    owned(heap::allocate(1, bytes, false))
}

pub fn macc_check_calloc(count: usize, bytes: usize) -> *mut c_void {
    count.checked_mul(bytes).map_or(ptr::null_mut(), |total| owned(heap::allocate(1, total, true)))
}

pub fn macc_check_aligned_alloc(alignment: usize, bytes: usize) -> *mut c_void {
    if alignment.is_power_of_two() {
        owned(heap::allocate(alignment, bytes, false))
    } else {
        ptr::null_mut()
    }
}

pub unsafe fn macc_check_realloc(address: *mut c_void, bytes: usize) -> Result<*mut c_void> {
    disown(address);
    // SAFETY: the promise of `realloc`.
    unsafe { heap::reallocate(address, bytes) }.map(owned)
}

pub unsafe fn macc_check_free(address: *mut c_void) -> Result<()> {
    disown(address);
    // SAFETY: the promise of `free`.
    unsafe { heap::free(address) }
}

pub fn macc_check_refuse_to_reallocate() -> Result<()> {
    with_running(|kernel| {
        Err(Error::new(ErrorKind::Execution, kernel.site(), |name| {
            format!(
                "a statement in the kernel {name} would allocate its variable anew; do that on the host"
            )
        }))
    }).unwrap_or(Ok(()))
}

pub fn macc_check_adopt(address: *mut c_void, bytes: usize) {
    heap::adopt(address as usize, bytes);
}
