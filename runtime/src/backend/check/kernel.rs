//! The kernel that this thread is running, and what it may touch.

use super::Check;
use crate::{Result, Site, backend::Launch, lock, section::covers};
use std::{cell::Cell, hint::black_box, ops::Range, ptr};

/// A running kernel. This value lives on the stack, where its address divides the kernel's frames
/// from its caller's.
pub struct Kernel<'a> {
    pub(super) device: &'a Check,
    pub(super) launch: &'a Launch<'a>,
}

thread_local!(static RUNNING: Cell<*const ()> = const { Cell::new(ptr::null()) });

#[inline(never)]
pub(super) fn run(device: &Check, launch: &Launch, body: &mut dyn FnMut()) {
    struct Restore(*const ());
    impl Drop for Restore {
        fn drop(&mut self) {
            RUNNING.set(self.0);
        }
    }
    let kernel = Kernel { device, launch };
    let _restore = Restore(RUNNING.replace((&raw const kernel).cast()));
    // Were the body inlined, its variables could lie above `kernel`.
    black_box(body)();
}

pub fn is_running() -> bool {
    !RUNNING.get().is_null()
}

#[inline]
pub fn with_running<T>(work: impl FnOnce(&Kernel) -> T) -> Option<T> {
    // SAFETY: `run` sets the pointer only while its `Kernel` lives, further up this stack.
    unsafe { RUNNING.get().cast::<Kernel>().as_ref() }.map(work)
}

impl Kernel<'_> {
    /// Where the kernel was launched. The site's variable is its name.
    pub fn site(&self) -> Site<'_> {
        self.launch.site
    }

    /// The valid range around an access.
    pub fn check(&self, site: Site, access: Range<usize>, is_store: bool) -> Result<Range<usize>> {
        let valid = self.own_memory_around(&access);
        if let Some(valid) = valid.or_else(|| self.device.live_memory_around(&access)) {
            return Ok(valid);
        }
        let constants = lock(&self.device.constants).around(&access);
        match constants {
            Some(constants) if !is_store => Ok(constants),
            _ => Err(self.invalid_access(site, &access, is_store, constants.is_some())),
        }
    }

    pub fn global(&self, host: usize, bytes: usize) -> usize {
        let mut table = lock(self.launch.table);
        table.find_as_of(self.launch.time, host, bytes).map_or(host, |found| found.translate(host))
    }

    /// The kernel's stack frames or argument block, if one holds `range`.
    pub(super) fn own_memory_around(&self, range: &Range<usize>) -> Option<Range<usize>> {
        let below_callers = 0u8;
        let stack = &raw const below_callers as usize..ptr::from_ref(self) as usize;
        [stack, self.launch.arguments.clone()].into_iter().find(|own| covers(own, range))
    }

    /// Whether `address` is in or near device memory that the host allocated, or is the host
    /// address of mapped data.
    pub(super) fn belongs_to_mapping(&self, address: usize) -> bool {
        let is_device_memory = lock(&self.device.blocks).near(address).is_some();
        is_device_memory || self.global(address, 1) != address
    }
}
