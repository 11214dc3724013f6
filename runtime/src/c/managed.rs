//! What generated host code calls for managed memory.

use super::{generated::PackedSite, on_device};
use crate::{Result, managed::with};
use melior_acc_abi::Usage;
use std::{ffi::c_void, ops::Range};

fn range(host: *mut c_void, bytes: usize) -> Range<usize> {
    host as usize..(host as usize).saturating_add(bytes)
}

pub fn macc_begin_frame() -> Result<()> {
    with(|managed| {
        managed.begin_frame();
        Ok(())
    })
}

pub fn macc_end_frame(site: PackedSite) -> Result<()> {
    with(|managed| managed.end_frame(site.get()))
}

pub fn macc_announce_call() -> Result<()> {
    with(|managed| {
        managed.announce_call();
        Ok(())
    })
}

pub fn macc_manage(site: PackedSite, host: *mut c_void, bytes: usize, usage: Usage) -> Result<()> {
    with(|managed| managed.manage(site.get(), range(host, bytes), usage))
}

pub fn macc_use_on_host(
    site: PackedSite,
    host: *mut c_void,
    bytes: usize,
    usage: Usage,
) -> Result<()> {
    let (site, range) = (site.get(), range(host, bytes));
    match usage.contains(Usage::CLAUSE) {
        true => on_device(|device| with(|managed| managed.name_in_clause(site, device, range))),
        false => with(|managed| managed.use_on_host(site, range, usage)),
    }
}

pub fn macc_use_on_device(
    site: PackedSite,
    host: *mut c_void,
    bytes: usize,
    usage: Usage,
) -> Result<*mut c_void> {
    let (site, range) = (site.get(), range(host, bytes));
    let address = on_device(|device| with(|it| it.use_on_device(site, device, range, usage)))?;
    Ok(address as *mut c_void)
}

pub fn macc_use_escaped(site: PackedSite) -> Result<()> {
    with(|managed| managed.use_escaped(site.get()))
}

pub fn macc_hand_over(site: PackedSite) -> Result<()> {
    with(|managed| managed.hand_over(site.get()))
}
