//! One mapping for the clauses of a directive that overlap, as two rows of a matrix do, or an array
//! and one of its elements.
//!
//! A cover counts as one more clause, which is entered first and left last. The others then find
//! their data present, whatever their order and whatever other threads do, so they copy nothing.
//! The cover copies for them if it is what makes or ends the mapping.

use super::{Device, step::Transfer};
use crate::{
    EventKind, Flags, Queue, Result, Section, Site, lock,
    section::covers,
    site::Origin,
    table::{Lookup, Use},
};
use std::ops::Range;

pub struct Clause<'a> {
    pub site: Site<'a>,
    pub section: Section,
    pub flags: Flags,
}

/// A count on the mapping of one group of clauses.
pub struct Cover {
    origin: Origin,
    union: Range<usize>,
    copied_out: Vec<Section>,
}

impl Cover {
    pub fn without_copies(self) -> Self {
        Self { copied_out: Vec::new(), ..self }
    }
}

/// Whether any two of the spans overlap. Few directives have such clauses, so this is the only cost
/// for most, and it allocates nothing for a directive of usual size.
#[inline]
pub fn have_overlap(count: usize, spans: impl Iterator<Item = Range<usize>>) -> bool {
    let (mut few, mut many, mut length) = ([(0, 0); 16], Vec::new(), 0);
    let room = few.get_mut(..count).unwrap_or_else(|| {
        many.resize(count, (0, 0));
        &mut many
    });
    for span in spans.filter(|span| !span.is_empty()) {
        room[length] = (span.start, span.end);
        length += 1;
    }
    room[..length].sort_unstable_by_key(|&(start, _)| start);
    room[..length].windows(2).any(|pair| pair[1].0 < pair[0].1)
}

impl Device {
    /// Covers each group of clauses that overlap, unless it is partly present. Those that are added
    /// to `covers` are held even if a later one fails.
    ///
    /// # Safety
    /// As for [`Self::map`], for each clause.
    pub(crate) unsafe fn cover(
        &self,
        queue: Queue,
        mut clauses: Vec<Clause>,
        covers: &mut Vec<Cover>,
    ) -> Result<()> {
        // A clause that overflows gives its own error.
        clauses.retain(|clause| !clause.section.is_empty() && !clause.section.overflows());
        clauses.sort_by_key(|clause| (clause.section.span.start, !clause.section.span.end));
        let mut rest = &clauses[..];
        while let Some(first) = rest.first().filter(|_| self.has_separate_memory()) {
            let (mut union, mut count) = (first.section.span.clone(), 1);
            while let Some(next) = rest.get(count).filter(|it| it.section.span.start < union.end) {
                (union.end, count) = (union.end.max(next.section.span.end), count + 1);
            }
            let group;
            (group, rest) = rest.split_at(count);
            // SAFETY: the caller's promise.
            if count > 1 && unsafe { self.hold(queue, &union, group) }? {
                let copied_out = sections_with(Flags::COPY_OUT, group, Section::clone);
                covers.push(Cover { origin: first.site.origin(), union, copied_out });
            }
        }
        Ok(())
    }

    /// Counts on the mapping of `union`, which is made if it is absent. Returns whether it could.
    ///
    /// # Safety
    /// As for [`Self::cover`].
    unsafe fn hold(&self, queue: Queue, union: &Range<usize>, group: &[Clause]) -> Result<bool> {
        let (mut table, site) = (lock(&self.0.table), group[0].site);
        match table.find(union) {
            Lookup::Absent => {}
            Lookup::Partly(_) => return Ok(false),
            Lookup::Present(slot) => {
                table[slot].structured += 1;
                return Ok(true);
            }
        }
        let Some(slot) = self.create(&mut table, site, union) else {
            self.make_room(table, site, union.len())?;
            // SAFETY: the caller's promise.
            return unsafe { self.hold(queue, union, group) };
        };
        let mapping = &mut table[slot];
        mapping.structured = 1;
        mapping.is_implicit = group.iter().all(|clause| clause.flags.contains(Flags::IMPLICIT));
        mapping.set_elements(sections_with(Flags::NONE, group, Section::clone));
        let zeroed = sections_with(Flags::ZERO, group, Section::filled).into_iter();
        let zeroed =
            Vec::from_iter(zeroed.map(|it| (mapping.placement.translate(it.first), it.span.len())));
        let copied = sections_with(Flags::COPY_IN, group, Section::filled).into_iter();
        let copied =
            Vec::from_iter(copied.map(|it| Transfer::new(EventKind::ToDevice, it, mapping)));
        // SAFETY: the caller's promise, and `step` keeps the device memory alive.
        let fill = move |device: &Self, site: Site| unsafe {
            zeroed.into_iter().for_each(|(start, bytes)| device.zero(site, queue, start, bytes));
            copied.iter().for_each(|transfer| transfer.run(device, site, queue));
        };
        self.step(table, slot, Use::FirstWrite, site, queue, fill);
        Ok(true)
    }

    /// Takes a cover's count back, after its clauses have been left.
    ///
    /// # Safety
    /// As for [`Self::unmap`], for each of those clauses.
    pub(crate) unsafe fn uncover(&self, queue: Queue, cover: Cover) {
        let mut table = lock(&self.0.table);
        let Lookup::Present(slot) = table.find(&cover.union) else { return };
        let mapping = &mut table[slot];
        let Some(count) = mapping.structured.checked_sub(1) else { return };
        mapping.structured = count;
        if count == 0 && mapping.dynamic == 0 {
            // SAFETY: the caller's promise.
            unsafe { self.release(table, slot, cover.origin.site(), queue, &cover.copied_out) };
        }
    }
}

/// The sections of the clauses that have `flag`, as `shape` gives them, without those that an
/// earlier one holds. `group` is in order of address, with the longer of two first.
fn sections_with(flag: Flags, group: &[Clause], shape: fn(&Section) -> Section) -> Vec<Section> {
    let mut sections: Vec<Section> = Vec::new();
    for clause in group.iter().filter(|clause| clause.flags.contains(flag)) {
        let section = shape(&clause.section);
        let holds =
            |it: &Section| *it == section || !it.has_gaps() && covers(&it.span, &section.span);
        if !sections.iter().any(holds) {
            sections.push(section);
        }
    }
    sections
}
