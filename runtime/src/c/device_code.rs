//! What instrumented device code calls on `check`.

use super::{generated::PackedSite, list_symbols};
use crate::{
    backend::check::{heap, kernel::with_running},
    fatal::or_stop,
};
use std::{ffi::c_void, ptr};

list_symbols![
    macc_check_access,
    macc_check_global,
    macc_check_malloc,
    macc_check_calloc,
    macc_check_realloc,
    macc_check_aligned_alloc,
    macc_check_free,
    macc_check_adopt,
];

#[repr(C)]
struct ValidRange {
    start: usize,
    end: usize,
}

#[unsafe(no_mangle)]
extern "C" fn macc_check_access(
    address: *const c_void,
    bytes: usize,
    site: PackedSite,
    is_store: i32,
) -> ValidRange {
    let access = address as usize..(address as usize).saturating_add(bytes);
    let valid = if bytes == 0 {
        access
    } else {
        with_running(|kernel| or_stop(|| kernel.check(site.get(), access, is_store != 0)))
            .unwrap_or(0..usize::MAX)
    };
    ValidRange { start: valid.start, end: valid.end }
}

#[unsafe(no_mangle)]
extern "C" fn macc_check_global(host: *mut c_void, bytes: usize, _: PackedSite) -> *mut c_void {
    with_running(|kernel| kernel.global(host as usize, bytes) as *mut c_void).unwrap_or(host)
}

#[unsafe(no_mangle)]
extern "C" fn macc_check_malloc(bytes: usize) -> *mut c_void {
    heap::allocate(1, bytes, false)
}

#[unsafe(no_mangle)]
extern "C" fn macc_check_calloc(count: usize, bytes: usize) -> *mut c_void {
    count.checked_mul(bytes).map_or(ptr::null_mut(), |total| heap::allocate(1, total, true))
}

#[unsafe(no_mangle)]
extern "C" fn macc_check_aligned_alloc(alignment: usize, bytes: usize) -> *mut c_void {
    if alignment.is_power_of_two() {
        heap::allocate(alignment, bytes, false)
    } else {
        ptr::null_mut()
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn macc_check_realloc(address: *mut c_void, bytes: usize) -> *mut c_void {
    // SAFETY: the promise of `realloc`.
    or_stop(|| unsafe { heap::reallocate(address, bytes) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn macc_check_free(address: *mut c_void) {
    // SAFETY: the promise of `free`.
    or_stop(|| unsafe { heap::free(address) });
}

#[unsafe(no_mangle)]
extern "C" fn macc_check_adopt(address: *mut c_void, bytes: usize) {
    heap::adopt(address as usize, bytes);
}
