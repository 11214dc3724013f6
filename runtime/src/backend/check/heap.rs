//! Device code's own heap. It is the C library's, since a language's run-time library may free
//! what device code allocated, and the other way round.

use super::{
    POISON,
    blocks::{LARGE, QUARANTINE},
    kernel::{Kernel, with_running, with_trial},
};
use crate::{
    Result,
    backend::system::{self, Allocation},
    lock,
    section::covers,
};
use std::{
    collections::{BTreeMap, VecDeque},
    ffi::c_void,
    ops::Range,
};

/// Spare bytes after each allocation, so that a step past one does not land in the next.
const GAP: usize = 32;

#[derive(Default)]
pub struct Heap {
    /// The start and the end of each live allocation.
    live: BTreeMap<usize, usize>,
    quarantine: VecDeque<Allocation>,
}

impl Heap {
    pub fn live_around(&self, range: &Range<usize>) -> Option<Range<usize>> {
        self.live_near(range.start).filter(|live| covers(live, range))
    }

    pub fn live_near(&self, address: usize) -> Option<Range<usize>> {
        let (&start, &end) = self.live.range(..=address).next_back()?;
        (address < end.saturating_add(GAP)).then_some(start..end)
    }

    pub fn is_freed(&self, address: usize) -> bool {
        self.quarantine.iter().any(|freed| freed.0.start == address || freed.0.contains(&address))
    }

    /// Records an allocation. Any old one that it overlaps was freed by code that is not
    /// instrumented.
    fn insert(&mut self, range: Range<usize>) {
        while let Some((&start, &end)) = self.live.range(..range.end).next_back()
            && end > range.start
        {
            self.live.remove(&start);
        }
        self.live.insert(range.start, range.end);
    }
}

/// Allocates on the heap, or gives null. `alignment` must be a power of two.
pub fn allocate(alignment: usize, bytes: usize, is_zeroed: bool) -> *mut c_void {
    let padded = bytes.checked_add(GAP).and_then(|bytes| bytes.checked_next_multiple_of(alignment));
    let address = padded.map_or(std::ptr::null_mut(), |padded| match alignment {
        ..=16 => system::malloc(padded),
        _ => system::aligned_alloc(alignment, padded),
    });
    if !address.is_null() {
        // SAFETY: the allocation is new, and at least this long.
        unsafe { address.write_bytes(if is_zeroed { 0 } else { POISON }, bytes) };
        register(address as usize, bytes);
    }
    address
}

fn register(start: usize, bytes: usize) {
    with_running(|kernel| lock(&kernel.device.heap).insert(start..start + bytes));
}

pub fn adopt(start: usize, bytes: usize) {
    let range = start..start.saturating_add(bytes);
    with_running(|kernel| {
        let is_known = kernel.own_memory_around(&range).is_some()
            || lock(&kernel.device.heap).live_around(&range).is_some();
        // A mapped variable's host memory, or a range that leaves its block, stays an error.
        if start != 0 && !is_known && !kernel.belongs_to_mapping(start) {
            lock(&kernel.device.heap).insert(range);
        }
    });
}

/// Takes `address` off the heap. Gives its size, unless it is from uninstrumented code.
fn withdraw(kernel: &Kernel, address: usize) -> Result<Option<usize>> {
    with_trial(|trial| trial.forget(address));
    let mut heap = lock(&kernel.device.heap);
    if let Some(end) = heap.live.remove(&address) {
        return Ok(Some(end - address));
    }
    let is_freed = heap.is_freed(address);
    drop(heap);
    if is_freed || kernel.belongs_to_mapping(address) {
        return Err(kernel.invalid_free(address));
    }
    Ok(None)
}

/// # Safety
/// `address` is null or from the C library's heap, or it is an error that this recognizes.
pub unsafe fn free(address: *mut c_void) -> Result<()> {
    let start = address as usize;
    let quarantine = |kernel: &Kernel| {
        let Some(bytes) = withdraw(kernel, start)? else { return Ok(false) };
        let allocation = Allocation(start..start + bytes);
        if bytes >= LARGE {
            allocation.discard_contents();
        }
        let mut heap = lock(&kernel.device.heap);
        heap.quarantine.push_back(allocation);
        if heap.quarantine.len() > QUARANTINE {
            heap.quarantine.pop_front();
        }
        Ok(true)
    };
    if start != 0 && !with_running(quarantine).unwrap_or(Ok(false))? {
        // SAFETY: the caller's promise.
        unsafe { system::free(address) };
    }
    Ok(())
}

/// # Safety
/// As for [`free`].
pub unsafe fn reallocate(address: *mut c_void, bytes: usize) -> Result<*mut c_void> {
    if address.is_null() {
        return Ok(allocate(1, bytes, false));
    }
    let old_bytes =
        with_running(|kernel| withdraw(kernel, address as usize)).unwrap_or(Ok(None))?;
    // SAFETY: the caller's promise.
    let moved = unsafe { system::realloc(address, bytes.saturating_add(GAP)) };
    if moved.is_null() {
        old_bytes.inspect(|&old_bytes| register(address as usize, old_bytes));
        return Ok(moved);
    }
    if let Some(old_bytes) = old_bytes.filter(|&old_bytes| old_bytes < bytes) {
        // SAFETY: this is the part by which the allocation grew.
        unsafe { moved.byte_add(old_bytes).write_bytes(POISON, bytes - old_bytes) };
    }
    register(moved as usize, bytes);
    Ok(moved)
}
