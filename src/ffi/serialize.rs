//! Modules as files: MLIR's text and bytecode, and LLVM IR.

use super::{Op, slice_of};
use melior::{Context, ir::Module};
use mlir_sys::*;
use std::{
    ffi::{CStr, c_void},
    path::Path,
    ptr,
};

/// Parses text or bytecode. Locations name the file, and a failure is a diagnostic.
pub fn parse_file<'a>(context: &'a Context, path: &Path) -> Option<Module<'a>> {
    let name = path.as_os_str().as_encoded_bytes();
    let name = MlirStringRef { data: name.as_ptr().cast(), length: name.len() };
    // SAFETY: the context is live, the name outlives the call, and nothing else owns the module.
    unsafe { Module::from_option_raw(mlirModuleCreateParseFromFile(context.to_raw(), name)) }
}

unsafe extern "C" fn append(part: MlirStringRef, bytes: *mut c_void) {
    // SAFETY: `bytes` is a vector given below, and `part` is live during the call.
    unsafe { (*bytes.cast::<Vec<u8>>()).extend(slice_of(part.data.cast::<u8>(), part.length)) }
}

/// Holds each type once, where text repeats a record's fields at each mention.
pub fn bytecode(module: Op<'_>) -> Vec<u8> {
    let mut bytes = Vec::new();
    // SAFETY: the operation is live and the vector outlives the call.
    unsafe {
        mlirOperationWriteBytecode(module.raw(), Some(append), ptr::from_mut(&mut bytes).cast())
    };
    bytes
}

/// Translates a verified module of the `llvm` and `omp` dialects. A failure is a diagnostic.
pub fn llvm_ir(module: Op<'_>) -> Option<Vec<u8>> {
    // SAFETY: the operation is live. The text, the LLVM module and its context are made here, and
    // each is freed once, after its last use.
    unsafe {
        let context = LLVMContextCreate();
        let translated = mlirTranslateModuleToLLVMIR(module.raw(), context);
        let bytes = (!translated.is_null()).then(|| {
            let text = LLVMPrintModuleToString(translated);
            let bytes = CStr::from_ptr(text).to_bytes().to_vec();
            LLVMDisposeMessage(text);
            LLVMDisposeModule(translated);
            bytes
        });
        LLVMContextDispose(context);
        bytes
    }
}
