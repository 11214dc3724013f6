//! What compiled code needs from the process, and what the process has.

use super::{Op, sys, text_of};
use melior::ExecutionEngine;
use mlir_sys::MlirStringRef;
use std::{
    collections::BTreeSet,
    error::Error,
    ffi::{CString, c_void},
    mem::ManuallyDrop,
    path::Path,
    ptr,
};

/// The symbols that a verified module of the `llvm` dialect needs from elsewhere, those that LLVM's
/// code generator adds included. A failure shows as a diagnostic.
pub fn needed_by(module: Op<'_>) -> BTreeSet<String> {
    unsafe extern "C" fn push(name: MlirStringRef, names: *mut c_void) {
        // SAFETY: `names` is the set given below, and `name` is live during the call.
        unsafe { (*names.cast::<BTreeSet<String>>()).insert(text_of(name).into_owned()) };
    }
    let mut names = BTreeSet::new();
    // SAFETY: the module is live and the set outlives the call.
    unsafe {
        sys::maccModuleNeededSymbols(module.raw(), Some(push), ptr::from_mut(&mut names).cast())
    };
    names
}

pub fn is_in_process(name: &str) -> bool {
    // SAFETY: the name ends in a NUL and outlives the call.
    CString::new(name).is_ok_and(|name| unsafe { sys::maccProcessHasSymbol(name.as_ptr()) })
}

/// Adds one of the toolchain's libraries to the process for good, and returns whether it could.
pub fn load_library(path: &Path) -> bool {
    let path = path.as_os_str().as_encoded_bytes();
    // SAFETY: the path ends in a NUL and outlives the call.
    CString::new(path).is_ok_and(|path| unsafe { sys::maccProcessLoadLibrary(path.as_ptr()) })
}

/// A user's library. It is never unloaded, since melior's engine cannot be made to own it.
pub struct Library(ManuallyDrop<libloading::os::unix::Library>);

impl Library {
    /// Loads the library at `path`. The error is the loader's message.
    pub fn load(path: &Path) -> Result<Self, String> {
        use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
        // SAFETY: as with one that is linked, whoever names a library answers for its constructors.
        // Bound now, a symbol that it lacks is an error and does not end the process at a call.
        let library = unsafe { Library::open(Some(path), RTLD_NOW | RTLD_LOCAL) };
        let reason = |error: libloading::Error| error.source().unwrap_or(&error).to_string();
        library.map(ManuallyDrop::new).map(Self).map_err(reason)
    }

    pub fn find(&self, name: &str) -> Option<*mut ()> {
        // SAFETY: the address is given no type.
        unsafe { self.0.get::<*mut ()>(name) }.ok().map(|symbol| symbol.into_raw().cast())
    }
}

/// `name` must be one that the engine has not been given, and that its module does not define.
pub fn define(engine: &ExecutionEngine, name: &str, address: *mut ()) {
    // SAFETY: only the engine's code uses the address, and running that is unsafe itself.
    unsafe { engine.register_symbol(name, address) }
}
