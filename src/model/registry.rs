//! The models of one context.

use super::{
    KernelPassing, OpModel, PointerLikeModel, StructModel, any_mappable::AnyMappableModel,
    native::NativeModel,
};
use crate::ffi::{AppendList, types::TypeClass};
use std::sync::atomic::{AtomicBool, Ordering};

#[derive(Default)]
pub struct Registry {
    pub pointer_like: AppendList<TypeClass, Attached<dyn PointerLikeModel>>,
    pub mappable: AppendList<TypeClass, Attached<dyn AnyMappableModel>>,
    pub structs: AppendList<TypeClass, Box<dyn StructModel>>,
    pub passing: AppendList<TypeClass, KernelPassing>,
    pub ops: AppendList<String, OpModel>,
}

pub struct Attached<Model: ?Sized> {
    pub model: Box<Model>,
    /// The C++ model that this one took over from.
    pub replaced: Option<NativeModel>,
    is_trusted: AtomicBool,
}

impl<Model: ?Sized> Attached<Model> {
    pub fn new(model: Box<Model>, replaced: Option<NativeModel>) -> Self {
        Self { model, replaced, is_trusted: AtomicBool::new(false) }
    }

    /// Whether what the model builds goes unverified.
    #[inline]
    pub fn is_trusted(&self) -> bool {
        self.is_trusted.load(Ordering::Relaxed)
    }

    pub fn trust(&self) {
        self.is_trusted.store(true, Ordering::Relaxed);
    }
}
