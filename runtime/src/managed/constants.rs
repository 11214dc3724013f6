//! The read-only data of the executable and its shared libraries.

use crate::section::covers;
use std::{
    ffi::{c_char, c_int, c_void},
    ops::Range,
    slice,
};

const PT_LOAD: u32 = 1;
const PF_W: u32 = 2;

/// The start of C's `dl_phdr_info`.
#[repr(C)]
struct Object {
    base: usize,
    name: *const c_char,
    segments: *const Segment,
    count: u16,
}

/// ELF's `Elf64_Phdr`.
#[repr(C)]
struct Segment {
    kind: u32,
    flags: u32,
    offset: usize,
    address: usize,
    physical_address: usize,
    bytes_in_file: usize,
    bytes: usize,
    alignment: usize,
}

unsafe extern "C" {
    fn dl_iterate_phdr(visit: *const c_void, data: *const c_void) -> c_int;
}

/// Whether `span` lies in a segment that the loader has mapped read-only. A constant that one file
/// passes to another's function is found only in this way.
pub fn is_constant(span: &Range<usize>) -> bool {
    #[allow(improper_ctypes_definitions, reason = "C only passes the range's address on")]
    extern "C" fn visit(object: &Object, _: usize, span: &Range<usize>) -> c_int {
        // SAFETY: the loader describes a loaded object, which has that many segments.
        let segments = unsafe { slice::from_raw_parts(object.segments, object.count.into()) };
        let holds = |segment: &Segment| {
            let start = object.base.wrapping_add(segment.address);
            covers(&(start..start + segment.bytes), span)
        };
        segments.iter().any(|it| it.kind == PT_LOAD && it.flags & PF_W == 0 && holds(it)).into()
    }
    // SAFETY: `visit` has the callback's signature, and the range outlives the call.
    unsafe { dl_iterate_phdr(visit as *const c_void, std::ptr::from_ref(span).cast()) != 0 }
}
