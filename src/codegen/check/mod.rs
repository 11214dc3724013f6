//! Finishes device code for the `check` device, on the `llvm` dialect and before LLVM optimizes.
//!
//! It needs kernels and routines that are marked as [`crate::ir::device_code`] says. It leaves
//! launches through the run-time library, and a device version of each function that a kernel
//! reaches, in which each access of memory is checked.

mod accesses;
mod address;
mod flang_library;
mod versions;

use super::{
    emit::{self, functions},
    launch::{self, ArgumentBlock, Scope},
    native,
    output::Output,
};
use crate::{
    Acc, Op, Result,
    dialect::module,
    ir::device_code::{KERNEL_PREFIX, ROUTINE},
};
use melior::ir::Attribute;
use versions::Versions;

pub fn holds_kernels(module: Op<'_>) -> bool {
    functions(module).any(is_kernel)
}

/// Runs the step on a verified module, or leaves the module as it was.
pub fn finish<'a>(acc: Acc<'a>, module: Op<'a>, scope: Scope) -> Result<()> {
    native::with_data_layout(acc, module, || {
        module::change_or_restore(acc, module, || {
            let kernels: Vec<_> = functions(module).filter(|&op| is_kernel(op)).collect();
            kernels
                .iter()
                .try_for_each(|&kernel| launch::validate(acc, kernel, 1, "its queue, an `i64`"))?;
            let names: Vec<_> =
                kernels.iter().map(|&op| emit::symbol_name(op).into_owned()).collect();
            let mut output = Output::new(acc, module, include_str!("prelude.mlir"))?;
            let mut versions = Versions::new(&mut output, &kernels, scope)?;
            while let Some(function) = versions.next_unfinished() {
                accesses::check_all(&mut output, function)?;
                versions.redirect_calls(&mut output, function)?;
            }
            // The kernels have their device versions' names by now, so host code has the old ones.
            for (&kernel, name) in kernels.iter().zip(&names) {
                define_launcher(&mut output, kernel, name)?;
            }
            launch::replace_calls(&mut output, &names)?;
            launch::run_first(&mut output, "macc.register_check")?;
            versions.finish(&output);
            functions(module).for_each(|function| function.remove_attribute(ROUTINE));
            Ok(())
        })
    })
}

fn define_launcher<'a>(output: &mut Output<'a>, kernel: Op<'a>, name: &str) -> Result<()> {
    let block = ArgumentBlock::new(output, kernel);
    let (entry, description) = (format!("macc.entry.{name}"), format!("macc.kernel.{name}"));
    block.define_entry(output, &entry)?;
    let global = output.top().address_pair(&description, [&output.text(name.into())?, &entry])?;
    global.set_attribute("constant", Attribute::unit(output.acc.context()));
    block.define_launcher(output, &launch::launcher_name(name), "macc_launch", &description)
}

fn is_kernel(function: Op<'_>) -> bool {
    emit::symbol_name(function).starts_with(KERNEL_PREFIX)
}
