//! Keeps the stack from growing with each iteration of a loop.

use crate::{
    Acc, Builder, Op, Result, Value, dialect,
    ffi::{
        Trait, Use,
        op_interface::{self, EffectKind, Interface},
    },
    ir::exits_of,
};
use rustc_hash::FxHashSet;

/// `acc.loop` frees the stack memory of each iteration, which the loops that replace it do not.
pub fn bound_loops<'a>(acc: Acc<'a>, module: Op<'a>) -> Result<()> {
    let mut bounded = FxHashSet::default();
    for allocation in module.descendants_where(|&op| allocates_on_stack(op)) {
        let Some(r#loop) =
            allocation.ancestors().take_while(|&op| !is_frame(op)).find(|&op| dialect::is_loop(op))
        else {
            continue;
        };
        if !hoist(allocation) && bounded.insert(r#loop) {
            let body = r#loop.region(0);
            let top =
                acc.before(r#loop).moved_to(body.entry().expect("it holds the allocation").start());
            let mark = save(&top)?;
            exits_of(body).into_iter().try_for_each(|exit| restore(&acc.before(exit), mark))?;
        }
    }
    Ok(())
}

/// Hoists the stack allocations among `ops` and in them. Returns whether none had to stay.
pub fn hoist_all(ops: &[Op<'_>]) -> bool {
    let nested: Vec<Op> =
        ops.iter().flat_map(|&op| std::iter::once(op).chain(op.descendants())).collect();
    nested.into_iter().filter(|&op| allocates_on_stack(op) && !hoist(op)).count() == 0
}

pub fn save<'a>(builder: &Builder<'a>) -> Result<Value<'a>> {
    builder.op("llvm.intr.stacksave").value(builder.acc().llvm_pointer_type())
}

pub fn restore<'a>(builder: &Builder<'a>, mark: Value<'a>) -> Result<()> {
    builder.op("llvm.intr.stackrestore").operands(&[mark]).build().map(drop)
}

fn allocates_on_stack(op: Op<'_>) -> bool {
    op.regions().len() == 0
        && op_interface::implements(op, Interface::MemoryEffects)
        && op_interface::effects(op)
            .is_some_and(|effects| matches!(effects[..], [(EffectKind::AllocateStack, _)]))
}

/// Whether each execution of `op` has stack memory of its own in the lowered code.
fn is_frame(op: Op<'_>) -> bool {
    op.has_trait(Trait::Isolated)
        || op.has_trait(Trait::AllocationScope)
            && !matches!(op.name(), "acc.loop" | "scf.for" | "affine.for")
}

/// Moves an allocation of constant size to the start of its frame, where LLVM can also turn it
/// into a register.
fn hoist(allocation: Op<'_>) -> bool {
    let constant = |size| Op::defining(size).filter(|op| op.has_trait(Trait::Constant));
    let Some(sizes) = allocation.operands().map(constant).collect::<Option<Vec<Op>>>() else {
        return false;
    };
    let child_of_frame = std::iter::once(allocation)
        .chain(allocation.ancestors())
        .find(|op| op.parent().is_some_and(is_frame));
    let Some(entry) = child_of_frame.and_then(|child| child.block()?.region()?.entry()) else {
        return false;
    };
    allocation.move_to(entry.start());
    for (index, size) in sizes.into_iter().enumerate() {
        Op::insert(size.copy(), allocation.before())
            .results()
            .for_each(|size| Use { user: allocation, index }.set(size));
    }
    true
}
