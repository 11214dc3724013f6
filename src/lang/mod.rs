//! The languages that come with the crate.
//!
//! Each implements [`Language`](crate::Language) on the crate's public API alone: the tests compile
//! this folder a second time, outside the crate. No code elsewhere, but for the shims in `ffi/lang`,
//! may name one of them.

pub(crate) mod bundled;
#[cfg(feature = "firlike")]
pub mod firlike;
#[cfg(feature = "flang")]
pub mod flang;
#[cfg(any(feature = "firlike", feature = "flang"))]
mod fortran;
#[cfg(feature = "tools")]
pub(crate) mod fortran_files;
pub(crate) mod llvm;
pub(crate) mod memref;
