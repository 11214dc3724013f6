//! Checks an access against the records of a place, and adds it to them.

use super::{
    Earlier, Thread, Touch,
    order::{BlockOrder, Order, Time},
    shadow::{Cell, Record, Strength},
};

/// What the lanes of one access have in common. A failure is the record that an access races with.
pub struct Judge<'a> {
    order: &'a Order,
    block: &'a BlockOrder,
    warp: usize,
    /// The record of lane 0.
    record: Record,
    /// Records before this time are of no access to this memory.
    oldest: Time,
    bits: usize,
    reads: bool,
    is_noncoherent: bool,
}

impl<'a> Judge<'a> {
    #[inline]
    pub fn new(order: &'a Order, block: &'a BlockOrder, touch: &Touch, record: Record) -> Self {
        let (access, oldest) = (touch.access, if touch.is_shared { block.start } else { 1 });
        let (bits, reads, is_noncoherent) =
            (8 * access.element.bytes(), access.action.reads(), access.is_noncoherent);
        Self { order, block, warp: touch.warp, record, oldest, bits, reads, is_noncoherent }
    }

    /// Judges one lane's access to the cells of an element, in which it changed the given bits.
    #[inline(always)]
    pub fn element(&self, cells: &mut [Cell], lane: usize, changes: u64) -> Result<(), Record> {
        match cells {
            [cell] => self.cell(cell, self.record.in_lane(lane), changes != 0),
            _ => self.parts(cells, self.record.in_lane(lane), changes),
        }
    }

    #[inline(never)]
    fn parts(&self, cells: &mut [Cell], record: Record, changes: u64) -> Result<(), Record> {
        let bits = self.bits / cells.len();
        let is_changed = |index: usize| changes >> (index * bits) << (64 - bits) != 0;
        cells
            .iter_mut()
            .enumerate()
            .try_for_each(|(index, cell)| self.cell(cell, record, is_changed(index)))
    }

    #[inline(always)]
    fn cell(&self, cell: &mut Cell, record: Record, is_changed: bool) -> Result<(), Record> {
        if is_changed { self.write(cell, record) } else { self.read(cell, record) }
    }

    #[inline(always)]
    fn write(&self, cell: &mut Cell, record: Record) -> Result<(), Record> {
        self.check(cell.write, record)?;
        self.check(cell.latest_read, record)?;
        self.check(cell.older_read, record)?;
        if record.strength() == Strength::Weak {
            (cell.latest_read, cell.older_read) = Default::default();
        } else if cell.write.strength() == Strength::Weak && self.exists(cell.write) {
            // Other threads' atomics must still come after the plain store of the first value.
            cell.older_read = cell.write;
        }
        cell.write = record;
        Ok(())
    }

    #[inline(always)]
    fn read(&self, cell: &mut Cell, record: Record) -> Result<(), Record> {
        if self.is_noncoherent && self.exists(cell.write) {
            return Err(cell.write);
        }
        if !cell.write.is_repeated()
            && let Err(write) = self.check(cell.write, record)
        {
            if self.reads {
                return Err(write);
            }
            // A later reader may rely on this store, and need not wait for the first one.
            cell.write.mark_repeated();
        }
        // A read by an earlier block is the least likely to be ordered before a write, so it stays.
        let is_of_earlier_block =
            (self.oldest..self.block.start).contains(&cell.older_read.epoch());
        if self.exists(cell.latest_read)
            && !is_of_earlier_block
            && !self.is_of_one_thread(cell.latest_read, record)
        {
            cell.older_read = cell.latest_read;
        }
        cell.latest_read = record;
        Ok(())
    }

    #[inline(always)]
    fn exists(&self, record: Record) -> bool {
        record.epoch() >= self.oldest
    }

    /// Fails if nothing orders the two accesses, and they are not atomic with each other.
    #[inline(always)]
    fn check(&self, earlier: Record, record: Record) -> Result<(), Record> {
        let is_safe = !self.exists(earlier)
            || earlier.is_beside(record)
            || self.are_both_strong(earlier, record)
            || self.order.precedes(earlier, self.block, Thread::new(self.warp, record.lane()));
        if is_safe { Ok(()) } else { Err(earlier) }
    }

    #[inline(always)]
    fn are_both_strong(&self, earlier: Record, record: Record) -> bool {
        match (record.strength(), earlier.strength()) {
            (Strength::Weak, _) | (_, Strength::Weak) => false,
            (Strength::InDevice, Strength::InDevice) => true,
            _ => self.order.describe(earlier).block == self.block.number,
        }
    }

    #[inline(always)]
    fn is_of_one_thread(&self, earlier: Record, record: Record) -> bool {
        earlier.lane() == record.lane() && {
            let Earlier { block, thread, .. } = self.order.describe(earlier);
            (block, thread.warp()) == (self.block.number, self.warp)
        }
    }
}
