//! Finds the counted loops that a `kernels` construct spells with blocks and branches, and makes an
//! `auto` loop of each. This is a part of the prepare stage.
//!
//! Block arguments first become variables, which is the form in which the dependence test knows sums
//! and temporaries. The graph is then reduced from the inside out, to `scf.if`s and `acc.loop`s.
//! What fits neither stays as blocks, in the body of any loop around it. MLIR's `lift-cf-to-scf` is
//! no use here: it rotates each loop, and threads flags and values through the result.
//!
//! No step changes the order of any effects, so nothing here asks whether a loop is parallel.

mod arguments;
mod counter;
mod graph;
mod loops;

use super::{StageContext, allocates_on_stack};
use crate::{
    Acc, Op, Result, Value,
    analysis::{Access, Transfer},
    dialect::{ComputeOp, LoopOp},
    ffi::ValueExt,
    ir::has_many_blocks,
};
use graph::Graph;
use melior::ir::{TypeLike, ValueLike};
use rustc_hash::{FxHashMap, FxHashSet};

/// What each operation of a construct does to memory. The steps keep this up to date.
type Accesses<'a> = FxHashMap<Op<'a>, Vec<Access<'a>>>;

pub fn find_loops(stage: &mut StageContext<'_, '_>) -> Result<()> {
    let acc = stage.acc;
    let with_blocks = |it: ComputeOp<'_>| !owners_in(acc, it).is_empty();
    let constructs = Vec::from_iter(stage.constructs().into_iter().filter(|&it| with_blocks(it)));
    if constructs.is_empty() {
        return Ok(());
    }
    let mut all = Vec::new();
    stage.edit(|_| {
        for construct in constructs {
            let mut owners = owners_in(acc, construct);
            owners.retain(|&owner| arguments::can_remove(owner));
            for &owner in &owners {
                arguments::remove(acc, owner)?;
                Graph::of(acc, owner).inline_dead_ends()?;
            }
            all.push((construct, owners, Accesses::default()));
        }
        Ok(())
    })?;
    stage.edit(|stage| {
        for (construct, _, accesses) in &mut all {
            for access in stage.analysis().region(construct.op(), &FxHashSet::default())?.accesses {
                accesses.entry(access.op).or_default().push(access);
            }
        }
        let mut counters = Vec::new();
        for (_, owners, mut accesses) in all {
            for owner in owners {
                counters.extend(Graph::of(acc, owner).reduce(&mut accesses)?);
            }
        }
        let mut seen = FxHashSet::default();
        counters.retain(|counter| seen.insert(counter.key()));
        counters.into_iter().try_for_each(|counter| drop_if_unread(acc, counter))
    })
}

/// The operations in `construct` whose blocks are looked at, the inner ones first. A language with
/// variables of its own knows better what its blocks mean.
fn owners_in<'a>(acc: Acc<'a>, construct: ComputeOp<'a>) -> Vec<Op<'a>> {
    if !construct.is_kernels() {
        return Vec::new();
    }
    let has_body = |op: Op| {
        op.name() == "scf.execute_region"
            || LoopOp::of(op).is_some_and(|it| !it.ranges().is_empty())
    };
    let mut owners = construct.op().post_order_where(|op| has_many_blocks(op) && has_body(op));
    owners.extend(Some(construct.op()).filter(|&op| has_many_blocks(op)));
    let is_foreign = |value: Value| {
        let r#type = value.r#type();
        acc.is_variable_type(r#type) && !r#type.is_llvm_pointer_type() && !r#type.is_mem_ref()
    };
    if !owners.is_empty()
        && construct.op().descendants_where(|op| op.operands().any(is_foreign)).len() > 0
    {
        owners.clear();
    }
    owners
}

/// Erases the stores to a counter that nothing reads any more, each of which would cost a GPU a launch.
fn drop_if_unread<'a>(acc: Acc<'a>, counter: Value<'a>) -> Result<()> {
    let mut stores = Vec::new();
    for user in counter.uses().into_iter().map(|r#use| r#use.user) {
        match Transfer::of(acc, user)?.and_then(|transfer| transfer.stored) {
            Some(stored) if stored != counter => stores.push(user),
            _ if user.name().starts_with("llvm.intr.lifetime.") => {}
            _ => return Ok(()),
        }
    }
    if let Some(allocation) = Op::defining(counter).filter(|&op| allocates_on_stack(op)) {
        stores.into_iter().for_each(Op::erase);
        if !counter.is_used() {
            allocation.erase();
        }
    }
    Ok(())
}
