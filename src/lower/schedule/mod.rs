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
    dialect::{ComputeOp, Kind, Level, LoopMode, LoopOp, is_compute, is_loop, marks::Mark},
};
use shares::Share;
use std::borrow::Cow;

pub fn run<'a>(acc: Acc<'a>, module: Op<'a>, target: &dyn Target) -> Result<()> {
    let constructs = || {
        let all = module.descendants_where(|&op| is_compute(op)).filter_map(ComputeOp::of);
        Vec::from_iter(
            all.filter(|it| !Mark::OneGang.is_on(it.op()) && !Mark::ManyGangs.is_on(it.op())),
        )
    };
    let all = constructs();
    let all = if auto::run(acc, all.clone())? { constructs() } else { all };
    let (mut stepwise, others): (Vec<_>, _) = all.into_iter().partition(|it| it.is_kernels());
    let mut scheduler = Scheduler::new(acc, module, target);
    let loops = || module.descendants_where(|&op| is_loop(op)).filter_map(LoopOp::of);
    loops().try_for_each(|r#loop| isolation::isolate_for_loop(&mut scheduler.analysis, r#loop))?;
    for construct in others {
        match scheduler.plan(construct)? {
            Err(_) if can_wait(construct, target.at(construct.op())) => {
                Mark::Stepwise.set(acc.context(), construct.op());
                // A GPU's host may run these, and they then have no construct to tell the reason.
                let inner = construct.op().descendants().into_iter().filter_map(LoopOp::of);
                let unshared = inner.filter(|it| it.mode() != LoopMode::Independent);
                unshared.for_each(|r#loop| mark_if_sequential(acc, r#loop));
                stepwise.push(construct);
            }
            plan => scheduler.apply(construct, plan)?,
        }
    }
    if !stepwise.is_empty() {
        auto::settle_scalars(acc, &stepwise)?;
        launches::split_all(acc, &stepwise, target)?;
        scheduler = Scheduler::new(acc, module, target);
        for construct in constructs() {
            let target = target.at(construct.op());
            if target.has_many_gangs() && !target.has_lanes() {
                kernels::split(&mut scheduler.analysis, construct)?;
            }
        }
        for construct in constructs() {
            let plan = scheduler.plan(construct)?;
            scheduler.apply(construct, plan)?;
        }
    }
    loops().for_each(|r#loop| mark_if_sequential(acc, r#loop));
    Ok(())
}

/// Whether a construct that is refused its gangs can have them for one loop at a time.
fn can_wait(construct: ComputeOp<'_>, target: &dyn Target) -> bool {
    target.has_many_gangs()
        && construct.kind() == Kind::Parallel
        && !construct.is_always_self()
        && shares::find(construct).iter().any(|&(_, share)| share == Share::Divided)
}

/// Whether each of its parallel loops ends before the code after it starts.
fn is_stepwise(construct: ComputeOp<'_>) -> bool {
    construct.is_kernels() || Mark::Stepwise.is_on(construct.op())
}

fn mark_if_sequential<'a>(acc: Acc<'a>, r#loop: LoopOp<'a>) {
    let marks = [Mark::Divided, Mark::FirstGang, Mark::Workers, Mark::Lanes];
    if marks.iter().any(|mark| mark.is_on(r#loop.op())) {
        Mark::Sequential.remove(r#loop.op());
    } else if !Mark::Sequential.is_on(r#loop.op()) {
        Mark::Sequential.set_text(acc.context(), r#loop.op(), &why_sequential(r#loop));
    }
}

fn why_sequential(r#loop: LoopOp<'_>) -> Cow<'_, str> {
    let construct = r#loop.op().ancestors().find(|&op| is_compute(op));
    let asks_for_threads = r#loop.has_level(Level::Worker) || r#loop.has_level(Level::Vector);
    Cow::from(match (r#loop.mode(), construct) {
        (LoopMode::Sequential, _) => "it is `seq`",
        (_, None) => "it is outside any region, and does not know its gang",
        (LoopMode::Auto, Some(construct)) if Kind::of(construct) == Some(Kind::Serial) => {
            "it is in `serial`"
        }
        (LoopMode::Auto, _) => "it has no level, so each gang runs all of it",
        _ if r#loop.ranges().is_empty() => "its iterations cannot be counted",
        (_, Some(construct)) => {
            let one_thread = Mark::OneThread.text_on(construct).filter(|_| asks_for_threads);
            let reason = one_thread.or_else(|| Mark::OneGang.text_on(construct));
            return reason.unwrap_or("another loop of its nest is divided in its place".into());
        }
    })
}

/// The loops that the gangs share, or why there is one gang.
type Plan<'a> = Result<Vec<(LoopOp<'a>, Share)>, String>;

struct Scheduler<'r, 'a> {
    target: &'r dyn Target,
    analysis: Analysis<'a>,
    module: Op<'a>,
    /// Found when the first call needs them.
    gang_routines: Option<GangRoutines<'a>>,
}

impl<'r, 'a> Scheduler<'r, 'a> {
    fn new(acc: Acc<'a>, module: Op<'a>, target: &'r dyn Target) -> Self {
        Self { target, analysis: Analysis::new(acc), module, gang_routines: None }
    }

    fn apply(&mut self, construct: ComputeOp<'a>, plan: Plan<'a>) -> Result<()> {
        let context = self.analysis.acc().context();
        match &plan {
            Ok(_) => Mark::ManyGangs.set(context, construct.op()),
            Err(reason) => Mark::OneGang.set_text(context, construct.op(), reason),
        }
        let shares = plan.unwrap_or_default();
        shares.iter().for_each(|&(r#loop, share)| share.mark(context, r#loop));
        match self.target.at(construct.op()).has_lanes() {
            true => lanes::schedule(&mut self.analysis, construct, &shares),
            false => Ok(()),
        }
    }

    /// The construct's clauses change only if there are many gangs.
    fn plan(&mut self, construct: ComputeOp<'a>) -> Result<Plan<'a>> {
        let (target, refuse) =
            (self.target.at(construct.op()), |reason: &str| Ok(Err(reason.into())));
        match construct.kind() {
            _ if !target.has_many_gangs() => return refuse("the target has one gang"),
            Kind::Serial => return refuse("it is `serial`"),
            _ if construct.is_always_self() => return refuse("it says `self`"),
            _ if is_stepwise(construct) && !target.has_lanes() => {
                return refuse("none of its loops can be divided");
            }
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
