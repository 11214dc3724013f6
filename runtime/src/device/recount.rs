//! The short way through a synchronous clause that only changes a counter. Most clauses in a
//! program's inner loops do, so it builds no section and no site.

use super::Device;
use crate::{Flags, lock};

impl Device {
    /// Enters a clause and gives the device address of `start`, or changes nothing.
    #[inline(always)]
    pub(crate) fn count_up(&self, start: usize, end: usize, flags: Flags) -> Option<usize> {
        let mut table = self.has_separate_memory().then(|| lock(&self.0.table))?;
        let mapping = table.hinted(&(start..end))?;
        if flags.contains(Flags::ALWAYS) || !mapping.pending.is_empty() {
            return None;
        }
        *mapping.counter(flags) += 1;
        Some(mapping.placement.translate(start))
    }

    /// Leaves a clause, or changes nothing.
    #[inline(always)]
    pub(crate) fn count_down(&self, start: usize, end: usize, flags: Flags) -> Option<()> {
        let mut table = self.has_separate_memory().then(|| lock(&self.0.table))?;
        let mapping = table.hinted(&(start..end))?;
        let is_kept = mapping.structured > 1 || mapping.structured == 1 && mapping.dynamic > 0;
        (is_kept && !flags.contains(Flags::ALWAYS) && !flags.contains(Flags::DYNAMIC))
            .then(|| mapping.structured -= 1)
    }
}
