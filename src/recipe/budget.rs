//! Shares a stack limit among the copies of one kernel.

use super::{assign::Site, variable_of};
use crate::{Acc, DataLayout, Op, Variable};
use melior::ir::ValueLike;
use rustc_hash::FxHashMap;

/// The stack limit for each clause: that of its frame, or 0 once the frame is full. The smallest
/// copies gain most from the stack, so they are placed first.
pub fn stack_limits<'a>(
    acc: Acc<'a>,
    sites: &[Site<'a>],
    limit_of: &dyn Fn(Op<'a>) -> u64,
) -> Vec<u64> {
    let mut limits: Vec<u64> = sites.iter().map(|site| limit_of(site.frame)).collect();
    let layout = DataLayout::at(None);
    let mut known = FxHashMap::default();
    let mut frames: FxHashMap<Op, Vec<(u64, usize)>> = FxHashMap::default();
    for (index, site) in sites.iter().enumerate() {
        let (entry, r#type) = (site.clause.entry(), site.clause.original().r#type());
        // A section on the stack takes the room of its whole variable. An error in measuring it is
        // reported later, when the recipe is filled.
        let measure =
            || whole_size(acc, &variable_of(entry)).or_else(|| layout.size_of(entry.pointee()?));
        let size = match acc.is_opaque_pointer(r#type) {
            true => measure(),
            false => *known.entry((r#type, entry.pointee())).or_insert_with(measure),
        };
        if let Some(size) = size.filter(|&size| size <= limits[index]) {
            frames.entry(site.frame).or_default().push((size, index));
        }
    }
    for copies in frames.values_mut() {
        copies.sort_unstable();
        let mut total = 0_u64;
        for &(size, index) in &*copies {
            total = total.saturating_add(size);
            if total > limits[index] {
                limits[index] = 0;
            }
        }
    }
    limits
}

/// The constant size of a variable, whatever section of it is named. An opaque pointer's variable
/// has no other size than that of its section.
pub fn whole_size<'a>(acc: Acc<'a>, variable: &Variable<'a>) -> Option<u64> {
    let mut whole = variable.clone();
    if !acc.is_opaque_pointer(whole.value.r#type()) {
        whole.bounds.clear();
    }
    acc.any_mappable(whole.value.r#type()).ok()?.size_in(&whole, &DataLayout::at(None)).ok()?
}
