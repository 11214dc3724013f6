//! Compiles the library that GPU kernels are linked with.

use crate::{run, skips_native};
use anyhow::Result;
use melior_acc_abi::RUNTIME_CONSTANTS;
use std::{env, fs, path::Path, process::Command};

const SOURCE: &str = "src/codegen/gpu/prelude";

/// It is compiled for the host, whose ABI the calls in a kernel follow. No pass runs, since what is
/// best for the host is not for a device.
pub fn build(llvm_tools: &Path) -> Result<()> {
    for name in ["library.c", "memory.h", "atomics.h", "math.h", "flang.h"] {
        println!("cargo::rerun-if-changed={SOURCE}/{name}");
    }
    let output = Path::new(&env::var("OUT_DIR")?).join("device_library.bc");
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
        .args([&format!("{SOURCE}/library.c"), "-o"])
        .arg(output))
}
