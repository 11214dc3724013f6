//! The present table: which host ranges are on a device, and where.

use crate::{
    Flags,
    queue::Ticket,
    section::{covers, overlaps},
    site::Origin,
};
use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    ops::{
        Bound::{Excluded, Unbounded},
        Index, IndexMut, Range,
    },
    sync::Arc,
};

const HINT_BITS: u32 = 9;

/// Where a host range is on the device.
#[derive(Clone, Default)]
pub struct Placement {
    pub host: Range<usize>,
    pub device: usize,
    pub origin: Arc<Origin>,
    /// The table's clock when it was mapped.
    pub since: u64,
}

impl Placement {
    /// `host` may lie outside the range: a section keeps its array's base.
    pub fn translate(&self, host: usize) -> usize {
        host.wrapping_sub(self.host.start).wrapping_add(self.device)
    }
}

#[derive(Default)]
pub struct Mapping {
    pub placement: Placement,
    pub structured: u64,
    pub dynamic: u64,
    /// From `acc_map_data`: the device memory is the user's.
    pub is_borrowed: bool,
    /// Whether no clause of the program's asked for it.
    pub is_implicit: bool,
    /// Whether it was made for several clauses, none of which need hold the others' elements.
    pub is_cover: bool,
    /// By the pointer's host address.
    pub attachments: BTreeMap<usize, Attachment>,
    /// The last queued work of each kind on each queue.
    pub pending: Vec<(Use, Ticket)>,
}

pub struct Attachment {
    pub count: u64,
    /// What the device's copy of the pointer or descriptor holds.
    pub image: Vec<u8>,
}

/// What a step does to a mapping's device memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    /// Nothing itself, but a kernel before it on the queue may use the memory.
    Clause,
    /// Fills new memory.
    Arrival,
    Transfer,
    PointerWrite,
    Release,
}

impl Use {
    /// Queues are otherwise independent. But data that is found present must have arrived, memory
    /// must outlive its users, and a transfer that overtook a detach would carry a device address
    /// to the host.
    fn must_follow(self, earlier: Self) -> bool {
        matches!(
            (self, earlier),
            (_, Self::Arrival)
                | (Self::Release, _)
                | (Self::Transfer, Self::PointerWrite)
                | (Self::PointerWrite, Self::Transfer)
        )
    }
}

impl Mapping {
    #[inline]
    pub fn counter(&mut self, flags: Flags) -> &mut u64 {
        if flags.contains(Flags::DYNAMIC) { &mut self.dynamic } else { &mut self.structured }
    }

    /// The unfinished work that `next` must follow.
    pub fn awaited_by(&self, next: Use) -> Vec<Ticket> {
        (self.pending.iter())
            .filter(|(earlier, ticket)| next.must_follow(*earlier) && !ticket.is_done())
            .map(|(_, ticket)| ticket.clone())
            .collect()
    }

    pub fn note(&mut self, kind: Use, ticket: Ticket) {
        self.pending.retain(|(old_kind, old)| {
            !(old.is_done() || *old_kind == kind && old.shares_queue_with(&ticket))
        });
        self.pending.push((kind, ticket));
    }

    /// The host ranges of the attached pointers that overlap `span`, in order.
    pub fn attached_within(&self, span: &Range<usize>) -> Vec<Range<usize>> {
        let before = self.attachments.range(..span.start).next_back();
        (before.into_iter().chain(self.attachments.range(span.clone())))
            .map(|(&start, attachment)| start..start + attachment.image.len())
            .filter(|pointer| overlaps(pointer, span))
            .collect()
    }
}

/// A mapping that has left the table, while a queued kernel may still ask for it.
struct Retired {
    placement: Placement,
    until: u64,
    users: Vec<Ticket>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot(u32);

pub enum Lookup {
    Absent,
    Present(Slot),
    /// The lowest of the mappings that overlap the range.
    Partly(Slot),
}

pub struct Table {
    /// A vacant one has an empty range.
    slots: Vec<Mapping>,
    vacant: Vec<Slot>,
    by_end: BTreeMap<usize, Slot>,
    borrowed: BTreeSet<Slot>,
    /// The slot that a hashed address last led to. Programs enter the same regions over and over,
    /// and this keeps the cost of that apart from the table's size.
    hints: Box<[Slot; 1 << HINT_BITS]>,
    retired: VecDeque<Retired>,
    /// The last kernel on each queue, with the clock at its launch.
    launches: Vec<(u64, Ticket)>,
    clock: u64,
}

impl Default for Table {
    fn default() -> Self {
        Self {
            slots: Vec::new(),
            vacant: Vec::new(),
            by_end: BTreeMap::new(),
            borrowed: BTreeSet::new(),
            hints: Box::new([Slot(0); _]),
            retired: VecDeque::new(),
            launches: Vec::new(),
            clock: 0,
        }
    }
}

impl Table {
    /// The mapping that holds `span`, if it is not empty and was looked up lately.
    #[inline(always)]
    pub fn hinted(&mut self, span: &Range<usize>) -> Option<&mut Mapping> {
        let mapping = self.slots.get_mut(self.hints[hash(span.start)].0 as usize)?;
        (!span.is_empty() && covers(&mapping.placement.host, span)).then_some(mapping)
    }

