//! Collects and emits MLIR diagnostics.

use super::{Op, context::with_raw, slice_of, text_of};
use melior::{Context, ir::Location};
use mlir_sys::*;
use std::{
    ffi::c_void,
    ptr,
    thread::{self, ThreadId},
};

pub use super::sys::MaccSeverity as Severity;

/// The text of a diagnostic or of one of its notes.
pub struct Message<'a> {
    pub location: Location<'a>,
    pub text: String,
}

/// Runs `action` and returns the errors, each followed by its notes, that this thread emitted
/// meanwhile. Other threads may be running passes of their own, so theirs go to earlier handlers.
pub fn capture<'a, T>(context: &'a Context, action: impl FnOnce() -> T) -> (T, Vec<Message<'a>>) {
    struct Collector<'a> {
        thread: ThreadId,
        messages: Vec<Message<'a>>,
    }
    struct Detach(MlirContext, MlirDiagnosticHandlerID);
    impl Drop for Detach {
        fn drop(&mut self) {
            // SAFETY: the context is live and holds this handler.
            unsafe { mlirContextDetachDiagnosticHandler(self.0, self.1) }
        }
    }
    unsafe extern "C" fn handle(
        diagnostic: MlirDiagnostic,
        collector: *mut c_void,
    ) -> MlirLogicalResult {
        // SAFETY: the collector outlives the handler, which MLIR calls under a lock with a live
        // diagnostic. Only the owning thread touches the messages.
        unsafe {
            let collector: *mut Collector = collector.cast();
            let is_own_error = (*collector).thread == thread::current().id()
                && mlirDiagnosticGetSeverity(diagnostic)
                    == MlirDiagnosticSeverity_MlirDiagnosticError;
            if is_own_error {
                (*collector).messages.push(message_of(diagnostic));
                for index in 0..mlirDiagnosticGetNumNotes(diagnostic) {
                    (*collector)
                        .messages
                        .push(message_of(mlirDiagnosticGetNote(diagnostic, index)));
                }
            }
            MlirLogicalResult { value: is_own_error.into() }
        }
    }

    let mut collector = Collector { thread: thread::current().id(), messages: Vec::new() };
    let raw = context.to_raw();
    // SAFETY: the context is live, and `Detach` removes the handler before the collector goes.
    let handler = Detach(raw, unsafe {
        mlirContextAttachDiagnosticHandler(
            raw,
            Some(handle),
            ptr::from_mut(&mut collector).cast(),
            None,
        )
    });
    let result = action();
    drop(handler);
    (result, collector.messages)
}

/// Runs `check` on `op` for its answer alone.
pub(super) fn silenced(op: Op<'_>, check: impl FnOnce() -> bool) -> bool {
    // SAFETY: the operation is live, so its context is.
    unsafe { with_raw(mlirOperationGetContext(op.raw()), |context| capture(context, check).0) }
}

/// # Safety
/// `diagnostic` is live, and its context outlives `'a`.
unsafe fn message_of<'a>(diagnostic: MlirDiagnostic) -> Message<'a> {
    unsafe extern "C" fn append(part: MlirStringRef, bytes: *mut c_void) {
        // SAFETY: `bytes` is the vector given below, and `part` is live during the call.
        unsafe { (*bytes.cast::<Vec<u8>>()).extend(slice_of(part.data.cast::<u8>(), part.length)) }
    }
    let mut bytes = Vec::new();
    // SAFETY: the caller's promise; the vector outlives the call.
    let location = unsafe {
        mlirDiagnosticPrint(diagnostic, Some(append), ptr::from_mut(&mut bytes).cast());
        Location::from_raw(mlirDiagnosticGetLocation(diagnostic))
    };
    Message { location, text: String::from_utf8_lossy(&bytes).into_owned() }
}

pub fn emit(location: Location<'_>, severity: Severity, text: &str) {
    // SAFETY: the location is live and the text outlives the call.
    unsafe { super::sys::maccEmitDiagnostic(location.to_raw(), severity, super::string_ref(text)) }
}

/// The first file, line and column that `location` holds.
pub fn source_of(location: Location<'_>) -> Option<(String, usize, usize)> {
    // SAFETY: the location is live, the result is null or a file location, and the context owns
    // its name.
    unsafe {
        let raw = super::sys::maccLocationFindFile(location.to_raw());
        (!raw.ptr.is_null()).then(|| {
            let file = text_of(mlirIdentifierStr(mlirLocationFileLineColRangeGetFilename(raw)));
            let line = mlirLocationFileLineColRangeGetStartLine(raw);
            let column = mlirLocationFileLineColRangeGetStartColumn(raw);
            (file.into_owned(), line as usize, column as usize)
        })
    }
}

/// Changes the locations of `op` and of the arguments of its blocks.
pub fn relocate<'a>(op: Op<'a>, change: impl Fn(Location<'a>) -> Location<'a>) {
    use melior::ir::ValueLike;
    // SAFETY: the handles are live.
    unsafe { mlirOperationSetLocation(op.raw(), change(op.location()).to_raw()) };
    for argument in op.regions().flat_map(super::Region::blocks).flat_map(super::Block::arguments) {
        let location = change(argument.location());
        // SAFETY: the handles are live, and the value is a block argument.
        unsafe { mlirBlockArgumentSetLocation(argument.to_raw(), location.to_raw()) };
    }
}
