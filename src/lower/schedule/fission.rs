//! Kernel fission, which makes each parallel loop of a construct end before the code after it starts.
//!
//! `kernels` always needs that, and so does a `parallel` construct whose gangs would have to wait for
//! each other. On the host, each such loop goes in a `parallel` construct of its own, inside the old
//! one, which then runs as one gang. [`launches`](super::launches) does the same job for a GPU.

use super::{
    StageContext,
    lanes::known_iterations,
    shares::{Share, visit_outside_in},
};
use crate::{
    Result, TypeCategory,
    analysis::{Action, Analysis},
    dialect::{
        ComputeOp, DirectiveOp, Group, Kind, Level, LoopOp, is_loop,
        schedule::{Fission, LoopSchedule, Reason},
    },
};
use melior::ir::ValueLike;
use rustc_hash::FxHashSet;

/// Starting gangs again and again for so few iterations costs more than it gains.
const FEW_ITERATIONS: i64 = 8;

/// Whether each of the construct's parallel loops must end before the code after it starts.
pub fn is_needed(construct: ComputeOp<'_>) -> bool {
    construct.is_kernels() || construct.fission() == Some(Fission::Needed)
}

/// The outermost loops that gangs can divide. An `independent` loop that is passed over becomes
/// sequential, with the reason.
pub fn parallel_loops<'a>(
    analysis: &mut Analysis<'a>,
    kernels: ComputeOp<'a>,
) -> Result<Vec<LoopOp<'a>>> {
    let (context, mut loops) = (analysis.acc().context(), Vec::new());
    visit_outside_in(kernels.op(), |r#loop| {
        let reason = match Share::of(r#loop) {
            Share::Divided if is_too_short(r#loop) => Ok(Some(Reason::TooShort)),
            // In `parallel`, the program took each gang to have its own scalars and scratch arrays,
            // which fission makes shared.
            Share::Divided if !kernels.is_kernels() && !r#loop.has_passed_dependence_test() => {
                return false;
            }
            Share::Divided => shared_scalar_in(analysis, r#loop),
            Share::FirstGang => return false,
        };
        if let Ok(Some(reason)) = reason {
            r#loop.set_schedule(context, LoopSchedule::Sequential(reason));
            return false;
        }
        loops.push(reason.map(|_| r#loop));
        true
    });
    loops.into_iter().collect()
}

fn is_too_short(r#loop: LoopOp<'_>) -> bool {
    r#loop.is_proved()
        && !r#loop.has_level(Level::Gang)
        && known_iterations(r#loop).is_some_and(|count| count <= FEW_ITERATIONS)
        && r#loop.op().ancestors().any(is_loop)
        && !r#loop
            .op()
            .descendants()
            .into_iter()
            .any(|op| is_loop(op) || op.attribute("callee").is_some())
}

pub fn split_on_host(stage: &mut StageContext<'_, '_>) -> Result<()> {
    let mut constructs = stage.constructs();
    constructs.retain(|&construct| {
        let target = stage.target.at(construct.op());
        is_needed(construct)
            && !construct.is_always_self()
            && target.has_many_gangs()
            && !target.has_lanes()
    });
    if constructs.is_empty() {
        return stage.keep_analyses();
    }
    constructs.into_iter().try_for_each(|construct| split(stage.analysis(), construct))
}

fn split<'a>(analysis: &mut Analysis<'a>, kernels: ComputeOp<'a>) -> Result<()> {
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
/// the reason to keep the loop sequential if it writes such a scalar.
pub fn shared_scalar_in<'a>(
    analysis: &mut Analysis<'a>,
    r#loop: LoopOp<'a>,
) -> Result<Option<Reason>> {
    if r#loop.has_passed_dependence_test() {
        return Ok(None);
    }
    let (acc, region) = (analysis.acc(), analysis.region(r#loop.op(), &FxHashSet::default())?);
    for access in region.accesses.iter().filter(|access| region.origin(access.root()).is_none()) {
        let is_temporary = match access.action() {
            Action::Write => true,
            Action::Reduce => {
                !region.index.in_same_variable(access, |other| other != Action::Reduce).is_empty()
            }
            Action::Read | Action::Atomic => false,
        };
        if is_temporary
            && let Some(value) = access.value.filter(|value| acc.is_variable_type(value.r#type()))
            && !acc.category(value)?.intersects(TypeCategory::AGGREGATE)
        {
            return Ok(Some(Reason::SharedScalar(access.subject(acc), access.line())));
        }
    }
    Ok(None)
}
