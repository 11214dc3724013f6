//! Which accesses happen before which, by PTX's memory model.
//!
//! An *epoch* is what one warp does between two of its barriers or fences. Epochs are numbered as
//! they begin, and that number is the launch's clock. A barrier orders all earlier epochs of its
//! block. Other threads are ordered by this chain, with each link in it:
//!
//! ```text
//! access, fence, strong write of a flag  -->  strong read of that flag, fence, access
//! ```
//!
//! The flag carries the time of the first fence. The reader then counts *every* fence up to that
//! time as known, and not only those that a chain of flags leads to. That replaces a vector clock
//! with one number. It can only order too much, so it may hide a race and cannot invent one.

use super::{Earlier, shadow::Record};
use crate::{
    program::{Action, Ordering},
    registers::{LANES, Mask, lanes},
};
use rustc_hash::FxHashMap;
use std::array;

pub type Time = u32;

/// A thread's number in its block.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Thread(pub usize);

impl Thread {
    #[inline]
    pub fn new(warp: usize, lane: usize) -> Self {
        Self(warp * LANES + lane)
    }

    #[inline]
    pub fn warp(self) -> usize {
        self.0 / LANES
    }

    #[inline]
    pub fn lane(self) -> usize {
        self.0 % LANES
    }
}

/// A time for each scope, by the indices below. What holds for the device holds for the block too.
type Times = [Time; 2];
const BLOCK: usize = 0;
const DEVICE: usize = 1;

fn scopes(ordering: Ordering) -> &'static [usize] {
    if ordering.is_for_block { &[BLOCK] } else { &[BLOCK, DEVICE] }
}

/// The threads of a block whose accesses a fence publishes: its own, and those that barriers
/// ordered before it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Group {
    Thread(Thread),
    Warp(usize),
    Block,
}

/// A fence at the time `at`, which published its group's epochs before `covers`.
struct Release {
    at: Time,
    covers: Time,
}

pub struct Order {
    /// The block and the warp of each epoch.
    epochs: Vec<(u64, usize)>,
    /// By block, group and scope. Both times rise along each list.
    releases: FxHashMap<(u64, Group, usize), Vec<Release>>,
    /// The latest fence that a strong write to each address followed.
    flags: FxHashMap<u64, Times>,
}

#[derive(Default)]
pub struct BlockOrder {
    pub number: u64,
    pub start: Time,
    barrier: Time,
    /// What any thread had acquired by the last barrier.
    acquired: Times,
    /// Only the threads that have taken part in a chain are here.
    threads: FxHashMap<Thread, ThreadOrder>,
    warps: Vec<WarpOrder>,
}

#[derive(Default)]
struct WarpOrder {
    /// The next access begins an epoch if there is none.
    epoch: Option<Time>,
    /// For each lane, up to when each other lane's epochs are ordered before it.
    meetings: Option<Box<[[Time; LANES]; LANES]>>,
}

#[derive(Clone, Copy, Default)]
struct ThreadOrder {
    /// The time of its last releasing fence.
    released: Times,
    /// The latest time that a flag gave it.
    observed: Times,
    /// What it had observed by its last acquiring fence.
    acquired: Times,
}

impl Default for Order {
    fn default() -> Self {
        let no_epoch = (u64::MAX, 0);
        Self { epochs: vec![no_epoch], releases: Default::default(), flags: Default::default() }
    }
}

impl Order {
    /// A time after each epoch that has begun.
    pub fn now(&self) -> Time {
        self.epochs.len() as Time
    }

    #[inline]
    pub fn epoch(&mut self, block: &mut BlockOrder, warp: usize) -> Time {
        *block.warps[warp].epoch.get_or_insert_with(|| {
            self.epochs.push((block.number, warp));
            self.now() - 1
        })
    }

    #[inline]
    pub fn describe(&self, record: Record) -> Earlier {
        let (block, warp) = self.epochs[record.epoch() as usize];
        Earlier { block, thread: Thread::new(warp, record.lane()), pc: record.pc() }
    }

    /// Whether a recorded access happens before what a thread does now.
    #[inline(always)]
    pub fn precedes(&self, record: Record, block: &BlockOrder, thread: Thread) -> bool {
        let earlier = self.describe(record);
        (earlier.block == block.number
            && (earlier.thread == thread || record.epoch() < block.barrier))
            || self.is_passed_on(record, block, thread)
    }

    #[inline(never)]
    fn is_passed_on(&self, record: Record, block: &BlockOrder, thread: Thread) -> bool {
        let earlier = self.describe(record);
        let scope = if earlier.block == block.number { BLOCK } else { DEVICE };
        let is_in_warp = scope == BLOCK && earlier.thread.warp() == thread.warp();
        if is_in_warp && record.epoch() < block.meetings(thread)[record.lane()] {
            return true;
        }
        let known = block.acquired_by(thread)[scope];
        let groups =
            [Group::Block, Group::Thread(earlier.thread), Group::Warp(earlier.thread.warp())];
        let lists =
            groups.iter().filter_map(|&group| self.releases.get(&(earlier.block, group, scope)));
        lists
            .filter_map(|list| {
                list.get(list.partition_point(|release| release.covers <= record.epoch()))
            })
            .any(|first_to_cover| first_to_cover.at <= known)
    }

