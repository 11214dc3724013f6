//! Generates the Rust declarations of the shims, and of the parts of LLVM's C API that are in use.

use anyhow::Result;
use bindgen::callbacks::{EnumVariantValue, ParseCallbacks};
use std::{env, path::Path};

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

pub fn generate_for_shims(include: &Path) -> Result<()> {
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
#[cfg(feature = "gpu")]
pub fn generate_for_llvm(include: &Path) -> Result<()> {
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
