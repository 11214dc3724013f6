//! Removes what is left of the `acc` dialect once nothing needs it.

use super::data::forward_variable;
use crate::{
    Acc, Error, Op, Result, Value,
    dialect::{self, Clause},
    ffi::{Block, Region, Use, ValueExt, attribute, op_interface},
};
use melior::ir::{Type, TypeLike, ValueLike};

pub fn remove_the_rest<'a>(acc: Acc<'a>, module: Op<'a>) -> Result<()> {
    // Outside its region, a copy still has its original's shape.
    let reaches_data = |r#use: &Use<'a>| {
        op_interface::effects(r#use.user).is_none_or(|effects| !effects.is_empty())
            || r#use.user.results().any(|result| acc.is_variable_type(result.r#type()))
    };
    // Users come before what they use, and nested operations before their parents.
    for op in module.descendants_where(|&op| dialect::is_ours(op)).rev() {
        if let Some(stray) =
            Clause::of(op).and_then(|clause| clause.private().uses().into_iter().find(reaches_data))
        {
            return Err(Error::unsupported(
                "a private copy is used outside the region that has the clause",
            )
            .at(stray.user.location()));
        } else if dialect::is_data_entry(op) {
            forward_variable(op)?;
        } else if op.name() == "acc.routine" {
            op.erase();
        }
    }
    let dialect = acc.bounds_type().dialect();
    let is_ours = |r#type: Type<'a>| r#type.dialect() == dialect;
    for op in module.post_order_where(|_| true).into_iter().chain([module]) {
        if matches!(op.name(), "acc.bounds" | "acc.declare_enter")
            && !op.results().any(ValueExt::is_used)
        {
            op.erase();
            continue;
        }
        let mut arguments = op.regions().flat_map(Region::blocks).flat_map(Block::arguments);
        let has_our_type = |value: Value<'a>| is_ours(value.r#type());
        let is_declaration = op.regions().next().is_some_and(|body| body.entry().is_none());
        let declares_our_type = || {
            op.attribute("function_type")
                .is_some_and(|signature| signature.to_string().contains("!acc."))
        };
        if dialect::is_ours(op)
            || op.results().any(has_our_type)
            || arguments.any(has_our_type)
            || is_declaration && declares_our_type()
        {
            let message = format!(
                "`{}` cannot be lowered for the host here: `acc` values stay within directives",
                op.name()
            );
            return Err(Error::unsupported(message).at(op.location()));
        }
        for (name, value) in op.discardable_attributes() {
            if name.starts_with("acc.") || attribute::dialect_name(value) == "acc" {
                op.remove_attribute(&name);
            }
        }
    }
    Ok(())
}
