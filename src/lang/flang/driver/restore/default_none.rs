//! Checks `default(none)`, in place of Flang's check, which refuses valid programs.

use super::{Restore, sources_of};
use crate::{
    Error, Op, Result, Value,
    dialect::DirectiveView,
    lang::flang::{memory::flags_of, ops::DECLARE},
};
use rustc_hash::FxHashSet;
use std::{borrow::Cow, iter};

/// `names` are those in the source of the body. Its IR has more, such as the bounds of its arrays.
pub fn check(restore: &Restore, construct: Op<'_>, names: &FxHashSet<String>) -> Result<()> {
    let body = construct.descendants();
    let directives = iter::once(construct).chain(construct.ancestors()).chain(body.iter().copied());
    let clauses = directives.filter(|&op| DirectiveView::of(op).is_some()).flat_map(Op::operands);
    let named = FxHashSet::from_iter(clauses.filter(|&it| is_clause(it)).flat_map(identities));
    for user in body {
        for variable in user.operands().filter(|&operand| !construct.defines_inside(operand)) {
            let Some(declaration) = Op::defining(variable).filter(|op| op.name() == DECLARE) else {
                continue;
            };
            let symbol = declaration.text("uniq_name").unwrap_or_default();
            let name = symbol
                .rsplit(|letter: char| letter.is_ascii_uppercase())
                .next()
                .unwrap_or_default();
            if names.contains(name)
                && !flags_of(declaration, "fortran_attrs")("parameter")
                && !identities(variable).any(|identity| named.contains(&identity))
                && !is_declared(restore, variable)
            {
                let name = restore.repairs.with_old_names(name);
                let message = format!("`default(none)` requires a clause that names `{name}`");
                return Err(Error::invalid(message).at(user.location()));
            }
        }
    }
    Ok(())
}

fn is_clause(value: Value<'_>) -> bool {
    Op::defining(value).is_some_and(|op| op.name().starts_with("acc."))
}

/// The names of a variable, of all that it is a part of, and of its COMMON block.
fn identities(variable: Value<'_>) -> impl Iterator<Item = Cow<'_, str>> {
    sources_of(variable).filter_map(|op| op.text("uniq_name").or(op.text("symbol")))
}

fn is_declared(restore: &Restore, variable: Value<'_>) -> bool {
    let global = |op: Op<'_>| {
        op.text("symbol").is_some_and(|name| op.lookup_symbol(&name).is_some_and(has_declare))
    };
    identities(variable).any(|name| matches!(restore.facts.variables.get(&*name), Some(Some(_))))
        || sources_of(variable).any(|op| has_declare(op) || global(op))
}

fn has_declare(op: Op<'_>) -> bool {
    op.attribute("acc.declare").is_some()
}
