//! Recipes: how a region gets its own copy of a variable.

mod assign;
mod cache;
mod name;
mod rebind;
mod regions;

pub use crate::dialect::RecipeKind;
pub use assign::RecipeOptions;
pub(crate) use assign::{Replace, assign_recipes, variable_of};
pub use cache::{Recipe, Recipes};
pub(crate) use rebind::{Storage, bring_clauses_near, rebind, replace_inside};
