//! Builds the loops of a structured operation, in the order that suits the target.
//!
//! The parallel dimensions are one `independent` loop, with the output's adjacent elements innermost.
//! Where the others go depends on which way the operands lie in memory:
//!
//! | the operands lie along | as in | on the host | on a GPU |
//! |---|---|---|---|
//! | a reduced dimension | row sums | an inner loop with a reduction | the same, on a gang's lanes |
//! | a parallel one | `matmul` | around a vector loop over a strip of the output | in each thread, with a register for the sum |

use super::{
    Opened, Site, exclusive_range,
    linalg::Structured,
    new_cell,
    overlap::Overlap,
    strides::{self, Stride},
};
use crate::{
    Builder, Op, Result, TypeCategory, Value, constant_integer,
    dialect::{
        Level, LoopMode, LoopRangeValues,
        schedule::{DependenceTest, LoopSchedule, Reason},
    },
    ffi::types::MemRef,
    ir::Copies,
    lower::schedule::auto::{add_clause, allow_overflow},
};
use melior::ir::ValueLike;

/// So many elements of an output stay in the first cache, and are worth a vector loop.
const STRIP: i64 = 512;
/// Where the output has one dimension, its strips are all that the gangs can share.
const ONLY_STRIP: i64 = 128;
/// A strip that is known to be shorter fills no vector register.
const SHORTEST_STRIP: i64 = 4;

pub fn convert<'a>(site: &mut Site<'_, 'a>, op: Op<'a>, overlap: Overlap<'a>) -> Result<()> {
    let Some(structured) = Structured::of(op) else { return Ok(()) };
    let builder = site.acc.before(op);
    let (zero, one) = (builder.index(0)?, builder.index(1)?);
    let counts = structured.counts(&builder)?;
    let ranges = counts.iter().map(|&count| exclusive_range([zero, count, one])).collect();
    let mut nest = Nest { site, structured, ranges, point: vec![zero; counts.len()] };
    match overlap {
        _ if counts.is_empty() => nest.structured.run_at(&builder, &[], &[])?,
        Overlap::None => nest.in_parallel(&builder)?,
        Overlap::Certain => nest.in_order(&builder)?,
        Overlap::Possible(pairs) => {
            let are_apart = pairs.build_check(&builder, nest.site.construct)?;
            let [apart, overlapping] = builder.open_branches(are_apart)?.1;
            nest.structured.op = Copies::default().insert(op, op.before());
            match pairs.are_of_one_variable() {
                true => nest.in_order(&overlapping)?,
                false => nest.as_fallback(&overlapping)?,
            }
            std::mem::replace(&mut nest.structured.op, op).erase();
            nest.in_parallel(&apart)?;
        }
    }
    op.erase();
    Ok(())
}

struct Nest<'s, 'r, 'a> {
    site: &'s mut Site<'r, 'a>,
    structured: Structured<'a>,
    ranges: Vec<LoopRangeValues<'a>>,
    /// The variable of each loop that is open.
    point: Vec<Value<'a>>,
}

