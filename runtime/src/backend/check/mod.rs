//! The `check` device: the host's processors, with separate memory and each access checked.
//!
//! It judges only the accesses that instrumented code reports, and may not change what a right
//! program computes.

mod blocks;
mod constants;
mod explain;
pub mod heap;
pub mod judge;
pub mod kernel;

use super::{Backend, Launch, Owner, parse_size, system};
use crate::{Error, Result, Site, lock};
use blocks::Blocks;
use constants::Constants;
use heap::Heap;
use judge::Judge;
use std::{
    env,
    ops::Range,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU32, Ordering},
    },
};

/// The byte that fills new memory. It reads as a huge integer or real of any size, and as no valid
/// address. A NaN would slip through a test such as `abs(error) > limit`.
const POISON: u8 = 0x7f;

const MEMORY_VARIABLE: &str = "MELIOR_ACC_CHECK_MEMORY";

/// Set once this may be the device of some thread. Host code that was compiled for it reads this on
/// entering each function.
pub static MAY_BE_CURRENT: AtomicU32 = AtomicU32::new(0);

pub struct Check {
    judge: Arc<Judge>,
    blocks: Mutex<Blocks>,
    heap: Mutex<Heap>,
    constants: Mutex<Constants>,
}

impl Check {
    pub fn new() -> Result<Self> {
        let capacity = match env::var_os(MEMORY_VARIABLE).filter(|value| !value.is_empty()) {
            None => system::total_memory(),
            Some(value) => value.to_str().and_then(parse_size).ok_or_else(|| {
                let message = format!("{value:?} is not a size such as 4096, 64K, 16M or 2G");
                Error::invalid(Site::new(MEMORY_VARIABLE, ""), message)
            })?,
        };
        let (judge, blocks) = (Arc::new(Judge::new()?), Blocks::new(capacity).into());
        MAY_BE_CURRENT.store(1, Ordering::Relaxed);
        Ok(Self { judge, blocks, heap: Mutex::default(), constants: Mutex::default() })
    }
}

impl Backend for Check {
    fn has_separate_memory(&self) -> bool {
        true
    }

    fn judge(&self) -> Option<Arc<Judge>> {
        Some(self.judge.clone())
    }

    fn memory(&self) -> (usize, usize) {
        let blocks = lock(&self.blocks);
        (blocks.capacity, blocks.free_bytes())
    }

    fn limit_memory(&self, bytes: usize) -> bool {
        lock(&self.blocks).capacity = bytes;
        true
    }

    fn allocate(&self, bytes: usize, offset: usize, owner: Owner) -> Option<usize> {
        let address = lock(&self.blocks).allocate(bytes, offset, owner.clone())?;
        if self.judge.is_on() {
            let (Owner::Mapping(origin) | Owner::Buffer(origin)) = &owner;
            self.judge.allocated(address..address + bytes, origin);
        }
        if bytes >= blocks::LARGE {
            system::populate(&(address..address + bytes));
        }
        // SAFETY: the memory is new, and nobody else has its address yet.
        unsafe { (address as *mut u8).write_bytes(POISON, bytes) };
        Some(address)
    }

    fn free(&self, address: usize, site: Site) {
        self.judge.freed(address, site);
        lock(&self.blocks).free(address, site);
    }

    fn forget(&self, _: &[Range<usize>]) {
        *lock(&self.constants) = Constants::default();
    }

    fn holds(&self, range: &Range<usize>) -> bool {
        self.live_memory_around(range).is_some()
    }

    fn launch(&self, launch: &Launch, kernel: &mut dyn FnMut()) {
        kernel::run(self, launch, kernel);
    }
}

impl Check {
    fn live_memory_around(&self, range: &Range<usize>) -> Option<Range<usize>> {
        let block = lock(&self.blocks).live_around(range);
        block.or_else(|| lock(&self.heap).live_around(range))
    }
}
