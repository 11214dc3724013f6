//! Compiles and links Fortran and MLIR with OpenACC.

fn main() -> std::process::ExitCode {
    melior_acc::acc_build_main()
}
