//! Device memory, with a gap on each side so that an address near a block names that block.

use crate::{
    Site,
    backend::{ALIGNMENT, Owner, system::Allocation},
    section::covers,
    site::Origin,
};
use std::{
    collections::{BTreeMap, VecDeque},
    ops::Range,
};

/// The gap on each side of a block is this many bytes plus the block's own size. Nothing touches
/// it, so it costs only addresses.
const WIDE_GAP: usize = 32 << 10;
const LARGEST_GAP: usize = 64 << 20;
/// From this many blocks on, new ones get the narrow gap, since a wide one gives each small block
/// pages of its own.
const CROWD: usize = 4096;
const NARROW_GAP: usize = 256;
/// How many freed blocks keep their addresses, so that a late use is recognized.
pub const QUARANTINE: usize = 256;
/// From this size on, a block in quarantine gives its pages back.
pub const LARGE: usize = 256 << 10;

pub struct Block {
    /// The block's memory, with the gaps.
    allocation: Allocation,
    pub data: Range<usize>,
    pub owner: Owner,
    pub freed: Option<Origin>,
}

pub struct Blocks {
    /// Live and quarantined blocks, by the start of the lower gap.
    blocks: BTreeMap<usize, Block>,
    quarantine: VecDeque<usize>,
    pub capacity: usize,
    used: usize,
}

impl Blocks {
    pub fn new(capacity: usize) -> Self {
        Self { blocks: BTreeMap::new(), quarantine: VecDeque::new(), capacity, used: 0 }
    }

    pub fn free_bytes(&self) -> usize {
        self.capacity.saturating_sub(self.used)
    }

    pub fn allocate(&mut self, bytes: usize, offset: usize, owner: Owner) -> Option<usize> {
        if bytes > self.free_bytes() {
            return None;
        }
        let least = if self.blocks.len() < CROWD { WIDE_GAP } else { NARROW_GAP };
        let gap = least + bytes.min(LARGEST_GAP);
        let total = bytes.checked_add(2 * gap + ALIGNMENT + offset)?;
        let allocation = Allocation::new(total).or_else(|| {
            self.shorten_quarantine(0);
            Allocation::new(total)
        })?;
        let start = (allocation.0.start + gap).next_multiple_of(ALIGNMENT) + offset;
        let block = Block { allocation, data: start..start + bytes, owner, freed: None };
        self.blocks.insert(block.allocation.0.start, block);
        self.used += bytes;
        Some(start)
    }

    pub fn free(&mut self, address: usize, site: Site) {
        let (&key, block) = self.blocks.range_mut(..=address).next_back().expect("a live block");
        block.freed = Some(site.origin());
        if block.data.len() >= LARGE {
            block.allocation.discard_contents();
        }
        self.used -= block.data.len();
        self.quarantine.push_back(key);
        self.shorten_quarantine(QUARANTINE);
    }

    fn shorten_quarantine(&mut self, length: usize) {
        for key in self.quarantine.drain(..self.quarantine.len().saturating_sub(length)) {
            self.blocks.remove(&key);
        }
    }

    /// The block, live or not, whose data or gaps hold `address`.
    pub fn near(&self, address: usize) -> Option<&Block> {
        let (_, block) = self.blocks.range(..=address).next_back()?;
        block.allocation.0.contains(&address).then_some(block)
    }

    pub fn live_around(&self, range: &Range<usize>) -> Option<Range<usize>> {
        let block = self.near(range.start)?;
        (block.freed.is_none() && covers(&block.data, range)).then(|| block.data.clone())
    }
}
