//! Remembers the wide records that are well formed, since each operation on one asks again.

use melior::ir::{Type, TypeLike};
use rustc_hash::FxHashMap;
use std::{
    cell::RefCell,
    rc::Rc,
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
    fields: FxHashMap<[usize; 2], Rc<Fields>>,
}

/// The fields of a wide record, so that finding one does not read them all.
pub struct Fields {
    names: Vec<String>,
    /// The number of each, and the key of its type.
    by_name: FxHashMap<String, (usize, [usize; 2])>,
}

impl Fields {
    pub fn of(record: Type<'_>) -> Option<Rc<Self>> {
        let find = || KNOWN.with_borrow(|known| known.fields.get(&key_of(record)).cloned());
        is_known(record, 0).then(find)?
    }

    pub fn name(&self, number: usize) -> &str {
        &self.names[number]
    }

    /// The number of the field, if there is one of this name and type.
    pub fn number(&self, name: &str, r#type: Type<'_>) -> Option<usize> {
        self.by_name.get(name).filter(|field| field.1 == key_of(r#type)).map(|field| field.0)
    }
}

thread_local! {
    static KNOWN: RefCell<Known> = RefCell::default();
}

pub fn forget_all() {
    LOADS.fetch_add(1, Ordering::Relaxed);
}

pub fn remember(record: Type<'_>, fields: &[(String, Type<'_>)], depth: usize) {
    if fields.len() >= WIDE && !is_known(record, depth) {
        let names: Vec<String> = fields.iter().map(|(name, _)| name.clone()).collect();
        let types = fields.iter().map(|&(_, r#type)| key_of(r#type)).enumerate();
        let fields = Fields { by_name: names.iter().cloned().zip(types).collect(), names };
        KNOWN.with_borrow_mut(|known| {
            known.depths.insert(key_of(record), depth);
            known.fields.insert(key_of(record), fields.into());
        });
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
