//! Globals under `declare`, which each device maps before its next use.

use crate::{Device, Flags, Queue, Result, Section, lock, site::Origin};
use std::{
    collections::BTreeMap,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering},
    },
};

struct Global {
    origin: Origin,
    section: Section,
    flags: Flags,
}

/// The registered globals, numbered from 1 in order of registration. This is locked before any
/// table.
static GLOBALS: Mutex<BTreeMap<u64, Global>> = Mutex::new(BTreeMap::new());
static LAST_NUMBER: AtomicU64 = AtomicU64::new(0);

/// # Safety
/// The section is readable until it is unregistered.
pub unsafe fn register(origin: Origin, section: Section, flags: Flags) {
    let flags = flags & (Flags::COPY_IN | Flags::ZERO);
    let mut globals = lock(&GLOBALS);
    let number = LAST_NUMBER.fetch_add(1, Ordering::Relaxed) + 1;
    globals.insert(number, Global { origin, section, flags });
}

pub fn unregister<'a>(host: usize, devices: impl Iterator<Item = &'a Device>) -> Result<()> {
    let mut globals = lock(&GLOBALS);
    let found = globals.iter().rfind(|(_, global)| global.section.first == host);
    let number = found.map(|(&number, _)| number);
    let Some((number, global)) = number.and_then(|number| globals.remove_entry(&number)) else {
        return Ok(());
    };
    let holders: Vec<_> =
        devices.filter(|device| device.last_global().load(Ordering::Relaxed) >= number).collect();
    drop(globals);
    holders.into_iter().try_for_each(|device| {
        // SAFETY: nothing is copied.
        unsafe { device.unmap(global.origin.site(), Queue::Sync, &global.section, Flags::NONE) }
    })
}

#[inline]
pub fn are_mapped(device: &Device) -> bool {
    device.last_global().load(Ordering::Acquire) == LAST_NUMBER.load(Ordering::Relaxed)
}

#[inline]
pub fn map_new(device: &Device) -> Result<()> {
    if are_mapped(device) { Ok(()) } else { catch_up(device) }
}

#[cold]
fn catch_up(device: &Device) -> Result<()> {
    let (globals, last) = (lock(&GLOBALS), device.last_global());
    for (&number, global) in globals.range(last.load(Ordering::Relaxed) + 1..) {
        // SAFETY: `register` was promised that the global is readable.
        unsafe { device.map(global.origin.site(), Queue::Sync, &global.section, global.flags) }?;
        last.store(number, Ordering::Release);
    }
    last.store(LAST_NUMBER.load(Ordering::Relaxed), Ordering::Release);
    Ok(())
}

/// Runs `clear`, which empties the device's table, so that its next use maps all globals again.
pub fn forget_on(device: &Device, clear: impl FnOnce()) {
    let _globals = lock(&GLOBALS);
    device.last_global().store(0, Ordering::Release);
    clear();
}
