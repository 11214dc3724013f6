#![doc = include_str!("../README.md")]
#![deny(unsafe_code)]
// Features are cut at module boundaries, so helpers that only their modules use are left over. The
// build with `tools`, which turns on the others, is the one that finds dead code.
#![cfg_attr(not(feature = "tools"), allow(dead_code, unused_imports))]

mod analysis;
mod codegen;
pub mod dialect;
pub mod directive;
mod error;
mod ffi;
mod ir;
mod lang;
pub mod language;
mod lower;
#[cfg(doctest)]
mod manual;
mod model;
mod offload;
mod outline;
pub mod passes;
mod recipe;
mod setup;
pub mod tools;

#[cfg(feature = "link")]
pub use codegen::link::link_arguments;
pub use codegen::{JitOptions, ObjectOptions};
pub use error::{Diagnostic, Error, ErrorKind, Result, SourceLocation};
pub use ffi::jit;
pub use ffi::{DataLayout, Op, Value, types::element_of};
pub use ir::{Acc, Builder, Comparison, OpBuilder, constant_integer};
#[allow(unused_imports, reason = "each public language is a feature")]
pub use lang::*;
pub use lower::HostStage;
pub use lower::target::DeviceTarget;
pub use lower::{
    DeviceOptions, HostOptions,
    report::{Finding, Remark},
};
pub use melior;
pub use melior_acc_abi as abi;
#[cfg(feature = "offload")]
pub use melior_acc_runtime::{self as runtime, Device, DeviceArray};
pub use model::{
    Allocation, AllocationRequest, DynamicType, Effect, KernelPassing, Lowering, Mappable,
    MappableModel, OpModel, Parameter, PointerLike, PointerLikeModel, Privatization, Reduction,
    ReductionOperator, Rewriter, Section, StaticSection, TypeCategory, Variable, View,
};
pub use model::{Behavior, Meaning, MemoryModel, Provenance, Storage, Subscript};
pub use model::{Language, Pointee, StructModel};
pub use offload::{HostReason, OffloadOptions, Offloaded, Placement};
pub use outline::{Kernel, KernelArgument, LiveIns, OutlineOptions, Rebuilt};
pub use recipe::{Recipe, RecipeKind, RecipeOptions, Recipes};
#[cfg(feature = "tools")]
pub use tools::acc_build_main;
pub use tools::{acc_opt_main, acc_opt_of_default_build};
