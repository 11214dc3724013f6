//! Replaces the directives that the repairs inserted by what they stand for.

use super::{Restore, characters, default_none, erase_if_unused, replace_in};
use crate::{
    Error, Op, Result, Rewriter, Variable, constant_integer,
    dialect::{ComputeOp, DataClauseOp, DirectiveView, LoopOp},
    lang::flang::driver::repairs::{FIRST_NOTE, Note, Repairs},
    language::uses,
};
use std::iter;

pub fn replace_all<'a>(rewriter: &Rewriter<'a>, restore: &Restore, function: Op<'a>) -> Result<()> {
    let (repairs, ops) = (&restore.repairs, function.descendants());
    for clause in ops.iter().copied().filter_map(DataClauseOp::of) {
        if clause.name().is_some_and(|name| repairs.is_stand_in(&name)) {
            characters::name_whole(rewriter, repairs, clause)?;
        }
    }
    ops.iter().copied().filter_map(LoopOp::of).try_for_each(|it| use_own_counters(rewriter, it))?;
    let mut checks = Vec::new();
    let notes =
        ops.iter().enumerate().filter_map(|(index, &op)| Some((index, op, note_of(repairs, op)?)));
    for (index, op, note) in Vec::from_iter(notes) {
        let next =
            |is_loop: bool| {
                let is_wanted = |&op: &Op| {
                    if is_loop { LoopOp::of(op).is_some() } else { ComputeOp::of(op).is_some() }
                };
                // Flang writes nothing for a construct that cannot be reached.
                ops[index..].iter().copied().find(is_wanted).ok_or_else(|| {
                    Error::invalid("Flang has dropped this directive").at(op.location())
                })
            };
        let carried = DirectiveView::of(op).map_or(Vec::new(), DirectiveView::data_clauses);
        match note {
            &Note::Clause { kind, operator, is_on_loop } => {
                let owner = next(is_on_loop)?;
                for clause in &carried {
                    let variable = variable_for(rewriter, *clause, owner)?;
                    if !characters::add_clause(rewriter, owner, kind, &variable)? {
                        rewriter.add_clause(owner, kind, variable, operator.map(Into::into))?;
                    }
                }
            }
            Note::DefaultNone(names) => checks.push((next(false)?, names)),
            Note::Scaffold => leave_stack_alone(rewriter, op)?,
        }
        let bounds = Vec::from_iter(carried.iter().flat_map(|clause| clause.bounds()));
        iter::once(op)
            .chain(carried.iter().map(|it| it.op()))
            .try_for_each(|op| rewriter.erase(op))?;
        bounds.into_iter().try_for_each(|bounds| erase_if_unused(rewriter, bounds))?;
    }
    checks
        .into_iter()
        .try_for_each(|(construct, names)| default_none::check(restore, construct, names))
}

fn note_of<'r>(repairs: &'r Repairs, op: Op<'_>) -> Option<&'r Note> {
    let queue = op.operand(0).filter(|_| matches!(op.name(), "acc.enter_data" | "acc.wait"))?;
    repairs.notes.get(usize::try_from(constant_integer(queue)?.checked_sub(FIRST_NOTE)?).ok()?)
}

/// The variable of `clause`, with bounds that are next to `owner`.
fn variable_for<'a>(
    rewriter: &Rewriter<'a>,
    clause: DataClauseOp<'a>,
    owner: Op<'a>,
) -> Result<Variable<'a>> {
    let builder = rewriter.acc().builder_before(owner)?;
    let mut bounds = Vec::new();
    for op in clause.bounds().into_iter().filter_map(Op::defining) {
        bounds.extend(rewriter.copy_with(&builder, op)?.result(0));
    }
    Ok(Variable::new(clause.variable()).name(&clause.name().unwrap_or_default()).bounds(&bounds))
}

/// Removes what saves and restores the stack for the BLOCK that `note` is first in.
fn leave_stack_alone<'a>(rewriter: &Rewriter<'a>, note: Op<'a>) -> Result<()> {
    let mut earlier = iter::successors(Some(note), |op| op.previous());
    let Some(save) = earlier.find(|op| op.name() == "llvm.intr.stacksave") else { return Ok(()) };
    save.results().flat_map(uses).try_for_each(|r#use| rewriter.erase(r#use.user))?;
    rewriter.erase(save)
}

/// Makes a loop count with the copy of its DO variable, where Flang was told to leave bodies alone.
fn use_own_counters<'a>(rewriter: &Rewriter<'a>, r#loop: LoopOp<'a>) -> Result<()> {
    let clauses = r#loop.private_clauses().into_iter().filter(|clause| clause.is_implicit());
    let unused = clauses.filter(|clause| uses(clause.private()).len() == 1);
    replace_in(rewriter, r#loop.op(), unused.map(|it| (it.original(), it.private())))
}
