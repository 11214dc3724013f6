//! One device's findings, each counted and printed once.
//!
//! A finding is printed when the process or the device ends, so that its count is whole. A program
//! that reads stale data may never end, so one that has waited for a second is printed then.

use super::{Finding, FindingKind, Settings};
use crate::{fatal, lock};
use std::{
    collections::{HashMap, hash_map},
    ffi::c_int,
    sync::{
        Arc, Mutex, Once, Weak,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

const LONGEST_DELAY: Duration = Duration::from_secs(1);

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
    safe fn exit(status: c_int) -> !;
}

static LOGS: Mutex<Vec<Weak<Log>>> = Mutex::new(Vec::new());
static MUST_FAIL: AtomicBool = AtomicBool::new(false);

pub struct Log {
    pub settings: Settings,
    entries: Mutex<Entries>,
    has_unprinted: AtomicBool,
}

#[derive(Default)]
struct Entries {
    list: Vec<Finding>,
    /// The place in the list for each kind and pair of sites, or none if that is ignored.
    places: HashMap<(FindingKind, [u32; 2]), Option<usize>>,
    printed: usize,
    waiting_since: Option<Instant>,
}

impl Log {
    pub fn new(settings: Settings) -> Arc<Self> {
        let log =
            Arc::new(Self { settings, entries: Mutex::default(), has_unprinted: false.into() });
        let mut logs = lock(&LOGS);
        logs.retain(|log| log.strong_count() > 0);
        logs.push(Arc::downgrade(&log));
        log
    }

    /// Counts a finding between two sites, in either order. `describe` is called for the first.
    pub fn add(&self, kind: FindingKind, mut sites: [u32; 2], describe: impl FnOnce() -> Finding) {
        static AT_EXIT: Once = Once::new();
        sites.sort_unstable();
        let entries = &mut *lock(&self.entries);
        let place = match entries.places.entry((kind, sites)) {
            hash_map::Entry::Occupied(known) => *known.get(),
            hash_map::Entry::Vacant(slot) => {
                let finding = Some(describe()).filter(|it| !self.settings.ignores(it));
                let place = *slot.insert(finding.is_some().then_some(entries.list.len()));
                if let Some(finding) = finding {
                    entries.list.push(finding);
                    entries.waiting_since.get_or_insert_with(Instant::now);
                    self.has_unprinted.store(true, Ordering::Relaxed);
                    AT_EXIT.call_once(|| _ = atexit(print_all));
                }
                place
            }
        };
        place.inspect(|&place| entries.list[place].count += 1);
    }

    pub fn take(&self) -> Vec<Finding> {
        std::mem::take(&mut *lock(&self.entries)).list
    }

    pub fn print_overdue(&self) {
        let is_overdue = |since: Instant| since.elapsed() >= LONGEST_DELAY;
        if self.has_unprinted.load(Ordering::Relaxed)
            && lock(&self.entries).waiting_since.is_some_and(is_overdue)
        {
            self.print();
        }
    }

    fn print(&self) {
        let mut entries = lock(&self.entries);
        for finding in &entries.list[entries.printed..] {
            fatal::report(&format!("OpenACC finding: {finding}\n"));
            MUST_FAIL.fetch_or(self.settings.fails, Ordering::Relaxed);
        }
        (entries.printed, entries.waiting_since) = (entries.list.len(), None);
        self.has_unprinted.store(false, Ordering::Relaxed);
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        self.print();
    }
}

/// C's library goes on with the remaining handlers when one calls `exit`, so no output is lost.
extern "C" fn print_all() {
    let logs = lock(&LOGS).clone();
    logs.iter().filter_map(Weak::upgrade).for_each(|log| log.print());
    if MUST_FAIL.load(Ordering::Relaxed) {
        exit(1);
    }
}
