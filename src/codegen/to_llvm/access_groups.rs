//! Carries access groups through the conversion of memrefs, which keeps locations and no attributes.

use crate::{Acc, Op, ffi::llvm::set_location, ir::access_groups::ACCESS_GROUPS};
use melior::ir::{Attribute, Location};
use rustc_hash::FxHashMap;

/// An access gets a stand-in for its location. This holds, by the address of each stand-in, the
/// real location and the groups.
pub struct StowedGroups<'a>(FxHashMap<usize, (Location<'a>, Attribute<'a>)>);

impl<'a> StowedGroups<'a> {
    pub fn stow(acc: Acc<'a>, module: Op<'a>) -> Self {
        let mut stowed = FxHashMap::default();
        for op in module.descendants_where(|op| op.name().starts_with("memref.")) {
            if let Some(groups) = op.attribute(ACCESS_GROUPS) {
                let stand_in = Location::fused(acc.context(), &[op.location()], groups);
                stowed.insert(key(stand_in), (op.location(), groups));
                set_location(op, stand_in);
            }
        }
        Self(stowed)
    }

    pub fn unpack(self, module: Op<'a>) {
        if self.0.is_empty() {
            return;
        }
        module.walk(|op, _| {
            let Some(&(location, groups)) = self.0.get(&key(op.location())) else { return };
            set_location(op, location);
            if matches!(op.name(), "llvm.load" | "llvm.store") {
                op.set_attribute(ACCESS_GROUPS, groups);
            }
        });
    }
}

fn key(location: Location<'_>) -> usize {
    location.to_raw().ptr as usize
}
