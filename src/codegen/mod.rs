//! Takes a lowered module to machine code, for the JIT or an object file.

mod access_groups;
pub mod check;
mod debug_info;
pub mod emit;
mod expand;
pub mod gpu;
mod jit;
mod jit_runtime;
pub mod launch;
pub mod link;
mod llvm;
pub mod native;
pub mod object;
pub mod output;
pub mod toolchain;

pub use jit::JitOptions;
pub use link::link_arguments;
pub use object::ObjectOptions;
