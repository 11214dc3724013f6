//! The operations that take or give back something on a device, as the running call's ledger sees
//! them.

use crate::{
    Device, Flags, Queue, Result, Section, Site,
    ledger::{Held, Ledger},
};
use std::ffi::c_void;

#[inline]
pub fn note(device: &Device, held: impl FnOnce() -> Option<Held>) {
    if let Some(ledger) = Ledger::of_call() {
        held().inspect(|&held| ledger.add(device, held));
    }
}

#[inline]
pub fn cancel(device: &Device, flags: Flags, held: impl FnOnce() -> Option<Held>) {
    if let Some(ledger) = Ledger::of_call() {
        held().inspect(|&held| ledger.remove(device, held, flags));
    }
}

/// # Safety
/// As for [`Device::map`].
pub unsafe fn map(
    device: &Device,
    site: Site,
    queue: Queue,
    section: &Section,
    flags: Flags,
) -> Result<*mut c_void> {
    // SAFETY: the caller's promise.
    let address = unsafe { device.map(site, queue, section, flags) }?;
    note(device, || Held::of_clause(device, section, flags));
    Ok(address)
}

/// # Safety
/// As for [`Device::unmap`].
pub unsafe fn unmap(
    device: &Device,
    site: Site,
    queue: Queue,
    section: &Section,
    flags: Flags,
) -> Result<()> {
    cancel(device, flags, || Held::of_clause(device, section, flags));
    // SAFETY: the caller's promise.
    unsafe { device.unmap(site, queue, section, flags) }
}

/// # Safety
/// As for [`Device::attach`].
pub unsafe fn attach(
    device: &Device,
    site: Site,
    queue: Queue,
    (pointer, bytes): (*const c_void, usize),
    target: Option<&Section>,
) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe { device.attach(site, queue, pointer, bytes, target) }?;
    note(device, || Some(Held::Attachment(pointer as usize)));
    Ok(())
}

/// # Safety
/// As for [`Device::detach`].
pub unsafe fn detach(
    device: &Device,
    site: Site,
    queue: Queue,
    pointer: *const c_void,
    flags: Flags,
) {
    cancel(device, flags, || Some(Held::Attachment(pointer as usize)));
    // SAFETY: the caller's promise.
    unsafe { device.detach(site, queue, pointer, flags) }
}
