//! The host's memory, through the C library.

use std::{
    alloc::{Layout, handle_alloc_error},
    ffi::{c_int, c_long, c_void},
    ops::Range,
};

const SC_PAGESIZE: c_int = 30;
const SC_PHYS_PAGES: c_int = 85;
const SC_AVPHYS_PAGES: c_int = 86;
const MADV_DONTNEED: c_int = 4;
const MADV_POPULATE_WRITE: c_int = 23;
const MS_ASYNC: c_int = 1;

unsafe extern "C" {
    pub safe fn malloc(bytes: usize) -> *mut c_void;
    safe fn calloc(count: usize, bytes: usize) -> *mut c_void;
    pub safe fn aligned_alloc(alignment: usize, bytes: usize) -> *mut c_void;
    pub fn realloc(address: *mut c_void, bytes: usize) -> *mut c_void;
    pub fn free(address: *mut c_void);
    safe fn sysconf(name: c_int) -> c_long;
    safe fn msync(address: *mut c_void, bytes: usize, flags: c_int) -> c_int;
    fn madvise(address: *mut c_void, bytes: usize, advice: c_int) -> c_int;
}

fn setting(name: c_int) -> usize {
    sysconf(name).try_into().unwrap_or(0)
}

pub fn total_memory() -> usize {
    setting(SC_PHYS_PAGES).saturating_mul(setting(SC_PAGESIZE))
}

pub fn free_memory() -> usize {
    setting(SC_AVPHYS_PAGES).saturating_mul(setting(SC_PAGESIZE))
}

/// Whether the process has pages for all of `range`. This kind of `msync` does nothing else.
pub fn is_mapped(range: &Range<usize>) -> bool {
    let start = range.start - range.start % setting(SC_PAGESIZE);
    msync(start as *mut c_void, range.end - start, MS_ASYNC) == 0
}

/// Asks for the pages of `range` at once, which costs less than a fault for each.
pub fn populate(range: &Range<usize>) {
    let start = range.start - range.start % setting(SC_PAGESIZE);
    // SAFETY: this advice changes no byte.
    unsafe { madvise(start as *mut c_void, range.end - start, MADV_POPULATE_WRITE) };
}

/// Memory from `malloc`, which is freed on drop.
pub struct Allocation(pub Range<usize>);

impl Allocation {
    pub fn new(bytes: usize) -> Option<Self> {
        let start = malloc(bytes) as usize;
        (start != 0).then(|| Self(start..start + bytes))
    }

    /// Ends the process if there is no memory, as Rust's own allocations do.
    pub fn zeroed(bytes: usize) -> Self {
        let start = calloc(bytes, 1) as usize;
        if start == 0 {
            handle_alloc_error(Layout::array::<u8>(bytes).unwrap_or(Layout::new::<u8>()));
        }
        Self(start..start + bytes)
    }

    /// Gives the pages back, but keeps the addresses from being used again.
    pub fn discard_contents(&self) {
        let page = setting(SC_PAGESIZE);
        let pages = self.0.start.next_multiple_of(page)..self.0.end / page * page;
        if !pages.is_empty() {
            // SAFETY: the pages lie wholly inside this allocation.
            unsafe { madvise(pages.start as *mut c_void, pages.len(), MADV_DONTNEED) };
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: the memory is from `malloc`, and this is its one owner.
        unsafe { free(self.0.start as *mut c_void) }
    }
}
