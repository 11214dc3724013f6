//! Compiles and links programs with OpenACC.

fn main() -> std::process::ExitCode {
    melior_acc::acc_build_main()
}
