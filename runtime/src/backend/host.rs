//! The host as a device.

use super::{
    ALIGNMENT, Backend, Launch, Owner,
    system::{self, Allocation},
};
use crate::{Site, lock};
use std::{collections::BTreeMap, ops::Range, sync::Mutex};

#[derive(Default)]
pub struct Host {
    allocations: Mutex<BTreeMap<usize, Allocation>>,
}

impl Backend for Host {
    fn has_separate_memory(&self) -> bool {
        false
    }

    fn memory(&self) -> (usize, usize) {
        (system::total_memory(), system::free_memory())
    }

    fn allocate(&self, bytes: usize, offset: usize, _: Owner) -> Option<usize> {
        let allocation = Allocation::new(bytes.checked_add(ALIGNMENT + offset)?)?;
        let address = allocation.0.start.next_multiple_of(ALIGNMENT) + offset;
        lock(&self.allocations).insert(address, allocation);
        Some(address)
    }

    fn free(&self, address: usize, _: Site) {
        lock(&self.allocations).remove(&address);
    }

    fn holds(&self, range: &Range<usize>) -> bool {
        range.start != 0
    }

    fn launch(&self, _: &Launch, kernel: &mut dyn FnMut()) {
        kernel();
    }
}
