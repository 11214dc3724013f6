//! The schedule stage. It takes a resolved module, and leaves one in which each construct is marked
//! as one gang or many, and each loop as divided or not, with the reason.
//!
//! Fewer gangs than were asked for are always allowed, so every doubt ends in one gang.

mod auto;
mod early_reads;
mod hazards;
mod hoist;
mod isolation;
mod kernels;
mod lanes;
mod reductions;
mod shares;

use super::Target;
use crate::{
    Acc, Op, Result,
    analysis::{Analysis, GangRoutines, RegionAccesses},
    dialect::{ComputeOp, Kind, LoopMode, LoopOp, is_compute, is_loop, marks::Mark},
};
use rustc_hash::FxHashSet;
use shares::Share;

/// Why a construct runs as one gang.
type Reason = &'static str;

pub fn run<'a>(acc: Acc<'a>, module: Op<'a>, target: &dyn Target) -> Result<()> {
    let scheduled =
        || Vec::from_iter(module.descendants_where(|&op| is_compute(op) || is_loop(op)));
    let mut ops = scheduled();
    if auto::run(acc, ops.iter().filter_map(|&op| ComputeOp::of(op)).collect())? {
        ops = scheduled();
    }
    let mut scheduler = Scheduler { analysis: Analysis::new(acc), module, gang_routines: None };
    let loops: Vec<LoopOp> = ops.iter().filter_map(|&op| LoopOp::of(op)).collect();
    loops
        .iter()
        .try_for_each(|&r#loop| isolation::isolate_for_loop(&mut scheduler.analysis, r#loop))?;
    for construct in ops.clone().into_iter().filter_map(ComputeOp::of) {
        let target = target.at(construct.op());
        if target.has_many_gangs() && !target.has_lanes() {
            ops.extend(kernels::split(&mut scheduler.analysis, construct)?);
        }
    }
    let mut shared = FxHashSet::default();
    for construct in ops.into_iter().filter_map(ComputeOp::of) {
        let target = target.at(construct.op());
        let plan = match target.has_many_gangs() {
            true => scheduler.plan(construct, target)?,
            false => Err("the target has one gang"),
        };
        match plan {
            Ok(_) => Mark::ManyGangs.set(acc.context(), construct.op()),
            Err(reason) => Mark::OneGang.set_text(acc.context(), construct.op(), reason),
        }
        let shares = plan.unwrap_or_default();
        for &(r#loop, share) in &shares {
            share.mark(acc.context(), r#loop);
            shared.insert(r#loop.op());
        }
        if target.has_lanes() {
            let lanes = lanes::schedule(&mut scheduler.analysis, construct, &shares)?;
            shared.extend(lanes.into_iter().map(LoopOp::op));
        }
    }
    for r#loop in loops.into_iter().filter(|r#loop| !shared.contains(&r#loop.op())) {
        let reason = match r#loop.mode() {
            _ if Mark::Sequential.is_on(r#loop.op()) => continue,
            LoopMode::Sequential => "it is `seq`",
            LoopMode::Auto => "it is not known to be independent",
            LoopMode::Independent => "one gang meets it",
        };
        Mark::Sequential.set_text(acc.context(), r#loop.op(), reason);
    }
    Ok(())
}

struct Scheduler<'a> {
    analysis: Analysis<'a>,
    module: Op<'a>,
    /// Found when the first call needs them.
    gang_routines: Option<GangRoutines<'a>>,
}

impl<'a> Scheduler<'a> {
    /// The loops that the gangs share. Its clauses change only if there are many gangs.
    fn plan(
        &mut self,
        construct: ComputeOp<'a>,
        target: &dyn Target,
    ) -> Result<Result<Vec<(LoopOp<'a>, Share)>, Reason>> {
        match construct.kind() {
            Kind::Serial => return Ok(Err("it is `serial`")),
            Kind::Kernels if !target.has_lanes() => {
                return Ok(Err("each of its parallel loops has a construct of its own"));
            }
            _ if construct.is_always_self() => return Ok(Err("it says `self`")),
            _ => {}
        }
        let shares = shares::find(construct);
        if construct.kind() == Kind::Kernels {
            for &(r#loop, _) in &shares {
                if kernels::writes_shared_scalar(&mut self.analysis, r#loop)? {
                    return Ok(Err("a loop writes a scalar that is not private to it"));
                }
            }
        }
        if !construct.asks_for_gangs() && !shares.iter().any(|&(_, share)| share == Share::Divided)
        {
            return Ok(Err("it has no loop to divide"));
        }
        let common = shares.iter().map(|(r#loop, _)| r#loop.op()).collect();
        let mut region = self.analysis.region(construct.op(), &common)?;
        if self.calls_gang_routine(&region)? {
            return Ok(Err("it may call a routine that holds a gang loop"));
        }
        let mut verdict = hazards::check(construct, &shares, &region);
        if verdict == Err(hazards::RACE)
            && target.shares_memory()
            && early_reads::hoist(self.analysis.acc(), construct, &region)?
        {
            region = self.analysis.region(construct.op(), &common)?;
            verdict = hazards::check(construct, &shares, &region);
        }
        let promotions = verdict
            .and_then(|()| reductions::plan(self.analysis.acc(), construct, &region, target));
        promotions.map_or_else(
            |reason| Ok(Err(reason)),
            |promotions| {
                isolation::isolate_for_gangs(self.analysis.acc(), &region);
                promotions.apply(self.analysis.acc(), construct).map(|()| Ok(shares))
            },
        )
    }

    /// A routine's loops do not know their gang, so each gang that called it would run them all.
    fn calls_gang_routine(&mut self, region: &RegionAccesses<'a>) -> Result<bool> {
        if region.redundant_calls.is_empty() {
            return Ok(false);
        }
        let routines = match self.gang_routines.take() {
            Some(routines) => routines,
            None => GangRoutines::of(&mut self.analysis, self.module)?,
        };
        let routines = self.gang_routines.insert(routines);
        Ok(region
            .redundant_calls
            .iter()
            .any(|&(call, is_indirect)| is_indirect || routines.has_callee_of(call)))
    }
}
