//! Compiles and links the C++ shims of `cpp/`.

use crate::{digest, files_in, llvm::llvm_config};
use anyhow::{Result, ensure};
use std::{
    env, fs,
    path::{Path, PathBuf},
};

const FLANG_SHIM: &str = "cpp/flang.cpp";

/// mlir-sys links none of these. Each comes before the ones it needs.
const FLANG_LIBRARIES: [&str; 17] = [
    "FIROpenACCSupport",
    "FIROpenACCAnalysis",
    "FIROpenMPSupport",
    "FIRCodeGenDialect",
    "FIRTransforms",
    "FIRAnalysis",
    "FIRBuilder",
    "HLFIRDialect",
    "FIRDialect",
    "FIRDialectSupport",
    "FIRSupport",
    "CUFDialect",
    "CUFAttrs",
    "MIFDialect",
    "FortranEvaluate",
    "FortranSupport",
    "FortranDecimal",
];

pub fn build(include: &Path) -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut build = compiler(include)?;
    build.flag("-iquote").flag("cpp").file(write_unity_source(&out)?);
    if cfg!(feature = "flang") {
        add_flang(&mut build, include)?;
    }
    // A change to the run-time library runs this script too, and leaves the shims as they are.
    let files: Vec<_> = build.get_files().collect();
    let command = format!("{:?}", build.try_get_compiler()?.to_command());
    let state = digest(Path::new("cpp"), (command, files, llvm_config("--version")?))?;
    let stamp = out.join("shims.digest");
    if fs::read_to_string(&stamp).is_ok_and(|built| built == state) {
        // mlir-sys links the C++ library.
        println!("cargo::rustc-link-search=native={}", out.display());
        println!("cargo::rustc-link-lib=static=melior_acc_shims");
    } else {
        fs::write(&stamp, "")?;
        build.try_compile("melior_acc_shims")?;
        fs::write(&stamp, state)?;
    }
    if cfg!(feature = "flang") {
        println!("cargo::rustc-link-search={}", llvm_config("--libdir")?);
        for library in FLANG_LIBRARIES {
            println!("cargo::rustc-link-lib=static:-bundle={library}");
        }
    }
    Ok(())
}

/// Writes one source file that includes every shim but Flang's. Nearly all of a shim's compile time
/// goes to MLIR's headers, which are then parsed once.
fn write_unity_source(out: &Path) -> Result<PathBuf> {
    let mut text = String::new();
    for path in files_in(Path::new("cpp"))? {
        if path.extension() == Some("cpp".as_ref()) && path != Path::new(FLANG_SHIM) {
            text += &format!("#include {:?}\n", path.strip_prefix("cpp")?);
        }
    }
    let source = out.join("shims.cpp");
    fs::write(&source, text)?;
    Ok(source)
}

/// The C++ compiler, with the flags that code needs to link with LLVM's libraries.
pub fn compiler(include: &Path) -> Result<cc::Build> {
    let mut build = cc::Build::new();
    build.cpp(true).debug(false).flag("-isystem").flag(include);
    // The directory is not quoted there, and may hold blanks.
    let flags = llvm_config("--cxxflags")?.replace(&format!("-I{}", include.display()), "");
    for flag in flags.split_whitespace() {
        if !flag.starts_with("-I") {
            build.flag(flag);
        }
    }
    // Inline code from LLVM's headers must match the libraries.
    if llvm_config("--assertion-mode")? == "OFF" {
        build.define("NDEBUG", None);
    }
    // MLIR identifies traits by how the compiler spells their names, so prefer LLVM's own.
    let clang = Path::new(&llvm_config("--bindir")?).join("clang++");
    if !is_compiler_chosen()? && clang.exists() {
        build.compiler(clang);
    }
    Ok(build)
}

fn add_flang(build: &mut cc::Build, include: &Path) -> Result<()> {
    ensure!(
        include.join("flang/Optimizer/Dialect/FIRType.h").exists(),
        "the `flang` feature needs Flang 22's headers and libraries in {} \
         (on Debian: apt-get install flang-22 libflang-22-dev)",
        include.display()
    );
    let endianness = env::var("CARGO_CFG_TARGET_ENDIAN")?.to_uppercase();
    build.file(FLANG_SHIM).define(&format!("FLANG_{endianness}_ENDIAN"), "1");
    Ok(())
}

/// Whether one of the variables that `cc` reads names a C++ compiler. It has Cargo watch them only
/// when it is left to choose.
fn is_compiler_chosen() -> Result<bool> {
    let target = env::var("TARGET")?;
    let names = [
        format!("CXX_{target}"),
        format!("CXX_{}", target.replace(['-', '.'], "_")),
        format!("{}_CXX", if env::var("HOST")? == target { "HOST" } else { "TARGET" }),
        "CXX".into(),
    ];
    names.iter().for_each(|name| println!("cargo::rerun-if-env-changed={name}"));
    Ok(names.iter().find_map(env::var_os).is_some_and(|compiler| !compiler.is_empty()))
}
