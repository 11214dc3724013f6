//! Calls compiled functions with Rust's values; see [`Acc::compile`](crate::Acc::compile).
//!
//! | MLIR | Rust |
//! |---|---|
//! | `f32`, `f64` | the same |
//! | `i1` | `bool` |
//! | `i8` to `i64` | the signed or the unsigned integer of that width |
//! | `index` | `usize` or `isize` |
//! | `!llvm.ptr` | a raw pointer |
//! | `!llvm.struct<(ptr, i64)>` | a reference to a slice, an array or a `Vec`, of any element type |
//! | `memref<f64>` | `&f64` or `&mut f64` |
//! | `memref<?xf64>`, `memref<8xf64>` | a reference to a slice, an array or a `Vec` |
//! | `memref<?x3xf64>` | the same of `[f64; 3]`, or any with [`Argument::shape`] |
//! | any ranked memref | a reference to a `DeviceArray` of its shape |
//! | a ranked memref as a result | a `Vec`, a [`HostArray`] or a `DeviceArray` |

mod argument;
mod engine;
mod lowered;
mod result;
mod scalar;
#[cfg_attr(not(feature = "offload"), path = "scope_on_host.rs")]
mod scope;
mod signature;
mod view;

pub use argument::{Argument, Arguments, Data, Element};
pub(crate) use engine::library;
pub(crate) use lowered::OWN_TYPE;
pub use result::{HostArray, Output, Results};
pub use scalar::Scalar;
pub(crate) use signature::Signature;
pub(crate) use view::Free;

use crate::{Error, Result, abi::DeviceType};
use engine::{Engine, Entry};
use melior::ExecutionEngine;
use result::Returned;
use rustc_hash::FxHashMap;
use scope::{Device, Scope};
use signature::{Parameter, Words};
use smallvec::SmallVec;
use std::{fmt, mem, sync::OnceLock};

/// An exported function.
pub(crate) struct Function {
    signature: Signature,
    /// Whether its code asks the run-time library for each array that it accesses on the host.
    announces: bool,
    /// Looking it up links the module, so that waits for the first call.
    entry: OnceLock<Option<Entry>>,
}

impl Function {
    pub fn new(signature: Signature, announces: bool) -> Self {
        Self { signature, announces, entry: OnceLock::new() }
    }
}

/// What a call needs to know of a module.
pub(crate) struct Exports {
    pub functions: FxHashMap<String, Function>,
    /// The devices that the module's kernels were not compiled for.
    pub lacks: Vec<DeviceType>,
    /// The module's `free`, if that is not the process's.
    pub free: Option<Free>,
}

/// A compiled module, which any number of threads may call at once.
///
/// Dropping it waits for its queued kernels, and frees its images and its globals on each device.
pub struct Program {
    engine: Engine,
    exports: Exports,
}

impl Program {
    pub(crate) fn new(engine: ExecutionEngine, exports: Exports, landing: Option<String>) -> Self {
        Self { engine: Engine::new(engine, landing), exports }
    }

    /// melior's engine, for the calls that [`Self::call`] cannot make. A failure in one of
    /// those ends the process.
    pub fn engine(&self) -> &ExecutionEngine {
        self.engine.get()
    }

