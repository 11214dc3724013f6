//! The process's read-only memory, which stands for a device's constant data.

use crate::section::covers;
use std::{fs, ops::Range};

/// The read-only ranges of `/proc/self/maps`, which is the only list that also has a JIT's
/// constants.
#[derive(Default)]
pub struct Constants(Vec<Range<usize>>);

impl Constants {
    /// The read-only range that holds `range`. A miss reads the list again, since code may have
    /// been loaded meanwhile. That costs little, because any other miss is an error.
    pub fn around(&mut self, range: &Range<usize>) -> Option<Range<usize>> {
        self.find(range).or_else(|| {
            let maps = fs::read("/proc/self/maps").unwrap_or_default();
            self.0 = String::from_utf8_lossy(&maps).lines().filter_map(read_only).collect();
            self.find(range)
        })
    }

    fn find(&self, range: &Range<usize>) -> Option<Range<usize>> {
        let next = self.0.partition_point(|constants| constants.end <= range.start);
        self.0.get(next).filter(|constants| covers(constants, range)).cloned()
    }
}

/// Parses a line such as `5600-5800 r--p ...`.
fn read_only(line: &str) -> Option<Range<usize>> {
    let (addresses, rest) = line.split_once(' ')?;
    let (start, end) = addresses.split_once('-')?;
    let parse = |address| usize::from_str_radix(address, 16).ok();
    rest.starts_with("r-").then_some(parse(start)?..parse(end)?)
}
