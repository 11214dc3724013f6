//! The machine that this LLVM compiles for by default.

use crate::{Acc, Error, Op, Result, dialect::module, ffi::serialize};
use melior::{
    ir::{Module, attribute::StringAttribute},
    pass::PassManager,
    utility::{parse_pass_pipeline, register_all_llvm_translations, register_all_passes},
};

pub const LLVM_PREFIX: &str = env!("MELIOR_ACC_LLVM_PREFIX");
pub const TRIPLE: &str = env!("MELIOR_ACC_LLVM_TRIPLE");
const DATA_LAYOUT: &str = "dlti.dl_spec";

/// Gives a module this machine's triple and data layout, unless it has its own.
pub fn set_machine<'a>(acc: Acc<'a>, module: Op<'a>) -> Result<()> {
    const TARGET: &str = "llvm.target_triple";
    if module.attribute(TARGET).is_none() {
        module.set_attribute(TARGET, StringAttribute::new(acc.context(), TRIPLE).into());
    }
    set_data_layout(acc, module)
}

/// Gives a module this machine's data layout, unless it has its own. Under MLIR's default, the
/// translation would fold the size of `{i32, i64}` to 12.
pub fn set_data_layout<'a>(acc: Acc<'a>, module: Op<'a>) -> Result<()> {
    if module.attribute(DATA_LAYOUT).is_some() {
        return Ok(());
    }
    let mut probe = acc.parse(concat!(
        r#"module attributes {llvm.target = #llvm.target<triple = ""#,
        env!("MELIOR_ACC_LLVM_TRIPLE"),
        r#"", chip = "">} {}"#
    ))?;
    run_passes(acc, &mut probe, "builtin.module(llvm-target-to-data-layout)")?;
    let layout = Op::of_module(&mut probe).attribute(DATA_LAYOUT);
    let unknown = || Error::unsupported(format!("LLVM has no data layout for {TRIPLE}"));
    module.set_attribute(DATA_LAYOUT, layout.ok_or_else(unknown)?);
    Ok(())
}

/// Verifies a module of the `llvm` and `omp` dialects, and translates it to text.
pub fn llvm_ir<'a>(acc: Acc<'a>, module: Op<'a>) -> Result<Vec<u8>> {
    module::verify(acc, module, "the result does not verify")?;
    register_all_llvm_translations(acc.context());
    Error::capture(acc.context(), "cannot translate to LLVM IR", || serialize::llvm_ir(module))
}

/// Gives each function that has no debug information the lines of its operations.
pub fn add_line_tables(acc: Acc<'_>, module: &mut Module<'_>) -> Result<()> {
    run_passes(acc, module, "builtin.module(ensure-debug-info-scope-on-llvm-func)")
}

/// Runs a pipeline of MLIR's own passes.
pub fn run_passes(acc: Acc<'_>, module: &mut Module<'_>, pipeline: &str) -> Result<()> {
    register_all_passes();
    let manager = PassManager::new(acc.context());
    parse_pass_pipeline(manager.as_operation_pass_manager(), pipeline)?;
    Error::capture(acc.context(), "cannot convert to LLVM", || manager.run(module).ok())
}
