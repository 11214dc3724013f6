//! What compiled code needs from the process, and what the process has.

use super::{Op, sys, text_of};
use melior::ExecutionEngine;
use mlir_sys::MlirStringRef;
use std::{
    collections::BTreeSet,
    ffi::{CString, c_void},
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
pub fn load_library(path: &str) -> bool {
    // SAFETY: the path ends in a NUL and outlives the call.
    CString::new(path).is_ok_and(|path| unsafe { sys::maccProcessLoadLibrary(path.as_ptr()) })
}

/// `name` must be one that the engine has not been given, and that its module does not define.
pub fn define(engine: &ExecutionEngine, name: &str, address: *mut ()) {
    // SAFETY: only the engine's code uses the address, and running that is unsafe itself.
    unsafe { engine.register_symbol(name, address) }
}
