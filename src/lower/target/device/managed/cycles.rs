//! Finds the loops that are made of blocks, so that they too can make their requests ahead of time.

use crate::{
    Op,
    ffi::{Block, Region},
};
use rustc_hash::{FxHashMap, FxHashSet};

/// Blocks that branch among themselves.
pub struct Cycle<'a> {
    /// In the region's order.
    pub blocks: Vec<Block<'a>>,
    /// The branches that lead there from other blocks.
    pub entries: Vec<Op<'a>>,
}

type Edges<'a> = FxHashMap<Block<'a>, Vec<Block<'a>>>;

/// The connected groups of the blocks for which `is_wanted` holds, and that lie on or between cycles
/// of such blocks.
pub fn cycles_in<'a>(region: Region<'a>, is_wanted: impl Fn(Block<'a>) -> bool) -> Vec<Cycle<'a>> {
    if region.blocks().nth(1).is_none() {
        return Vec::new();
    }
    let mut members = FxHashSet::from_iter(region.blocks().filter(|&block| is_wanted(block)));
    let (mut successors, mut predecessors) = (Edges::default(), Edges::default());
    for block in region.blocks() {
        successors.entry(block).or_default().extend(block.successors());
        predecessors.entry(block).or_default();
        block.successors().for_each(|next| predecessors.entry(next).or_default().push(block));
    }
    trim(&mut members, &predecessors, &successors);
    trim(&mut members, &successors, &predecessors);

    let (mut cycles, mut numbers) = (Vec::<Cycle>::new(), FxHashMap::default());
    for block in region.blocks().filter(|block| members.contains(block)) {
        if !numbers.contains_key(&block) {
            let mut pending = vec![block];
            while let Some(next) = pending.pop() {
                if members.contains(&next) && numbers.insert(next, cycles.len()).is_none() {
                    pending.extend(successors[&next].iter().chain(&predecessors[&next]));
                }
            }
            cycles.push(Cycle { blocks: Vec::new(), entries: Vec::new() });
        }
        let cycle = &mut cycles[numbers[&block]];
        cycle.blocks.push(block);
        let outside = predecessors[&block].iter().filter(|other| !members.contains(other));
        cycle.entries.extend(outside.filter_map(|other| other.last()));
    }
    cycles
}

/// Removes the members that have no edge in `inward` from another member, until none is left.
fn trim<'a>(members: &mut FxHashSet<Block<'a>>, inward: &Edges<'a>, outward: &Edges<'a>) {
    let count = |block| inward[block].iter().filter(|other| members.contains(other)).count();
    let mut counts = FxHashMap::from_iter(members.iter().map(|block| (*block, count(block))));
    let mut pending = Vec::from_iter(members.iter().copied().filter(|block| counts[block] == 0));
    while let Some(block) = pending.pop() {
        members.remove(&block);
        for next in &outward[&block] {
            if let Some(count) = counts.get_mut(next) {
                *count -= 1;
                pending.extend((*count == 0).then_some(*next));
            }
        }
    }
}
