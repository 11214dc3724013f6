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
mod launches;
mod reductions;
mod shares;

use super::Target;
use crate::{
    Acc, Op, Result,
    analysis::{Analysis, GangRoutines, RegionAccesses, dependence::wording::at},
    dialect::{ComputeOp, Kind, LoopMode, LoopOp, is_compute, is_loop, marks::Mark},
};
use rustc_hash::FxHashSet;
use shares::Share;
use std::borrow::Cow;

pub fn run<'a>(acc: Acc<'a>, module: Op<'a>, target: &dyn Target) -> Result<()> {
    let scheduled =
        || Vec::from_iter(module.descendants_where(|&op| is_compute(op) || is_loop(op)));
    let mut ops = scheduled();
    if auto::run(acc, ops.iter().filter_map(|&op| ComputeOp::of(op)).collect())? {
        ops = scheduled();
    }
    if launches::split_all(acc, &ops, target)? {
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
            false => Err("the target has one gang".into()),
        };
        match &plan {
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
        if !Mark::Sequential.is_on(r#loop.op()) {
            Mark::Sequential.set_text(acc.context(), r#loop.op(), &why_sequential(r#loop));
        }
    }
    Ok(())
}

fn why_sequential(r#loop: LoopOp<'_>) -> Cow<'_, str> {
    let construct = r#loop.op().ancestors().find(|&op| is_compute(op));
    Cow::from(match (r#loop.mode(), construct) {
        (LoopMode::Sequential, _) => "it is `seq`",
        (_, None) => "it is outside any region, and does not know its gang",
        (LoopMode::Auto, _) => "it is not known to be independent",
        _ if r#loop.ranges().is_empty() => "its iterations cannot be counted",
        (_, Some(construct)) => match Mark::OneGang.text_on(construct) {
            Some(reason) => return reason,
            None => "another loop of its nest has the gangs",
        },
    })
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
    ) -> Result<Result<Vec<(LoopOp<'a>, Share)>, String>> {
        let refuse = |reason: &str| Ok(Err(reason.into()));
        match construct.kind() {
            Kind::Serial => return refuse("it is `serial`"),
            Kind::Kernels if !target.has_lanes() => {
                return refuse("it has no loop of its own to divide");
            }
            _ if construct.is_always_self() => return refuse("it says `self`"),
            _ => {}
        }
        let shares = shares::find(construct);
        if construct.kind() == Kind::Kernels {
            for &(r#loop, _) in &shares {
                if let Some(reason) = kernels::shared_scalar_in(&mut self.analysis, r#loop)? {
                    return Ok(Err(reason));
                }
            }
        }
        if !construct.asks_for_gangs() && !shares.iter().any(|&(_, share)| share == Share::Divided)
        {
            return refuse("it has no loop to divide");
        }
        let common = shares.iter().map(|(r#loop, _)| r#loop.op()).collect();
        let mut region = self.analysis.region(construct.op(), &common)?;
        if let Some(call) = self.call_of_gang_routine(&region)? {
            return refuse(&format!("the routine that is called{} may hold a gang loop", at(call)));
        }
        let mut verdict = hazards::check(self.analysis.acc(), construct, &shares, &region);
        if verdict.as_ref().is_err_and(|hazard| hazard.is_race)
            && target.shares_memory()
            && early_reads::hoist(self.analysis.acc(), construct, &region)
        {
            region = self.analysis.region(construct.op(), &common)?;
            verdict = hazards::check(self.analysis.acc(), construct, &shares, &region);
        }
        let promotions = verdict
            .map_err(|hazard| hazard.reason)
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
    fn call_of_gang_routine(&mut self, region: &RegionAccesses<'a>) -> Result<Option<Op<'a>>> {
        if region.redundant_calls.is_empty() {
            return Ok(None);
        }
        let routines = match self.gang_routines.take() {
            Some(routines) => routines,
            None => GangRoutines::of(&mut self.analysis, self.module)?,
        };
        let routines = self.gang_routines.insert(routines);
        Ok(region
            .redundant_calls
            .iter()
            .find(|&&(call, is_indirect)| is_indirect || routines.has_callee_of(call))
            .map(|&(call, _)| call))
    }
}
