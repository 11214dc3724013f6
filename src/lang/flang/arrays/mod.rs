//! Turns the array syntax in `kernels` into loops, which lowering can then divide.
//!
//! Fortran evaluates all of a right side before it assigns. One loop that does both for each element
//! is the same only if its iterations are independent, so the dependence test sees it first.
//! This folder only builds loops. The schedule stage decides who runs them.

mod allocation;
mod assignment;
mod fusion;
mod leftovers;
mod masked;
mod nests;
mod operands;
mod reductions;

pub use allocation::fix_shapes;
pub use leftovers::explain_all;

use super::designator::key;
use crate::{
    Acc, Builder, Op, Result, Rewriter, Value, constant_integer,
    dialect::{ComputeOp, LoopOp},
};
use assignment::Assignment;
use fusion::Fusion;
use masked::{Masked, WHERE};
use melior::ir::ValueLike;
pub use operands::is_present;
use operands::{DESTROY, ELEMENTAL, SHAPE_OF, TRANSPOSE};
use rustc_hash::FxHashMap;
use std::iter;

/// Within a loop, a statement on so few elements is not worth loops of its own.
const FEW_ELEMENTS: i64 = 8;

enum Statement<'a> {
    Plain(Assignment<'a>),
    Masked(Masked<'a>),
}

pub fn expand<'a>(rewriter: &Rewriter<'a>, kernels: ComputeOp<'a>) -> Result<()> {
    allocation::allocate_ahead(rewriter, kernels)?;
    let (acc, mut statements, mut trials) = (rewriter.acc(), Vec::new(), Vec::new());
    let wanted = |holds: fn(Op) -> bool| {
        let ops = kernels.op().descendants().into_iter();
        Vec::from_iter(ops.filter(|&op| holds(op) && is_worth_expanding(acc, op, kernels.op())))
    };
    for op in wanted(|op| matches!(op.name(), "hlfir.assign" | WHERE)) {
        let builder = builder_for(acc, op)?;
        let statement = match op.name() {
            WHERE => Masked::of(&builder, op)?.map(Statement::Masked),
            _ => Assignment::of(&builder, op)?.map(Statement::Plain),
        };
        let Some(statement) = statement else { continue };
        let mut fusion = None;
        if let Statement::Plain(assignment) = &statement
            && let Some(found) = Fusion::after(acc, assignment)?
        {
            let trial = found.trial(rewriter, assignment)?;
            trials.push(trial);
            fusion = Some((found, trial));
        }
        let trial = nests::trial(&builder, statement.extents(), &|builder, at| {
            statement.assign_element(rewriter, builder, at)
        })?;
        trials.push(trial);
        statements.push((statement, trial, fusion));
    }
    let (conditions, mut fused) = (judge(rewriter, kernels, trials)?, Vec::new());
    for (statement, trial, fusion) in &statements {
        match (statement, fusion) {
            (Statement::Plain(assignment), Some((fusion, both)))
                if conditions[both].is_some_and(is_true) =>
            {
                fused.push((fusion, assignment))
            }
            _ => statement.replace(rewriter, conditions[trial])?,
        }
    }
    // A later assignment may be of an earlier reduction's result.
    fused.iter().rev().try_for_each(|(fusion, assignment)| fusion.apply(rewriter, assignment))?;
    remove_unused(rewriter, kernels.op())?;
    wanted(reductions::is_reduction)
        .into_iter()
        .try_for_each(|op| reductions::expand(rewriter, op))?;
    remove_unused(rewriter, kernels.op())
}

/// Removes the trial loops, and returns for each the condition under which it was independent.
fn judge<'a>(
    rewriter: &Rewriter<'a>,
    kernels: ComputeOp<'a>,
    trials: Vec<Op<'a>>,
) -> Result<FxHashMap<Op<'a>, Option<Value<'a>>>> {
    trials.iter().try_for_each(|&trial| remove_unused(rewriter, trial))?;
    let loops = Vec::from_iter(trials.iter().copied().filter_map(LoopOp::of));
    let conditions = rewriter.independence(kernels, &loops)?;
    trials.iter().try_for_each(|&trial| rewriter.replace(trial, &[]))?;
    Ok(trials.into_iter().zip(conditions).collect())
}

fn is_true(condition: Value<'_>) -> bool {
    constant_integer(condition).is_some_and(|it| it != 0)
}

