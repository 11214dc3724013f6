//! Calls compiled functions with Rust's values; see [`Acc::compile`](crate::Acc::compile).
//!
//! | MLIR | Rust |
//! |---|---|
//! | `f32`, `f64` | the same |
//! | `i1` | `bool` |
//! | `i8` to `i64` | the signed or the unsigned integer of that width |
//! | `index` | `usize` or `isize` |
//! | `!llvm.ptr` | a raw pointer |
//! | `memref<f64>` | `&f64` or `&mut f64` |
//! | `memref<?xf64>`, `memref<8xf64>` | a reference to a slice, an array or a `Vec` |
//! | `memref<?x3xf64>` | the same of `[f64; 3]`, or any with [`Argument::shape`] |

mod argument;
mod engine;
mod scalar;
mod signature;

pub use argument::{Argument, Arguments, Data, Element};
pub(crate) use engine::library;
pub use scalar::{Results, Scalar};
pub(crate) use signature::Signature;

use crate::{Error, Result};
use engine::Engine;
use melior::ExecutionEngine;
use rustc_hash::FxHashMap;
use std::fmt;

/// A compiled module, which any number of threads may call at once.
///
/// Dropping it waits for its queued kernels, and frees its images and its globals on each device.
pub struct Program {
    engine: Engine,
    signatures: FxHashMap<String, Signature>,
}

impl Program {
    pub(crate) fn new(
        engine: ExecutionEngine,
        signatures: FxHashMap<String, Signature>,
        landing: Option<String>,
    ) -> Self {
        Self { engine: Engine::new(engine, landing), signatures }
    }

    /// melior's engine, for the calls that [`Self::call`] cannot make. A failure in one of
    /// those ends the process.
    pub fn engine(&self) -> &ExecutionEngine {
        self.engine.get()
    }

    /// Calls a function that is [exported](crate::Builder::export) with a tuple of arguments.
    ///
    /// # Errors
    ///
    /// Nothing runs then.
    /// - [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if there is no such function, or if
    ///   the number, types or shapes of the arguments or results are not the function's.
    /// - [`Unsupported`](crate::ErrorKind::Unsupported) if it has a type that the
    ///   [table](self) lacks, or returns a memref or a pointer.
    ///
    /// # Safety
    ///
    /// The signature is checked, and the code is not. It must have no undefined behavior, such as a
    /// subscript out of range, must write through no shared reference, and must not use an argument's
    /// memory after it returns, as async work would.
    pub unsafe fn call<'m, R: Results>(
        &self,
        name: &str,
        arguments: impl Arguments<'m>,
    ) -> Result<R> {
        let missing = || Error::invalid(format!("the module exports no function {name:?}"));
        let signature = self.signatures.get(name).ok_or_else(missing)?;
        let mut words = signature
            .encode(&arguments.into_list(), R::KINDS)
            .map_err(|error| error.within(format_args!("cannot call {name:?}")))?;

        // The engine takes the address of each argument, and a memref is the address of its words.
        let mut descriptors = Vec::from_iter(words.iter_mut().map(|words| words.as_mut_ptr()));
        let pass = |(address, is_memref): (&mut *mut u64, bool)| match is_memref {
            true => std::ptr::from_mut(address).cast(),
            false => address.cast(),
        };
        let mut packed: Vec<*mut ()> =
            descriptors.iter_mut().zip(signature.memrefs()).map(pass).collect();
        let mut results = vec![0_u64; R::KINDS.len()];
        let mut destination = results.as_mut_ptr();
        match R::KINDS.len() {
            0 => {}
            1 => packed.push(destination.cast()),
            _ => packed.insert(0, (&raw mut destination).cast()),
        }
        // SAFETY: the arguments are laid out for the function's C interface and outlive the call. No
        // result is wider than a word, so their struct fits. The rest is the caller's promise.
        unsafe {
            let entry = self.engine().lookup(&format!("_mlir__mlir_ciface_{name}"));
            let entry = std::mem::transmute::<*mut (), Option<engine::Entry>>(entry);
            self.engine.invoke(entry.ok_or_else(missing)?, &mut packed)?;
        }
        Ok(R::decode(&Vec::from_iter(results.into_iter().flat_map(u64::to_ne_bytes))))
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Program").field("functions", &self.signatures.keys()).finish()
    }
}

/// Only this crate implements the traits, since their answers decide what memory is used.
mod sealed {
    pub trait Sealed {}
}
