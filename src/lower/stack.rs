//! Keeps the stack from growing with each iteration of a loop.

use crate::{
    Acc, Builder, Op, Result, Value,
    dialect::{RebuiltRegion, is_compute, is_loop},
    ffi::{
        Block, Position, Trait, Use,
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
        let entry = has_constant_size(allocation).then(|| self.entry_of(allocation)).flatten();
        entry.map(|entry| move_to_start(allocation, entry)).is_some()
    }
}

/// Keeps the stack memory of `ops`, which lowering has just added one after another, from piling up
/// in a loop of another dialect, such as `scf.while`. No code after `ops` may use memory of theirs
/// whose size is not a constant.
///
/// An allocation leaves no `acc.loop`, so it stays private to the iteration that it was in.
pub fn bound_added<'a>(acc: Acc<'a>, ops: &[Op<'a>]) -> Result<()> {
    let (Some(&first), Some(&last)) = (ops.first(), ops.last()) else { return Ok(()) };
    let Some(entry) = iteration_entry(first).filter(|&entry| Some(entry) != first.block()) else {
        return Ok(());
    };
    let nested = ops.iter().flat_map(|&op| iter::once(op).chain(op.descendants()));
    let (fixed, dynamic): (Vec<_>, Vec<_>) = nested
        .filter(|&op| allocates_on_stack(op) && iteration_entry(op) == Some(entry))
        .partition(|&op| has_constant_size(op));
    if !dynamic.is_empty() {
        restore(&acc.after(last), save(&acc.before(first))?)?;
    }
    fixed.into_iter().for_each(|allocation| move_to_start(allocation, entry));
    Ok(())
}

/// The first block of the nearest `acc.loop`, compute construct or frame around `op`.
fn iteration_entry(op: Op<'_>) -> Option<Block<'_>> {
    let is_scope = |parent| is_loop(parent) || is_compute(parent) || is_frame(parent);
    let outer =
        iter::once(op).chain(op.ancestors()).find(|it| it.parent().is_some_and(is_scope))?;
    outer.block()?.region()?.entry()
}

pub fn has_constant_size(allocation: Op<'_>) -> bool {
    allocation
        .operands()
        .all(|size| Op::defining(size).is_some_and(|it| it.has_trait(Trait::Constant)))
}

fn move_to_start<'a>(allocation: Op<'a>, entry: Block<'a>) {
    move_with_constants(allocation, entry.start());
}

/// Moves an allocation of constant size, with copies of its constants.
pub fn move_with_constants<'a>(allocation: Op<'a>, position: Position<'a>) {
    let sizes = Vec::from_iter(allocation.operands().filter_map(Op::defining));
    allocation.move_to(position);
    for (index, size) in sizes.into_iter().enumerate() {
        Op::insert(size.copy(), allocation.before())
            .results()
            .for_each(|size| Use { user: allocation, index }.set(size));
    }
}

pub fn save<'a>(builder: &Builder<'a>) -> Result<Value<'a>> {
    builder.op("llvm.intr.stacksave").value(builder.acc().llvm_pointer_type())
}

pub fn restore<'a>(builder: &Builder<'a>, mark: Value<'a>) -> Result<()> {
    builder.op("llvm.intr.stackrestore").operands(&[mark]).build().map(drop)
}

/// Replaces each `memref.alloca_scope` by its body, after which the stack is restored. MLIR's own
/// conversion comes after that of branches, and the scope allows only one block.
pub fn inline_scopes<'a>(acc: Acc<'a>, module: Op<'a>) -> Result<()> {
    for scope in module.post_order_where(|op| op.name() == "memref.alloca_scope") {
        let (builder, body) = (acc.before(scope), scope.operations_in(0));
        let Some((exit, body)) = body.split_last() else { continue };
        let mark = save(&builder)?;
        body.iter().for_each(|op| op.move_to(builder.position()));
        restore(&builder, mark)?;
        for (old, new) in scope.results().zip(exit.operands()) {
            crate::ffi::ValueExt::replace_with(old, new);
        }
        scope.erase();
    }
    Ok(())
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
