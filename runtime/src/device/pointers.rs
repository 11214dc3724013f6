//! Pointers that are in no mapping: those in a temporary, and those that a kernel has aimed.

use super::Device;
use crate::{EventKind, Queue, Result, Site, lock, section::overlaps, table::Placement};
use std::ffi::c_void;

const WORD: usize = size_of::<usize>();

/// The words ahead of the pointer in what a kernel leaves: whether it aimed the pointer, and the
/// lowest address and the length of the target.
const HEADER: usize = 3;

impl Device {
    /// Stores `target` at the device address `slot`. If there is an `owner`, `target` is a temporary
    /// that is freed with that one.
    ///
    /// # Safety
    /// No queued work uses the word at `slot`.
    pub(crate) unsafe fn aim(
        &self,
        site: Site,
        slot: *mut c_void,
        target: usize,
        owner: usize,
    ) -> Result<()> {
        if owner != 0 {
            lock(&self.0.owned_temporaries).entry(owner).or_default().push(target);
        }
        // SAFETY: the caller's promise.
        unsafe {
            self.copy(
                site,
                Queue::Sync,
                EventKind::ToDevice,
                slot,
                (&raw const target).cast(),
                WORD,
            )
        }
    }

    /// Waits for `queue`, and gives the host's pointer the aim that a kernel has left in `record`.
    ///
    /// # Safety
    /// The `bytes` at `holder` are writable, and `record` is as long after its header.
    pub(crate) unsafe fn fetch_pointer(
        &self,
        site: Site,
        queue: Queue,
        record: *const c_void,
        (holder, bytes): (*mut c_void, usize),
    ) -> Result<()> {
        self.wait(Queue::Sync, queue)?;
        let mut words = vec![0_usize; HEADER + bytes.div_ceil(WORD)];
        // SAFETY: the caller's promise.
        unsafe {
            let to = words.as_mut_ptr().cast();
            self.copy(site, Queue::Sync, EventKind::ToHost, to, record, HEADER * WORD + bytes)?;
        }
        let [1, start, length, address, ..] = &mut words[..] else { return Ok(()) };
        let (table, target) = (lock(&self.0.table), *start..*start + (*length).max(1));
        // An address that no mapping holds is null, or the program's own to manage.
        let holds_target =
            |it: &&Placement| overlaps(&(it.device..it.device + it.host.len()), &target);
        if let Some(found) = table.slots().map(|slot| &table[slot].placement).find(holds_target) {
            *address = address.wrapping_sub(found.device).wrapping_add(found.host.start);
        }
        drop(table);
        // SAFETY: the caller's promise.
        unsafe {
            holder.copy_from_nonoverlapping(words[HEADER..].as_ptr().cast(), bytes);
            self.attach_again(site, &(holder as usize..holder as usize + bytes))
        }
    }
}
