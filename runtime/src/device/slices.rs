//! Data clauses on slices. They are synchronous and touch no host memory but the slice, so they
//! are safe.

use super::Device;
use crate::{Flags, Queue, Result, Section, Site};

/// A type that may be copied to a device and back as bytes.
///
/// # Safety
/// It has no padding, and every pattern of bits is a valid value.
pub unsafe trait Plain: Copy {}

macro_rules! plain {
    ($($number:ty)*) => {$(
        // SAFETY: all the bits of a number are its value.
        unsafe impl Plain for $number {}
    )*};
}
plain!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);

// SAFETY: an array adds no padding to its elements.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}

impl Device {
    /// Enters a data clause, and returns the device address of the slice.
    pub fn enter<T: Plain>(&self, site: Site, data: &[T], flags: Flags) -> Result<*mut T> {
        let section = Section::of_slice(data);
        if let Some(address) = self.count_up(section.span.start, section.span.end, flags) {
            return Ok(address as *mut T);
        }
        // SAFETY: the slice is borrowed until the copy is done.
        unsafe { self.map(site, Queue::Sync, &section, flags) }.map(<*mut _>::cast)
    }

    /// Leaves a data clause.
    pub fn exit<T: Plain>(&self, site: Site, data: &mut [T], flags: Flags) -> Result<()> {
        let section = Section::of_slice(&raw mut *data);
        if self.count_down(section.span.start, section.span.end, flags).is_some() {
            return Ok(());
        }
        // SAFETY: the slice is borrowed mutably until the copy is done, and takes any bytes.
        unsafe { self.unmap(site, Queue::Sync, &section, flags) }
    }

    /// Copies present data to the device.
    pub fn update_device<T: Plain>(&self, site: Site, data: &[T]) -> Result<()> {
        // SAFETY: as for `enter`.
        unsafe { self.update(site, Queue::Sync, &Section::of_slice(data), Flags::COPY_IN) }
    }

    /// Copies present data to the host.
    pub fn update_self<T: Plain>(&self, site: Site, data: &mut [T]) -> Result<()> {
        let section = Section::of_slice(&raw mut *data);
        // SAFETY: as for `exit`.
        unsafe { self.update(site, Queue::Sync, &section, Flags::COPY_OUT) }
    }

    /// Whether all of the slice is on the device.
    pub fn is_present<T>(&self, data: &[T]) -> bool {
        self.holds(&Section::of_slice(data))
    }
}
