//! The models of one context.

use super::{
    KernelPassing, OpModel, PointerLikeModel, StructModel, any_mappable::AnyMappableModel,
    native::NativeModel,
};
use crate::ffi::{AppendList, types::TypeClass};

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
    /// Whether what it builds goes unverified, which only the crate's own models earn.
    pub is_trusted: bool,
}
