#![doc = include_str!("../README.md")]
#![deny(unsafe_code)]

mod dialect;
pub mod directive;
mod error;
mod ffi;
#[cfg(feature = "firlike")]
pub mod firlike;
#[cfg(feature = "flang")]
pub mod flang;
#[cfg(any(feature = "firlike", feature = "flang"))]
mod fortran;
mod ir;
mod llvm_pointer;
mod lower;
mod memref;
mod model;
mod outline;
pub mod passes;
mod recipe;
mod setup;
mod tool;

pub use error::{Diagnostic, Error, ErrorKind, Result, SourceLocation};
pub use ffi::{DataLayout, Op, Value, types::element_of};
pub use ir::{Builder, Comparison, OpBuilder, constant_integer};
pub use lower::HostOptions;
pub use melior;
pub use model::{
    Acc, Allocation, AllocationRequest, DynamicType, Effect, HostStage, KernelPassing, Lowering,
    Mappable, MappableModel, OpModel, Parameter, PointerLike, PointerLikeModel, Privatization,
    Reduction, ReductionOperator, Section, StaticSection, TypeCategory, Variable, View,
};
pub use outline::{Kernel, KernelArgument, LiveIns, OutlineOptions, Rebuilt};
pub use recipe::{Recipe, RecipeKind, RecipeOptions, Recipes};
pub use tool::acc_opt_main;
