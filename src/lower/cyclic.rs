//! Cyclic distribution: deals a loop's iterations to a GPU's gangs and threads in turn, so that
//! neighbouring threads access neighbouring memory.

use super::loops::{Dimension, open_chunks};
use crate::{
    Builder, Comparison, Result, Value, constant_integer,
    dialect::{
        ComputeOp, Group, Level, LoopOp,
        schedule::{Coarsening, ThreadLevel},
    },
    ir::{gpu::Rank, integer_width, is_unsigned},
};
use melior::ir::Type;

/// What `*` stands for in `tile`: a warp along the innermost loop, and a few rows.
const USUAL_TILE: [i64; 2] = [32, 4];

/// A thread takes at most this many points of a nest at a time, which keeps the shares even.
const LONGEST_RUN: i64 = 32;
/// This many threads fill a large GPU, so coarsening leaves no fewer.
const ENOUGH_THREADS: i64 = 1 << 18;
/// A cheap point takes less time than finding it does. A thread takes up to this many of them even if
/// that leaves only an eighth of the threads.
const CHEAP_RUN: i64 = 8;

/// Builds the number of the shares that threads take one at a time. `counts` are the iterations of
/// each range, the innermost first.
pub fn count_shares<'a>(
    builder: &Builder<'a>,
    r#loop: LoopOp<'a>,
    counts: Vec<Value<'a>>,
) -> Result<Value<'a>> {
    Space::of(builder, counts, None, r#loop.coarsening())?.size(builder)
}

