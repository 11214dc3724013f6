//! Finds reads of a replicated scalar that another thread's iteration may have written last.

use super::{
    layout::is_branch,
    memory::{Holding, Memory},
};
use crate::{
    Op,
    analysis::{Action, Root, Touch},
    ffi::Region,
};
use melior::ir::ValueLike;
use rustc_hash::FxHashSet;

/// The scalars whose copies may differ from what one thread alone would have.
type Stale<'a> = FxHashSet<Root<'a>>;

pub fn is_any_read<'a>(memory: &Memory<'_, '_, 'a>, construct: Op<'a>) -> bool {
    after_region(memory, construct.region(0), Stale::default(), &written_in(memory, construct))
        .is_none()
}

/// Returns none if `op` reads one.
fn after<'a>(memory: &Memory<'_, '_, 'a>, op: Op<'a>, mut stale: Stale<'a>) -> Option<Stale<'a>> {
    let touches = memory.layout.touches_of(op);
    if touches.iter().any(|touch| touch.action() != Action::Write && stale.contains(&touch.root()))
    {
        return None;
    }
    if op.regions().len() == 0 {
        overwritten(op, touches).map(|root| stale.remove(&root));
        return Some(stale);
    }
    let position = *memory.layout.positions(op).start();
    let written = match memory.lane_at(position).is_some_and(|lanes| lanes.op() != op) {
        true => Stale::default(),
        false => written_in(memory, op),
    };
    if is_branch(op) {
        return op.regions().try_fold(Stale::default(), |mut all, region| {
            all.extend(after_region(memory, region, stale.clone(), &written)?);
            Some(all)
        });
    }
    stale.extend(&written);
    let is_sound = |region| after_region(memory, region, stale.clone(), &written).is_some();
    op.regions().all(is_sound).then_some(stale)
}

fn after_region<'a>(
    memory: &Memory<'_, '_, 'a>,
    region: Region<'a>,
    mut stale: Stale<'a>,
    written: &Stale<'a>,
) -> Option<Stale<'a>> {
    for block in region.blocks() {
        let at_end = block.ops().try_fold(stale.clone(), |stale, op| after(memory, op, stale))?;
        if Some(block) == region.entry() {
            stale = at_end;
        }
        if block.next().is_some() {
            stale.extend(written);
        }
    }
    Some(stale)
}

fn written_in<'a>(memory: &Memory<'_, '_, 'a>, op: Op<'a>) -> Stale<'a> {
    let is_lost = |touch: &&Touch<'a>| {
        memory.is_written_in_lanes(touch) && memory.holding(touch) == Holding::Replicated
    };
    memory.layout.touches_in(op).iter().filter(is_lost).map(Touch::root).collect()
}

/// The variable that `op` certainly writes all of.
fn overwritten<'a>(op: Op<'a>, touches: &[Touch<'a>]) -> Option<Root<'a>> {
    let mut writes = touches.iter().filter(|touch| touch.action() == Action::Write);
    let write = writes.next().filter(|_| writes.next().is_none())?;
    let Root::Local(origin) = write.root() else { return None };
    let is_whole = write.value?.r#type() == origin.result(0)?.r#type();
    (is_whole && !op.name().contains("call")).then_some(write.root())
}
