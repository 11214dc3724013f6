//! LLVM's own IR, for device code.
//!
//! As for MLIR, a handle refers to live IR: callers drop those that they erase, and all of a
//! module's when they link it or run passes on it. Builders check no types, so a module is verified
//! before any pass sees it.

mod arithmetic;
mod emit;
mod types;
mod value;

pub use arithmetic::Opcode;
pub use emit::Emitter;
pub use types::{Shape, Type};
pub use value::{Frame, Kind, Value};

use super::{Op, slice_of};
use mlir_sys::*;
use std::{
    cell::RefCell,
    ffi::{CStr, c_char, c_void},
    iter, ptr,
};

#[allow(warnings, clippy::all)]
mod sys {
    use mlir_sys::*;
    include!(concat!(env!("OUT_DIR"), "/llvm.rs"));
}

/// The error is LLVM's message.
pub type Outcome<T = ()> = Result<T, String>;

const NO_NAME: *const c_char = c"".as_ptr();

/// # Safety
/// `message` is null, or is from LLVM and unused after this.
unsafe fn take_message(message: *mut c_char) -> String {
    if message.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise.
    unsafe {
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeMessage(message);
        text
    }
}

pub struct Context {
    raw: LLVMContextRef,
    last_diagnostic: Box<RefCell<String>>,
}

impl Context {
    pub fn new() -> Self {
        unsafe extern "C" fn record(diagnostic: LLVMDiagnosticInfoRef, last: *mut c_void) {
            // SAFETY: `last` is the box below, which outlives LLVM's context.
            unsafe {
                let text = take_message(LLVMGetDiagInfoDescription(diagnostic));
                (*last.cast::<RefCell<String>>()).replace(text);
            }
        }
        let last_diagnostic = Box::<RefCell<String>>::default();
        let last = ptr::from_ref(&*last_diagnostic).cast_mut().cast();
        // SAFETY: the context is new. Without a handler, an error would exit the process.
        let raw = unsafe {
            let raw = LLVMContextCreate();
            LLVMContextSetDiagnosticHandler(raw, Some(record), last);
            raw
        };
        Self { raw, last_diagnostic }
    }

    /// Reads text or bitcode.
    pub fn parse(&self, bytes: &[u8]) -> Outcome<Module<'_>> {
        let (mut raw, mut message) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the buffer is a copy, which is freed once, after its last use.
        let (failed, message) = unsafe {
            let buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(
                bytes.as_ptr().cast(),
                bytes.len(),
                NO_NAME,
            );
            let failed = sys::LLVMParseIRInContext2(self.raw, buffer, &mut raw, &mut message);
            LLVMDisposeMemoryBuffer(buffer);
            (failed != 0, take_message(message))
        };
        if failed { Err(message) } else { Ok(Module { raw, context: self }) }
    }

    /// Translates a verified module of the `llvm` dialect. A failure is a diagnostic.
    pub fn translate(&self, module: Op<'_>) -> Option<Module<'_>> {
        // SAFETY: both are live, and nothing else owns the result.
        let raw = unsafe { mlirTranslateModuleToLLVMIR(module.raw(), self.raw) };
        (!raw.is_null()).then(|| Module { raw, context: self })
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: its modules borrowed it, so they are gone.
        unsafe { LLVMContextDispose(self.raw) }
    }
}

pub struct Module<'c> {
    raw: LLVMModuleRef,
    pub context: &'c Context,
}

impl<'c> Module<'c> {
    /// A module that holds nothing, for the same machine.
    pub fn empty_like(&self) -> Self {
        // SAFETY: the context and the module are live, and both strings are copied.
        unsafe {
            let raw = LLVMModuleCreateWithNameInContext(NO_NAME, self.context.raw);
            LLVMSetTarget(raw, LLVMGetTarget(self.raw));
            LLVMSetDataLayout(raw, LLVMGetDataLayoutStr(self.raw));
            Self { raw, context: self.context }
        }
    }

    pub fn bitcode(&self) -> Vec<u8> {
        // SAFETY: the module is live, and the buffer is freed after its last use.
        unsafe {
            let buffer = sys::LLVMWriteBitcodeToMemoryBuffer(self.raw);
            let bytes = slice_of(LLVMGetBufferStart(buffer).cast(), LLVMGetBufferSize(buffer));
            let bytes = bytes.to_vec();
            LLVMDisposeMemoryBuffer(buffer);
            bytes
        }
    }

    pub fn text(&self) -> String {
        // SAFETY: the module is live, and the text is new.
        unsafe { take_message(LLVMPrintModuleToString(self.raw)) }
    }

    pub fn verify(&self) -> Outcome {
        let (mut message, action) =
            (ptr::null_mut(), sys::LLVMVerifierFailureAction_LLVMReturnStatusAction);
        // SAFETY: the module is live, and the message is new.
        let (failed, message) = unsafe {
            (sys::LLVMVerifyModule(self.raw, action, &mut message) != 0, take_message(message))
        };
        if failed { Err(message) } else { Ok(()) }
    }

