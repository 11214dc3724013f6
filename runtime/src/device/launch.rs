//! Running kernels, and waiting for queues.

use super::Device;
use crate::{
    Error, ErrorKind, EventKind, Queue, Result, Site, backend::Launch, lock, queue::Ticket,
};
use std::{
    ops::Range,
    panic::{AssertUnwindSafe, catch_unwind},
    thread,
    time::Duration,
};

const POLL_INTERVAL: Duration = Duration::from_micros(50);

impl Device {
    /// Runs `kernel` as device code, in the queue's order. The site's variable is its name.
    /// On `nvidia` and `opencl` it runs on the host, and cannot use device addresses.
    ///
    /// If a queued kernel panics, the next synchronous wait returns an error.
    pub fn launch(&self, site: Site, queue: Queue, kernel: impl FnOnce() + Send + 'static) {
        self.launch_with(site, queue, 0..0, kernel);
    }

    /// Like [`Self::launch`], for a kernel that may also access its argument block at `arguments`.
    pub(crate) fn launch_with(
        &self,
        site: Site,
        queue: Queue,
        arguments: Range<usize>,
        kernel: impl FnOnce() + Send + 'static,
    ) {
        let mut table = lock(&self.0.table);
        let time = table.clock();
        let work = move |device: &Self, site: Site| {
            let state = &*device.0;
            let launch = Launch { site, arguments, table: &state.table, time };
            let mut kernel = Some(kernel);
            let mut once = || kernel.take().into_iter().for_each(|kernel| kernel());
            let run = || state.backend.launch(&launch, &mut once);
            let observed = || state.activity.observe(EventKind::Launch, site, queue, || 0, run);
            if queue == Queue::Sync {
                observed();
            } else if catch_unwind(AssertUnwindSafe(observed)).is_err() {
                let error = Error::new(ErrorKind::Execution, site, |_| "a kernel panicked".into());
                lock(&state.failure).get_or_insert(error);
            }
        };
        match queue {
            Queue::Sync => {
                drop(table);
                work(self, site);
            }
            Queue::Async(number) => table.note_launch(self.defer(number, Vec::new(), site, work)),
        }
    }

    /// Makes `waiter` wait for the work now on `awaited`. [`Queue::Sync`] is the calling thread.
    pub fn wait(&self, waiter: Queue, awaited: Queue) -> Result<()> {
        self.wait_for(waiter, Vec::from_iter(self.0.queues.unfinished(awaited)))
    }

    /// Makes `waiter` wait for the work now on every queue.
    pub fn wait_all(&self, waiter: Queue) -> Result<()> {
        self.wait_for(waiter, self.0.queues.all_unfinished())
    }

    fn wait_for(&self, waiter: Queue, tickets: Vec<Ticket>) -> Result<()> {
        let Queue::Async(number) = waiter else {
            tickets.iter().for_each(Ticket::wait);
            return lock(&self.0.failure).take().map_or_else(|| self.health(), Err);
        };
        if !tickets.is_empty() {
            self.0.queues.push(number, move || tickets.iter().for_each(Ticket::wait));
        }
        Ok(())
    }

    pub(super) fn finish_queued_work(&self) {
        self.0.queues.all_unfinished().iter().for_each(Ticket::wait);
    }

    /// Waits until one of the async queues has done its present work, and gives its index.
    pub fn wait_any(&self, queues: &[Queue]) -> Option<usize> {
        let tickets: Vec<_> = (queues.iter().enumerate())
            .filter(|&(_, &queue)| queue != Queue::Sync)
            .map(|(index, &queue)| (index, self.0.queues.unfinished(queue)))
            .collect();
        loop {
            let done =
                tickets.iter().find(|(_, ticket)| ticket.as_ref().is_none_or(Ticket::is_done));
            if done.is_some() || tickets.is_empty() {
                return done.map(|&(index, _)| index);
            }
            thread::sleep(POLL_INTERVAL);
        }
    }

    /// Whether a queue has done all its work.
    pub fn is_done(&self, queue: Queue) -> bool {
        self.0.queues.unfinished(queue).is_none()
    }

    /// Whether every queue has done all its work.
    pub fn is_all_done(&self) -> bool {
        self.0.queues.all_unfinished().is_empty()
    }
}
