//! Safe calls into the C++ of the bundled languages whose dialects MLIR's C API does not cover.

#[cfg(feature = "flang")]
pub mod flang;
