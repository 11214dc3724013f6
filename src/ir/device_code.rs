//! What lowering calls a device's kernels, and how it marks routines for code generation.

use crate::{Acc, Op};
use melior::ir::{Attribute, attribute::FlatSymbolRefAttribute};

/// These start the names of each device's kernels. They are for people: code generation goes by
/// [`KernelOp`](crate::dialect::KernelOp)'s mark.
pub const KERNEL_PREFIX: &str = "acc_device_kernel_";
pub const NVIDIA_KERNEL_PREFIX: &str = "acc_nvidia_kernel_";
pub const OPENCL_KERNEL_PREFIX: &str = "acc_opencl_kernel_";

/// The mark of a routine is a unit attribute, or for `bind` a symbol reference, which follows its target when a language
/// renames that.
pub const ROUTINE: &str = "melior_acc.routine";

/// Marks a function, defined or declared, as a routine: other files' device code can then call a
/// definition's device version. Device code calls the symbol `bound_to` in its place, which is
/// taken as a linker's name if the module does not have it.
pub fn mark_routine<'a>(acc: Acc<'a>, function: Op<'a>, bound_to: Option<&str>) {
    let mark = bound_to.map_or(Attribute::unit(acc.context()), |symbol| {
        FlatSymbolRefAttribute::new(acc.context(), symbol).into()
    });
    function.set_attribute(ROUTINE, mark);
}

/// The name of the function that device code calls in place of a routine with `bind`.
pub fn bound_name(function: Op<'_>) -> Option<String> {
    let name = function.text(ROUTINE)?;
    (function.text("sym_name")? != name).then(|| name.into_owned())
}
