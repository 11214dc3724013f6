//! What differs between devices.

pub mod check;
mod host;
mod system;

use crate::{DeviceType, Error, ErrorKind, Result, Site, site::Origin, table::Table};
use std::{
    ops::Range,
    ptr,
    sync::{Arc, Mutex},
};

/// A device address equals its host address modulo this, so code may assume the host's alignment.
pub const ALIGNMENT: usize = 64;

/// A device's memory and its way to run a kernel. The table and the queues are common to all.
pub trait Backend: Send + Sync {
    fn has_separate_memory(&self) -> bool;

    /// The total and the free bytes.
    fn memory(&self) -> (usize, usize);

    /// Whether the device could take a new total.
    fn limit_memory(&self, _bytes: usize) -> bool {
        false
    }

    /// Memory that starts `offset` bytes past a multiple of [`ALIGNMENT`].
    fn allocate(&self, bytes: usize, offset: usize, owner: Owner) -> Option<usize>;

    /// `address` is from `allocate`. Dropping the backend frees what is left.
    fn free(&self, address: usize, site: Site);

    /// Whether a kernel could use all of `range`.
    fn holds(&self, range: &Range<usize>) -> bool;

    /// # Safety
    /// Each range is valid, in host memory or in this device's.
    unsafe fn copy(&self, to: usize, from: usize, bytes: usize) {
        // SAFETY: the caller's promise, and the device's memory is the process's own.
        unsafe { ptr::copy(from as *const u8, to as *mut u8, bytes) }
    }

    /// # Safety
    /// The range is in this device's memory.
    unsafe fn zero(&self, address: usize, bytes: usize) {
        // SAFETY: as for `copy`.
        unsafe { ptr::write_bytes(address as *mut u8, 0, bytes) }
    }

    /// Runs a kernel to its end.
    fn launch(&self, launch: &Launch, kernel: &mut dyn FnMut());
}

/// Whom device memory is for.
#[derive(Clone)]
pub enum Owner {
    Mapping(Arc<Origin>),
    Buffer(Arc<Origin>),
}

/// What a running kernel may ask about.
pub struct Launch<'a> {
    /// Its variable is the kernel's name.
    pub site: Site<'a>,
    pub arguments: Range<usize>,
    pub table: &'a Mutex<Table>,
    /// The table's clock when the kernel was queued.
    pub time: u64,
}

pub fn exists(device_type: DeviceType) -> bool {
    matches!(device_type, DeviceType::Host | DeviceType::Check)
}

pub fn open(site: Site, device_type: DeviceType) -> Result<Box<dyn Backend>> {
    match device_type {
        DeviceType::Host => Ok(Box::<host::Host>::default()),
        DeviceType::Check => Ok(Box::new(check::Check::new()?)),
        _ => Err(missing(site, device_type)),
    }
}

pub fn missing(site: Site, device_type: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::NoSuchDevice, site, |_| {
        format!("there is no `{device_type}` device; the devices are `host` and `check`")
    })
}
