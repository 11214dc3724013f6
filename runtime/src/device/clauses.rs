//! Data clauses: the rules of OpenACC 3.3, sections 2.6 and 2.7.

use super::{Device, step::Transfer};
use crate::{
    Error, ErrorKind, EventKind, Flags, Queue, Result, Section, Site,
    backend::{ALIGNMENT, Owner},
    lock,
    table::{Lookup, Slot, Table, Use},
};
use std::{
    ffi::c_void,
    ops::Range,
    sync::{Arc, MutexGuard},
};

impl Device {
    /// Enters a data clause, and returns the device address of the section's first element.
    ///
    /// # Safety
    /// If the flags copy, the section's span stays readable until `queue` has made the copy.
    pub unsafe fn map(
        &self,
        site: Site,
        queue: Queue,
        section: &Section,
        flags: Flags,
    ) -> Result<*mut c_void> {
        if !self.has_separate_memory() || section.is_empty() {
            return self.device_address(site, section, Flags::NONE);
        }
        let mut table = lock(&self.0.table);
        let Some(slot) = resolve(&mut table, site, section, flags)? else {
            // SAFETY: the caller's promise.
            return unsafe { self.map_absent(table, site, queue, section, flags) };
        };
        let mapping = &mut table[slot];
        *mapping.counter(flags) += 1;
        mapping.pending.retain(|(_, ticket)| !ticket.is_done());
        let address = mapping.placement.translate(section.first);
        if flags.contains(Flags::COPY_IN | Flags::ALWAYS) {
            // SAFETY: the caller's promise.
            unsafe { self.transfer(table, slot, EventKind::ToDevice, site, queue, section) };
        } else if mapping.awaited_by(Use::Clause).is_empty() {
            self.note_clause(mapping, queue);
        } else {
            self.step(table, slot, Use::Clause, site, queue, |_, _| ());
        }
        self.health().map(|()| address as *mut c_void)
    }

    /// # Safety
    /// As for [`Self::map`].
    unsafe fn map_absent(
        &self,
        mut table: MutexGuard<Table>,
        site: Site,
        queue: Queue,
        section: &Section,
        flags: Flags,
    ) -> Result<*mut c_void> {
        if flags.contains(Flags::NO_CREATE) || flags.contains(Flags::IF_PRESENT) {
            return Ok(section.first as *mut c_void);
        } else if flags.contains(Flags::PRESENT) {
            return Err(self.not_present(site, section));
        }
        let (span, origin) = (section.span.clone(), Arc::new(site.origin()));
        let owner = Owner::Mapping(origin.clone());
        let Some(start) =
            self.0.backend.allocate(span.len(), span.start % ALIGNMENT, owner.clone())
        else {
            // Waiting for room needs the lock released, after which the table may have changed.
            drop(table);
            self.0.backend.free(self.reserve(site, span.len(), 0, owner)?, site);
            // SAFETY: the caller's promise.
            return unsafe { self.map(site, queue, section, flags) };
        };
        let slot = table.insert(span.clone(), start, origin);
        *table[slot].counter(flags) = 1;
        table[slot].is_implicit = flags.contains(Flags::IMPLICIT);
        let address = table[slot].placement.translate(section.first);
        if flags.contains(Flags::COPY_IN) {
            let whole = Transfer::new(EventKind::ToDevice, section.filled(), &table[slot]);
            // SAFETY: the caller's promise, and `step` keeps the device memory alive.
            let copy = move |device: &Self, site: Site| unsafe { whole.run(device, site, queue) };
            self.step(table, slot, Use::FirstWrite, site, queue, copy);
        } else if flags.contains(Flags::ZERO) {
            let zero = move |device: &Self, site: Site| {
                // SAFETY: this is the new memory, which `step` keeps alive.
                let started = unsafe { device.0.backend.zero(queue, start, span.len()) };
                device.finish_transfer(site, queue, started);
            };
            self.step(table, slot, Use::FirstWrite, site, queue, zero);
        } else {
            self.note_clause(&mut table[slot], queue);
        }
        self.health().map(|()| address as *mut c_void)
    }

