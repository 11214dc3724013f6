//! Finds races between the threads of one launch.
//!
//! Two accesses race if they are to one byte, one of them changes it, they are not both strong
//! (atomic or volatile, with a scope that covers both threads), and nothing orders them. `order`
//! decides the last from the barriers and fences that were executed, and not from which access
//! happened to come first. One run thus finds a race that a GPU would show once in a thousand.
//!
//! A store of the value that is there already counts as a read, so threads may all store one value.
//!
//! Where it saves memory or time, the detector misses a race, and never invents one: `shadow` keeps
//! one write and two reads of a place. Nothing here reads or changes a kernel's data.

mod order;
mod shadow;

pub use order::Thread;

use crate::program::{Ordering, Pc};
use order::{BlockOrder, Order, Time};
use shadow::{Cell, Record, Shadow, Strength};

#[derive(Default)]
pub struct Detector {
    order: Order,
    global: Shadow,
}

/// What the detector keeps for a block while it runs.
#[derive(Default)]
pub struct BlockHistory {
    order: BlockOrder,
    /// It outlives a block, and the next ignores the records that are older than itself.
    shared: Shadow,
}

/// One thread's access to one element.
#[derive(Clone, Copy)]
pub struct Touch {
    pub thread: Thread,
    pub pc: Pc,
    pub address: u64,
    pub bytes: usize,
    pub is_shared: bool,
    pub ordering: Option<Ordering>,
    pub is_noncoherent: bool,
    pub reads: bool,
    pub writes: bool,
    /// The bits that it changed.
    pub changes: u64,
}

/// The earlier of two accesses that race.
pub struct Race {
    pub block: u64,
    pub thread: Thread,
    pub pc: Pc,
}

impl Detector {
    pub fn start_block(&self, block: &mut BlockHistory, number: u64, warps: usize) {
        block.order.start(number, warps, self.order.now());
    }

    pub fn barrier(&self, block: &mut BlockHistory) {
        block.order.barrier(self.order.now());
    }

    pub fn warp_barrier(&self, block: &mut BlockHistory, warp: usize, members: u32) {
        block.order.warp_barrier(warp, members, self.order.now());
    }

    pub fn fence(&mut self, block: &mut BlockHistory, thread: Thread, ordering: Ordering) {
        self.order.fence(&mut block.order, thread, ordering);
    }

    #[inline]
    pub fn touch(&mut self, block: &mut BlockHistory, touch: &Touch) -> Result<(), Race> {
        let epoch = self.order.epoch(&mut block.order, touch.thread.warp());
        let record =
            Record::new(epoch, touch.thread.lane(), touch.pc, Strength::of(touch.ordering));
        let (shadow, address) = if touch.is_shared {
            (&mut block.shared, u64::from(touch.address as u32))
        } else {
            (&mut self.global, touch.address)
        };
        let oldest = if touch.is_shared { block.order.start } else { 1 };
        let judge = Judge { order: &self.order, block: &block.order, touch, record, oldest };
        let (cells, cell_bytes) = shadow.cells(address, touch.bytes);
        let mut changes = touch.changes;
        for cell in cells {
            let is_changed = changes << (64 - 8 * cell_bytes) != 0;
            changes = changes.unbounded_shr(8 * cell_bytes);
            let verdict = if is_changed { judge.write(cell) } else { judge.read(cell) };
            verdict.map_err(|earlier| self.order.describe(earlier))?;
        }
        if let Some(ordering) = touch.ordering {
            self.order.communicate(&mut block.order, touch, ordering);
        }
        Ok(())
    }
}

/// Checks one access against the records of a place, and adds it to them.
struct Judge<'a> {
    order: &'a Order,
    block: &'a BlockOrder,
    touch: &'a Touch,
    record: Record,
    /// Records before this time are of no access to this memory.
    oldest: Time,
}

impl Judge<'_> {
    #[inline]
    fn conflicts(&self, earlier: Record) -> bool {
        earlier.epoch >= self.oldest
            && !earlier.is_beside(self.record)
            && !self.are_both_strong(earlier)
            && !self.order.precedes(earlier, self.block, self.touch.thread)
    }

    #[inline]
    fn are_both_strong(&self, earlier: Record) -> bool {
        match earlier.strength().min(self.record.strength()) {
            Strength::Weak => false,
            Strength::InBlock => self.order.describe(earlier).block == self.block.number,
            Strength::InDevice => true,
        }
    }

    #[inline]
    fn write(&self, cell: &mut Cell) -> Result<(), Record> {
        for earlier in [cell.write, cell.latest_read, cell.older_read] {
            if self.conflicts(earlier) {
                return Err(earlier);
            }
        }
        if self.record.strength() == Strength::Weak {
            *cell = Cell::default();
        } else if cell.write.strength() == Strength::Weak && cell.write.epoch >= self.oldest {
            // Other threads' atomics must still come after the plain store that set the first value.
            cell.older_read = cell.write;
        }
        cell.write = self.record;
        Ok(())
    }

    #[inline]
    fn read(&self, cell: &mut Cell) -> Result<(), Record> {
        if self.touch.is_noncoherent && cell.write.epoch >= self.oldest {
            return Err(cell.write);
        }
        if !cell.write.is_repeated() && self.conflicts(cell.write) {
            if self.touch.reads {
                return Err(cell.write);
            }
            // A later reader may rely on this store, and need not wait for the first one.
            cell.write.mark_repeated();
        }
        // A read by an earlier block is the least likely to be ordered before a write, so it stays.
        let is_of_earlier_block = (self.oldest..self.block.start).contains(&cell.older_read.epoch);
        if !is_of_earlier_block && self.is_by_another(cell.latest_read) {
            cell.older_read = cell.latest_read;
        }
        cell.latest_read = self.record;
        Ok(())
    }

    #[inline]
    fn is_by_another(&self, earlier: Record) -> bool {
        earlier.epoch >= self.oldest && {
            let Race { block, thread, .. } = self.order.describe(earlier);
            (block, thread) != (self.block.number, self.touch.thread)
        }
    }
}
