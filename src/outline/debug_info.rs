//! Keeps debug info valid as code moves between a function and its kernel.

use crate::{
    Acc, Op,
    ffi::{debug_info::Subprogram, diagnostics},
};
use melior::ir::Location;

/// The location for a construct's kernel. A fused one would share its function's subprogram, and
/// Flang gives no lines to a function that has one.
pub fn plain_location<'a>(acc: Acc<'a>, construct: Op<'a>) -> Location<'a> {
    let location = construct.location();
    if location.is_file_line_col_range() {
        return location;
    }
    diagnostics::source_of(location)
        .map_or(Location::unknown(acc.context()), |(file, line, column)| {
            Location::new(acc.context(), &file, line, column)
        })
}

/// LLVM lets a subprogram describe one function, and all locations in that function lie in it.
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
