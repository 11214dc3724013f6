//! Puts each outermost independent loop of `kernels` in a parallel construct of its own, so that it
//! finishes before the next starts. A `parallel` construct that needs such waits is treated alike.

use super::{
    lanes::known_iterations,
    shares::{Share, visit_outside_in},
};
use crate::{
    Result, TypeCategory,
    analysis::{
        Action, Analysis,
        dependence::wording::{at, name},
    },
    dialect::{ComputeOp, DirectiveOp, Group, Kind, Level, LoopOp, is_loop, marks::Mark},
};
use melior::ir::ValueLike;
use rustc_hash::FxHashSet;

/// Starting gangs again and again for so few iterations costs more than it gains.
const FEW_ITERATIONS: i64 = 8;

/// The outermost loops that gangs can divide. Any other that says `independent` is given the reason.
pub fn parallel_loops<'a>(
    analysis: &mut Analysis<'a>,
    kernels: ComputeOp<'a>,
) -> Result<Vec<LoopOp<'a>>> {
    let (context, mut loops) = (analysis.acc().context(), Vec::new());
    visit_outside_in(kernels.op(), |r#loop| {
        let reason = match Share::of(r#loop) {
            Share::Divided if is_too_short(r#loop) => {
                Ok(Some("it is short, and inside another loop".into()))
            }
            // The program took each gang to have its own scalars and scratch arrays.
            Share::Divided if !kernels.is_kernels() && !Mark::ScalarsSettled.is_on(r#loop.op()) => {
                return false;
            }
            Share::Divided => shared_scalar_in(analysis, r#loop),
            Share::FirstGang(_) => return false,
        };
        if let Ok(Some(reason)) = reason {
            Mark::Sequential.set_text(context, r#loop.op(), &reason);
            return false;
        }
        loops.push(reason.map(|_| r#loop));
        true
    });
    loops.into_iter().collect()
}

fn is_too_short(r#loop: LoopOp<'_>) -> bool {
    Mark::Proved.is_on(r#loop.op())
        && !r#loop.has_level(Level::Gang)
        && known_iterations(r#loop).is_some_and(|count| count <= FEW_ITERATIONS)
        && r#loop.op().ancestors().any(is_loop)
        && !r#loop
            .op()
            .descendants()
            .into_iter()
            .any(|op| is_loop(op) || op.attribute("callee").is_some())
}

pub fn split<'a>(analysis: &mut Analysis<'a>, kernels: ComputeOp<'a>) -> Result<()> {
    if !super::is_stepwise(kernels) || kernels.is_always_self() {
        return Ok(());
    }
    let (acc, loops) = (analysis.acc(), parallel_loops(analysis, kernels)?);
    let [condition, is_self] =
        [Group::Condition, Group::SelfCondition].map(|group| kernels.directive().get(group));
    let wrap = |r#loop: LoopOp<'a>| {
        let groups = [(Group::Condition, &condition[..]), (Group::SelfCondition, &is_self)];
        let builder = acc.before(r#loop.op());
        let parallel = DirectiveOp::build(&builder, Kind::Parallel, &groups)?;
        parallel.set_sizes(acc.context(), [&kernels.num_gangs(), &[], &[]]);
        let (body, _) = builder.open_block(parallel.op, &[], Kind::Parallel.terminator().name())?;
        r#loop
            .private_clauses()
            .into_iter()
            .for_each(|clause| clause.op().move_to(body.position()));
        r#loop.op().move_to(body.position());
        r#loop.add_level(acc.context(), Level::Gang);
        Ok(())
    };
    loops.into_iter().try_for_each(wrap)
}

/// Scalars are shared in `kernels`, so a temporary with no `private` would be raced for. Returns
/// words for one that the loop writes.
pub fn shared_scalar_in<'a>(
    analysis: &mut Analysis<'a>,
    r#loop: LoopOp<'a>,
) -> Result<Option<String>> {
    if Mark::ScalarsSettled.is_on(r#loop.op()) {
        return Ok(None);
    }
    let (acc, region) = (analysis.acc(), analysis.region(r#loop.op(), &FxHashSet::default())?);
    for touch in region.touches.iter().filter(|touch| region.origin(touch.root()).is_none()) {
        let is_temporary = match touch.action() {
            Action::Write => true,
            Action::Reduce => {
                !region.index.in_same_variable(touch, |other| other != Action::Reduce).is_empty()
            }
            Action::Read | Action::Atomic => false,
        };
        if is_temporary
            && let Some(value) = touch.value.filter(|value| acc.is_variable_type(value.r#type()))
            && !acc.category(value)?.intersects(TypeCategory::AGGREGATE)
        {
            let (variable, place) = (name(acc, touch), at(touch.op));
            return Ok(Some(format!(
                "the scalar {variable} is written{place}, and is not `private`"
            )));
        }
    }
    Ok(None)
}
