//! The languages whose models come with the crate.

#[cfg(feature = "firlike")]
pub mod firlike;
#[cfg(feature = "flang")]
pub mod flang;
#[cfg(any(feature = "firlike", feature = "flang"))]
mod fortran;
pub(crate) mod llvm_ptr;
pub(crate) mod memref;
