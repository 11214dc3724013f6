//! Compiles and links Fortran and MLIR with OpenACC.

/// Embedded here, so that the library does not carry them.
const SUPPORT: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/support_files.rs"));

fn main() -> std::process::ExitCode {
    melior_acc::acc_build_main(SUPPORT, env!("MELIOR_ACC_SUPPORT_DIGEST"))
}
