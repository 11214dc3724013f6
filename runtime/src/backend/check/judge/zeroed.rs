//! Arrays of zeros, which take over the memory of those that were dropped last.
//!
//! A directive in a loop maps the same sizes again and again. New pages for each mapping's shadow
//! would cost more in page faults than judging its kernel does.

use crate::{backend::system::Allocation, lock};
use std::{
    collections::VecDeque,
    marker::PhantomData,
    mem,
    ops::{Deref, RangeInclusive},
    slice,
    sync::Mutex,
};

/// The sizes that are kept. The C library keeps the pages of smaller ones itself.
const KEPT_SIZES: RangeInclusive<usize> = 64 << 10..=MOST_KEPT_BYTES;
const MOST_KEPT_BYTES: usize = 64 << 20;

static KEPT: Mutex<VecDeque<Allocation>> = Mutex::new(VecDeque::new());

pub struct Zeroed<T>(Allocation, PhantomData<T>);

impl<T> Zeroed<T> {
    /// # Safety
    /// Zeros are a value of `T`, which has a size and needs no more alignment than `malloc` gives.
    pub unsafe fn new(count: usize) -> Self {
        let bytes = count.saturating_mul(size_of::<T>());
        let mut kept = lock(&KEPT);
        let spare = kept.iter().rposition(|it| it.0.len() == bytes).and_then(|it| kept.remove(it));
        drop(kept);
        // SAFETY: the allocation is that long, and has no other owner.
        let spare = spare.inspect(|it| unsafe { (it.0.start as *mut u8).write_bytes(0, bytes) });
        Self(spare.unwrap_or_else(|| Allocation::zeroed(bytes)), PhantomData)
    }

    pub fn start(&self) -> usize {
        self.0.0.start
    }
}

impl<T> Deref for Zeroed<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the allocation holds that many values, by the promise of `new`.
        unsafe { slice::from_raw_parts(self.start() as *const T, self.0.0.len() / size_of::<T>()) }
    }
}

impl<T> Drop for Zeroed<T> {
    fn drop(&mut self) {
        if KEPT_SIZES.contains(&self.0.0.len()) {
            let mut kept = lock(&KEPT);
            kept.push_back(mem::replace(&mut self.0, Allocation(0..0)));
            while kept.iter().map(|it| it.0.len()).sum::<usize>() > MOST_KEPT_BYTES {
                kept.pop_front();
            }
        }
    }
}
