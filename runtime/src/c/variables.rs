//! What generated host code calls when a construct allocates a variable or aims a pointer.

use super::{generated::PackedSite, holding, on_device, on_queue};
use crate::{Flags, Result, device::loan::Loan, ledger::Held};
use std::{ffi::c_void, ops::Range, slice};

fn span([start, bytes]: [usize; 2]) -> Range<usize> {
    start..if start == 0 { 0 } else { start + bytes }
}

pub unsafe fn macc_borrow(
    site: PackedSite,
    ranges: *const [usize; 2],
    count: usize,
) -> Result<*mut c_void> {
    // SAFETY: `ranges` is null or has `count` rows.
    let rows = (!ranges.is_null()).then(|| unsafe { slice::from_raw_parts(ranges, count) });
    let roots = rows.map(|rows| Vec::from_iter(rows.iter().copied().map(span)));
    // SAFETY: mapped data is live, and the construct alone uses it.
    let loan = on_device(|device| unsafe { device.borrow(site.get(), roots.as_deref()) })?;
    Ok(Box::into_raw(Box::new(loan)).cast())
}

pub unsafe fn macc_reallocated(
    site: PackedSite,
    loan: *mut Loan,
    ranges: &[[usize; 2]; 3],
    flags: Flags,
) -> Result<()> {
    on_device(|device| {
        if ranges[1] != ranges[2] {
            // SAFETY: `loan` is from `macc_borrow`, and has not been given back.
            device.note_move(site.get(), unsafe { &mut *loan }, ranges.map(span), flags);
        }
        Ok(())
    })
}

pub unsafe fn macc_give_back(site: PackedSite, loan: *mut Loan) -> Result<()> {
    // SAFETY: `loan` is from `macc_borrow`, and is given back once.
    on_device(|device| unsafe { device.give_back(site.get(), *Box::from_raw(loan)) })
}

pub unsafe fn macc_aim(
    site: PackedSite,
    slot: *mut c_void,
    target: *mut c_void,
    owner: *mut c_void,
) -> Result<()> {
    // SAFETY: `slot` is in a temporary that no kernel has been given yet.
    on_device(|device| unsafe {
        let owned = || (!owner.is_null()).then_some(Held::Temporary(target as usize));
        holding::cancel(device, Flags::NONE, owned);
        device.aim(site.get(), slot, target as usize, owner as usize)
    })
}

pub unsafe fn macc_fetch_pointer(
    site: PackedSite,
    queue: i64,
    record: *const c_void,
    pointer: *mut c_void,
    bytes: usize,
) -> Result<()> {
    let site = site.get();
    // SAFETY: the header's promise.
    on_queue(site, queue, |device, queue| unsafe {
        device.fetch_pointer(site, queue, record, (pointer, bytes))
    })
}