    /// Leaves a data clause. Nothing happens if the data is absent or its counter is zero.
    ///
    /// # Safety
    /// If the flags copy, the section stays writable and unused until `queue` has made the copy.
    pub unsafe fn unmap(
        &self,
        site: Site,
        queue: Queue,
        section: &Section,
        flags: Flags,
    ) -> Result<()> {
        if !self.has_separate_memory() || section.is_empty() {
            return Ok(());
        }
        let mut table = lock(&self.0.table);
        let Some(slot) = resolve(&mut table, site, section, flags)? else { return Ok(()) };
        let mapping = &mut table[slot];
        // Only `acc_unmap_data` takes away the count that `acc_map_data` gave.
        let floor = u64::from(mapping.is_borrowed && flags.contains(Flags::DYNAMIC));
        let count = mapping.counter(flags);
        if *count == 0 {
            return Ok(());
        }
        let is_final = flags.contains(Flags::DYNAMIC | Flags::FINALIZE);
        *count = if is_final { floor } else { floor.max(*count - 1) };
        self.note_clause(mapping, queue);
        if mapping.structured == 0 && mapping.dynamic == 0 {
            let copied = flags.contains(Flags::COPY_OUT).then_some(section);
            // SAFETY: the caller's promise.
            unsafe { self.release(table, slot, site, queue, copied) };
        } else if flags.contains(Flags::COPY_OUT)
            && (flags.contains(Flags::ALWAYS) || mapping.is_cover)
        {
            // SAFETY: the caller's promise.
            unsafe { self.transfer(table, slot, EventKind::ToHost, site, queue, section) };
        }
        self.health()
    }

    /// # Safety
    /// As for [`Self::unmap`].
    unsafe fn release(
        &self,
        mut table: MutexGuard<Table>,
        slot: Slot,
        site: Site,
        queue: Queue,
        copied: Option<&Section>,
    ) {
        if queue == Queue::Sync {
            table.add_launches_as_users(slot);
        }
        let mapping = table.remove(slot);
        let transfer =
            copied.map(|copied| Transfer::new(EventKind::ToHost, copied.clone(), &mapping));
        let address = mapping.placement.device;
        let work = move |device: &Self, site: Site| {
            if let Some(transfer) = transfer {
                // SAFETY: the caller's promise, and the device memory is freed only below.
                unsafe { transfer.run(device, site, queue) };
            }
            device.0.backend.free(address, site);
        };
        let awaited = mapping.awaited_by(Use::Release);
        match queue {
            Queue::Sync => self.run_now(table, &awaited, site, work),
            Queue::Async(number) => drop(self.defer(number, awaited, site, work)),
        }
    }

    /// `update device` with [`Flags::COPY_IN`], and `update self` with [`Flags::COPY_OUT`].
    ///
    /// # Safety
    /// As for [`Self::map`] or [`Self::unmap`], whichever copies in that direction.
    pub unsafe fn update(
        &self,
        site: Site,
        queue: Queue,
        section: &Section,
        flags: Flags,
    ) -> Result<()> {
        let kind = match (flags.contains(Flags::COPY_IN), flags.contains(Flags::COPY_OUT)) {
            (true, false) => EventKind::ToDevice,
            (false, true) => EventKind::ToHost,
            _ => return Err(Error::invalid(site, "an update needs exactly one direction")),
        };
        if !self.has_separate_memory() || section.is_empty() {
            return Ok(());
        }
        let mut table = lock(&self.0.table);
        match resolve(&mut table, site, section, Flags::NONE)? {
            // SAFETY: the caller's promise.
            Some(slot) => unsafe { self.transfer(table, slot, kind, site, queue, section) },
            None if flags.contains(Flags::IF_PRESENT) => {}
            None => return Err(self.not_present(site, section)),
        }
        self.health()
    }

    /// # Safety
    /// As for [`Self::update`].
    unsafe fn transfer(
        &self,
        table: MutexGuard<Table>,
        slot: Slot,
        kind: EventKind,
        site: Site,
        queue: Queue,
        section: &Section,
    ) {
        let transfer = Transfer::new(kind, section.clone(), &table[slot]);
        // SAFETY: the caller's promise, and `step` keeps the device memory alive.
        let work = move |device: &Self, site: Site| unsafe { transfer.run(device, site, queue) };
        self.step(table, slot, Use::Transfer, site, queue, work);
    }

