//! Takes a front end's debug information off the device's copy of a function, since two functions
//! cannot share it.

use crate::{
    Acc, Op,
    ffi::{
        attribute::without_loop_locations,
        diagnostics::{relocate, source_of},
    },
    ir::access_groups::LOOP_ANNOTATION,
};
use melior::ir::Location;
use std::iter;

/// Leaves each operation and block argument with only a file, a line and a column.
pub fn keep_only_lines<'a>(acc: Acc<'a>, copy: Op<'a>) {
    copy.descendants_where(|op| op.name().starts_with("llvm.intr.dbg.")).for_each(Op::erase);
    let plain = |location| {
        source_of(location)
            .map(|(file, line, column)| Location::new(acc.context(), &file, line, column))
    };
    let mut last = Location::new(acc.context(), "-", 0, 0);
    for op in iter::once(copy).chain(copy.descendants()) {
        // A call with no place could not be inlined, so it takes that of the last operation.
        last = plain(op.location()).unwrap_or(last);
        relocate(op, |location| plain(location).unwrap_or(last));
        if let Some(annotation) = op.attribute(LOOP_ANNOTATION) {
            op.set_attribute(LOOP_ANNOTATION, without_loop_locations(annotation));
        }
    }
}
