//! Makes a construct's private copies last from one launch to the next.
//!
//! Each launch that uses a clause's result gets the clause anew. That is enough for a `firstprivate`
//! that does not change. Any other scalar moves to the stack, which the data region keeps.

use super::super::lanes::may_be_absent;
use crate::{
    Acc, AllocationRequest, RecipeKind, Result, TypeCategory,
    analysis::{Action, Analysis, Root},
    dialect::{ComputeOp, PrivateClause},
    ffi::ValueExt,
    ir::exits_of,
};
use melior::ir::ValueLike;
use rustc_hash::FxHashSet;

/// The clauses whose copies may change, and so must move to the stack. Returns none if one of them
/// cannot move.
pub fn changing<'a>(
    analysis: &mut Analysis<'a>,
    construct: ComputeOp<'a>,
) -> Result<Option<Vec<PrivateClause<'a>>>> {
    let (acc, mut clauses) = (analysis.acc(), construct.private_clauses());
    if clauses.is_empty() {
        return Ok(Some(clauses));
    }
    let region = analysis.region(construct.op(), &FxHashSet::default())?;
    let changes = region.accesses.iter().filter(|access| {
        !region.index.overlapping(access, |action| action != Action::Read).is_empty()
    });
    let changed = FxHashSet::from_iter(changes.map(|access| access.root()));
    clauses.retain(|clause| {
        clause.kind() != RecipeKind::Firstprivate || changed.contains(&Root::Local(clause.op()))
    });
    for &clause in &clauses {
        let is_movable = acc.category(clause.private())? == TypeCategory::SCALAR
            && acc.pointer_to(clause.private()).and_then(|it| it.pointee()).is_ok()
            && !may_be_absent(acc, clause)?;
        if !is_movable {
            return Ok(None);
        }
    }
    Ok(Some(clauses))
}

/// Makes the body use a stack variable in place of the clause's copy. The copy itself is only read
/// at the start, and for a reduction written at the end.
pub fn hold_on_stack<'a>(
    acc: Acc<'a>,
    construct: ComputeOp<'a>,
    clause: PrivateClause<'a>,
) -> Result<()> {
    let (copy, body) = (clause.private(), construct.op().region(0));
    let entry = body.entry().expect("it has a loop");
    let (model, top) = (acc.pointer_to(copy)?, acc.before(construct.op()).moved_to(entry.start()));
    let variable = model.allocate(&top, &AllocationRequest::new(copy.r#type()))?.value;
    copy.uses().into_iter().filter(|it| it.user != construct.op()).for_each(|it| it.set(variable));
    if clause.kind() != RecipeKind::Private {
        model.store(&top, model.load(&top, copy)?, variable)?;
    }
    for exit in exits_of(body).into_iter().filter(|_| clause.kind() == RecipeKind::Reduction) {
        let builder = acc.before(exit);
        model.store(&builder, model.load(&builder, variable)?, copy)?;
    }
    Ok(())
}