    /// `span` is not empty.
    pub fn find(&mut self, span: &Range<usize>) -> Lookup {
        if self.hinted(span).is_some() {
            return Lookup::Present(self.hints[hash(span.start)]);
        }
        let Some(slot) = self.overlapping(span).next() else { return Lookup::Absent };
        self.hints[hash(span.start)] = slot;
        if covers(&self[slot].placement.host, span) {
            Lookup::Present(slot)
        } else {
            Lookup::Partly(slot)
        }
    }

    /// The lowest mapping that overlaps the range, or that holds its start if it is empty.
    pub fn find_any(&mut self, start: usize, bytes: usize) -> Option<&Placement> {
        match self.find(&(start..start.checked_add(bytes.max(1))?)) {
            Lookup::Absent => None,
            Lookup::Present(slot) | Lookup::Partly(slot) => Some(&self[slot].placement),
        }
    }

    pub fn overlapping(&self, span: &Range<usize>) -> impl Iterator<Item = Slot> {
        (self.by_end.range((Excluded(span.start), Unbounded)).map(|(_, &slot)| slot))
            .take_while(|&slot| self[slot].placement.host.start < span.end)
    }

    /// Ticks whenever a mapping comes or goes.
    pub fn clock(&self) -> u64 {
        self.clock
    }

    pub fn note_launch(&mut self, ticket: Ticket) {
        self.launches.retain(|(_, old)| !(old.is_done() || old.shares_queue_with(&ticket)));
        self.launches.push((self.clock, ticket));
    }

    /// Counts as a mapping's users all the kernels queued since it came, since a kernel can reach
    /// data through pointers that no clause of its own names.
    pub fn suspect_launches(&mut self, slot: Slot) {
        let mapping = &mut self.slots[slot.0 as usize];
        let launches = self.launches.iter().filter(|(time, _)| *time >= mapping.placement.since);
        mapping.pending.extend(launches.map(|(_, ticket)| (Use::Clause, ticket.clone())));
    }

    /// As `find_any` would have answered at `time`, for a kernel that was launched then.
    pub fn find_as_of(&mut self, time: u64, start: usize, bytes: usize) -> Option<&Placement> {
        if self.find_any(start, bytes).is_some_and(|placement| placement.since <= time) {
            return self.find_any(start, bytes);
        }
        let span = start..start.saturating_add(bytes.max(1));
        let first_alive = self.retired.partition_point(|retired| retired.until <= time);
        (self.retired.range(first_alive..).map(|retired| &retired.placement))
            .find(|placement| placement.since <= time && overlaps(&placement.host, &span))
    }

    /// The range is absent.
    pub fn insert(&mut self, host: Range<usize>, device: usize, origin: Arc<Origin>) -> Slot {
        let slot = self.vacant.pop().unwrap_or_else(|| {
            self.slots.push(Mapping::default());
            Slot(u32::try_from(self.slots.len() - 1).expect("fewer than 2^32 mappings"))
        });
        self.clock += 1;
        self.by_end.insert(host.end, slot);
        self[slot].placement = Placement { host, device, origin, since: self.clock };
        slot
    }

    pub fn insert_borrowed(&mut self, host: Range<usize>, device: usize, origin: Arc<Origin>) {
        let slot = self.insert(host, device, origin);
        self[slot].is_borrowed = true;
        self[slot].dynamic = 1;
        self.borrowed.insert(slot);
    }

    pub fn borrowed(&self) -> impl Iterator<Item = &Placement> {
        self.borrowed.iter().map(|&slot| &self[slot].placement)
    }

    pub fn remove(&mut self, slot: Slot) -> Mapping {
        let mapping = std::mem::take(&mut self[slot]);
        self.borrowed.remove(&slot);
        self.by_end.remove(&mapping.placement.host.end);
        self.vacant.push(slot);
        self.clock += 1;
        while self.retired.pop_front_if(|old| old.users.iter().all(Ticket::is_done)).is_some() {}
        let users = mapping.awaited_by(Use::Release);
        if !users.is_empty() {
            let placement = mapping.placement.clone();
            self.retired.push_back(Retired { placement, until: self.clock, users });
        }
        mapping
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        self.by_end.values().copied()
    }
}

#[inline]
fn hash(address: usize) -> usize {
    ((address as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - HINT_BITS)) as usize
}

impl Index<Slot> for Table {
    type Output = Mapping;

    fn index(&self, slot: Slot) -> &Mapping {
        &self.slots[slot.0 as usize]
    }
}

impl IndexMut<Slot> for Table {
    fn index_mut(&mut self, slot: Slot) -> &mut Mapping {
        &mut self.slots[slot.0 as usize]
    }
}
