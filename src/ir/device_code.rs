//! How kernels and routines are marked for the steps that follow a language's lowering to LLVM.

use crate::{Acc, Op};
use melior::ir::{Attribute, attribute::FlatSymbolRefAttribute};

/// Starts the name of a kernel: a private function with no result, whose first argument is the
/// `i64` queue. A call of it from host code is a launch.
pub const KERNEL_PREFIX: &str = "acc_device_kernel_";

/// Start the name of a GPU kernel, whose next two arguments are the `i64` numbers of gangs and of
/// threads in each.
pub const NVIDIA_KERNEL_PREFIX: &str = "acc_nvidia_kernel_";
pub const OPENCL_KERNEL_PREFIX: &str = "acc_opencl_kernel_";

/// Starts the name of a function that device code calls as it is.
pub const SUPPORT_PREFIX: &str = "acc_support_";

/// A unit attribute, or for `bind` a symbol reference, which follows its target when a language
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

/// The user's name in a symbol: Flang writes `g` of module `m` as `_QMmEg`, and a literal as `_QQ…`.
pub fn user_name(symbol: &str) -> Option<&str> {
    match symbol.strip_prefix("_Q") {
        Some(rest) if rest.starts_with('Q') => None,
        Some(rest) => rest.rsplit(|letter: char| letter.is_ascii_uppercase()).next(),
        None => Some(symbol),
    }
}
