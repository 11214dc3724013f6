//! One mapping for arrays that overlap, as two rows of a matrix or two pointers into one array do.

use super::Device;
use crate::{Flags, Queue, Result, Section, Site, lock, table::Lookup};
use std::ops::Range;

impl Device {
    /// Maps the union of each group of `spans` that overlap, if none of it is present. The clauses on
    /// them must follow: the last to leave ends the mapping, and each copies out its own elements.
    ///
    /// # Safety
    /// The spans stay readable until `queue` has copied them.
    pub(crate) unsafe fn cover(
        &self,
        site: Site,
        queue: Queue,
        mut spans: Vec<Range<usize>>,
    ) -> Result<()> {
        spans.retain(|span| span.start != 0 && !span.is_empty());
        spans.sort_unstable_by_key(|span| span.start);
        let mut spans = spans.into_iter().peekable();
        while let Some(mut union) = spans.next().filter(|_| self.has_separate_memory()) {
            let mut is_shared = false;
            while let Some(next) = spans.next_if(|next| next.start < union.end) {
                (union.end, is_shared) = (union.end.max(next.end), true);
            }
            if is_shared && matches!(lock(&self.0.table).find(&union), Lookup::Absent) {
                let section = Section::contiguous(union.start as *const u8, union.len());
                // SAFETY: the caller's promise, since the spans leave no gap in their union.
                unsafe { self.map(site, queue, &section, Flags::COPY_IN | Flags::IMPLICIT) }?;
                let mut table = lock(&self.0.table);
                if let Lookup::Present(slot) = table.find(&union) {
                    table[slot].structured -= 1;
                    table[slot].is_cover = true;
                }
            }
        }
        Ok(())
    }
}
