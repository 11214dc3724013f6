//! What users start: a context's set-up, the pipeline, the passes, the JIT and the tools.

mod access_groups;
mod build;
mod check;
mod debug_info;
mod emit;
mod expand;
mod gpu;
mod jit;
mod jit_runtime;
mod launch;
mod link;
mod llvm;
mod native;
mod object;
mod output;
pub mod passes;
mod pipeline;
mod report;
mod setup;
mod tool;
mod toolchain;

pub use build::acc_build_main;
pub use jit::JitOptions;
pub use link::link_arguments;
pub use object::ObjectOptions;
pub use pipeline::{DeviceOptions, HostOptions};
pub use report::{Finding, Remark};
pub use tool::{acc_opt_main, acc_opt_without_flang};
