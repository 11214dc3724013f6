//! Failures of queued work that no running call is there to return. A later wait returns each.

use super::Device;
use crate::{Error, Queue, Result, ledger, lock};
use std::sync::Weak;

pub(super) struct Unreported {
    error: Error,
    queue: Queue,
    /// The address of the kernel's description, or 0 for a closure.
    pub kernel: usize,
    /// The thread that queued the work, unless any may have its failure.
    thread: Weak<()>,
}

impl Device {
    pub(crate) fn keep_failure(&self, error: Error, queue: Queue, kernel: usize, thread: Weak<()>) {
        let mut failures = lock(&self.0.failures);
        // One is enough to tell a thread that a queue's results are wrong.
        if !failures.iter().any(|old| old.queue == queue && old.thread.ptr_eq(&thread)) {
            failures.push(Unreported { error, queue, kernel, thread });
        }
    }

    /// Fails with a failure of this thread's work. It takes another living thread's only if that is
    /// on the queue that was `awaited`.
    pub(super) fn take_failure(&self, awaited: Queue) -> Result<()> {
        let mut failures = lock(&self.0.failures);
        let is_own = |it: &Unreported| it.thread.ptr_eq(&ledger::this_thread());
        let is_fit = |it: &Unreported| it.queue == awaited || it.thread.strong_count() == 0;
        let found = failures.iter().position(is_own).or_else(|| failures.iter().position(is_fit));
        found.map_or_else(|| self.health(), |index| Err(failures.remove(index).error))
    }

    /// Fails with a failure of any thread's work.
    pub(crate) fn take_any_failure(&self) -> Result<()> {
        let first = lock(&self.0.failures).drain(..).next();
        first.map_or_else(|| self.health(), |first| Err(first.error))
    }
}
