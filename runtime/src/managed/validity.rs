//! Which side has the present value of each byte of a buffer.

use std::{iter, ops::Range};

/// Where a byte's present value is. A byte that has no value yet counts as on both sides.
#[derive(Clone, Copy, PartialEq)]
pub enum Valid {
    Host,
    Device,
    Both,
}

/// The state of each byte in a range. One state for all of them takes no allocation.
pub struct Validity {
    whole: Range<usize>,
    first: Valid,
    /// The addresses at which the state changes, in order, each with the new state.
    changes: Vec<(usize, Valid)>,
}

impl Validity {
    pub fn new(whole: Range<usize>, first: Valid) -> Self {
        Self { whole, first, changes: Vec::new() }
    }

    pub fn fragments(&self) -> usize {
        self.changes.len() + 1
    }

    /// The state that follows the first `count` changes.
    fn after(&self, count: usize) -> Valid {
        self.changes[..count].last().map_or(self.first, |&(_, state)| state)
    }

    /// Sets the state of a part of the range, which must not be empty.
    pub fn set(&mut self, part: Range<usize>, state: Valid) {
        let from = self.changes.partition_point(|&(start, _)| start < part.start);
        let to = self.changes.partition_point(|&(start, _)| start <= part.end);
        let following = self.after(to);
        if part.start == self.whole.start {
            self.first = state;
        }
        let opening = (self.after(from) != state).then_some((part.start, state));
        let closing =
            (part.end < self.whole.end && following != state).then_some((part.end, following));
        self.changes.splice(from..to, opening.into_iter().chain(closing));
    }

    /// The first stretch of `part` that is in the state `wanted`.
    pub fn find(&self, part: &Range<usize>, wanted: Valid) -> Option<Range<usize>> {
        let from = self.changes.partition_point(|&(start, _)| start <= part.start);
        let later = self.changes[from..].iter().copied().take_while(|&(start, _)| start < part.end);
        let mut stretches = iter::once((part.start, self.after(from))).chain(later);
        let (start, _) = stretches.find(|&(_, state)| state == wanted)?;
        let end = stretches.next().map_or(part.end, |(next, _)| next);
        (start < end).then_some(start..end)
    }
}
