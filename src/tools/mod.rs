//! The command-line tools. They parse arguments and manage files, and leave compiling to `codegen`.

mod acc_build;
mod acc_opt;

pub use acc_build::acc_build_main;
pub use acc_opt::{acc_opt_main, acc_opt_of_default_build};
