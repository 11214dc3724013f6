//! Finds LLVM 22, compiles the C++ shims and generates their Rust declarations.

#[path = "build_script/prelude.rs"]
mod prelude;
#[path = "build_script/support.rs"]
mod support;

use anyhow::{Context, Result, ensure};
use bindgen::callbacks::{EnumVariantValue, ParseCallbacks};
use std::{
    env, fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

const PREFIX_VARIABLE: &str = "MLIR_SYS_220_PREFIX";
const INSTALL_HINT: &str = "Install LLVM 22 with MLIR (on Debian: apt-get install libmlir-22-dev \
    llvm-22-dev clang-22 libclang-22-dev libpolly-22-dev libzstd-dev), then set MLIR_SYS_220_PREFIX \
    and TABLEGEN_220_PREFIX to its prefix, such as /usr/lib/llvm-22";

const SHIMS: [&str; 11] = [
    "acc_enums",
    "attributes",
    "context",
    "dynamic",
    "ir",
    "layout",
    "op_interfaces",
    "pass",
    "presburger",
    "symbols",
    "type_interfaces",
];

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
    println!("cargo::rerun-if-env-changed={PREFIX_VARIABLE}");
    println!("cargo::rerun-if-env-changed=DOCS_RS");

    let include = find_headers().map_err(|error| anyhow::anyhow!("{error:#}. {INSTALL_HINT}"))?;
    // Tests, examples and benchmarks find LLVM's tools and libomp through this.
    println!("cargo::rustc-env=MELIOR_ACC_LLVM_PREFIX={}", llvm_config("--prefix")?);
    println!("cargo::rustc-env=MELIOR_ACC_LLVM_TRIPLE={}", llvm_config("--host-target")?);
    generate_bindings(&include)?;
    generate_llvm_bindings(&include)?;
    prelude::build(Path::new(&llvm_config("--bindir")?))?;
    support::build(Path::new(&llvm_config("--bindir")?))?;
    if env::var_os("DOCS_RS").is_none() {
        compile_shims(&include)?;
    }
    Ok(())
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

/// Runs the same `llvm-config` as mlir-sys does, so that both use one LLVM.
fn llvm_config(argument: &str) -> Result<String> {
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

fn find_headers() -> Result<PathBuf> {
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

/// C has no namespaces, so the header prefixes each variant. Rust says `Trait::Constant`.
#[derive(Debug)]
struct PlainVariants;

impl ParseCallbacks for PlainVariants {
    fn enum_variant_name(
        &self,
        _: Option<&str>,
        variant: &str,
        _: EnumVariantValue,
    ) -> Option<String> {
        let prefixes = ["MaccTrait", "MaccFir", "Macc"];
        prefixes.into_iter().find_map(|prefix| variant.strip_prefix(prefix)).map(String::from)
    }
}

fn generate_bindings(include: &Path) -> Result<()> {
    bindgen::builder()
        .header("cpp/melior_acc.h")
        .clang_arg(format!("-I{}", include.display()))
        .allowlist_item("[mM]acc.*")
        // The handle types come from mlir-sys.
        .allowlist_recursively(false)
        .rustified_enum("Macc.*")
        .parse_callbacks(Box::new(PlainVariants))
        .layout_tests(false)
        .generate()?
        .write_to_file(Path::new(&env::var("OUT_DIR")?).join("shims.rs"))?;
    Ok(())
}

/// The parts of LLVM's C API that mlir-sys, which has `Core.h`, leaves out.
fn generate_llvm_bindings(include: &Path) -> Result<()> {
    let names =
        ["Analysis", "BitWriter", "DebugInfo", "IRReader", "Linker", "Transforms/PassBuilder"];
    let text = names.map(|name| format!("#include <llvm-c/{name}.h>\n")).concat();
    let parts = "Analysis|BitWriter|DebugInfo|Error|IRReader|Linker|PassBuilder|Target.*";
    bindgen::builder()
        .header_contents("llvm.h", &text)
        .clang_arg(format!("-I{}", include.display()))
        .allowlist_file(format!(r".*/({parts})\.h"))
        .allowlist_recursively(false)
        .generate_comments(false)
        .layout_tests(false)
        .generate()?
        .write_to_file(Path::new(&env::var("OUT_DIR")?).join("llvm.rs"))?;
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

fn compile_shims(include: &Path) -> Result<()> {
    let with_flang = env::var_os("CARGO_FEATURE_FLANG").is_some();
    let mut build = cc::Build::new();
    build.cpp(true).debug(false).flag("-isystem").flag(include);
    build.files(SHIMS.map(|name| format!("cpp/{name}.cpp")));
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
    if with_flang {
        ensure!(
            include.join("flang/Optimizer/Dialect/FIRType.h").exists(),
            "the `flang` feature needs Flang 22's headers and libraries in {} \
             (on Debian: apt-get install flang-22 libflang-22-dev)",
            include.display()
        );
        let endianness = env::var("CARGO_CFG_TARGET_ENDIAN")?.to_uppercase();
        build.file("cpp/flang.cpp").define(&format!("FLANG_{endianness}_ENDIAN"), "1");
    }
    // A change to the run-time library runs this script too, and the shims take far longer.
    let out = PathBuf::from(env::var("OUT_DIR")?);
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
    if with_flang {
        println!("cargo::rustc-link-search={}", llvm_config("--libdir")?);
        for library in FLANG_LIBRARIES {
            println!("cargo::rustc-link-lib=static:-bundle={library}");
        }
    }
    Ok(())
}