/// The operation that has a statement's location. Flang gives WHERE the location of the statement
/// before, but its mask the right one.
fn located(statement: Op<'_>) -> Op<'_> {
    statement.operations_in(0).pop().unwrap_or(statement)
}

fn builder_for<'a>(acc: Acc<'a>, statement: Op<'a>) -> Result<Builder<'a>> {
    acc.builder_before(statement)?.at(located(statement).location())
}

/// Whether `op` is a statement of the construct's, or a part of one that is not evaluated by element.
fn is_worth_expanding<'a>(acc: Acc<'a>, op: Op<'a>, kernels: Op<'a>) -> bool {
    let around = || op.ancestors().take_while(|&it| it != kernels);
    let is_small = |array: Value| {
        let extents = operands::array_type(array.r#type()).map(|(_, extents)| extents);
        let count =
            extents.and_then(|it| it.into_iter().try_fold(1_i64, |all, it| all.checked_mul(it?)));
        count.is_some_and(|count| count <= FEW_ELEMENTS)
    };
    let is_left = op.operands().any(is_small) && !op.operands().any(operands::is_expression);
    around().all(|outer| acc.is_control(outer))
        && !(is_left && around().any(|outer| LoopOp::of(outer).is_some()))
}

impl<'a> Statement<'a> {
    fn extents(&self) -> &[Value<'a>] {
        match self {
            Self::Plain(assignment) => &assignment.extents,
            Self::Masked(masked) => &masked.extents,
        }
    }

    fn assign_element(
        &self,
        rewriter: &Rewriter<'a>,
        builder: &Builder<'a>,
        at: &[Value<'a>],
    ) -> Result<()> {
        match self {
            Self::Plain(assignment) => assignment.assign_element(rewriter, builder, at),
            Self::Masked(masked) => masked.assign_element(rewriter, builder, at),
        }
    }

    /// Replaces the statement by loops. Where the `i1` `is_independent` holds, one nest will do.
    fn replace(&self, rewriter: &Rewriter<'a>, is_independent: Option<Value<'a>>) -> Result<()> {
        let (Self::Plain(Assignment { op, .. }) | Self::Masked(Masked { op, .. })) = *self;
        let mut builder = builder_for(rewriter.acc(), op)?;
        if let Self::Plain(assignment) = self {
            builder = assignment.open(rewriter, &builder)?;
        }
        let [fused, apart] = match is_independent {
            None => [None, Some(builder)],
            Some(always) if is_true(always) => [Some(builder), None],
            Some(condition) => builder.open_branches(condition)?.1.map(Some),
        };
        if let Some(builder) = fused {
            let body = |builder: &Builder<'a>, at: &[Value<'a>]| {
                self.assign_element(rewriter, builder, at)
            };
            nests::build(rewriter, &builder, self.extents(), true, &body)?;
        }
        match (self, apart) {
            (Self::Plain(assignment), Some(builder)) => {
                assignment.through_temporary(rewriter, &builder)?
            }
            (Self::Masked(_), Some(builder)) => {
                let reason = "an element of this WHERE may depend on another";
                leftovers::explain(rewriter, rewriter.copy_with(&builder, op)?, reason)?
            }
            (_, None) => {}
        }
        rewriter.replace(op, &[])
    }
}

/// Removes the expressions that nothing uses. Flang would evaluate even one that is only destroyed.
fn remove_unused<'a>(rewriter: &Rewriter<'a>, scope: Op<'a>) -> Result<()> {
    let (ops, mut uses) = (scope.descendants(), FxHashMap::<usize, usize>::default());
    let real_uses = |op: Op<'a>| op.operands().filter(move |_| op.name() != DESTROY).map(key);
    ops.iter().flat_map(|&op| real_uses(op)).for_each(|value| *uses.entry(value).or_default() += 1);
    for &op in ops.iter().rev() {
        let is_harmless = || match op.name() {
            ELEMENTAL | TRANSPOSE => op.results().all(operands::has_elements),
            SHAPE_OF => true,
            _ => reductions::is_reduction(op),
        };
        if op.results().all(|it| uses.get(&key(it)).is_none_or(|&count| count == 0))
            && is_harmless()
        {
            for value in iter::once(op).chain(op.descendants()).flat_map(real_uses) {
                uses.entry(value).and_modify(|count| *count = count.saturating_sub(1));
            }
            rewriter.replace(op, &[])?;
        }
    }
    Ok(())
}
