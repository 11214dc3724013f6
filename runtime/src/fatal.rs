//! Ending the program where C cannot be handed an error.

use crate::{Error, Result};
use std::{
    cell::Cell,
    ffi::c_int,
    io::Write,
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

unsafe extern "C" {
    safe fn exit(status: c_int) -> !;
    safe fn _exit(status: c_int) -> !;
}

thread_local!(static IS_EXITING: Cell<bool> = const { Cell::new(false) });

/// Whether this thread is running exit handlers after an error. It must not wait for a queue then,
/// since it may be that queue's own thread.
pub fn is_exiting() -> bool {
    IS_EXITING.get()
}

/// Prints the first error of any thread, and exits through C, which flushes Fortran's units.
#[cold]
pub fn stop(error: Error) -> ! {
    static HAS_FAILED: AtomicBool = AtomicBool::new(false);
    if IS_EXITING.replace(true) {
        _exit(1);
    }
    if HAS_FAILED.swap(true, Ordering::Relaxed) {
        loop {
            thread::park();
        }
    }
    report(&format!("OpenACC error: {error}\n"));
    exit(1)
}

#[inline]
pub fn or_stop<T>(work: impl FnOnce() -> Result<T>) -> T {
    work().unwrap_or_else(|error| stop(error))
}

/// Writes to standard error in one piece. Unlike `eprint!`, it survives a closed stream.
pub fn report(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}
