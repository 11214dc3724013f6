//! Chooses how many gangs and threads a construct has, and writes both in its clauses.

use super::{
    super::{
        hoist::{Hoisted, Hoister},
        shares::Share,
    },
    choice, memory,
    plan::Plan,
};
use crate::{
    Acc, Builder, Comparison, RecipeKind, Result, Value,
    analysis::RegionAccesses,
    dialect::{ComputeOp, Iterations, Level, LoopOp, LoopRangeValues, PrivateClause, marks::Mark},
    ir::gpu::MOST_THREADS,
};

const USUAL_THREADS: i64 = 128;
/// Where threads fold their results again and again, a single warp waits least.
const WARP: i64 = 32;
/// Enough to fill a large GPU. A reduction has no more, since each leaves a result to combine.
const USUAL_GANGS: i64 = 2048;
const MOST_GANGS: i64 = 1 << 20;
/// What the private arrays of all threads may take together: a quarter of the default heap.
const BYTES_FOR_COPIES: u64 = 64 << 20;
/// What an array of unknown size is taken to need.
const GUESSED_BYTES: u64 = 64 << 10;

pub fn choose<'a>(
    acc: Acc<'a>,
    construct: ComputeOp<'a>,
    region: &RegionAccesses<'a>,
    shares: &[(LoopOp<'a>, Share)],
    plan: Option<&Plan<'a>>,
) -> Result<()> {
    if construct.is_serial() {
        return Ok(());
    }
    let builder = acc.before(construct.op());
    let (per_gang, per_thread) = bytes_of_copies(acc, construct, plan)?;
    let fitting = |bytes: u64| (BYTES_FOR_COPIES / bytes.max(1)).max(1) as i64;
    let most_threads = 1 << fitting(per_thread).min(MOST_THREADS).ilog2();
    let (threads, most_threads) = match plan {
        Some(plan) => threads(&builder, construct, plan, most_threads)?,
        None => (builder.index(1)?, 1),
    };
    let mut most_gangs =
        fitting(per_gang.saturating_add(per_thread.saturating_mul(most_threads as u64)));
    let has_reduction =
        construct.private_clauses().iter().any(|clause| clause.kind() == RecipeKind::Reduction);
    let factors = construct.num_gangs();
    let usual = if has_reduction && factors.is_empty() { USUAL_GANGS } else { MOST_GANGS };
    most_gangs = most_gangs.min(usual);
    let clamped = |count: Value<'a>| {
        let count = builder.binary("arith.maxsi", builder.to_index(count)?, builder.index(1)?)?;
        builder.binary("arith.minsi", count, builder.index(most_gangs)?)
    };

    let mut gangs = builder.index(1)?;
    if Mark::ManyGangs.is_on(construct.op()) {
        for &factor in &factors {
            gangs = clamped(builder.multiply(gangs, clamped(factor)?)?)?;
        }
        let mut counter = Counter::new(acc, construct, region);
        let is_divided =
            |&&(_, share): &&(LoopOp, Share)| factors.is_empty() && share == Share::Divided;
        for &(r#loop, _) in shares.iter().filter(is_divided) {
            let has_lanes =
                plan.is_some_and(|plan| plan.lanes.iter().any(|lanes| lanes.op() == r#loop.op()));
            let wanted = match counter.iterations(&builder, r#loop)? {
                Some(count) if has_lanes => {
                    let rounded =
                        builder.add(count, builder.subtract(threads, builder.index(1)?)?)?;
                    builder.binary("arith.divui", rounded, threads)?
                }
                Some(count) => count,
                None => builder.index(USUAL_GANGS)?,
            };
            gangs = builder.binary("arith.maxsi", gangs, clamped(wanted)?)?;
        }
    }
    construct.directive().set_sizes(acc.context(), [&[gangs], &[], &[threads]]);
    Ok(())
}

/// A power of two, and the most that it can be.
fn threads<'a>(
    builder: &Builder<'a>,
    construct: ComputeOp<'a>,
    plan: &Plan<'a>,
    most: i64,
) -> Result<(Value<'a>, i64)> {
    let is_for_workers =
        |r#loop: &LoopOp| r#loop.has_level(Level::Worker) && !r#loop.has_level(Level::Vector);
    let level = if plan.lanes.iter().all(is_for_workers) { Level::Worker } else { Level::Vector };
    if let Some(asked) = construct.size_of(level) {
        let (asked, mut threads) = (builder.to_index(asked)?, builder.index(1)?);
        for power in 1..=most.ilog2() {
            let more = builder.index(1 << power)?;
            threads = builder.select(
                builder.compare(more, Comparison::LessOrEqual, asked)?,
                more,
                threads,
            )?;
        }
        return Ok((threads, most));
    }
    let needed = |r#loop: &LoopOp<'a>| {
        let folds =
            r#loop.private_clauses().iter().any(|clause| plan.folded.contains(&clause.op()));
        match choice::known_iterations(*r#loop) {
            Some(count) => count.clamp(WARP, USUAL_THREADS),
            None if folds && r#loop.op().parent() != Some(construct.op()) => WARP,
            None => USUAL_THREADS,
        }
    };
    let needed = plan.lanes.iter().map(needed).max().unwrap_or(1) as u64;
    let threads = (needed.next_power_of_two() as i64).min(most);
    Ok((builder.index(threads)?, threads))
}

/// The bytes of arrays that each gang has, and those that each thread has.
fn bytes_of_copies<'a>(
    acc: Acc<'a>,
    construct: ComputeOp<'a>,
    plan: Option<&Plan<'a>>,
) -> Result<(u64, u64)> {
    let inner = construct.op().descendants().into_iter().filter_map(PrivateClause::of);
    let (mut per_gang, mut per_thread) = (0_u64, 0_u64);
    for clause in construct.private_clauses().into_iter().chain(inner) {
        if Mark::Uncopied.is_on(clause.op()) || !memory::is_array(acc, clause.original())? {
            continue;
        }
        let is_shared = plan.is_some_and(|plan| plan.shared.contains(&clause.op()));
        let total = if is_shared { &mut per_gang } else { &mut per_thread };
        *total = total.saturating_add(memory::known_size(acc, clause).unwrap_or(GUESSED_BYTES));
    }
    Ok((per_gang, per_thread))
}

/// Counts iterations on the host.
struct Counter<'r, 'a> {
    hoister: Hoister<'r, 'a>,
    hoisted: Hoisted<'a>,
}

impl<'r, 'a> Counter<'r, 'a> {
    fn new(acc: Acc<'a>, construct: ComputeOp<'a>, region: &'r RegionAccesses<'a>) -> Self {
        let hoister = Hoister::new(acc, construct, region, false);
        Self { hoister, hoisted: Hoisted::on_host(acc, construct) }
    }

    fn iterations(
        &mut self,
        builder: &Builder<'a>,
        r#loop: LoopOp<'a>,
    ) -> Result<Option<Value<'a>>> {
        let ranges = r#loop.ranges();
        let values = ranges.iter().flat_map(|range| [range.start, range.end, range.step]);
        let Some(inputs) = self.hoister.inputs_of(values) else { return Ok(None) };
        inputs.into_iter().try_for_each(|op| self.hoisted.copy(op).map(drop))?;
        let mut total = builder.index(1)?;
        for range in ranges {
            let [start, end, step] =
                [range.start, range.end, range.step].map(|value| self.hoisted.value(value));
            let iterations = Iterations::of(builder, LoopRangeValues { start, end, step, ..range });
            total = builder.multiply(
                total,
                iterations.map_err(|error| error.at(r#loop.op().location()))?.count,
            )?;
        }
        Ok(Some(total))
    }
}
