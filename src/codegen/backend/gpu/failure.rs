//! Ends a whole gang when one of its threads fails.
//!
//! A thread that fails, as at a full heap, records why and returns. The others would go on past the
//! next barrier and read what it never wrote, such as the address of their shared array. So in a
//! kernel that can fail, each thread looks at the record after each barrier.

use super::{Machine, entry::LEAVE};
use crate::ffi::bitcode::{Module, Value};

/// Returns whether that added calls to `entry`, into which all else has been inlined.
pub fn check_after_barriers<'c>(machine: &Machine, module: &Module<'c>, entry: Value<'c>) -> bool {
    let calls_of = |names: &[&str]| {
        let is_named = |callee: Value| names.contains(&callee.name().as_str());
        Vec::from_iter(
            entry.instructions().into_iter().filter(|it| it.callee().is_some_and(is_named)),
        )
    };
    if calls_of(&[LEAVE]).is_empty() {
        return false;
    }
    let barriers = calls_of(&[machine.barrier]);
    for next in barriers.iter().filter_map(|barrier| barrier.next()) {
        module.before(next).call("macc_leave_if_failed", &[], module.context.void());
    }
    !barriers.is_empty()
}
