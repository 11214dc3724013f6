//! Keeps the stack from growing with each iteration of a loop.

use crate::{
    Acc, Builder, Op, Result, Value,
    dialect::{RebuiltRegion, is_loop},
    ffi::{
        Block, Trait, Use,
        op_interface::{self, EffectKind, Interface},
    },
    ir::exits_of,
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::iter;

/// Finds the frames of operations, in time that does not grow with the loops around them.
#[derive(Default)]
pub struct Frames<'a> {
    of_loops: FxHashMap<Op<'a>, Option<Block<'a>>>,
}

impl<'a> Frames<'a> {
    /// The first block of the region whose stack memory `op` uses.
    pub fn entry_of(&mut self, op: Op<'a>) -> Option<Block<'a>> {
        let mut loops = Vec::new();
        let entry = iter::once(op).chain(op.ancestors()).find_map(|outer| {
            if let Some(&known) = self.of_loops.get(&outer) {
                return Some(known);
            }
            if is_loop(outer) {
                loops.push(outer);
            }
            outer.parent().is_some_and(is_frame).then(|| outer.block()?.region()?.entry())
        })?;
        self.of_loops.extend(loops.into_iter().map(|r#loop| (r#loop, entry)));
        entry
    }

    /// Hoists each of `allocations` out of its loop, or else restores the stack after each
    /// iteration. `acc.loop` frees an iteration's stack memory, and the loops that replace it do
    /// not.
    pub fn bound_loops(&mut self, acc: Acc<'a>, allocations: &[Op<'a>]) -> Result<()> {
        let mut bounded = FxHashSet::default();
        for &allocation in allocations {
            let Some(r#loop) =
                allocation.ancestors().take_while(|&op| !is_frame(op)).find(|&op| is_loop(op))
            else {
                continue;
            };
            if !self.hoist(allocation) && bounded.insert(r#loop) {
                let body = r#loop.region(0);
                let top = acc
                    .before(r#loop)
                    .moved_to(body.entry().expect("it holds the allocation").start());
                let mark = save(&top)?;
                exits_of(body).into_iter().try_for_each(|exit| restore(&acc.before(exit), mark))?;
            }
        }
        Ok(())
    }

    /// Hoists the stack allocations among `ops` and in them. Returns whether none had to stay.
    pub fn hoist_all(&mut self, ops: &[Op<'a>]) -> bool {
        let nested: Vec<Op> =
            ops.iter().flat_map(|&op| iter::once(op).chain(op.descendants())).collect();
        nested.into_iter().filter(|&op| allocates_on_stack(op) && !self.hoist(op)).count() == 0
    }

    /// Moves an allocation of constant size to the start of its frame, where LLVM can also turn it
    /// into a register.
    fn hoist(&mut self, allocation: Op<'a>) -> bool {
        let constant = |size| Op::defining(size).filter(|op| op.has_trait(Trait::Constant));
        let Some(sizes) = allocation.operands().map(constant).collect::<Option<Vec<Op>>>() else {
            return false;
        };
        let Some(entry) = self.entry_of(allocation) else { return false };
        allocation.move_to(entry.start());
        for (index, size) in sizes.into_iter().enumerate() {
            Op::insert(size.copy(), allocation.before())
                .results()
                .for_each(|size| Use { user: allocation, index }.set(size));
        }
        true
    }
}

pub fn save<'a>(builder: &Builder<'a>) -> Result<Value<'a>> {
    builder.op("llvm.intr.stacksave").value(builder.acc().llvm_pointer_type())
}

pub fn restore<'a>(builder: &Builder<'a>, mark: Value<'a>) -> Result<()> {
    builder.op("llvm.intr.stackrestore").operands(&[mark]).build().map(drop)
}

pub fn allocates_on_stack(op: Op<'_>) -> bool {
    op.regions().len() == 0
        && op_interface::implements(op, Interface::MemoryEffects)
        && op_interface::effects(op)
            .is_some_and(|effects| matches!(effects[..], [(EffectKind::AllocateStack, _)]))
}

/// Whether each execution of `op` has stack memory of its own in the lowered code.
///
/// A region that a kernel rebuilds stands in host code until outlining, but runs on the device. An
/// allocation that was hoisted out of it would give the kernel an address in the host's stack.
fn is_frame(op: Op<'_>) -> bool {
    op.has_trait(Trait::Isolated)
        || RebuiltRegion::of(op).is_some()
        || op.has_trait(Trait::AllocationScope)
            && !is_loop(op)
            && !matches!(op.name(), "scf.for" | "affine.for")
}
