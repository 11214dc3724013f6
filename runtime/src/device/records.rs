//! Records whose components were mapped apart from them, or allocated while they were mapped.
//!
//! A kernel has one address for a record. So while an implicit clause needs all of it, the parts
//! that are present are gathered in one mapping, and their own are set aside.

use super::{
    Device,
    loan::{section_of, without},
};
use crate::{
    EventKind, Flags, Queue, Result, Section, Site, lock,
    section::covers,
    table::{Lookup, Mapping, Slot, Table},
};
use std::{ffi::c_void, mem, ops::Range, sync::MutexGuard};

/// Whether parts of `span` are present, each of which lies inside it and can be set aside.
pub(super) fn has_parts(table: &mut Table, span: &Range<usize>) -> bool {
    let is_part =
        |it: &Mapping| covers(span, &it.placement.host) && !it.is_borrowed && !it.is_implicit;
    matches!(table.find(span), Lookup::Partly(_))
        && table.overlapping(span).all(|it| is_part(&table[it]))
}

impl Device {
    /// Enters a clause on a record that [`has_parts`]. The rest of it comes from the host.
    ///
    /// # Safety
    /// As for [`Self::map`].
    pub(super) unsafe fn gather(&self, site: Site, span: &Range<usize>) -> Result<*mut c_void> {
        self.finish_queued_work();
        self.note_wait(Queue::Sync, None);
        let mut table = lock(&self.0.table);
        let slots = Vec::from_iter(table.overlapping(span));
        let mut parts = Vec::from_iter(slots.into_iter().map(|slot| table.remove(slot)));
        let Some(slot) = self.create(&mut table, site, span) else {
            parts.into_iter().for_each(|part| table.put_back(part));
            return Err(self.out_of_memory(site, span.len()));
        };
        let whole = &mut table[slot];
        parts.iter_mut().for_each(|part| whole.attachments.append(&mut part.attachments));
        (whole.structured, whole.is_implicit, whole.parts) = (1, true, parts);
        let address = whole.placement.device;
        // SAFETY: the caller's promise.
        unsafe { self.exchange(table, slot, site, Flags::COPY_IN) }.map(|()| address as _)
    }

    /// Copies between a gathered record and its parts. The rest comes from the host with
    /// [`Flags::COPY_IN`], and goes there with [`Flags::COPY_OUT`].
    ///
    /// # Safety
    /// As for [`Self::update`].
    unsafe fn exchange(
        &self,
        table: MutexGuard<Table>,
        slot: Slot,
        site: Site,
        flags: Flags,
    ) -> Result<()> {
        let whole = table[slot].placement.clone();
        let parts = Vec::from_iter(table[slot].parts.iter().map(|it| it.placement.clone()));
        drop(table);
        for part in &parts {
            let (own, gathered) = (part.device, whole.translate(part.host.start));
            let (to, from) =
                if flags == Flags::COPY_IN { (gathered, own) } else { (own, gathered) };
            // SAFETY: both are live mappings of these bytes.
            unsafe {
                self.copy(
                    site,
                    Queue::Sync,
                    EventKind::WithinDevice,
                    to as _,
                    from as _,
                    part.host.len(),
                )
            }?;
        }
        let spans = Vec::from_iter(parts.into_iter().map(|part| part.host));
        let mut rest = without(&whole.host, &spans).into_iter().filter(|_| flags != Flags::NONE);
        // SAFETY: the caller's promise.
        rest.try_for_each(|span| unsafe {
            self.update(site, Queue::Sync, &section_of(&span), flags)
        })
    }

    /// Ends a mapping that has parts or dependents, once the queues have done with it. A transfer
    /// that fails here marks the device as faulty, which the caller then reports.
    ///
    /// # Safety
    /// As for [`Self::unmap`].
    pub(super) unsafe fn release_record(
        &self,
        mut table: MutexGuard<Table>,
        slot: Slot,
        site: Site,
        mut copied: &[Section],
    ) {
        let dependents = mem::take(&mut table[slot].dependents);
        drop(table);
        self.finish_queued_work();
        self.note_wait(Queue::Sync, None);
        // SAFETY: the caller's promise. A component's data is live while its descriptor leads to it.
        unsafe {
            for (holder, data) in dependents {
                let is_current = (holder as *const usize).read_unaligned() == data.start;
                let last = Flags::DYNAMIC | Flags::FINALIZE;
                let flags = if is_current { last | Flags::COPY_OUT } else { last };
                _ = self.unmap(site, Queue::Sync, &section_of(&data), flags);
            }
            let mut table = lock(&self.0.table);
            if !table[slot].parts.is_empty() {
                let flags =
                    if mem::take(&mut copied).is_empty() { Flags::NONE } else { Flags::COPY_OUT };
                _ = self.exchange(table, slot, site, flags);
                table = lock(&self.0.table);
            }
            let mut parts = mem::take(&mut table[slot].parts);
            for part in parts.iter_mut().rev() {
                part.attachments = table[slot].attachments.split_off(&part.placement.host.start);
                table[slot]
                    .attachments
                    .append(&mut part.attachments.split_off(&part.placement.host.end));
            }
            self.release(table, slot, site, Queue::Sync, copied);
            parts.into_iter().for_each(|part| lock(&self.0.table).put_back(part));
        }
    }
}
