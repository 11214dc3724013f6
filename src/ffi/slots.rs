//! State that a context owns, and that worker threads read without locking.

use super::undone::Undone;
use std::{
    any::{Any, TypeId},
    borrow::Borrow,
    iter, ptr,
    sync::OnceLock,
};

/// One value of each type that is asked for.
#[derive(Default)]
pub struct Slots {
    values: AppendList<TypeId, Box<dyn Any + Send + Sync>>,
    /// Every handle is checked against this, so it takes no search.
    undone: Undone,
}

impl Slots {
    #[inline]
    pub fn undone(&self) -> &Undone {
        &self.undone
    }

    #[inline]
    pub fn get<T: Default + Send + Sync + 'static>(&self) -> &T {
        let slot = self.values.get(&TypeId::of::<T>()).map_or_else(|| self.add::<T>(), Box::as_ref);
        // SAFETY: the slot under the identifier of `T` holds a `T`.
        unsafe { &*ptr::from_ref(slot).cast() }
    }

    /// If threads race, the first entry wins for all of them.
    #[cold]
    fn add<T: Default + Send + Sync + 'static>(&self) -> &(dyn Any + Send + Sync) {
        self.values.push(TypeId::of::<T>(), Box::new(T::default()));
        self.values.get(&TypeId::of::<T>()).expect("the slot was just added").as_ref()
    }
}

/// A short list whose entries never move.
pub struct AppendList<Key, Value>(OnceLock<Box<(Key, Value, Self)>>);

impl<Key, Value> Default for AppendList<Key, Value> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<Key, Value> AppendList<Key, Value> {
    pub fn iter(&self) -> impl Iterator<Item = (&Key, &Value)> {
        let mut rest = self;
        iter::from_fn(move || {
            let (key, value, next) = rest.0.get()?.as_ref();
            rest = next;
            Some((key, value))
        })
    }

    pub fn get<Query: PartialEq + ?Sized>(&self, query: &Query) -> Option<&Value>
    where
        Key: Borrow<Query>,
    {
        self.iter().find(|(key, _)| (*key).borrow() == query).map(|(_, value)| value)
    }

    pub fn push(&self, key: Key, value: Value) {
        let mut entry = Box::new((key, value, Self::default()));
        let mut rest = self;
        while let Err(refused) = rest.0.set(entry) {
            entry = refused;
            rest = &rest.0.get().expect("a full slot refused the entry").2;
        }
    }
}

impl<Key, Value> Drop for AppendList<Key, Value> {
    /// Unlinks the entries one by one, since dropping the head would recurse.
    fn drop(&mut self) {
        let mut next = self.0.take();
        while let Some(mut entry) = next {
            next = entry.2.0.take();
        }
    }
}
