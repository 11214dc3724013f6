//! Finishes device code for the `check` device, on the `llvm` dialect and before LLVM optimizes.
//!
//! It needs kernels and routines that are marked as [`crate::ir::device_code`] says. It leaves
//! launches through the run-time library, and a device version of each function that a kernel
//! reaches, in which each access of memory is checked.

mod accesses;
mod address;
mod flang_library;
mod launch;
mod output;
mod versions;

use super::{
    emit::{self, functions},
    native,
};
use crate::{
    Acc, Op, Result,
    dialect::module,
    ir::device_code::{KERNEL_PREFIX, ROUTINE},
};
use output::Output;
use versions::Versions;

/// Whether device code may be linked with that of other modules.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    WholeProgram,
    OneFile,
}

pub fn holds_kernels(module: Op<'_>) -> bool {
    functions(module).any(is_kernel)
}

/// Runs the step on a verified module, or leaves the module as it was.
pub fn finish<'a>(acc: Acc<'a>, module: Op<'a>, scope: Scope) -> Result<()> {
    native::with_data_layout(acc, module, || {
        module::change_or_restore(acc, module, || {
            let kernels: Vec<_> = functions(module).filter(|&op| is_kernel(op)).collect();
            kernels.iter().try_for_each(|&kernel| launch::validate(acc, kernel))?;
            let mut output = Output::new(acc, module)?;
            let mut versions = Versions::new(&mut output, &kernels, scope)?;
            while let Some(function) = versions.next_unfinished() {
                accesses::check_all(&mut output, function)?;
                versions.redirect_calls(&mut output, function)?;
            }
            launch::replace_calls(&mut output, &kernels)?;
            launch::register_target(&mut output)?;
            versions.finish(&output);
            functions(module).for_each(|function| function.remove_attribute(ROUTINE));
            Ok(())
        })
    })
}

fn is_kernel(function: Op<'_>) -> bool {
    emit::symbol_name(function).starts_with(KERNEL_PREFIX)
}
