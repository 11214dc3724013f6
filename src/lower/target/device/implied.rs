//! The clauses that a device's construct needs beyond those that it has.

use super::{
    clauses::{Action, Clause, implicit_copy, is_data_clause},
    library::Library,
};
use crate::{
    Builder, Op, RecipeKind, Result, Variable,
    dialect::{ComputeOp, DirectiveOp, Group, Kind},
    model::{Identity, ViewRoots, addressed_global},
    outline::outside_uses,
    recipe::variable_of,
};
use melior::ir::ValueLike;
use rustc_hash::FxHashSet;
use std::cell::LazyCell;

/// A reduction implies `copy`. Where that is of an element or a section, as in `reduction(+:b(1))`,
/// and the region uses the array in other ways too, the rest has its implicit `copy` as well.
pub fn for_reductions<'a>(
    library: &mut Library<'a>,
    builder: &Builder<'a>,
    construct: ComputeOp<'a>,
    clauses: &[Clause<'a>],
) -> Result<Vec<Clause<'a>>> {
    let (acc, mut variables) = (library.acc, Vec::new());
    let mut roots = ViewRoots::of_aliases(acc);
    let named = FxHashSet::from_iter(clauses.iter().map(|clause| roots.identity(clause.variable)));
    for clause in construct.private_clauses() {
        if clause.kind() == RecipeKind::Reduction
            && !named.contains(&roots.identity(clause.original()))
            && !is_device_pointer(acc, clause.original())
        {
            variables.push(variable_of(clause.entry()));
        }
    }
    let used = LazyCell::new(|| variables_used(builder, construct));
    let implicit =
        construct.directive().entries().filter(|it| is_data_clause(it) && it.is_implicit());
    for entry in implicit.filter(|entry| entry.kind == Kind::CopyIn && !entry.bounds().is_empty()) {
        // The section of an opaque pointer is all that is known of its variable.
        if !acc.is_opaque_pointer(entry.variable().r#type())
            && used.contains(&roots.identity(entry.variable()))
        {
            variables.push(Variable { bounds: Vec::new(), ..variable_of(entry) });
        }
    }
    variables.iter().map(|it| Clause::new(library, builder, it, implicit_copy(), None)).collect()
}

/// Whether `variable` lies in what a `deviceptr` clause names, and so has no copy on the host.
fn is_device_pointer<'a>(acc: crate::Acc<'a>, variable: crate::Value<'a>) -> bool {
    let bases = acc.views(variable).map(|view| view.base);
    let mut clauses = [variable].into_iter().chain(bases).filter_map(Op::defining);
    clauses.any(|op| Kind::of(op) == Some(Kind::DevicePointer))
}

/// A variable that a `data` directive around the construct names has no clause of its own. Where
/// that directive's `if` was false, it is copied as if the directive were not there.
pub fn for_skipped_regions<'a>(
    library: &mut Library<'a>,
    builder: &Builder<'a>,
    construct: ComputeOp<'a>,
    clauses: &[Clause<'a>],
) -> Result<Vec<Clause<'a>>> {
    let (mut roots, mut added) = (ViewRoots::of_aliases(library.acc), Vec::new());
    let used = LazyCell::new(|| variables_used(builder, construct));
    let mut named = FxHashSet::from_iter(clauses.iter().map(|it| roots.identity(it.variable)));
    let regions = construct.op().ancestors().filter_map(DirectiveOp::of);
    for region in regions.filter(|region| region.kind == Kind::Data) {
        let Some(condition) = region.get(Group::Condition).pop() else {
            named.extend(region.entries().map(|entry| roots.identity(entry.variable())));
            continue;
        };
        let is_skipped =
            builder.binary("arith.xori", condition, builder.integer(condition.r#type(), 1)?)?;
        for entry in region.entries().filter(|&entry| Action::of(entry) == Action::Map) {
            let identity = roots.identity(entry.variable());
            if used.contains(&identity) && !named.contains(&identity) {
                let flags = implicit_copy();
                added.push(Clause::new(
                    library,
                    builder,
                    &variable_of(entry),
                    flags,
                    Some(is_skipped),
                )?);
            }
        }
    }
    Ok(added)
}

/// The variables from outside that the construct's body uses, other than through a private copy.
fn variables_used<'a>(builder: &Builder<'a>, construct: ComputeOp<'a>) -> FxHashSet<Identity<'a>> {
    let (acc, op) = (builder.acc(), construct.op());
    let globals = op.descendants_where(|&op| addressed_global(op).is_some()).flat_map(Op::results);
    let outside = outside_uses(op).into_iter().map(|(_, value)| value);
    let (mut aliases, mut parts) = (ViewRoots::of_aliases(acc), ViewRoots::of_parts(acc));
    let values = outside.chain(globals).filter(|it| acc.is_variable_type(it.r#type()));
    values.flat_map(|it| [aliases.identity(it), parts.identity(it)]).collect()
}
