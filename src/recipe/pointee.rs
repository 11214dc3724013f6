//! Checks that a recipe for an opaque pointer makes the copy that a clause needs.
//!
//! All such recipes have the same type, so the type check of the dialect tells nothing. Our own
//! record their pointee. Of any other, only the size and the type of its allocation can be seen.

use super::Recipe;
use crate::{
    Acc, DataLayout, Error, Op, Result, Variable, constant_integer,
    dialect::RecipeRegion,
    ffi::llvm,
    ir::{bit_width, exits_of},
};
use melior::ir::{Type, ValueLike};

/// Fails if `recipe` is known to be for another pointee than that of `variable`.
pub fn check_pointee<'a>(acc: Acc<'a>, recipe: Recipe<'a>, variable: &Variable<'a>) -> Result<()> {
    let is_opaque = acc.is_opaque_pointer(variable.value.r#type());
    let Some(pointee) = acc.pointee_for(variable)?.filter(|_| is_opaque) else { return Ok(()) };
    let refuse = |own: String| {
        let section = if variable.bounds.is_empty() { "" } else { "section of " };
        let name = recipe.name();
        Err(Error::invalid(format!("the recipe {name:?} is for {own}, not a {section}`{pointee}`")))
    };
    let Some(init) = recipe.region(RecipeRegion::Init).entry() else { return Ok(()) };
    let rank = init.arguments().len().saturating_sub(1);
    let layout = DataLayout::at(Some(recipe.op()));
    let needed = acc.any_mappable(variable.value.r#type())?.size_in(variable, &layout)?;
    if let Some(own) = recipe.pointee() {
        if own != pointee && llvm::fields(pointee) != Some(vec![own]) {
            return refuse(format!("a `{own}`"));
        } else if rank != variable.bounds.len() {
            return refuse(format!("a `{own}` with {rank} bounds"));
        }
    }
    let copies = exits_of(recipe.region(RecipeRegion::Init)).into_iter();
    for mut allocation in copies.filter_map(|exit| Op::defining(exit.operand(0)?)) {
        if allocation.name() == "llvm.getelementptr" && recipe.pointee().is_some() {
            allocation = allocation.operand(0).and_then(Op::defining).unwrap_or(allocation);
        }
        let element = allocation.attribute("elem_type").and_then(llvm::type_in);
        let element = element.filter(|_| allocation.name() == "llvm.alloca");
        let count = allocation.operand(0).and_then(constant_integer);
        let Some((element, count)) = element.zip(count) else { continue };
        let room = layout.size_of(element).map(|size| size.saturating_mul(count as u64));
        let is_too_small = match needed {
            Some(needed) => room.is_some_and(|room| room < needed),
            // A fixed size may be the most that the program ever asks for, but one element is not.
            None => {
                recipe.pointee().is_some() || count == 1 && element == pointee && is_number(pointee)
            }
        };
        let is_number_of_its_own = is_number(element) && bit_width(element) != Some(8);
        if is_too_small || is_number_of_its_own && is_number(pointee) && element != pointee {
            return refuse(format!("{count} of `{element}`"));
        }
    }
    Ok(())
}

fn is_number(r#type: Type<'_>) -> bool {
    bit_width(r#type).is_some()
}
