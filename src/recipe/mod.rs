//! Recipes, which say how a region gets its own copy of a variable.
//!
//! This folder creates and shares recipes, and makes a body use the copies. It learns all about a
//! type from that type's model, and knows no target, no schedule and no language.

mod alignment;
mod assign;
mod budget;
mod cache;
mod copy_views;
mod element_pointer;
mod name;
mod pointee;
mod rebind;
mod rebuild;
mod regions;
mod user_defined;

pub use crate::dialect::{Recipe, RecipeKind};
pub use assign::RecipeOptions;
pub(crate) use assign::{
    Replace, assign_recipes, assign_recipes_by_frame, retype_if_rebuilt, variable_of,
};
pub(crate) use budget::whole_size;
pub use cache::Recipes;
pub(crate) use pointee::check_pointee;
pub(crate) use rebind::{rebind_all, rebind_body};
pub(crate) use rebuild::reduction_of;
