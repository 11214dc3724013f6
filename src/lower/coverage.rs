//! Checks that a private copy stands for its variable in all of its region, and nowhere else.

use super::StageContext;
use crate::{
    Acc, Error, Op, Provenance, Result, Value,
    analysis::Analysis,
    dialect::{DirectiveOp, PrivateClause},
    ffi::{Use, ValueExt, op_interface},
    model::Identities,
};
use melior::ir::ValueLike;
use rustc_hash::{FxHashMap, FxHashSet};

/// Fails for a clause whose copy cannot stand for its variable. `ops` are the module's `acc`
/// operations, in order.
pub fn check<'a>(stage: &mut StageContext<'_, 'a>, ops: &[Op<'a>]) -> Result<()> {
    let acc = stage.acc;
    let mut with_fields: Vec<(Op, Vec<PrivateClause>)> = Vec::new();
    for clause in ops.iter().rev().filter_map(|&op| PrivateClause::of(op)) {
        let uses = clause.private().uses();
        let owner =
            uses.iter().map(|r#use| r#use.user).find(|&user| DirectiveOp::of(user).is_some());
        let is_inside =
            |user: Op<'a>| Some(user) == owner || user.ancestors().any(|op| Some(op) == owner);
        for &stray in uses.iter().filter(|r#use| !is_inside(r#use.user)) {
            use_original(acc, clause, stray)?;
        }
        if let Some(owner) = owner
            && is_field(acc, clause.original())?
        {
            match with_fields.last_mut() {
                Some((last, clauses)) if *last == owner => clauses.push(clause),
                _ => with_fields.push((owner, vec![clause])),
            }
        }
    }
    let mut identities = Identities::new(acc);
    with_fields.into_iter().try_for_each(|(owner, clauses)| {
        check_records(stage.analysis(), &mut identities, owner, &clauses)
    })
}

/// Makes a use of a copy outside its region use the original. That is only right for a use that
/// asks for the shape, which the two have in common, so any other is an error.
fn use_original<'a>(acc: Acc<'a>, clause: PrivateClause<'a>, stray: Use<'a>) -> Result<()> {
    let reaches_data = !op_interface::is_pure(stray.user)
        || stray.user.results().any(|result| acc.is_variable_type(result.r#type()));
    if reaches_data || clause.original().r#type() != clause.private().r#type() {
        return Err(Error::unsupported(
            "a private copy is used outside the region that has the clause",
        )
        .at(stray.user.location()));
    }
    stray.set(clause.original());
    Ok(())
}

fn is_field<'a>(acc: Acc<'a>, variable: Value<'a>) -> Result<bool> {
    let selection = acc.aliases(variable).pop().and_then(Op::defining);
    Ok(matches!(
        selection.map(|op| acc.provenance(op)).transpose()?,
        Some(Some(Provenance::Field { .. }))
    ))
}

/// Fails if the region may reach a privatized field through its record. For example, with a private
/// copy of the field `r.x`, the call `f(r)` would still use the original's `x`.
fn check_records<'a>(
    analysis: &mut Analysis<'a>,
    identities: &mut Identities<'a>,
    owner: Op<'a>,
    clauses: &[PrivateClause<'a>],
) -> Result<()> {
    let acc = analysis.acc();
    let mut by_record: FxHashMap<_, Vec<PrivateClause>> = FxHashMap::default();
    for &clause in clauses {
        for view in acc.views(clause.original()).filter(|view| !view.is_whole) {
            by_record.entry(identities.of(view.base)).or_default().push(clause);
        }
    }
    for access in analysis.region(owner, &FxHashSet::default())?.accesses {
        let Some(clauses) = access.value.and_then(|value| by_record.get(&identities.of(value)))
        else {
            continue;
        };
        for &clause in clauses {
            if analysis.is_within(clause.original(), access.footprint)? {
                let message = format!(
                    "a clause gives the region its own copy of {}, which this may reach through the record: name the whole record in the clause",
                    acc.describe(clause.private())
                );
                return Err(Error::unsupported(message).at(access.op.location()));
            }
        }
    }
    Ok(())
}
