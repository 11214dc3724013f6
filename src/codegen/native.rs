//! The machine that this LLVM compiles for by default.

use crate::{Acc, Error, Op, Result, dialect::module, ffi::serialize};
use melior::{
    ir::Module,
    pass::PassManager,
    utility::{parse_pass_pipeline, register_all_llvm_translations, register_all_passes},
};

pub const LLVM_PREFIX: &str = env!("MELIOR_ACC_LLVM_PREFIX");
pub const TRIPLE: &str = env!("MELIOR_ACC_LLVM_TRIPLE");
const DATA_LAYOUT: &str = "dlti.dl_spec";

/// Runs `action` with the machine's data layout on `module`, unless that has its own. Under MLIR's
/// default, the translation folds the size of `{i32, i64}` to 12. The layout stays on success.
pub fn with_data_layout<'a, T>(
    acc: Acc<'a>,
    module: Op<'a>,
    action: impl FnOnce() -> Result<T>,
) -> Result<T> {
    if module.attribute(DATA_LAYOUT).is_some() {
        return action();
    }
    set_data_layout(acc, module)?;
    action().inspect_err(|_| module.remove_attribute(DATA_LAYOUT))
}

/// Does nothing to a module that has its own.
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
    crate::ir::runtime::bind_library(acc, module)?;
    module::verify(acc, module, "the result does not verify")?;
    register_all_llvm_translations(acc.context());
    Error::capture(acc.context(), "cannot translate to LLVM IR", || serialize::llvm_ir(module))
}

/// Runs a pipeline of MLIR's own passes.
pub fn run_passes(acc: Acc<'_>, module: &mut Module<'_>, pipeline: &'static str) -> Result<()> {
    register_all_passes();
    let manager = PassManager::new(acc.context());
    parse_pass_pipeline(manager.as_operation_pass_manager(), pipeline)?;
    Error::capture(acc.context(), "cannot convert to LLVM", || manager.run(module).ok())
}