/// Builds the loop over one thread's iterations. Returns a builder for its body, and the induction
/// variables.
pub fn open<'a>(
    builder: &Builder<'a>,
    r#loop: LoopOp<'a>,
    dimensions: &[Dimension<'a>],
    gang: Option<Rank<'a>>,
    chunk: Option<Value<'a>>,
) -> Result<(Builder<'a>, Vec<Value<'a>>)> {
    let alone = Rank { number: builder.index(0)?, count: builder.index(1)? };
    let counts = Vec::from_iter(dimensions.iter().rev().map(|one| one.iterations.count));
    let has_lanes = r#loop.thread_level() == Some(ThreadLevel::Lanes);
    let tile =
        tile_of(r#loop).filter(|tile| has_lanes && chunk.is_none() && tile.len() == counts.len());
    let space = Space::of(builder, counts, tile, r#loop.coarsening())?;
    let total = space.size(builder)?;

    let (lane, any_gang) =
        (if has_lanes { builder.gpu_lane()? } else { alone }, gang.unwrap_or(alone));
    let (body, index) = if r#loop.thread_level() == Some(ThreadLevel::Workers) {
        open_rounds(builder, r#loop, total, any_gang)?
    } else if let Some((gang, size)) = gang.zip(chunk) {
        let (inside, run) = open_chunks(builder, total, size, gang)?;
        inside.open_strided_loop(inside.add(run.start, lane.number)?, run.end, lane.count)?
    } else {
        let first = builder.add(builder.multiply(any_gang.number, lane.count)?, lane.number)?;
        builder.open_strided_loop(first, total, builder.multiply(any_gang.count, lane.count)?)?
    };
    let (body, point) = space.open_point(&body, index)?;
    let induction = |(dimension, k): (&Dimension<'a>, Value<'a>)| {
        narrow(&body, dimension.iterations.value_at(&body, k)?, dimension.r#type)
    };
    let inductions = dimensions.iter().zip(point.into_iter().rev()).map(induction);
    Ok((body, inductions.collect::<Result<_>>()?))
}

/// Builds the loop over the rounds of a `worker` loop. In a round each worker has one iteration, so
/// that all threads reach the body's barriers. Each iteration that is left over then has a round of
/// its own, with the whole gang as one worker.
fn open_rounds<'a>(
    builder: &Builder<'a>,
    r#loop: LoopOp<'a>,
    total: Value<'a>,
    gang: Rank<'a>,
) -> Result<(Builder<'a>, Value<'a>)> {
    let thread = builder.gpu_thread()?;
    let asked = r#loop
        .op()
        .ancestors()
        .find_map(ComputeOp::of)
        .and_then(|construct| construct.size_of(Level::Worker));
    let asked = asked.map_or_else(|| builder.index(1), |asked| builder.to_index(asked))?;
    let workers = builder.binary("arith.minui", asked, thread.count)?;
    let lanes = builder.binary("arith.divui", thread.count, workers)?;
    let worker = builder.binary("arith.divui", thread.number, lanes)?;
    let full = builder.binary("arith.divui", total, workers)?;
    let rounds = builder.add(full, builder.binary("arith.remui", total, workers)?)?;

    let (body, round) = builder.open_strided_loop(gang.number, rounds, gang.count)?;
    builder.form_workers(builder.index(0)?)?;
    let is_full = body.compare(round, Comparison::Less, full)?;
    body.form_workers(body.select(is_full, lanes, thread.count)?)?;
    let own = body.add(body.multiply(round, workers)?, worker)?;
    let left_over = body.add(body.subtract(total, rounds)?, round)?;
    Ok((body, body.select(is_full, own, left_over)?))
}

/// The sizes that `tile` gives, the innermost loop's first.
pub fn tile_of(r#loop: LoopOp<'_>) -> Option<Vec<i64>> {
    let size = |(depth, size)| match constant_integer(size) {
        Some(size @ 1..=1024) => size,
        _ => USUAL_TILE.get(depth).copied().unwrap_or(1),
    };
    let sizes = r#loop.directive().get(Group::Tile).into_iter().enumerate().map(size);
    Some(Vec::from_iter(sizes)).filter(|sizes| !sizes.is_empty())
}

/// Numbers the points of a nest, tile by tile if it has those. All lists start with the innermost.
struct Space<'a> {
    counts: Vec<Value<'a>>,
    /// The radix of each digit of a number: the counts, or the sizes of a tile and then how many
    /// tiles cover each loop.
    radices: Vec<Value<'a>>,
    /// With thread coarsening, a number stands for this many iterations of the outermost loop. The
    /// divisions that find a point, and the loads of descriptors, then serve for all of them.
    run: Option<Value<'a>>,
}

impl<'a> Space<'a> {
    fn of(
        builder: &Builder<'a>,
        counts: Vec<Value<'a>>,
        tile: Option<Vec<i64>>,
        coarsening: Option<Coarsening>,
    ) -> Result<Self> {
        let mut space = Self { radices: counts.clone(), counts, run: None };
        if let Some(tile) = tile {
            let sizes: Vec<_> =
                tile.iter().map(|&size| builder.index(size)).collect::<Result<_>>()?;
            let tiles = space
                .counts
                .iter()
                .zip(&sizes)
                .map(|(&count, &size)| divide_up(builder, count, size));
            space.radices = sizes.iter().copied().map(Ok).chain(tiles).collect::<Result<_>>()?;
        } else if let Some(coarsening) = coarsening {
            let run = run_length(builder, space.size(builder)?, coarsening)?;
            let outermost = space.radices.last_mut().expect("a divided loop has a range");
            (*outermost, space.run) = (divide_up(builder, *outermost, run)?, Some(run));
        }
        Ok(space)
    }

    fn size(&self, builder: &Builder<'a>) -> Result<Value<'a>> {
        let others = &self.radices[1..];
        others.iter().try_fold(self.radices[0], |size, &radix| builder.multiply(size, radix))
    }

    /// Returns a builder for what runs if the point is in the nest, and each loop's iteration.
    fn open_point(
        &self,
        builder: &Builder<'a>,
        mut number: Value<'a>,
    ) -> Result<(Builder<'a>, Vec<Value<'a>>)> {
        let mut digits = Vec::new();
        for &radix in &self.radices[..self.radices.len() - 1] {
            digits.push(builder.binary("arith.remui", number, radix)?);
            number = builder.binary("arith.divui", number, radix)?;
        }
        digits.push(number);
        let (tiles, mut body) = (digits.split_off(self.counts.len()), *builder);
        if let Some(run) = self.run {
            let outermost = self.counts.len() - 1;
            let first = body.multiply(digits[outermost], run)?;
            let end = body.binary("arith.minui", body.add(first, run)?, self.counts[outermost])?;
            (body, digits[outermost]) = body.open_strided_loop(first, end, body.index(1)?)?;
        }
        for (depth, tile) in tiles.into_iter().enumerate() {
            let k = body.add(body.multiply(tile, self.radices[depth])?, digits[depth])?;
            body = body.open_condition(body.compare(k, Comparison::Less, self.counts[depth])?)?;
            digits[depth] = k;
        }
        Ok((body, digits))
    }
}

fn run_length<'a>(
    builder: &Builder<'a>,
    points: Value<'a>,
    coarsening: Coarsening,
) -> Result<Value<'a>> {
    let leaving = |threads: i64, most: i64| {
        let each = builder.binary("arith.divui", points, builder.index(threads)?)?;
        builder.binary("arith.minui", each, builder.index(most)?)
    };
    let mut run =
        builder.binary("arith.maxui", leaving(ENOUGH_THREADS, LONGEST_RUN)?, builder.index(1)?)?;
    if coarsening == Coarsening::Eager {
        run = builder.binary("arith.maxui", run, leaving(ENOUGH_THREADS / 8, CHEAP_RUN)?)?;
    }
    Ok(run)
}

fn divide_up<'a>(builder: &Builder<'a>, count: Value<'a>, size: Value<'a>) -> Result<Value<'a>> {
    let rounded = builder.add(count, builder.subtract(size, builder.index(1)?)?)?;
    builder.binary("arith.divui", rounded, size)
}

/// Truncates an induction variable with the promise that it fits, so that LLVM need not extend it
/// again for a subscript.
fn narrow<'a>(builder: &Builder<'a>, index: Value<'a>, r#type: Type<'a>) -> Result<Value<'a>> {
    if is_unsigned(r#type) || integer_width(r#type).is_none_or(|width| width == 64) {
        return builder.index_cast(index, r#type);
    }
    let wide = builder.index_cast(index, builder.integer_type(64))?;
    let cut = builder.op("arith.trunci").operands(&[wide]);
    let cut = cut.own_attribute("overflowFlags", "#arith.overflow<nsw>");
    builder.reinterpret(cut.value(builder.signless(r#type))?, r#type)
}
