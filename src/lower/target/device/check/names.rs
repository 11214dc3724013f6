//! Names the fields of records, as in `box%values`, while the language's operations still show them.
//!
//! A name goes into the location of the operation that gives the field's address, since that is
//! what a language's own lowering keeps. Code generation traces each access back to such a name.

use super::super::clauses::name_of;
use crate::{
    Acc, Op, Provenance, Result, Value,
    dialect::{PrivateClause, RebuiltRegion, is_loop},
    ffi::{ValueExt, ValueKey, llvm},
    recipe::variable_of,
};
use melior::ir::{Location, ValueLike};
use rustc_hash::FxHashMap;

pub fn named<'a>(acc: Acc<'a>, name: &str, location: Location<'a>) -> Location<'a> {
    if name.is_empty() { location } else { Location::name(acc.context(), name, location) }
}

pub fn give_to_fields<'a>(acc: Acc<'a>, module: Op<'a>) -> Result<()> {
    let mut names: FxHashMap<ValueKey, String> = FxHashMap::default();
    module.try_walk(|op, _| {
        if !op.results().any(|result| acc.is_variable_type(result.r#type())) {
            return Ok(());
        }
        let (base, known) =
            (acc.view(op).map(|it| it.base), |it: Value| names.get(&it.key()).cloned());
        let name = match acc.provenance(op)? {
            Some(Provenance::Field { record, name }) => base
                .and_then(|base| known(base).or_else(|| name_of_whole(acc, base)))
                .map(|whole| format!("{whole}{}{name}", acc.field_separator(record))),
            Some(Provenance::OwnedBy(holder) | Provenance::TargetOf(holder)) => known(holder),
            // A declaration gives a field a name of its own.
            Some(_) => None,
            None => base.and_then(known),
        };
        if let Some(name) = name {
            llvm::set_location(op, named(acc, &name, op.location()));
            names.extend(op.results().map(|result| (result.key(), name.clone())));
        }
        Ok(())
    })
}

/// Has the code of each recipe in `owner` report its clause's variable at the directive's line. A
/// front end may locate a clause at the declaration of its variable.
pub fn give_to_clauses<'a>(acc: Acc<'a>, owner: Op<'a>) {
    for directive in owner.descendants_where(|&op| is_loop(op)).chain([owner]) {
        for clause in PrivateClause::all_on(directive) {
            let name = name_of(acc, &variable_of(clause.entry()));
            llvm::set_location(clause.op(), named(acc, &name, directive.location()));
        }
    }
}

/// The name of a variable that is no field. A pointer's target goes by the pointer's name.
fn name_of_whole<'a>(acc: Acc<'a>, mut variable: Value<'a>) -> Option<String> {
    for _ in 0..2 {
        if let Some(symbol) = acc.variable_name(variable) {
            return acc.source_name(&symbol).map(Into::into);
        }
        let root = acc.views(variable).last().map_or(variable, |view| view.base);
        let op = Op::defining(root);
        let rebuilt = op.filter(|&op| RebuiltRegion::of(op).is_some()).map(Op::descendants);
        let mut locations =
            rebuilt.iter().flatten().map(|op| op.location()).chain([root.location()]);
        if let Some(name) = locations.find_map(llvm::name_in) {
            return Some(name.into());
        }
        variable = op.filter(|&op| acc.is_load(op))?.operand(0)?;
    }
    None
}
