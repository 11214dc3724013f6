//! Repairs Flang's DO loops.

use super::{
    designator::{Step, designator, whole_variable},
    dialect::Fir,
    plain_loops::narrow,
};
use crate::{
    Acc, Error, Op, RecipeKind, Result, Rewriter, Value,
    dialect::{ComputeOp, LoopMode, LoopOp, PrivateClause},
    lang::fortran::Dialect,
};
use melior::ir::{TypeLike, ValueLike};
use rustc_hash::{FxHashMap, FxHashSet};
use std::iter;

/// The clauses for a loop's DO variables, outermost first.
fn do_variables(r#loop: LoopOp<'_>) -> Vec<PrivateClause<'_>> {
    let mut clauses = r#loop.private_clauses();
    clauses.retain(|clause| clause.kind() == RecipeKind::Private && clause.is_implicit());
    clauses
}

/// Under `collapse(force:)`, Flang collapses an inner DO and also writes it again in the body. The
/// second is right, with the code around it, so the first is left with one iteration.
pub fn repair_collapse<'a>(rewriter: &Rewriter<'a>, r#loop: LoopOp<'a>) -> Result<()> {
    let (acc, inductions) = (rewriter.acc(), r#loop.inductions());
    if inductions.len() < 2 {
        return Ok(());
    }
    let body = r#loop.op().descendants();
    let stores = body
        .iter()
        .filter(|op| op.name() == "fir.store")
        .filter_map(|op| op.operand(0).zip(op.operand(1)));
    let ranges: FxHashMap<Vec<Step>, usize> = stores
        .filter_map(|(value, variable)| {
            Some((designator(acc, variable), inductions.iter().position(|&own| own == value)?))
        })
        .collect();
    let only_counts = |op: &Op| {
        matches!(op.name(), "hlfir.declare" | "fir.store")
            || op.results().len() + op.operands().len() == 0
    };
    let is_for_an_induction = |op: &Op<'a>| {
        op.name() != "fir.store" || op.operand(0).is_some_and(|value| inductions.contains(&value))
    };
    let is_empty = body
        .iter()
        .all(|op| only_counts(op) && is_for_an_induction(op) && op.attribute("callee").is_none());
    if is_empty
        && ranges.len() == inductions.len()
        && body.iter().all(|op| op.parent() == Some(r#loop.op()))
    {
        return Err(Error::unsupported(
            "this collapsed nest has no body: Flang drops it if a `!dir$` line comes between the loops",
        ));
    }
    for clause in body.iter().filter_map(|&op| LoopOp::of(op)).flat_map(do_variables) {
        if let Some(&range) = ranges.get(&designator(acc, clause.original())) {
            rewriter.keep_first_iteration(r#loop, range)?;
        }
    }
    Ok(())
}

/// Fortran converts a DO's bounds to the kind of its variable, and Flang leaves them as they are.
pub fn convert_bounds<'a>(rewriter: &Rewriter<'a>, r#loop: LoopOp<'a>) -> Result<()> {
    let inductions = r#loop.inductions();
    // The starts come first among the operands, then the ends, then the steps.
    let bounds = Vec::from_iter(r#loop.op().operands().take(3 * r#loop.ranges().len()));
    for (index, (bound, induction)) in bounds.into_iter().zip(inductions.iter().cycle()).enumerate()
    {
        if bound.r#type() != induction.r#type() {
            rewriter.set_operand(
                r#loop.op(),
                index,
                narrow(rewriter, bound, induction.r#type())?,
            )?;
        }
    }
    Ok(())
}

/// Flang makes the variable of a plain DO private to the loop, so the code after the loop would not
/// find it one step past the end. The loop cannot see the original, so that can be set first.
pub fn set_final_values<'a>(rewriter: &Rewriter<'a>, function: Op<'a>) -> Result<()> {
    let acc = rewriter.acc();
    let mut used: FxHashMap<Op, FxHashSet<Vec<Step>>> = FxHashMap::default();
    let mut named: FxHashMap<Op, FxHashSet<Vec<Step>>> = FxHashMap::default();
    for r#loop in function.descendants().into_iter().filter_map(LoopOp::of) {
        let (&[clause], &[range]) = (&do_variables(r#loop)[..], &r#loop.ranges()[..]) else {
            continue;
        };
        let around = || iter::successors(r#loop.op().parent(), |op| op.parent());
        let construct = around().find_map(ComputeOp::of);
        let is_plain = match (r#loop.mode(), construct) {
            // A directive's location is fused with its DO's.
            _ if r#loop.has_directive_clause() || r#loop.op().location().is_fused() => false,
            (LoopMode::Sequential, Some(construct)) => construct.is_serial(),
            (_, Some(_)) => true,
            (_, None) => around().any(|op| LoopOp::of(op).is_some()),
        };
        // The variable is private to the construct, and an unread store is something to race for.
        let scope = construct.map_or(function, ComputeOp::op);
        let variable = clause.original();
        if is_plain
            && range.start.r#type().is_integer()
            && used
                .entry(scope)
                .or_insert_with(|| variables_used_in(acc, scope))
                .contains(&designator(acc, variable))
        {
            let builder = acc.builder_before(r#loop.op())?;
            let last = Fir::convert(&builder, range.value_after(&builder)?, range.start.r#type())?;
            acc.pointer_like(variable.r#type())?.store(&builder, last, variable)?;
            // Other constructs make each scalar firstprivate that no clause names.
            let whole = whole_variable(acc, variable);
            if let Some(kernels) = construct.filter(|construct| construct.is_kernels())
                && named
                    .entry(scope)
                    .or_insert_with(|| named_by(acc, kernels))
                    .insert(designator(acc, variable))
                && Op::defining(whole).and_then(PrivateClause::of).is_none()
                && let Some(outside) = view_outside(acc, scope, variable)
            {
                rewriter.add_firstprivate(kernels, outside)?;
            }
        }
    }
    Ok(())
}

fn named_by<'a>(acc: Acc<'a>, construct: ComputeOp<'a>) -> FxHashSet<Vec<Step<'a>>> {
    let originals = construct.private_clauses().into_iter().map(PrivateClause::original);
    construct.op().operands().chain(originals).map(|value| designator(acc, value)).collect()
}

/// The nearest view of `variable` that is there ahead of `construct`. A BLOCK's variable has none.
fn view_outside<'a>(acc: Acc<'a>, construct: Op<'a>, variable: Value<'a>) -> Option<Value<'a>> {
    let is_outside = |value: &Value<'a>| {
        iter::successors(Op::defining(*value), |op| op.parent()).all(|op| op != construct)
    };
    iter::once(variable).chain(acc.views(variable).map(|view| view.base)).find(is_outside)
}

fn variables_used_in<'a>(acc: Acc<'a>, scope: Op<'a>) -> FxHashSet<Vec<Step<'a>>> {
    let only_renames = |op: Op<'a>, operand: Value<'a>| match PrivateClause::of(op) {
        Some(clause) => clause.kind() == RecipeKind::Private,
        None => {
            op.name() == "hlfir.declare"
                && op.result(0).is_some_and(|result| {
                    whole_variable(acc, result) == whole_variable(acc, operand)
                })
        }
    };
    let uses = iter::once(scope)
        .chain(scope.descendants())
        .flat_map(|op| op.operands().map(move |operand| (op, operand)));
    uses.filter(|&(op, operand)| {
        acc.is_variable_type(operand.r#type()) && !only_renames(op, operand)
    })
    .map(|(_, operand)| designator(acc, operand))
    .collect()
}
