//! Finds reads of a replicated scalar that another thread's iteration may have written last.
//!
//! This is a forward data-flow analysis of the set of stale scalars. A scalar becomes stale when a
//! divided loop may write it, and stops being stale only at a write that is certain to replace all
//! of it. Paths are joined by union, so a read that is not found sees the same value that it would
//! on one thread.

use super::{
    choice::is_asked_for,
    memory::{Holding, Memory},
};
use crate::{
    Op,
    analysis::{Access, Action, Root},
    dialect::{Level, LoopOp},
    ffi::Region,
};
use melior::ir::ValueLike;
use rustc_hash::{FxHashMap, FxHashSet};

/// The scalars whose copies may differ from what one thread alone would have.
type Stale<'a> = FxHashSet<Root<'a>>;

/// Whether the body of `team`, which is a construct or a `worker` loop, may read a stale scalar.
pub fn is_any_read<'a>(memory: &Memory<'_, 'a>, team: Op<'a>) -> bool {
    after_region(memory, team.region(0), Stale::default()).is_none()
}

/// The scalars that are stale after `op`. Returns none if `op` may read a stale one.
fn after<'a>(memory: &Memory<'_, 'a>, op: Op<'a>, mut stale: Stale<'a>) -> Option<Stale<'a>> {
    let accesses = memory.code.accesses_of(op);
    if accesses
        .iter()
        .any(|access| access.action() != Action::Write && stale.contains(&access.root()))
    {
        return None;
    }
    if op.regions().len() == 0 {
        overwritten(op, accesses).map(|root| stale.remove(&root));
        return Some(stale);
    }
    if memory.code.acc.is_branch(op) {
        return op.regions().try_fold(Stale::default(), |mut all, region| {
            all.extend(after_region(memory, region, stale.clone())?);
            Some(all)
        });
    }
    let (lanes, mut carried) = (memory.lane_at(*memory.code.span(op).start()), stale.clone());
    if lanes.is_none_or(|lanes| lanes.op() == op) {
        for write in writes_in(memory, op) {
            stale.insert(write.root());
            if !lanes.is_some_and(|lanes| cannot_carry(memory, lanes, write)) {
                carried.insert(write.root());
            }
        }
    }
    let is_sound = |region| after_region(memory, region, carried.clone()).is_some();
    op.regions().all(is_sound).then_some(stale)
}

fn after_region<'a>(
    memory: &Memory<'_, 'a>,
    region: Region<'a>,
    stale: Stale<'a>,
) -> Option<Stale<'a>> {
    let Some(entry) = region.entry() else { return Some(stale) };
    let (mut at_start, mut at_exit) = (FxHashMap::from_iter([(entry, stale)]), Stale::default());
    let mut pending = vec![entry];
    while let Some(block) = pending.pop() {
        let stale = at_start[&block].clone();
        let stale = block.ops().try_fold(stale, |stale, op| after(memory, op, stale))?;
        for next in block.successors() {
            if at_start.get(&next).is_none_or(|known| !stale.is_subset(known)) {
                at_start.entry(next).or_default().extend(&stale);
                pending.push(next);
            }
        }
        if block.successors().next().is_none() {
            at_exit.extend(stale);
        }
    }
    Some(at_exit)
}

fn writes_in<'r, 'a>(memory: &Memory<'r, 'a>, op: Op<'a>) -> impl Iterator<Item = &'r Access<'a>> {
    let is_lost = |access: &&Access<'a>| {
        memory.is_written_in_lanes(access) && memory.holding(access) == Holding::Replicated
    };
    memory.code.accesses_in(op).iter().filter(is_lost)
}

/// Whether `write` cannot carry a value to a later iteration. A function of another file counts as
/// writing each argument, even one that it only reads. A valid `vector` loop never reads such a
/// write in a later iteration, though a loop for gangs alone may.
fn cannot_carry<'a>(memory: &Memory<'_, 'a>, lanes: LoopOp<'a>, write: &Access<'a>) -> bool {
    let is_unseen = memory.code.accesses_of(write.op).iter().any(|it| it.root() == Root::External);
    is_unseen && (is_asked_for(lanes) || !lanes.has_level(Level::Gang))
}

/// The variable that `op` certainly writes all of.
fn overwritten<'a>(op: Op<'a>, accesses: &[Access<'a>]) -> Option<Root<'a>> {
    let mut writes = accesses.iter().filter(|access| access.action() == Action::Write);
    let write = writes.next().filter(|_| writes.next().is_none())?;
    let Root::Local(origin) = write.root() else { return None };
    let is_whole = write.value?.r#type() == origin.result(0)?.r#type();
    (is_whole && !op.name().contains("call")).then_some(write.root())
}
