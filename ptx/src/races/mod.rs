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

mod judge;
mod order;
mod shadow;

pub use order::Thread;

use crate::{
    program::{Access, Ordering, Pc},
    registers::{LANES, Mask, lanes},
};
use judge::Judge;
use order::{BlockOrder, Order};
use shadow::{Record, Shadow, Strength};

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

/// The access of some lanes to one element each.
#[derive(Clone, Copy)]
pub struct Touch<'a> {
    pub access: &'a Access,
    pub warp: usize,
    pub lanes: Mask,
    pub pc: Pc,
    /// The generic address of each lane's vector, and the offset of the element in that.
    pub addresses: &'a [u64; LANES],
    pub extra: u64,
    pub is_shared: bool,
    /// The bits that each lane changed.
    pub changes: &'a [u64; LANES],
}

/// The first of two accesses that race.
pub struct Earlier {
    pub block: u64,
    pub thread: Thread,
    pub pc: Pc,
}

/// The lane whose access races, and what it races with.
pub type Race = (usize, Earlier);

impl Detector {
    pub fn start_block(&self, block: &mut BlockHistory, number: u64, warps: usize) {
        block.order.start(number, warps, self.order.now());
    }

    pub fn barrier(&self, block: &mut BlockHistory) {
        block.order.barrier(self.order.now());
    }

    pub fn warp_barrier(&self, block: &mut BlockHistory, warp: usize, members: Mask) {
        block.order.warp_barrier(warp, members, self.order.now());
    }

    pub fn fence(&mut self, block: &mut BlockHistory, thread: Thread, ordering: Ordering) {
        self.order.fence(&mut block.order, thread, ordering);
    }

    pub fn touch(&mut self, block: &mut BlockHistory, touch: &Touch) -> Result<(), Race> {
        let Some(ordering) =
            touch.access.ordering.filter(|&ordering| self.order.may_communicate(ordering))
        else {
            return self.judge(block, touch);
        };
        // What one lane learns from a flag may order the access of the next.
        for lane in lanes(touch.lanes) {
            self.judge(block, &Touch { lanes: 1 << lane, ..*touch })?;
            let (thread, flag) =
                (Thread::new(touch.warp, lane), touch.addresses[lane] + touch.extra);
            self.order.communicate(&mut block.order, thread, flag, &touch.access.action, ordering);
        }
        Ok(())
    }

    fn judge(&mut self, block: &mut BlockHistory, touch: &Touch) -> Result<(), Race> {
        let epoch = self.order.epoch(&mut block.order, touch.warp);
        let record = Record::new(epoch, touch.pc, Strength::of(touch.access.ordering));
        let judge = Judge::new(&self.order, &block.order, touch, record);
        let (shadow, mask) = if touch.is_shared {
            (&mut block.shared, u32::MAX.into())
        } else {
            (&mut self.global, u64::MAX)
        };
        let address_of = |lane: usize| (touch.addresses[lane] + touch.extra) & mask;
        let mut pending = lanes(touch.lanes).peekable();
        while let Some(&first) = pending.peek() {
            let mut page = shadow.page(address_of(first), touch.access.element.bytes());
            while let Some(lane) = pending.next_if(|&lane| page.holds(address_of(lane))) {
                let verdict =
                    judge.element(page.cells(address_of(lane)), lane, touch.changes[lane]);
                verdict.map_err(|earlier| (lane, self.order.describe(earlier)))?;
            }
        }
        Ok(())
    }
}
