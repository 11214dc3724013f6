//! The models of one context.

use super::{
    HostStage, KernelPassing, OpModel, PointerLikeModel, any_mappable::AnyMappableModel,
    native::NativeModel,
};
use crate::{
    Lowering,
    ffi::types::{TypeClass, TypeKey},
};
use rustc_hash::FxHashMap;
use std::{
    borrow::Borrow,
    iter,
    sync::{Mutex, OnceLock, atomic::AtomicBool},
};

#[derive(Default)]
pub struct Registry {
    pub pointer_like: AppendList<TypeClass, Attached<dyn PointerLikeModel>>,
    pub mappable: AppendList<TypeClass, Attached<dyn AnyMappableModel>>,
    pub passing: AppendList<TypeClass, KernelPassing>,
    pub ops: AppendList<String, OpModel>,
    pub host_lowerings: AppendList<HostStage, Box<dyn Lowering>>,
    /// How the names of recipes spell each type.
    pub type_names: Mutex<FxHashMap<TypeKey, String>>,
    /// Set in `acc-opt`, whose parser and pass manager verify whatever a step is given.
    pub is_input_verified: AtomicBool,
}

pub struct Attached<Model: ?Sized> {
    pub model: Box<Model>,
    /// The C++ model that this one took over from.
    pub replaced: Option<NativeModel>,
}

/// A short list that worker threads read without locking, and whose entries never move.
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