    /// Calls a function that is [exported](crate::Builder::export), or an `llvm.func` that is not local, with a tuple of arguments, on the
    /// thread's current device.
    ///
    /// A memref that the function returns is the caller's, and is freed or kept as the result needs,
    /// unless it lies in an argument or a global: then the result is a copy.
    ///
    /// # Errors
    ///
    /// Nothing runs after these:
    /// - [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if there is no such function, if
    ///   the number, types or shapes of the arguments or results are not the function's, or if an
    ///   array is on another device.
    /// - [`Unsupported`](crate::ErrorKind::Unsupported) if it has a type that the
    ///   [table](self) lacks, or returns a pointer.
    ///
    /// The code itself may fail with [`Assertion`](crate::ErrorKind::Assertion) and the kinds that
    /// follow it. The call's mappings and memory are then released, and the program stays usable.
    ///
    /// # Safety
    ///
    /// The signature is checked, and the code is not. It must have no undefined behavior, such as a
    /// subscript out of range, must write through no shared reference, and must not use an argument's
    /// memory after it returns, as async work would. Each memref that it returns must lie in an
    /// argument, in a global, or in memory from `memref.alloc` or `malloc` that nothing else keeps.
    pub unsafe fn call<'m, R: Results>(
        &self,
        name: &str,
        arguments: impl Arguments<'m>,
    ) -> Result<R> {
        // SAFETY: the same promise.
        unsafe { self.call_with(None, name, &arguments.into_list()) }
    }

    /// Like [`Self::call`], on `device`. The thread's own device is the same afterwards.
    ///
    /// # Errors
    ///
    /// Those of [`Self::call`], and [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the
    /// module has kernels and was not lowered for the device.
    ///
    /// # Safety
    ///
    /// As for [`Self::call`].
    #[cfg(feature = "offload")]
    pub unsafe fn call_on<'m, R: Results>(
        &self,
        device: &Device,
        name: &str,
        arguments: impl Arguments<'m>,
    ) -> Result<R> {
        // SAFETY: the same promise.
        unsafe { self.call_with(Some(device), name, &arguments.into_list()) }
    }

    /// # Safety
    /// As for [`Self::call`].
    unsafe fn call_with<R: Results>(
        &self,
        device: Option<&Device>,
        name: &str,
        arguments: &[Argument],
    ) -> Result<R> {
        let missing = || Error::invalid(format!("the module exports no function {name:?}"));
        let refused = |error: Error| error.within(format_args!("cannot call {name:?}"));
        let function = self.exports.functions.get(name).ok_or_else(missing)?;
        let (signature, mut words) = (&function.signature, Words::new());
        signature.encode(arguments, R::FORMS, &mut words).map_err(refused)?;
        let entry =
            function.entry.get_or_init(|| self.look_up(name, signature)).ok_or_else(missing)?;
        let device =
            scope::choose(device, arguments, R::FORMS, &self.exports.lacks).map_err(refused)?;

        let mut results = Words::from_elem(0, signature.results.iter().map(Parameter::words).sum());
        // SAFETY: the arguments are borrowed until this function ends, and the scope ends sooner.
        let scope = unsafe {
            Scope::begin(name, device.as_deref(), arguments, R::FORMS, function.announces)
        }?;
        // SAFETY: the words were made for this signature. The rest is the caller's promise.
        unsafe { self.run(entry, signature, &mut words, &mut results) }?;
        // SAFETY: the function has returned these, and the caller has promised whose they are.
        let mut returned =
            unsafe { Returned::new(scope, signature, &results, arguments, self.exports.free) };
        let results = R::take_all(&mut returned)?;
        returned.finish().map(|()| results)
    }

    fn look_up(&self, name: &str, signature: &Signature) -> Option<Entry> {
        let prefix = if signature.has_c_interface { "_mlir_ciface_" } else { "" };
        let address = self.engine().lookup(&format!("_mlir_{prefix}{name}"));
        // SAFETY: this is the name of the engine's wrapper of the function, or of its C interface.
        unsafe { mem::transmute::<*mut (), Option<Entry>>(address) }
    }

    /// Lays out the arguments for the function's C interface, and runs it.
    ///
    /// # Safety
    /// `words` are the arguments for `signature`, and `results` has its results' words. Otherwise as
    /// for [`Self::call`].
    unsafe fn run(
        &self,
        entry: Entry,
        signature: &Signature,
        words: &mut [u64],
        results: &mut [u64],
    ) -> Result<()> {
        // A memref is the address of its words, and so is a struct of results.
        let is_struct = signature.returns_by_address;
        let (mut addresses, mut next) =
            (SmallVec::<[(*mut u64, bool); 16]>::new(), words.as_mut_ptr());
        if is_struct {
            addresses.push((results.as_mut_ptr(), true));
        }
        for parameter in signature.parameters() {
            addresses.push((next, parameter.is_memref()));
            next = next.wrapping_add(parameter.words());
        }
        if !is_struct {
            addresses.push((results.as_mut_ptr(), false));
        }
        let pass = |(address, is_indirect): &mut (*mut u64, bool)| match is_indirect {
            true => std::ptr::from_mut(address).cast(),
            false => address.cast(),
        };
        let mut packed = SmallVec::<[*mut (); 16]>::from_iter(addresses.iter_mut().map(pass));
        // SAFETY: all of it outlives the call. No scalar is wider than a word, so the results fit.
        unsafe { self.engine.invoke(entry, &mut packed) }
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Program")
            .field("functions", &self.exports.functions.keys())
            .finish()
    }
}

/// Only this crate implements the traits, since their answers decide what memory is used.
mod sealed {
    pub trait Sealed {}
}
