//! What users start: a context's set-up, the pipeline, the passes, the JIT and the tools.

mod jit;
mod llvm;
pub mod passes;
mod setup;
mod tool;

pub use tool::acc_opt_main;
