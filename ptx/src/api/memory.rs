//! Allocations, copies and fills.

use super::{Out, give, in_context, stream};
use crate::{Device, Result, Status, Stream, address, failure::lacking};
use std::{ptr, slice};

export! {
    fn cuMemGetInfo_v2(available: Out<usize>, total: Out<usize>) = in_context(|device| {
        give(available, device.available_memory())?;
        give(total, device.settings.memory)
    });
    fn cuMemAlloc_v2(address: Out<u64>, bytes: usize) = in_context(|device| {
        give(address, device.allocate(bytes)?)
    });
    fn cuMemFree_v2(address: u64) = in_context(|device| {
        if address == 0 { Ok(()) } else { device.free(address) }
    });

    fn cuMemsetD8Async(to: u64, value: u8, count: usize, queue: u64) = in_context(|device| {
        fill(device, queue, to, &[value], count)
    });
    fn cuMemsetD32Async(to: u64, value: u32, count: usize, queue: u64) = in_context(|device| {
        fill(device, queue, to, &value.to_le_bytes(), count)
    });
    fn cuMemsetD8_v2(to: u64, value: u8, count: usize) = in_context(|device| {
        fill(device, 0, to, &[value], count)
    });
    fn cuMemsetD32_v2(to: u64, value: u32, count: usize) = in_context(|device| {
        fill(device, 0, to, &value.to_le_bytes(), count)
    });
}

/// Defines the two forms of a copy, whose ends must be on the device where that is given.
macro_rules! copies {
    ($($blocking:ident, $queued:ident: $ends:expr;)*) => {$(export! {
        fn $blocking(to: u64, from: u64, bytes: usize) = in_context(|device| {
            // SAFETY: the caller's buffers have this many bytes.
            unsafe { copy(device, Stream::DEFAULT, [to, from], $ends, bytes) }?;
            // A copy within the device returns at once in this form too.
            let is_within = is_on_device(to) && is_on_device(from);
            if is_within { Ok(()) } else { device.synchronize(Stream::DEFAULT) }
        });
        fn $queued(to: u64, from: u64, bytes: usize, queue: u64) = in_context(|device| {
            // SAFETY: the caller's buffers have this many bytes, and last until the copy is done.
            unsafe { copy(device, stream(queue)?, [to, from], $ends, bytes) }
        });
    })*};
}

copies! {
    cuMemcpy, cuMemcpyAsync: None;
    cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2: Some([true, false]);
    cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2: Some([false, true]);
    cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2: Some([true, true]);
}

fn is_on_device(address: u64) -> bool {
    address::space_of(address).is_some()
}

/// # Safety
/// An end that is on the host has `bytes` bytes, and a destination there lasts until it is written.
unsafe fn copy(
    device: &mut Device,
    stream: Stream,
    [to, from]: [u64; 2],
    ends: Option<[bool; 2]>,
    bytes: usize,
) -> Result {
    if bytes == 0 {
        return Ok(());
    }
    let actual = [to, from].map(is_on_device);
    if ends.is_some_and(|ends| ends != actual) || to == 0 || from == 0 {
        return Err(
            Status::InvalidValue.because(format!("it cannot copy from {from:#x} to {to:#x}"))
        );
    }
    match actual {
        [true, true] => device.copy(stream, to, from, bytes),
        [true, false] => {
            device.check_range(to, bytes)?;
            device.finish_downloads_to(from as usize, bytes)?;
            // SAFETY: the caller's promise. No download writes the buffer any more.
            let from = unsafe {
                slice::from_raw_parts(ptr::with_exposed_provenance(from as usize), bytes)
            };
            device.upload(stream, to, from)
        }
        // SAFETY: the caller's promise.
        [false, true] => unsafe {
            device.download(stream, ptr::with_exposed_provenance_mut(to as usize), from, bytes)
        },
        [false, false] => {
            Err(lacking(format!("copies within the host, as from {from:#x} to {to:#x}")))
        }
    }
}

fn fill(device: &mut Device, queue: u64, to: u64, element: &[u8], count: usize) -> Result {
    if count == 0 { Ok(()) } else { device.fill(stream(queue)?, to, element, count) }
}
