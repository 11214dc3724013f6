//! What a device tells the judge of `check`. On any other device, and in a program that was not
//! compiled for `check`, none of this does anything.

use super::Device;
use crate::{
    EventKind, Finding, Flags, Queue, Section, Site,
    backend::check::judge::{Judge, Piece},
    profile::Waste,
};
use std::sync::Arc;

impl Device {
    /// Gives the mistakes that `check` has found since the last call, in the order in which they
    /// first showed. Other devices find none. What is not taken is printed when the device or the
    /// process ends, and so is what has waited for more than a second.
    pub fn take_findings(&self) -> Vec<Finding> {
        self.0.judge.as_ref().map(|judge| judge.take_findings()).unwrap_or_default()
    }

    #[inline]
    pub(crate) fn judge(&self) -> Option<&Judge> {
        self.0.judge.as_deref().filter(|judge| judge.is_on())
    }

    /// Lets a queue catch up with compiled code, so that the judge sees both in the program's order.
    #[inline]
    pub(crate) fn keep_in_step(&self, queue: Queue) {
        if queue != Queue::Sync
            && let Some(judge) = self.judge().filter(|_| !Queue::is_serving())
            && let Some(ticket) = self.0.queues.unfinished(queue)
        {
            judge.wait_until(|limit| ticket.wait_for(limit));
        }
    }

    /// Notes that the program has made `waiter` wait for one queue, or else for all.
    pub(super) fn note_wait(&self, waiter: Queue, awaited: Option<Queue>) {
        self.judge().inspect(|judge| judge.waited(waiter, awaited));
    }

    /// # Safety
    /// As for [`Judge::transfer`], whose arguments these are.
    pub(super) unsafe fn note_transfer(
        &self,
        what: (Site, EventKind),
        host: Option<&Section>,
        for_each_piece: impl FnOnce(&mut dyn FnMut(Piece)),
    ) -> Option<Arc<Waste>> {
        // SAFETY: the caller's promise.
        unsafe { self.judge()?.transfer(what, host, self.0.activity.is_profiled(), for_each_piece) }
    }

    /// Whether the judge must hear that a clause with these flags has not made the `copy`.
    #[inline]
    pub(super) fn minds_idle(&self, flags: Flags, copy: Flags) -> bool {
        flags.contains(copy) && !flags.contains(Flags::IMPLICIT) && self.judge().is_some()
    }

    /// Notes a clause that only counted on the mapping at `device`.
    pub(super) fn note_idle(&self, site: Site, device: usize, flags: Flags, copy: Flags) {
        if let Some(judge) = self.judge().filter(|_| self.minds_idle(flags, copy)) {
            judge.moved_nothing(site, device, copy == Flags::COPY_IN);
        }
    }
}
