//! What a vendor's driver must do.
// Only a driver reads its handles, and the features may leave both drivers out.
#![cfg_attr(not(any(feature = "cuda", feature = "opencl")), expect(dead_code))]

use std::ffi::{CStr, CString};

/// The result of a driver's call. The error is the driver's reason, as part of a sentence.
pub type Outcome<T = ()> = Result<T, String>;

/// Handles, which only the driver that made them reads.
#[derive(Clone, Copy)]
pub struct Stream(pub(super) usize);
#[derive(Clone, Copy)]
pub struct Module(pub(super) usize);

pub struct Function {
    pub(super) handle: usize,
    pub(super) most_threads: u32,
}

pub struct Identity {
    pub name: CString,
    pub vendor: CString,
    pub driver: CString,
    pub memory: usize,
    pub is_gpu: bool,
}

/// A vendor's driver. Any thread may call its methods, and those that take a stream may return
/// before the work is done.
pub trait Driver: Send + Sync {
    fn identity(&self) -> &Identity;

    fn free_memory(&self) -> usize;

    /// Memory that is aligned to [`ALIGNMENT`](crate::backend::ALIGNMENT).
    fn allocate(&self, bytes: usize) -> Option<usize>;

    /// # Safety
    /// `address` is from `allocate`, and no work uses it any more.
    unsafe fn free(&self, address: usize);

    fn create_stream(&self) -> Outcome<Stream>;

    fn synchronize(&self, stream: Stream) -> Outcome;

    /// # Safety
    /// Each range is valid, on the host or on the device, until the stream is synchronized.
    unsafe fn copy(&self, stream: Stream, to: usize, from: usize, bytes: usize) -> Outcome;

    /// # Safety
    /// The range is device memory until the stream is synchronized.
    unsafe fn zero(&self, stream: Stream, address: usize, bytes: usize) -> Outcome;

    fn load(&self, code: &[u8]) -> Outcome<Module>;

    fn function(&self, module: Module, name: &CStr) -> Outcome<Function>;

    /// # Safety
    /// `functions` are all that were made from the module, and no work uses either any more.
    unsafe fn unload(&self, module: Module, functions: &[&Function]);

    /// # Safety
    /// `words` are the function's parameters, and what it does with them is valid.
    unsafe fn launch(
        &self,
        stream: Stream,
        function: &Function,
        gangs: u32,
        threads: u32,
        words: &[u64],
    ) -> Outcome;
}