impl<'a> Nest<'_, '_, 'a> {
    /// Opens one loop over several dimensions.
    fn open(
        &mut self,
        builder: &Builder<'a>,
        loops: &[usize],
        mode: LoopMode,
    ) -> Result<Opened<'a>> {
        let ranges = Vec::from_iter(loops.iter().map(|&r#loop| self.ranges[r#loop]));
        let opened = self.site.open_loop(builder, &ranges, mode)?;
        loops.iter().zip(&opened.inductions).for_each(|(&r#loop, &it)| self.point[r#loop] = it);
        Ok(opened)
    }

    /// Opens an `auto` loop for each dimension, for the dependence test to judge.
    fn open_each(&mut self, builder: &Builder<'a>, loops: &[usize]) -> Result<Builder<'a>> {
        loops.iter().try_fold(*builder, |outer, &one| {
            self.open(&outer, &[one], LoopMode::Auto).map(|opened| opened.body)
        })
    }

    /// Opens a plain loop for each dimension, which no later step looks at.
    fn open_plain(&mut self, builder: &Builder<'a>, loops: &[usize]) -> Result<Builder<'a>> {
        let mut body = *builder;
        for &r#loop in loops {
            let range = self.ranges[r#loop];
            (body, self.point[r#loop]) = body.open_loop(range.start, range.end)?;
        }
        Ok(body)
    }

    fn in_order(&mut self, builder: &Builder<'a>) -> Result<()> {
        let body = self.open_each(builder, &Vec::from_iter(self.structured.loops()))?;
        self.structured.run_at(&body, &self.point, &[])
    }

    fn as_fallback(&mut self, builder: &Builder<'a>) -> Result<()> {
        let context = builder.context();
        let all = self.open(builder, &Vec::from_iter(self.structured.loops()), LoopMode::Auto)?;
        all.r#loop.set_dependence_test(context, DependenceTest::Fallback);
        all.r#loop.set_schedule(context, LoopSchedule::Sequential(Reason::Fallback));
        self.structured.run_at(&all.body, &self.point, &[])
    }

    fn in_parallel(&mut self, builder: &Builder<'a>) -> Result<()> {
        let (acc, op) = (self.site.acc, &self.structured);
        let (mut outer, inner): (Vec<_>, Vec<_>) =
            op.loops().partition(|&it| op.is_parallel(acc, it));
        outer.sort_by_key(|&r#loop| op.stride(op.first_output, r#loop) == Stride::Unit);
        let is_fixed =
            |&output: &usize| inner.iter().all(|&it| op.stride(output, it) == Stride::Zero);
        let (fixed, moving): (Vec<_>, Vec<_>) = op.outputs().partition(is_fixed);
        let is_regular = !inner.is_empty()
            && !fixed.is_empty()
            && moving.iter().all(|&output| inner.iter().all(|&it| op.selects(output, it)));
        let along_memory = outer.last().copied().filter(|&last| {
            op.strides(last).max() == Some(Stride::Unit)
                && constant_integer(self.ranges[last].end).is_none_or(|it| it >= SHORTEST_STRIP)
        });
        if let Some(last) = along_memory.filter(|_| is_regular && !self.site.has_lanes) {
            return self.in_strips(builder, &outer, &inner, last);
        }
        let opened = (!outer.is_empty()).then(|| self.open(builder, &outer, LoopMode::Independent));
        let opened = opened.transpose()?;
        let body = opened.as_ref().map_or(*builder, |opened| opened.body);
        if is_regular {
            self.with_accumulators(&body, &fixed, |nest, accumulators| match along_memory {
                Some(_) => {
                    let inside = nest.open_plain(&body, &inner)?;
                    nest.structured.run_at(&inside, &nest.point, accumulators)
                }
                None => nest.reduce(&body, inner, accumulators),
            })?;
        } else {
            let body = self.open_each(&body, &inner)?;
            self.structured.run_at(&body, &self.point, &[])?;
        }
        if let Some(Opened { r#loop, .. }) = opened
            && self.site.has_lanes
            && along_memory.is_some()
            && strides::suits_lanes(r#loop)
        {
            r#loop.add_level(acc.context(), Level::Vector);
        }
        Ok(())
    }

    /// Gives each iteration a strip of the output, which it sweeps once for each reduced point.
    /// Each element is still updated in the operation's order.
    fn in_strips(
        &mut self,
        builder: &Builder<'a>,
        outer: &[usize],
        inner: &[usize],
        last: usize,
    ) -> Result<()> {
        let length = builder.index(if outer.len() == 1 { ONLY_STRIP } else { STRIP })?;
        let whole = self.ranges[last];
        self.ranges[last].step = length;
        let body = self.open(builder, outer, LoopMode::Independent)?.body;
        let start = self.point[last];
        let end = body.binary("arith.minsi", body.add(start, length)?, whole.end)?;
        self.ranges[last] = exclusive_range([start, end, whole.step]);
        let sweep = self.open_plain(&body, inner)?;
        let strip = self.open(&sweep, &[last], LoopMode::Independent)?;
        strip.r#loop.add_level(builder.context(), Level::Vector);
        self.structured.run_at(&strip.body, &self.point, &[])
    }

    /// Has `build` work on a scalar variable in place of the current element of each of `outputs`.
    fn with_accumulators(
        &mut self,
        builder: &Builder<'a>,
        outputs: &[usize],
        build: impl FnOnce(&mut Self, &[(usize, Value<'a>)]) -> Result<()>,
    ) -> Result<()> {
        let (mut accumulators, mut stores) = (Vec::new(), Vec::new());
        for &output in outputs {
            let memref = self.structured.operand(output);
            let is_plain = MemRef::of(memref.r#type()).is_some_and(MemRef::has_identity_layout);
            if is_plain && self.site.acc.category(memref)? == TypeCategory::SCALAR {
                accumulators.push((output, memref));
                continue;
            }
            let subscripts = self.structured.subscripts(builder, output, &self.point)?;
            let first = builder.load(memref, &subscripts)?;
            let cell = new_cell(builder, first.r#type(), &[])?;
            builder.store(first, cell, &[])?;
            accumulators.push((output, cell));
            stores.push((cell, memref, subscripts));
        }
        build(self, &accumulators)?;
        stores.into_iter().try_for_each(|(cell, memref, subscripts)| {
            builder.store(builder.load(cell, &[])?, memref, &subscripts)
        })
    }

    /// Builds one loop over the reduced dimensions. Unless each accumulator has a known operator,
    /// it is the dependence test that looks for reductions.
    fn reduce(
        &mut self,
        builder: &Builder<'a>,
        mut loops: Vec<usize>,
        accumulators: &[(usize, Value<'a>)],
    ) -> Result<()> {
        let (acc, op, mut accumulators) = (self.site.acc, &self.structured, accumulators.to_vec());
        let folds: Option<Vec<_>> = accumulators.iter().map(|it| op.fold_into(it.0)).collect();
        if folds.is_some() {
            loops.sort_by_key(|&it| op.strides(it).filter(|&it| it == Stride::Unit).count());
        }
        let mode = if folds.is_some() { LoopMode::Independent } else { LoopMode::Auto };
        let Opened { r#loop, body, .. } = self.open(builder, &loops, mode)?;
        for ((_, variable), (fold, step)) in accumulators.iter_mut().zip(folds.unwrap_or_default())
        {
            let element = step.result(0).expect("a fold has a result").r#type();
            let recipe = fold.recipe(self.site, *variable, element)?;
            *variable = add_clause(acc, r#loop, *variable, recipe)?;
            allow_overflow(acc, step)?;
        }
        self.structured.run_at(&body, &self.point, &accumulators)?;
        if strides::suits_lanes(r#loop) {
            r#loop.add_level(acc.context(), Level::Vector);
        }
        Ok(())
    }
}
