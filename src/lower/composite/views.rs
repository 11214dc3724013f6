//! Views of several variables; see [`OpModel::view_of_operands`](crate::OpModel::view_of_operands).

use super::{clauses_around, make_inside, replacers};
use crate::{
    Acc, Builder, Error, Op, Result, Value,
    dialect::{DataEntry, PrivateClause},
    ffi::{Use, ValueExt},
    model::{Identity, ViewRoots},
    outline::outside_uses,
    recipe::rebind_all,
};
use melior::ir::ValueLike;
use rustc_hash::FxHashSet;

/// Repeats in each region the views of several variables that it uses, and the views of those. One
/// that a clause names stays outside, and so does a struct, which is a variable of its own.
/// Returns whether the module may have changed.
pub fn sink_views<'a>(acc: Acc<'a>, module: Op<'a>) -> Result<bool> {
    if !acc.has_views_of_operands() {
        return Ok(false);
    }
    for directive in replacers(module) {
        let mut roots = ViewRoots::of_parts(acc);
        let named = clauses_around(directive).map(|entry| roots.identity(entry.variable()));
        let named = FxHashSet::from_iter(named);
        let inputs = |value| {
            let op = Op::defining(value).filter(|&op| DataEntry::of(op).is_none())?;
            let (root, _) = roots.find(value);
            let is_sunk = acc.viewed_operands(root).is_some()
                && acc.as_struct(root.r#type()).is_none()
                && !named.contains(&Identity::of_root(root));
            (is_sunk && op.regions().len() == 0).then(|| op.operands().collect())
        };
        make_inside(acc, directive, inputs, repeat)?;
    }
    rebind_all(acc, module).map(|()| true)
}

pub fn repeat<'a>(
    builder: &Builder<'a>,
    value: Value<'a>,
    operands: &[Value<'a>],
) -> Result<Value<'a>> {
    let op = Op::defining(value).expect("a view is a result");
    let copy = builder.insert(op.copy())?;
    (0..).zip(operands).for_each(|(index, &operand)| Use { user: copy, index }.set(operand));
    let same = op.results().zip(copy.results()).find(|&(own, _)| own == value);
    Ok(same.expect("a view is a result").1)
}

/// Fails if a region has a private copy of a variable, and also uses a view of several variables
/// that leads to the original. It fails too for a copy of such a view, which is no copy of the
/// variables in it.
pub fn check_copies<'a>(acc: Acc<'a>, module: Op<'a>) -> Result<()> {
    if !acc.has_views_of_operands() {
        return Ok(());
    }
    let mut roots = ViewRoots::of_parts(acc);
    for directive in replacers(module) {
        let clauses = PrivateClause::all_on(directive);
        let mut uses = if clauses.is_empty() { Vec::new() } else { outside_uses(directive) };
        let mut seen = FxHashSet::default();
        uses.retain(|(r#use, value)| {
            PrivateClause::of(r#use.user).is_none() && seen.insert(value.key())
        });
        let copied = clauses.iter().map(|clause| acc.variables_in(&mut roots, clause.original()));
        let copied = Vec::from_iter(copied);
        for (r#use, value) in uses {
            let used = acc.variables_in(&mut roots, value);
            // Parts of one variable are the business of rebinding.
            let overlaps = |copied: &[Identity<'a>]| {
                copied[0] != used[0] && copied.iter().any(|variable| used.contains(variable))
            };
            if let Some((clause, _)) = clauses.iter().zip(&copied).find(|(_, it)| overlaps(it)) {
                let (copy, other) = (acc.describe(clause.private()), acc.describe(value));
                let message = format!(
                    "the region has its own copy of {copy}, but may reach the original through \
                     {other}: name single variables in the clauses"
                );
                return Err(Error::unsupported(message).at(r#use.user.location()));
            }
        }
    }
    Ok(())
}
