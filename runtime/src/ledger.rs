//! What one of the JIT's calls holds on the devices, so that a failure can give it back.
//!
//! Only the C functions note what is held, so a mapping that Rust code made, or that the library
//! made for a global, is never in a ledger. A ledger also follows its call's work onto the queues.
//! Once a queued kernel has failed, the call's later kernels and copies to the host are skipped,
//! and its next use of the library fails.

use crate::{
    Device, Error, Flags, Queue, Result, Section, Site, device::cover::Cover, lock, queue::Ticket,
};
use melior_acc_recovery::{self as recovery, Failure, Land};
use std::{
    any::Any,
    cell::RefCell,
    collections::BTreeMap,
    ffi::c_void,
    mem,
    sync::{Arc, Mutex, OnceLock, Weak},
};

/// One thing that a call holds. They are given back in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Held {
    /// A count on the attachment of the pointer at this address.
    Attachment(usize),
    /// A structured count on the mapping that starts at this host address.
    Structured(usize),
    /// The same for the dynamic counter.
    Dynamic(usize),
    /// What `macc_cover` returned.
    Covers(usize),
    /// A mapping from `acc_map_data` at this host address.
    Borrowed(usize),
    /// What `macc_temporary` returned.
    Temporary(usize),
}

pub struct Ledger {
    /// This lets a kernel on `check` fail without a jump over the library's frames.
    pub land: Land,
    /// The thread that made the call, for as long as that lives.
    thread: Weak<()>,
    /// The failure of a queued kernel.
    failure: OnceLock<Error>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// How many times each thing is held, with its device.
    held: BTreeMap<(Held, usize), (Device, u64)>,
    /// The end of the call's work on each queue.
    queued: Vec<Ticket>,
    /// Passes the failure on to a later wait, should the call return without having met it.
    pass_on: Option<Box<dyn FnOnce() + Send>>,
    has_returned: bool,
}

thread_local! {
    /// On a queue's thread, the ledger of the call that queued the running work.
    static SERVED: RefCell<Option<Arc<Ledger>>> = const { RefCell::new(None) };
    static THIS_THREAD: Arc<()> = Arc::new(());
}

/// Stands for the calling thread. It has no strong count once that has ended.
pub fn this_thread() -> Weak<()> {
    THIS_THREAD.try_with(Arc::downgrade).unwrap_or_default()
}

impl Ledger {
    /// The ledger of the call that this thread is in, which is made on first use.
    #[inline]
    pub fn of_call() -> Option<Arc<Self>> {
        let new = |land| -> Arc<dyn recovery::Ledger> {
            let (failure, state) = Default::default();
            Arc::new(Self { land, thread: this_thread(), failure, state })
        };
        (recovery::ledger_or(new)? as Arc<dyn Any + Send + Sync>).downcast().ok()
    }

    /// The ledger of the call that this thread is in, or whose queued work it is doing.
    pub fn current() -> Option<Arc<Self>> {
        Self::of_call().or_else(|| SERVED.try_with(|served| served.borrow().clone()).ok()?)
    }

    /// Does queued work for the call that has `ledger`.
    pub fn serve(ledger: Option<Arc<Self>>, work: impl FnOnce()) {
        let before = SERVED.replace(ledger);
        work();
        SERVED.set(before);
    }

    /// Fails if a queued kernel of the call has.
    pub fn health(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// Whether the work that this thread is about to do comes after a failed kernel of its call.
    pub fn is_cancelled() -> bool {
        Self::current().is_some_and(|ledger| ledger.failure.get().is_some())
    }

    /// Records the failure of a queued kernel, whose description is at `kernel`.
    pub fn fail(&self, device: &Device, queue: Queue, kernel: usize, error: Error) {
        let mut state = lock(&self.state);
        if self.failure.set(error.clone()).is_err() {
            return;
        }
        let (device, thread) = (device.clone(), self.thread.clone());
        let pass_on = move || device.keep_failure(error, queue, kernel, thread);
        if state.has_returned { pass_on() } else { state.pass_on = Some(Box::new(pass_on)) }
    }

    pub fn note_queued(&self, ticket: &Ticket) {
        ticket.add_to(&mut lock(&self.state).queued);
    }

    pub fn add(&self, device: &Device, held: Held) {
        let (mut state, key) = (lock(&self.state), (held, device.identity()));
        state.held.entry(key).or_insert_with(|| (device.clone(), 0)).1 += 1;
    }

    /// Takes back one count, or with [`Flags::FINALIZE`] all. The caller's counts are not here.
    pub fn remove(&self, device: &Device, held: Held, flags: Flags) {
        let (mut state, key) = (lock(&self.state), (held, device.identity()));
        match state.held.get_mut(&key) {
            Some((_, count @ 2..)) if !flags.contains(Flags::FINALIZE) => *count -= 1,
            _ => drop(state.held.remove(&key)),
        }
    }
}

impl recovery::Ledger for Ledger {
    fn roll_back(&self, failure: Failure) -> Failure {
        let queued = mem::take(&mut lock(&self.state).queued);
        // Queued copies may still read or write the call's stack.
        queued.iter().filter(|_| !Queue::is_serving()).for_each(Ticket::wait);
        let held = mem::take(&mut *lock(&self.state)).held;
        for ((held, _), (device, count)) in held {
            // Only a device that has failed for good refuses, and it says so at its next use.
            (0..count).for_each(|_| _ = held.give_back(&device));
        }
        // A kernel was queued before the host came to fail.
        self.failure.get().cloned().map_or(failure, Failure::from)
    }

    fn commit(&self) {
        let mut state = lock(&self.state);
        let ended = mem::replace(&mut *state, State { has_returned: true, ..State::default() });
        ended.pass_on.into_iter().for_each(|pass_on| pass_on());
    }
}

impl Held {
    /// The count that a clause with these flags has on the mapping of `section`, if there is one.
    pub fn of_clause(device: &Device, section: &Section, flags: Flags) -> Option<Self> {
        let start = device.start_of_mapping(section, flags)?;
        Some(if flags.contains(Flags::DYNAMIC) {
            Self::Dynamic(start)
        } else {
            Self::Structured(start)
        })
    }

    /// Nothing is copied to the host.
    fn give_back(self, device: &Device) -> Result<()> {
        let (site, queue) = (Site::new("", ""), Queue::Sync);
        let first_byte = |start| Section::contiguous(start as *const u8, 1);
        // SAFETY: no clause copies, an attached pointer is readable until it is detached, and the
        // covers are the box of `macc_cover`, which the failed code will not use again.
        unsafe {
            match self {
                Self::Attachment(pointer) => device.detach(site, queue, pointer as _, Flags::NONE),
                Self::Structured(at) => device.unmap(site, queue, &first_byte(at), Flags::NONE)?,
                Self::Dynamic(at) => device.unmap(site, queue, &first_byte(at), Flags::DYNAMIC)?,
                Self::Covers(covers) => Box::from_raw(covers as *mut Vec<Cover>)
                    .into_iter()
                    .for_each(|cover| device.uncover(queue, cover.without_copies())),
                Self::Borrowed(host) => device.unmap_from(site, host as *const c_void)?,
                Self::Temporary(address) => device.free_in_order(site, queue, address as _)?,
            }
        }
        Ok(())
    }
}
