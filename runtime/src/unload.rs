//! Forgets code that is being unloaded.
//!
//! The library knows code only by the addresses of its globals, which the next module is likely to
//! get again. So whatever is kept under such an address must go here.

use crate::{Device, backend::gpu::images, exit, lock, queue::Ticket};
use std::{collections::BTreeMap, ops::Range, sync::Mutex};

/// The last launch on each queue of each kernel, by the address of its description.
static QUEUED: Mutex<BTreeMap<usize, Vec<Ticket>>> = Mutex::new(BTreeMap::new());

pub fn note_launch(kernel: usize, ticket: &Ticket) {
    ticket.add_to(lock(&QUEUED).entry(kernel).or_default());
}

/// `ranges` cover the code's globals.
pub fn unload(ranges: &[Range<usize>]) {
    if exit::has_begun() {
        return;
    }
    for range in ranges {
        let queued = Vec::from_iter(lock(&QUEUED).extract_if(range.clone(), |_, _| true));
        queued.iter().flat_map(|(_, tickets)| tickets).for_each(Ticket::wait);
    }
    ranges.iter().for_each(images::unload);
    Device::all().iter().for_each(|device| device.forget(ranges));
}
