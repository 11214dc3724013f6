//! Builds the files that `acc-build` embeds: the run-time library, its headers and its module.

use super::{digest, files_in};
use anyhow::{Context, Result, ensure};
use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

const CHECK_TARGET: &str = "build_script/check_target.c";

pub fn build(llvm_tools: &Path) -> Result<()> {
    let runtime = PathBuf::from(env::var("DEP_MELIOR_ACC_RUNTIME_ROOT")?);
    for part in ["src", "include", "fortran"] {
        println!("cargo::rerun-if-changed={}", runtime.join(part).display());
    }
    println!("cargo::rerun-if-changed={CHECK_TARGET}");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let support = out.join("support");
    if support.exists() {
        fs::remove_dir_all(&support)?;
    }
    fs::create_dir(&support)?;
    let tool = |name| Command::new(llvm_tools.join(name));

    // One object that holds the parts of `std` in use. Rust's own archive is many times larger, and
    // its `fmod` and `cbrt` would take the place of libm's in the user's program. It is made
    // all the same, since rustc does no LTO otherwise.
    let object = out.join("melior_acc_runtime.o");
    run(Command::new(env::var("RUSTC")?)
        .args(["--crate-name=melior_acc_runtime", "--crate-type=staticlib", "--edition=2024"])
        .args(["-Copt-level=3", "-Clto", "-Ccodegen-units=1", "-Cpanic=abort", "--cap-lints=allow"])
        .args(["--target", &env::var("TARGET")?, "--emit=link,obj", "--out-dir"])
        .args([&out, &runtime.join("src/lib.rs")]))?;
    // The program may link another Rust library, with its own `std`.
    run(tool("llvm-objcopy")
        .args(["--strip-debug", "--wildcard", "--localize-symbol=_R*", "--localize-symbol=rust_*"])
        .arg(&object))?;
    run(tool("llvm-ar").arg("rcsD").args([&support.join("libmelior_acc_runtime.a"), &object]))?;

    for header in files_in(&runtime.join("include"))? {
        fs::copy(&header, support.join(header.file_name().unwrap_or_default()))?;
    }
    let mut compiler =
        cc::Build::new().debug(false).include(&support).try_get_compiler()?.to_command();
    run(compiler.args(["-c", CHECK_TARGET, "-o"]).arg(support.join("check_target.o")))?;
    if env::var_os("CARGO_FEATURE_FLANG").is_some() {
        let source = runtime.join("fortran/openacc.f90");
        run(tool("flang").args(["-fsyntax-only", "-J"]).args([&support, &source]))?;
    }
    println!("cargo::rustc-env=MELIOR_ACC_SUPPORT_DIGEST={}", digest(&support, ())?);
    let entry = |path: PathBuf| {
        format!("({:?}, include_bytes!({path:?})),", path.file_name().unwrap_or_default())
    };
    let entries: String = files_in(&support)?.into_iter().map(entry).collect();
    Ok(fs::write(out.join("support_files.rs"), format!("&[{entries}]"))?)
}

fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {program}"))?;
    ensure!(
        output.status.success(),
        "{program} failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(())
}
