//! LLVM's access groups, which say that a loop's iterations do not depend on each other.

use crate::{Acc, Op, ffi::attribute};
use melior::ir::Attribute;

/// On a load or store of any dialect, as on `llvm.load`.
pub const ACCESS_GROUPS: &str = "access_groups";

/// On a loop of any dialect, as on `llvm.br`.
pub const LOOP_ANNOTATION: &str = "loop_annotation";

/// Each parse makes a new group.
const GROUPS_AND_ANNOTATION: &str = "[[#llvm.access_group<id = distinct[0]<>>], \
    #llvm.loop_annotation<parallelAccesses = #llvm.access_group<id = distinct[0]<>>>]";

/// Accesses that do not depend on each other across the iterations of one loop.
#[derive(Clone, Copy)]
pub struct AccessGroup<'a>(Attribute<'a>);

impl<'a> AccessGroup<'a> {
    pub fn for_loop(acc: Acc<'a>, r#loop: Op<'a>) -> Self {
        let parts = attribute::array(acc.own_attribute(GROUPS_AND_ANNOTATION));
        r#loop.set_attribute(LOOP_ANNOTATION, parts[1]);
        Self(parts[0])
    }

    pub fn add(self, access: Op<'a>) {
        access.set_attribute(ACCESS_GROUPS, self.0);
    }
}
