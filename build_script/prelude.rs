//! Compiles the libraries that GPU kernels are linked with.

use crate::{files_in, run, skips_native};
use anyhow::Result;
use melior_acc_abi::RUNTIME_CONSTANTS;
use std::{env, fs, path::Path, process::Command};

pub fn build(llvm_tools: &Path) -> Result<()> {
    compile(llvm_tools, "src/codegen/backend/gpu/prelude", "device_library.bc")?;
    if cfg!(feature = "flang") {
        compile(llvm_tools, "src/lang/flang/device", "flang_library.bc")?;
    }
    Ok(())
}

/// Compiles a folder's `library.c` for the host, whose ABI the calls in a kernel follow. No pass runs,
/// since what is best for the host is not for a device.
fn compile(llvm_tools: &Path, folder: &str, output: &str) -> Result<()> {
    for file in files_in(Path::new(folder))? {
        if file.extension().is_some_and(|extension| extension == "c" || extension == "h") {
            println!("cargo::rerun-if-changed={}", file.display());
        }
    }
    let output = Path::new(&env::var("OUT_DIR")?).join(output);
    if skips_native() {
        return Ok(fs::write(output, "")?);
    }
    // An LLVM that is built for MLIR often has no Clang, and reads an older one's bitcode.
    let clang = Some(llvm_tools.join("clang")).filter(|own| own.exists()).unwrap_or("clang".into());
    run(Command::new(clang)
        .args([
            "-std=c23",
            "-O1",
            "-Xclang",
            "-disable-llvm-passes",
            "-ffreestanding",
            "-fno-strict-aliasing",
        ])
        .args(["-fno-math-errno", "-ffp-contract=off", "-fno-stack-protector", "-emit-llvm", "-c"])
        .args(RUNTIME_CONSTANTS.iter().map(|(name, value)| format!("-D{name}={value}")))
        .args([&format!("{folder}/library.c"), "-o"])
        .arg(output))
}
