//! The `capture` modifier, under which a region has its own copy even on shared memory.

use crate::{
    Acc, Error, RecipeKind, ReductionOperator, Result, Value, Variable,
    dialect::{ClauseKind, ComputeOp, DataEntry, DirectiveOp, Kind, Modifier},
    ffi::ValueExt,
    recipe::{rebind_all, variable_of},
};
use melior::ir::ValueLike;

/// Makes a clause name a copy, which is filled ahead of its construct and copied back after it.
pub fn give_own_copy<'a>(acc: Acc<'a>, entry: DataEntry<'a>) -> Result<()> {
    let users = entry.result().uses().into_iter().filter_map(|r#use| DirectiveOp::of(r#use.user));
    let construct = match users.collect::<Vec<_>>()[..] {
        [only] if matches!(entry.kind, Kind::CopyIn | Kind::Create) => ComputeOp::of(only.op),
        _ => None,
    };
    let build = || {
        // Only a compute construct can be given the copy. In a data region, the host's own code
        // would have to go on using the original.
        let construct = construct.ok_or_else(|| {
            Error::unsupported("on shared memory, `capture` is for `copy`, `copyin`, `copyout` and `create` on a compute construct")
        })?;
        let (before, after) = (acc.before(construct.op()), acc.after(construct.op()));
        let (original, model) = (entry.variable(), acc.any_mappable(entry.variable().r#type())?);
        let mut request = model.privatization(before.with_known_extents(variable_of(entry))?)?;
        // The copy goes on the heap, since the construct may be in a loop and its gangs share the
        // copy.
        request.stack_limit = 0;
        let is_zeroed = entry.has_modifier(Modifier::Zero)
            || matches!(entry.clause(), Some(ClauseKind::CreateZero | ClauseKind::CopyOutZero));
        request.reduction = is_zeroed.then(|| ReductionOperator::Add.into());

        let copy = model.private_init(&before, original, &request)?;
        if entry.kind == Kind::CopyIn {
            model.copy(&before, original, copy.value, &request)?;
        }
        if entry.exits().any(|exit| exit.kind == Kind::CopyOut) {
            model.copy(&after, copy.value, original, &request)?;
        }
        if copy.needs_free {
            request.allocation = Some(copy.value);
            model.private_destroy(&after, copy.value, &request)?;
        }
        substitute(acc, construct, entry, copy.value)
    };
    build().map_err(|error| error.at(entry.op.location()))
}

/// Makes the construct use `copy` by whichever view it reaches the variable, as a `private` would.
fn substitute<'a>(
    acc: Acc<'a>,
    construct: ComputeOp<'a>,
    entry: DataEntry<'a>,
    copy: Value<'a>,
) -> Result<()> {
    let (directive, group) = (construct.directive(), RecipeKind::Private.group());
    let variable = Variable { bounds: Vec::new(), ..variable_of(entry) };
    let clause =
        acc.mapping(&variable)?.privatize(&acc.before(construct.op()), RecipeKind::Private)?;
    let privates = directive.get(group);
    directive.extend(group, &[clause.private()]);
    rebind_all(acc, construct.op())?;
    directive.set(group, &privates);
    clause.private().replace_with(copy);
    clause.op().erase();
    // A reduction of the construct combines into the copy.
    for own in construct.private_clauses() {
        if [entry.result(), entry.variable()].contains(&own.original()) {
            own.entry().set_variable(copy);
        }
    }
    Ok(())
}
