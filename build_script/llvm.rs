//! Finds LLVM 22.

use anyhow::{Context, Result, anyhow, ensure};
use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

const PREFIX_VARIABLE: &str = "MLIR_SYS_220_PREFIX";
const INSTALL_HINT: &str = "Install LLVM 22 with MLIR (on Debian: apt-get install libmlir-22-dev \
    llvm-22-dev clang-22 libclang-22-dev libpolly-22-dev libzstd-dev), then set MLIR_SYS_220_PREFIX \
    and TABLEGEN_220_PREFIX to its prefix, such as /usr/lib/llvm-22";

/// Runs the same `llvm-config` as mlir-sys does, so that both use one LLVM.
pub fn llvm_config(argument: &str) -> Result<String> {
    let program: PathBuf = match env::var_os(PREFIX_VARIABLE) {
        Some(prefix) => Path::new(&prefix).join("bin/llvm-config"),
        None => "llvm-config".into(),
    };
    let output = Command::new(&program)
        .arg(argument)
        .output()
        .with_context(|| format!("cannot run {}", program.display()))?;
    ensure!(output.status.success(), "{} {argument} failed", program.display());
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}

/// The directory of LLVM's and MLIR's headers.
pub fn find_headers() -> Result<PathBuf> {
    println!("cargo::rerun-if-env-changed={PREFIX_VARIABLE}");
    check_installation().map_err(|error| anyhow!("{error:#}. {INSTALL_HINT}"))
}

fn check_installation() -> Result<PathBuf> {
    let version = llvm_config("--version")?;
    ensure!(version.starts_with("22."), "found LLVM {version}, not 22");
    let include = PathBuf::from(llvm_config("--includedir")?);
    ensure!(
        include.join("mlir/Dialect/OpenACC/OpenACC.h").exists(),
        "{} holds no MLIR headers",
        include.display()
    );
    Ok(include)
}
