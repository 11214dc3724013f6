//! Stops a program whose parts were compiled for different versions of the ABI.
//!
//! Code calls the library by symbols that have its version, so it never reaches a function of
//! another. But each executable and shared library holds a copy of the library, and the dynamic
//! linker merges only the symbols that have the same name. With two versions in a process, OpenACC's
//! routines would act on one copy's present table and some directives on the other's.

use crate::{Error, ErrorKind, Result, Site, fatal};
use melior_acc_abi::{Runtime, VERSION};
use std::{
    ffi::{CStr, CString, c_char, c_int, c_void},
    mem, ptr,
};

/// The version whose symbols had no number, and which could not be asked for its own.
const UNNUMBERED_VERSION: u32 = 1;

/// `Dl_info`.
#[repr(C)]
struct AddressInfo {
    file: *const c_char,
    base: *mut c_void,
    symbol: *const c_char,
    address: *mut c_void,
}

unsafe extern "C" {
    fn dlsym(handle: *mut c_void, symbol: *const c_char) -> *mut c_void;
    fn dladdr(address: *const c_void, info: *mut AddressInfo) -> c_int;
}

/// Stops code that has called a function by its name alone.
#[cold]
pub fn refuse_call(name: &str) -> ! {
    fatal::stop(mismatch(&format!("the code that calls `{name}`"), UNNUMBERED_VERSION))
}

/// Fails if the dynamic linker gives the symbols that have no version to a copy of the library
/// that has another version than this one.
pub fn check_process() -> Result<()> {
    let Some(first) = holder_of(exported(Runtime::RegisterTarget)) else { return Ok(()) };
    let is_in_first = |address| holder_of(address).is_some_and(|holder| holder.base == first.base);
    if is_in_first(check_process as *const c_void) {
        return Ok(());
    }
    let version = match exported(Runtime::AbiVersion) {
        // SAFETY: the function has this signature in every version that has it.
        ask if is_in_first(ask) => unsafe {
            mem::transmute::<*const c_void, extern "C" fn() -> u32>(ask)()
        },
        _ => UNNUMBERED_VERSION,
    };
    // SAFETY: `dladdr` gave a C string, which lives while its file is loaded.
    let file = unsafe { CStr::from_ptr(first.file) }.to_string_lossy();
    if version == VERSION { Ok(()) } else { Err(mismatch(&format!("`{file}`"), version)) }
}

/// The address that the dynamic linker gives for a function, or null.
fn exported(function: Runtime) -> *const c_void {
    let symbol = CString::new(function.symbol()).expect("a symbol has no NUL");
    // SAFETY: the symbol is a C string, and the null handle is `RTLD_DEFAULT`.
    unsafe { dlsym(ptr::null_mut(), symbol.as_ptr()) }
}

/// The executable or the shared library that an address lies in.
fn holder_of(address: *const c_void) -> Option<AddressInfo> {
    // SAFETY: null pointers are a valid `AddressInfo`, and `dladdr` takes any address.
    unsafe {
        let mut info: AddressInfo = mem::zeroed();
        (dladdr(address, &mut info) != 0 && !info.file.is_null()).then_some(info)
    }
}

fn mismatch(part: &str, version: u32) -> Error {
    Error::new(ErrorKind::WrongVersion, Site::new("", ""), |_| {
        format!(
            "{part} was compiled for version {version} of melior-acc's ABI, and another part of \
             the program for version {VERSION}; compile all its objects and shared libraries with \
             one release"
        )
    })
}
