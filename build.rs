//! Finds LLVM 22, compiles the C++ shims, and makes the files that the crate's features embed.

#[path = "build_script/bindings.rs"]
mod bindings;
#[cfg(feature = "link")]
#[path = "build_script/headers.rs"]
mod headers;
#[path = "build_script/llvm.rs"]
mod llvm;
#[cfg(feature = "gpu")]
#[path = "build_script/prelude.rs"]
mod prelude;
#[path = "build_script/shims.rs"]
mod shims;
#[cfg(feature = "link")]
#[path = "build_script/support.rs"]
mod support;

use anyhow::Result;
use llvm::llvm_config;
use std::{
    env, fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
    process::ExitCode,
    thread,
};

/// With one of these set, the build is only for checking or documenting Rust, and cannot be linked.
const SKIP_VARIABLES: [&str; 2] = ["MELIOR_ACC_SKIP_NATIVE", "DOCS_RS"];

fn main() -> ExitCode {
    match build() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("melior-acc: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn build() -> Result<()> {
    println!("cargo::rerun-if-changed=cpp");
    SKIP_VARIABLES.iter().for_each(|name| println!("cargo::rerun-if-env-changed={name}"));
    let include = llvm::find_headers()?;
    // Tests, examples and benchmarks find LLVM's tools and libomp through this.
    println!("cargo::rustc-env=MELIOR_ACC_LLVM_PREFIX={}", llvm_config("--prefix")?);
    println!("cargo::rustc-env=MELIOR_ACC_LLVM_TRIPLE={}", llvm_config("--host-target")?);
    thread::scope(|scope| {
        let shims = scope.spawn(|| if skips_native() { Ok(()) } else { shims::build(&include) });
        generate_files(&include).and(shims.join().expect("compiling the shims does not panic"))
    })
}

/// Makes the files that the crate's source includes.
fn generate_files(include: &Path) -> Result<()> {
    bindings::generate_for_shims(include)?;
    #[cfg(feature = "gpu")]
    bindings::generate_for_llvm(include)?;
    #[cfg(feature = "gpu")]
    prelude::build(Path::new(&llvm_config("--bindir")?))?;
    #[cfg(feature = "link")]
    support::build(include, Path::new(&llvm_config("--bindir")?))?;
    Ok(())
}

fn skips_native() -> bool {
    SKIP_VARIABLES.iter().any(|name| env::var_os(name).is_some_and(|value| !value.is_empty()))
}

fn files_in(directory: &Path) -> Result<Vec<PathBuf>> {
    let mut paths =
        fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// Tells apart two states of a directory's files, and of `settings`.
fn digest(directory: &Path, settings: impl Hash) -> Result<String> {
    let mut hasher = DefaultHasher::new();
    settings.hash(&mut hasher);
    for path in files_in(directory)? {
        (path.file_name(), fs::read(&path)?).hash(&mut hasher);
    }
    Ok(format!("{:016x}", hasher.finish()))
}

/// Runs a tool, and fails with what it printed if the tool does.
#[cfg(any(feature = "gpu", feature = "link"))]
fn run(command: &mut std::process::Command) -> Result<()> {
    use anyhow::{Context, ensure};
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {program}"))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{program} failed: {errors}");
    Ok(())
}
