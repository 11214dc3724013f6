//! Counts the bytes of transfers that the other side has already, or never reads.
//!
//! This is done only for a profile. The bytes that a transfer changes count as unread from the
//! start, and come off its count when the other side first reads them.

use super::shadow::Shadow;
use crate::profile::Waste;
use std::{
    collections::{BTreeMap, HashMap},
    hash::{DefaultHasher, Hasher},
    ops::Range,
    sync::{Arc, atomic::Ordering::Relaxed},
};

/// Two values are compared in words of this size, since a number that changes keeps some bytes.
const WORD: usize = 8;
const MOST_DIGESTS: usize = 1 << 16;

/// The ranges that have arrived and have not been read, each with its start, by their ends.
#[derive(Default)]
pub struct Unread(BTreeMap<usize, (usize, Arc<Waste>)>);

impl Unread {
    /// Notes a read or a write of `range`.
    pub fn access(&mut self, range: Range<usize>, is_read: bool) {
        while let Some((&end, &(start, _))) = self.0.range(range.start + 1..).next()
            && start < range.end
        {
            let (_, waste) = self.0.remove(&end).expect("it was just found");
            if is_read {
                waste.unread.fetch_sub(end.min(range.end) - start.max(range.start), Relaxed);
            }
            if start < range.start {
                self.0.insert(range.start, (start, waste.clone()));
            }
            if range.end < end {
                self.0.insert(end, (range.end, waste));
            }
        }
    }

    pub fn read_all(&mut self) {
        self.access(0..usize::MAX, true);
    }

    pub fn around(&self, address: usize) -> impl Iterator<Item = Range<usize>> {
        let [below, above] =
            [self.0.range(..=address).next_back(), self.0.range(address + 1..).next()];
        below.into_iter().chain(above).map(|(&end, &(start, _))| start..end)
    }

    /// Counts a copy of `new` over `old`. Without `is_watched`, reads would not be seen.
    pub fn deliver(&mut self, old: &[u8], new: &[u8], waste: &Arc<Waste>, is_watched: bool) {
        let mut address = old.as_ptr() as usize;
        let mut words = old.chunks(WORD).zip(new.chunks(WORD)).peekable();
        while let Some((old, new)) = words.next() {
            let (is_same, mut bytes) = (old == new, old.len());
            while let Some((next, _)) = words.next_if(|(old, new)| (old == new) == is_same) {
                bytes += next.len();
            }
            if is_same {
                waste.known.fetch_add(bytes, Relaxed);
            } else if is_watched {
                self.access(address..address + bytes, false);
                self.0.insert(address + bytes, (address, waste.clone()));
                waste.unread.fetch_add(bytes, Relaxed);
            }
            address += bytes;
        }
    }
}

#[derive(Default)]
pub struct Ledger {
    pub on_device: Unread,
    pub on_host: Unread,
    pub is_kept: bool,
    /// For a range of the host, a digest of what its copy held when that was freed.
    digests: HashMap<(usize, usize), u64>,
}

fn digest(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

impl Ledger {
    pub fn awaits_kernel(&self) -> bool {
        !self.on_device.0.is_empty()
    }

    pub fn freed(&mut self, shadow: &Shadow) {
        self.on_device.access(shadow.data.clone(), false);
        if let Some(host) = shadow.host.filter(|_| self.is_kept) {
            if self.digests.len() >= MOST_DIGESTS {
                self.digests.clear();
            }
            let bytes = shadow.on_device(&(0..shadow.data.len()));
            self.digests.insert((host, bytes.len()), digest(bytes));
        }
    }

    /// Whether the device had these bytes for `host` when their last mapping ended, so that a data
    /// region around both mappings would spare the transfer.
    pub fn was_on_device(&mut self, host: usize, bytes: &[u8]) -> bool {
        self.digests.remove(&(host, bytes.len())).is_some_and(|old| old == digest(bytes))
    }
}