    /// The device address of the section's first element, shifted as the lowest mapping that
    /// overlaps the section is. Absent data keeps its host address, or with [`Flags::PRESENT`] is
    /// an error.
    pub fn device_address(
        &self,
        site: Site,
        section: &Section,
        flags: Flags,
    ) -> Result<*mut c_void> {
        let host = section.first;
        if !self.has_separate_memory() || host == 0 {
            return Ok(host as *mut c_void);
        }
        let is_required = flags.contains(Flags::PRESENT) && !flags.contains(Flags::IF_PRESENT);
        match lock(&self.0.table).find_any(section.span.start, section.span.len()) {
            Some(placement) => Ok(placement.translate(host) as *mut c_void),
            None if is_required && !section.is_empty() => Err(self.not_present(site, section)),
            None => Ok(host as *mut c_void),
        }
    }

    /// Whether one mapping holds all of the section, or its address if it is empty.
    pub fn holds(&self, section: &Section) -> bool {
        let span = section.span.start..section.span.end.max(section.span.start.saturating_add(1));
        !self.has_separate_memory()
            || !span.is_empty() && matches!(lock(&self.0.table).find(&span), Lookup::Present(_))
    }

    /// The host address that is mapped to a device address. It takes time linear in the mappings.
    pub fn host_address(&self, address: *const c_void) -> Option<*mut c_void> {
        if !self.has_separate_memory() {
            return Some(address.cast_mut());
        }
        let table = lock(&self.0.table);
        table.slots().find_map(|slot| {
            let placement = &table[slot].placement;
            let offset = (address as usize).checked_sub(placement.device)?;
            (offset < placement.host.len()).then(|| (placement.host.start + offset) as *mut c_void)
        })
    }

    #[cold]
    pub(crate) fn not_present(&self, site: Site, section: &Section) -> Error {
        Error::new(ErrorKind::NotPresent, site, |subject| {
            let extent = extent(&section.span);
            format!("{subject} is not present on the `{}` device ({extent})", self.device_type())
        })
    }
}

/// The mapping whose counter a clause on `section` changes, or none if the data is absent. The
/// section must not be empty.
pub(super) fn resolve(
    table: &mut Table,
    site: Site,
    section: &Section,
    flags: Flags,
) -> Result<Option<Slot>> {
    match table.find(&section.span) {
        Lookup::Present(slot) => Ok(Some(slot)),
        _ if section.overflows() => Err(Error::new(ErrorKind::InvalidArgument, site, |subject| {
            format!("{subject} is larger than the address space; is a bound negative?")
        })),
        Lookup::Absent => Ok(None),
        Lookup::Partly(slot) => resolve_part(table, slot, site, &section.span, flags).map(Some),
    }
}

fn resolve_part(
    table: &Table,
    first: Slot,
    site: Site,
    span: &Range<usize>,
    flags: Flags,
) -> Result<Slot> {
    // A kernel has one base address for the variable, which cannot fit two mappings.
    let second = table.overlapping(span).nth(1);
    // A present part stands for the whole variable only if an explicit clause mapped that part.
    if flags.contains(Flags::IMPLICIT) && second.is_none() && !table[first].is_implicit {
        return Ok(first);
    }
    let describe = |slot: Slot| {
        let placement = &table[slot].placement;
        let offset = placement.host.start.wrapping_sub(span.start) as isize;
        let (bytes, origin) = (placement.host.len(), &placement.origin);
        let subject = origin.subject();
        format!("{bytes} bytes at offset {offset} were mapped as {subject}{}", origin.place())
    };
    let parts = [first].into_iter().chain(second).map(describe).collect::<Vec<_>>().join(", and ");
    Err(Error::new(ErrorKind::PartlyPresent, site, |subject| {
        format!("{subject} is only partly present ({}): {parts}", extent(span))
    }))
}

fn extent(span: &Range<usize>) -> String {
    format!("{} bytes at {:#x}", span.len(), span.start)
}
