//! `mlir-opt`, with this crate's models, dialects and passes.

fn main() -> anyhow::Result<std::process::ExitCode> {
    melior_acc::acc_opt_main()
}
