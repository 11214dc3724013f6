//! One pass over memory for an assignment and the reduction that follows it, as in `y = f(x)` and
//! `change = maxval(abs(y - x))`.

use super::{
    super::designator::key,
    assignment::Assignment,
    builder_for, nests,
    operands::{self, DESTROY, ELEMENTAL, SHAPE_OF, TRANSPOSE, has_elements},
    reductions,
};
use crate::{
    Acc, Builder, Op, Result, Rewriter, Value,
    language::{is_pure, location_of_statements, only_reads, uses},
};
use melior::ir::ValueLike;
use rustc_hash::FxHashSet;
use std::iter;

pub struct Fusion<'a> {
    reduction: Op<'a>,
    /// The operations between the assignment and the reduction. Fusion puts them ahead of both.
    between: Vec<Op<'a>>,
}

impl<'a> Fusion<'a> {
    /// Finds the reduction to fuse with. It must be over the same shape, and nothing between the
    /// two may write.
    pub fn after(acc: Acc<'a>, assignment: &Assignment<'a>) -> Result<Option<Self>> {
        let quiet_run = |step: fn(Op<'a>) -> Option<Op<'a>>| {
            let ops = iter::successors(step(assignment.op), move |&op| step(op));
            ops.take_while(move |&op| is_quiet(op))
        };
        let between = Vec::from_iter(quiet_run(Op::next));
        let next = between.last().unwrap_or(&assignment.op).next();
        let Some((reduction, (array, _))) =
            next.and_then(|op| Some((op, reductions::arrays_of(acc, op)?)))
        else {
            return Ok(None);
        };
        let quiet = FxHashSet::from_iter(quiet_run(Op::previous).chain(between.iter().copied()));
        // Flang may evaluate an expression where it stands, which is then too early.
        let ends_here = |expression: &Op<'a>| {
            expression.results().flat_map(uses).map(|it| it.user).all(|user| {
                user == reduction
                    || user.name() == DESTROY
                    || iter::once(user).chain(user.ancestors()).any(|op| quiet.contains(&op))
            })
        };
        let mut expressions = between.iter().filter(|op| op.results().any(operands::is_expression));
        if assignment.may_reallocate() || !expressions.all(ends_here) {
            return Ok(None);
        }
        let extents = operands::extents(&acc.builder_before(reduction)?, array)?;
        let is_same = are_equal(&assignment.extents, &extents, &quiet);
        Ok(is_same.then_some(Self { reduction, between }))
    }

    /// A loop that is independent only if the two can be fused.
    pub fn trial(&self, rewriter: &Rewriter<'a>, assignment: &Assignment<'a>) -> Result<Op<'a>> {
        let builder = builder_for(rewriter.acc(), self.reduction)?;
        // With one iteration, a read of what it writes would be no dependence.
        let mut extents = assignment.extents.clone();
        extents[0] = builder.add(extents[0], builder.index(1)?)?;
        nests::trial(&builder, &extents, &|builder, at| {
            assignment.assign_element(rewriter, builder, at)?;
            for &op in self.between.iter().filter(|&&op| is_load(op)) {
                rewriter.copy_with(builder, op)?;
            }
            let mut arrays = self.reduction.operands();
            arrays.try_for_each(|array| operands::element(rewriter, builder, array, at).map(drop))
        })
    }

    pub fn apply(&self, rewriter: &Rewriter<'a>, assignment: &Assignment<'a>) -> Result<()> {
        let own = assignment.op.location();
        let both = location_of_statements(rewriter.context(), &[own, self.reduction.location()]);
        let assign = |builder: &Builder<'a>, at: &[Value<'a>]| {
            assignment.assign_element(rewriter, &builder.at(own)?, at)
        };
        reductions::expand_after(rewriter, self.reduction, both, &assign)?;
        rewriter.replace(assignment.op, &[])
    }
}

/// Whether `op` changes nothing, is no reduction, and evaluates no expression. `maxloc(abs(y), 1)`
/// has no effects of its own, but it reads `y` where it stands.
fn is_quiet(op: Op<'_>) -> bool {
    match op.name() {
        DESTROY => true,
        ELEMENTAL => op.results().all(has_elements),
        SHAPE_OF | TRANSPOSE => is_pure(op),
        _ if op.operands().any(operands::is_expression) => false,
        _ => is_load(op) || is_pure(op) && !reductions::is_reduction(op),
    }
}

fn is_load(op: Op<'_>) -> bool {
    op.name() == "fir.load" && only_reads(op)
}

/// Whether two lists of values are computed alike. The `quiet` loads of one address all find the
/// same.
fn are_equal<'a>(first: &[Value<'a>], second: &[Value<'a>], quiet: &FxHashSet<Op<'a>>) -> bool {
    let mut pending = Vec::from_iter(iter::zip(first, second).map(|(&one, &other)| (one, other)));
    let mut seen = FxHashSet::default();
    let can_compare = |op: &Op<'a>| is_pure(*op) || is_load(*op) && quiet.contains(op);
    let describe = |value: Value<'a>| {
        let op = Op::defining(value).filter(can_compare)?;
        let number = op.results().position(|result| result == value);
        Some((op, (op.name(), op.attributes(), op.operands().len(), number, value.r#type())))
    };
    while let Some((one, other)) = pending.pop() {
        if one == other || !seen.insert((key(one), key(other))) {
            continue;
        }
        match describe(one).zip(describe(other)) {
            Some(((one, own), (other, others))) if own == others => {
                pending.extend(one.operands().zip(other.operands()))
            }
            _ => return false,
        }
    }
    first.len() == second.len()
}
