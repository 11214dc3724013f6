//! Runs the crate's tools, LLVM's, and the programs that they build. Both test binaries have this
//! module, and the harness stays quick to link because nothing here uses the crate as a library.

// Each binary needs only some of it.
#![allow(dead_code)]

mod devices;
mod project;
mod tools;

pub use devices::DEVICES;
pub use project::Project;
pub use tools::*;