    pub fn fence(&mut self, block: &mut BlockOrder, thread: Thread, ordering: Ordering) {
        if ordering.releases {
            self.release(block, thread, ordering);
        }
        if ordering.acquires {
            block.acquire(thread, ordering);
        }
    }

    /// Whether a strong access can order anything, which it cannot before the launch's first fence.
    pub fn may_communicate(&self, ordering: Ordering) -> bool {
        ordering.releases || !self.releases.is_empty()
    }

    /// Passes times through the flag that a strong access is to.
    pub fn communicate(
        &mut self,
        block: &mut BlockOrder,
        thread: Thread,
        address: u64,
        action: &Action,
        ordering: Ordering,
    ) {
        if action.reads()
            && let Some(flag) = self.flags.get(&address)
        {
            let observed = &mut block.threads.entry(thread).or_default().observed;
            scopes(ordering).iter().for_each(|&scope| raise(&mut observed[scope], flag[scope]));
        }
        self.fence(block, thread, ordering);
        if action.writes()
            && let Some(ThreadOrder { released, .. }) = block.threads.get(&thread)
        {
            let flag = self.flags.entry(address).or_default();
            scopes(ordering).iter().for_each(|&scope| raise(&mut flag[scope], released[scope]));
        }
    }

    fn release(&mut self, block: &mut BlockOrder, thread: Thread, ordering: Ordering) {
        // An epoch that is begun and ended here gives the fence a time of its own.
        self.epoch(block, thread.warp());
        block.warps[thread.warp()].epoch = None;
        let (at, acquired) = (self.now(), block.acquired_by(thread));
        // What the thread has acquired from its block alone, it passes on to the device.
        let relayed = if acquired[BLOCK] > acquired[DEVICE] { acquired[BLOCK] } else { 0 };
        let groups = [
            (Group::Thread(thread), at),
            (Group::Warp(thread.warp()), block.meetings(thread).into_iter().max().unwrap_or(0)),
            (Group::Block, block.barrier.max(relayed)),
        ];
        for &scope in scopes(ordering) {
            block.threads.entry(thread).or_default().released[scope] = at;
            for (group, covers) in groups.into_iter().filter(|&(_, covers)| covers > block.start) {
                let list = self.releases.entry((block.number, group, scope)).or_default();
                if list.last().is_none_or(|last| last.covers < covers) {
                    list.push(Release { at, covers });
                }
            }
        }
    }
}

impl BlockOrder {
    pub fn start(&mut self, number: u64, warps: usize, now: Time) {
        (self.number, self.start, self.barrier, self.acquired) = (number, now, now, [0; 2]);
        self.threads.clear();
        self.warps.clear();
        self.warps.resize_with(warps, WarpOrder::default);
    }

    pub fn barrier(&mut self, now: Time) {
        self.barrier = now;
        self.warps.iter_mut().for_each(|warp| warp.epoch = None);
        self.acquired =
            self.threads.values().map(|thread| thread.acquired).fold(self.acquired, latest);
    }

    pub fn warp_barrier(&mut self, warp: usize, members: Mask, now: Time) {
        let threads = || lanes(members).map(|lane| Thread::new(warp, lane));
        let mut known = threads().map(|thread| self.meetings(thread)).fold([0; LANES], latest);
        lanes(members).for_each(|lane| known[lane] = now);
        let order = &mut self.warps[warp];
        let meetings = order.meetings.get_or_insert_default();
        lanes(members).for_each(|lane| meetings[lane] = known);
        order.epoch = None;
        if !self.threads.is_empty() {
            let acquired = threads().map(|thread| self.acquired_by(thread)).fold([0; 2], latest);
            threads()
                .for_each(|thread| self.threads.entry(thread).or_default().acquired = acquired);
        }
    }

    fn acquire(&mut self, thread: Thread, ordering: Ordering) {
        if let Some(ThreadOrder { observed, acquired, .. }) = self.threads.get_mut(&thread) {
            scopes(ordering).iter().for_each(|&scope| raise(&mut acquired[scope], observed[scope]));
        }
    }

    fn acquired_by(&self, thread: Thread) -> Times {
        self.threads.get(&thread).map_or(self.acquired, |own| latest(own.acquired, self.acquired))
    }

    fn meetings(&self, thread: Thread) -> [Time; LANES] {
        self.warps[thread.warp()].meetings.as_ref().map_or([0; LANES], |all| all[thread.lane()])
    }
}

fn raise(time: &mut Time, to: Time) {
    *time = to.max(*time);
}

fn latest<const N: usize>(a: [Time; N], b: [Time; N]) -> [Time; N] {
    array::from_fn(|index| a[index].max(b[index]))
}