    pub fn link(&mut self, other: Self) -> Outcome {
        assert_eq!(self.context.raw, other.context.raw);
        let other = std::mem::ManuallyDrop::new(other);
        // SAFETY: they share a context, and LLVM frees `other`.
        let failed = unsafe { sys::LLVMLinkModules2(self.raw, other.raw) } != 0;
        if failed { Err(self.context.last_diagnostic.take()) } else { Ok(()) }
    }

    /// Runs passes that need no target, on a module that verifies.
    pub fn run_passes(&mut self, pipeline: &'static CStr) -> Outcome {
        self.verify()?;
        // SAFETY: the module is valid. The options and the message are freed after their last use.
        unsafe {
            let options = sys::LLVMCreatePassBuilderOptions();
            let error = sys::LLVMRunPasses(self.raw, pipeline.as_ptr(), ptr::null_mut(), options);
            sys::LLVMDisposePassBuilderOptions(options);
            if error.is_null() {
                return Ok(());
            }
            let message = sys::LLVMGetErrorMessage(error);
            let text = CStr::from_ptr(message).to_string_lossy().into_owned();
            sys::LLVMDisposeErrorMessage(message);
            Err(text)
        }
    }

    /// Leaves the triple and the data layout for a tool's flag to set.
    pub fn forget_target(&mut self) {
        // SAFETY: the module is live, and an empty string is a valid triple and layout.
        unsafe {
            LLVMSetTarget(self.raw, NO_NAME);
            LLVMSetDataLayout(self.raw, NO_NAME);
        }
    }

    pub fn strip_debug_information(&mut self) {
        // SAFETY: the module is live.
        unsafe { sys::LLVMStripModuleDebugInfo(self.raw) };
    }

    pub fn functions(&self) -> Vec<Value<'c>> {
        // SAFETY: the module is live, and each item is one of its functions.
        unsafe {
            let next = |function: &Value| Value::wrap(LLVMGetNextFunction(function.raw));
            iter::successors(Value::wrap(LLVMGetFirstFunction(self.raw)), next).collect()
        }
    }

    pub fn function(&self, name: &str) -> Option<Value<'c>> {
        // SAFETY: the module is live, and the name's length is given.
        Value::wrap(unsafe {
            LLVMGetNamedFunctionWithLength(self.raw, name.as_ptr().cast(), name.len())
        })
    }

    /// The function of this name, which is declared if it is new.
    pub fn declare(&self, name: &str, signature: Type<'c>) -> Value<'c> {
        assert!(matches!(signature.shape(), Shape::Function));
        self.function(name).unwrap_or_else(|| {
            // SAFETY: the type is a function's.
            let function = Value::new(unsafe { LLVMAddFunction(self.raw, NO_NAME, signature.raw) });
            function.set_name(name);
            function
        })
    }

    /// Adds an internal variable.
    pub fn add_global(&self, initial: Value<'c>, address_space: u32, alignment: u32) -> Value<'c> {
        assert!(initial.is_constant() && alignment.is_power_of_two());
        // SAFETY: the variable has the constant's type.
        unsafe {
            let (r#type, name) = (initial.r#type().raw, c"macc_data".as_ptr());
            let global = LLVMAddGlobalInAddressSpace(self.raw, r#type, name, address_space);
            LLVMSetInitializer(global, initial.raw);
            LLVMSetAlignment(global, alignment);
            LLVMSetLinkage(global, LLVMLinkage_LLVMInternalLinkage);
            Value::new(global)
        }
    }

    /// The bytes that an array gives to each element of this type, or 0 if it has no size.
    pub fn size_of(&self, r#type: Type<'c>) -> u64 {
        // SAFETY: both are live, and the size is asked for only if there is one.
        unsafe {
            if LLVMTypeIsSized(r#type.raw) == 0 {
                return 0;
            }
            sys::LLVMABISizeOfType(sys::LLVMGetModuleDataLayout(self.raw), r#type.raw)
        }
    }

    /// The offset and type of each field or element.
    pub fn members(&self, r#type: Type<'c>) -> Vec<(u64, Type<'c>)> {
        match r#type.shape() {
            Shape::Array(length, element) => {
                (0..length).map(|index| (index * self.size_of(element), element)).collect()
            }
            Shape::Record(fields) if self.size_of(r#type) != 0 => {
                // SAFETY: the struct has a size, and a field for each index.
                let offset = |index| unsafe {
                    let layout = sys::LLVMGetModuleDataLayout(self.raw);
                    sys::LLVMOffsetOfElement(layout, r#type.raw, index)
                };
                (0..).zip(fields).map(|(index, field)| (offset(index), field)).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl Clone for Module<'_> {
    fn clone(&self) -> Self {
        // SAFETY: the module is live, and nothing else owns the copy.
        Self { raw: unsafe { LLVMCloneModule(self.raw) }, context: self.context }
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        // SAFETY: this is its one owner.
        unsafe { LLVMDisposeModule(self.raw) }
    }
}
