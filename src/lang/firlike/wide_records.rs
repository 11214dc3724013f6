//! Remembers the wide records that are well formed, since each operation on one asks again.

use melior::ir::{Type, TypeLike};
use rustc_hash::FxHashMap;
use std::{
    cell::RefCell,
    sync::atomic::{AtomicUsize, Ordering},
};

/// A record of fewer fields is checked quickly enough.
const WIDE: usize = 32;

/// A context may reuse the addresses of an earlier one, so each load of the dialect starts afresh.
static LOADS: AtomicUsize = AtomicUsize::new(0);

#[derive(Default)]
struct Known {
    loads: usize,
    /// By the addresses of definition and type, the greatest depth at which each was checked.
    depths: FxHashMap<[usize; 2], usize>,
}

thread_local! {
    static KNOWN: RefCell<Known> = RefCell::default();
}

pub fn forget_all() {
    LOADS.fetch_add(1, Ordering::Relaxed);
}

pub fn remember(record: Type<'_>, field_count: usize, depth: usize) {
    if field_count >= WIDE && !is_known(record, depth) {
        KNOWN.with_borrow_mut(|known| known.depths.insert(key_of(record), depth));
    }
}

/// Whether `type` is a record that is known to be well formed when nested `depth` deep.
pub fn is_known(r#type: Type<'_>, depth: usize) -> bool {
    KNOWN.with_borrow_mut(|known| {
        let loads = LOADS.load(Ordering::Relaxed);
        if known.loads != loads {
            *known = Known { loads, ..Known::default() };
        }
        !known.depths.is_empty() && known.depths.get(&key_of(r#type)) >= Some(&depth)
    })
}

fn key_of(r#type: Type<'_>) -> [usize; 2] {
    [r#type.id().to_raw().ptr as usize, r#type.to_raw().ptr as usize]
}
