//! Keeps debug info valid as code moves between a function and its kernel.

use crate::{Acc, Op, ffi::debug_info::Subprogram};

/// Gives `kernel` a subprogram of its own. LLVM lets a subprogram describe only one function, and
/// requires all locations in that function to lie in it.
pub fn give_own_scope<'a>(acc: Acc<'a>, kernel: Op<'a>, construct: Op<'a>) {
    if let Some(host) = host_subprogram(construct) {
        let own = host.derive(&kernel.text("sym_name").unwrap_or_default());
        host.replace_in(kernel, own);
        own.attach_to(acc.context(), kernel);
    }
}

/// Undoes [`give_own_scope`] for the copy of a kernel that `construct` now holds.
pub fn return_to_host_scope<'a>(kernel: Op<'a>, construct: Op<'a>) {
    if let Some((own, host)) = Subprogram::of(kernel).zip(host_subprogram(construct)) {
        own.replace_in(construct, host);
    }
}

fn host_subprogram(construct: Op<'_>) -> Option<Subprogram<'_>> {
    construct
        .ancestors()
        .find(|op| op.parent().is_some_and(Op::is_symbol_table))
        .and_then(Subprogram::of)
}
