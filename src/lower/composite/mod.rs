//! Takes apart the values that are made of several variables: structs, and views of an operation's
//! operands. This is a part of the prepare stage.
//!
//! A region is given the variables, and makes the value again from them. So the later stages, which
//! replace a variable by a private copy or a device's, need not know of such values. Nothing here
//! depends on the target, or on how a language lays a struct out.

mod clauses;
mod fields;
mod pointers;
mod views;

pub use pointers::{rebuild_pointers, share_fields};
pub use views::{check_copies, sink_views};

use crate::{
    Acc, Builder, Op, Result, Value,
    dialect::{DataEntry, DirectiveOp, Kind, PrivateClause},
    ffi::{Region, ValueExt},
    outline::outside_uses,
    recipe::rebind_all,
};
use fields::Fields;
use rustc_hash::FxHashMap;
use std::{collections::hash_map::Entry, iter};

/// Replaces each clause that names a struct by clauses that name its fields. Bodies are bound to
/// their clauses, before and after.
pub fn split_structs<'a>(acc: Acc<'a>, module: Op<'a>) -> Result<()> {
    if !acc.has_structs() {
        return Ok(());
    }
    let entries = clauses::unbind_structs(acc, module);
    let fields = Fields::of_all(acc, module)?;
    clauses::split(acc, &entries, &fields)?;
    for directive in replacers(module) {
        let inputs = |value| Some(fields.of(value)?.iter().map(|field| field.value).collect());
        make_inside(acc, directive, inputs, |top, value, inputs| {
            fields.assemble(top, value, inputs)
        })?;
    }
    fields.erase_unused();
    rebind_all(acc, module)
}

/// The directives in whose regions a variable may be replaced, the inner ones first.
fn replacers(module: Op<'_>) -> Vec<Op<'_>> {
    module.post_order_where(|op| match DirectiveOp::of(op).map(|directive| directive.kind) {
        Some(Kind::Loop) => !PrivateClause::all_on(op).is_empty(),
        Some(kind) => kind.is_compute() || kind == Kind::HostData,
        None => false,
    })
}

/// The clauses that hold in the region of `directive`.
fn clauses_around(directive: Op<'_>) -> impl Iterator<Item = DataEntry<'_>> {
    let around = iter::once(directive).chain(directive.ancestors());
    around.filter_map(DirectiveOp::of).flat_map(DirectiveOp::entries)
}

/// Makes again, at the top of the region, each value from outside for which there are `inputs`.
fn make_inside<'a>(
    acc: Acc<'a>,
    directive: Op<'a>,
    mut inputs: impl FnMut(Value<'a>) -> Option<Vec<Value<'a>>>,
    make: impl Fn(&Builder<'a>, Value<'a>, &[Value<'a>]) -> Result<Value<'a>>,
) -> Result<()> {
    let Some(body) = directive.regions().find_map(Region::entry) else { return Ok(()) };
    let top = Builder::new(acc, body.start(), directive.location());
    let mut made = FxHashMap::default();
    for (r#use, wanted) in outside_uses(directive) {
        // Chains of views can be longer than the stack is deep.
        let mut pending: Vec<(Value, Option<Vec<Value>>)> = vec![(wanted, None)];
        while let Some((value, ready)) = pending.pop() {
            if let Some(ready) = ready {
                let ready = Vec::from_iter(ready.iter().map(|input| made[&input.key()]));
                made.insert(value.key(), make(&top, value, &ready)?);
            } else if let Entry::Vacant(slot) = made.entry(value.key()) {
                // This also ends a cycle, which unreachable code may hold.
                slot.insert(value);
                let Some(inputs) = inputs(value) else { continue };
                pending.push((value, Some(inputs.clone())));
                pending.extend(inputs.into_iter().map(|input| (input, None)));
            }
        }
        r#use.set(made[&wanted.key()]);
    }
    Ok(())
}
