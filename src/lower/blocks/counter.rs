//! Recognizes the counter of a loop of blocks, and computes how far it goes.
//!
//! A counter is a variable that the loop changes only by adding constants, which come to the same
//! step on every way round. Each of its loads then gives the value at the top of the iteration plus
//! a known offset. The loop ends by comparing one of those with a bound that does not change.

use super::{Accesses, loops::Cycle};
use crate::{
    Acc, Builder, Op, Result, Value,
    analysis::{Index, Transfer},
    constant_integer,
    ffi::{Block, Region, ValueExt, ValueKey},
    ir::{
        integer_width,
        integers::{Computation, Order, Relation},
    },
};
use melior::ir::{Type, TypeLike, ValueLike};
use rustc_hash::{FxHashMap, FxHashSet};

/// A longer sum of constants is not followed.
const MOST_TERMS: usize = 8;
/// Within this, no sum of offsets overflows.
const LARGEST_OFFSET: i64 = 1 << 31;

pub struct Counter<'a> {
    pub variable: Value<'a>,
    pub r#type: Type<'a>,
    pub step: i64,
    /// The loads, each with its offset.
    pub loads: FxHashMap<ValueKey, (Op<'a>, i64)>,
    pub stores: Vec<Op<'a>>,
    /// The offset of the value that the test compares.
    pub tested: i64,
    pub bound: Value<'a>,
    pub order: Order,
    pub is_unsigned: bool,
    /// The additions whose results are stored.
    steps: Vec<Computation<'a>>,
}

impl<'a> Counter<'a> {
    /// The counter of `cycle`, which goes on while `relation` holds.
    pub fn of(
        acc: Acc<'a>,
        cycle: &Cycle<'a>,
        relation: Relation<'a>,
        accesses: &Accesses<'a>,
    ) -> Option<Self> {
        let Relation { left, order, right, is_unsigned } = relation;
        [(left, right, 1), (right, left, -1)].into_iter().find_map(|(tested, bound, direction)| {
            let load =
                Op::defining(without_constants(tested).0).filter(|&it| cycle.contains(it))?;
            let transfer = Transfer::of(acc, load).ok()??;
            let (variable, r#type) = (transfer.variable, tested.r#type());
            let is_countable = r#type.is_index() || matches!(integer_width(r#type), Some(8..=64));
            let is_outside = !Op::defining(variable).is_some_and(|it| cycle.contains(it));
            (is_countable && is_outside && transfer.subscripts.is_empty()).then_some(())?;
            let (loads, stores, steps) = Default::default();
            let mut counter = Self {
                variable,
                r#type,
                step: 0,
                loads,
                stores,
                tested: 0,
                bound,
                order,
                is_unsigned,
                steps,
            };
            counter.step = counter.trace(acc, cycle)?;
            counter.tested = counter.offset_of(tested)?;
            let heads_for_bound = match order {
                Order::Unequal => counter.step.abs() == 1,
                _ => counter.step.signum() == direction && counter.stops_before_wrapping(acc),
            };
            (heads_for_bound && counter.is_unaliased(cycle, load, accesses)).then_some(counter)
        })
    }

    /// What `value` adds to the counter's value at the top of the iteration, if it is such a sum.
    pub fn offset_of(&self, value: Value<'a>) -> Option<i64> {
        let (source, constant, _) = without_constants(value);
        Some(self.loads.get(&source.key())?.1 + constant).filter(|it| it.abs() <= LARGEST_OFFSET)
    }

    /// Finds the offset at each load, and returns the step.
    fn trace(&mut self, acc: Acc<'a>, cycle: &Cycle<'a>) -> Option<i64> {
        let (mut known, mut step) = (FxHashMap::from_iter([(cycle.header(), 0)]), None);
        for &block in &cycle.blocks {
            let offset = self.trace_block(acc, block, *known.get(&block)?)?;
            for next in block.successors().filter(|&next| next != cycle.exit) {
                let expected = match next == cycle.header() {
                    true => step.get_or_insert(offset),
                    false => known.entry(next).or_insert(offset),
                };
                (*expected == offset).then_some(())?;
            }
        }
        step
    }

    /// Returns the offset at the end of `block`.
    fn trace_block(&mut self, acc: Acc<'a>, block: Block<'a>, mut offset: i64) -> Option<i64> {
        for op in block.ops() {
            let transfer = Transfer::of(acc, op).ok()?.filter(|it| it.variable == self.variable);
            match transfer.map(|transfer| transfer.stored) {
                Some(Some(value)) => {
                    offset = self.offset_of(value)?;
                    self.steps.extend(without_constants(value).2);
                    self.stores.push(op);
                }
                Some(None) => {
                    let value = op.result(0).filter(|it| it.r#type() == self.r#type)?;
                    self.loads.insert(value.key(), (op, offset));
                }
                None if op.name() == "scf.if" => {
                    let mut arm = |region: usize| match op.region(region).entry() {
                        Some(arm) => self.trace_block(acc, arm, offset),
                        None => Some(offset),
                    };
                    offset = arm(0).filter(|&first| arm(1) == Some(first))?;
                }
                None => {
                    let stores = self.stores.len();
                    let mut blocks = op.regions().flat_map(Region::blocks);
                    blocks.try_for_each(|inner| self.trace_block(acc, inner, offset).map(drop))?;
                    (self.stores.len() == stores).then_some(())?;
                }
            }
        }
        Some(offset)
    }

    /// Whether the loop reaches the variable by nothing but the loads and stores that were traced.
    fn is_unaliased(&self, cycle: &Cycle<'a>, load: Op<'a>, accesses: &Accesses<'a>) -> bool {
        let own = self.loads.values().map(|it| it.0).chain(self.stores.iter().copied());
        let (own, mut others) = (FxHashSet::from_iter(own), Index::default());
        let ops = cycle.ops.iter().filter(|op| !own.contains(op));
        ops.filter_map(|op| accesses.get(op)).flatten().for_each(|access| others.insert(access));
        let is_alone = |access| others.overlapping(access, |_| true).is_empty();
        accesses.get(&load).is_some_and(|own| own.iter().all(is_alone))
    }

    /// Whether the counter is certain to pass its bound before it wraps around. One of 64 bits that
    /// did wrap would go on for centuries, unless it were unsigned and came from just above zero.
    fn stops_before_wrapping(&self, acc: Acc<'a>) -> bool {
        let (width, is_strict) = (self.width(), self.order == Order::Less);
        let least = if self.is_unsigned { 0 } else { -1_i128 << (width - 1) };
        let range = least..least + (1 << width);
        let beyond =
            |bound: i128| bound + i128::from(self.step - self.step.signum() * i64::from(is_strict));
        self.step.abs() == 1 && is_strict
            || width == 64 && (self.step > 0 || !self.is_unsigned)
            || self.constant(self.bound).is_some_and(|bound| range.contains(&beyond(bound)))
            || (self.tested == 0
                || self.tested == self.step && self.steps.len() == self.stores.len())
                && self.steps.iter().all(|step| step.cannot_wrap(acc, self.is_unsigned))
    }

    fn width(&self) -> u32 {
        integer_width(self.r#type).unwrap_or(64)
    }

    /// A constant of the counter's type, as the test takes it.
    fn constant(&self, value: Value<'a>) -> Option<i128> {
        let number = i128::from(constant_integer(value)?);
        Some(if self.is_unsigned { number.rem_euclid(1 << self.width()) } else { number })
    }

    /// The type in which the new loop counts.
    pub fn wide_type(&self, builder: &Builder<'a>) -> Type<'a> {
        if self.r#type.is_index() { self.r#type } else { builder.integer_type(64) }
    }

    pub fn widen(&self, builder: &Builder<'a>, value: Value<'a>) -> Result<Value<'a>> {
        let wide = self.wide_type(builder);
        match self.constant(value) {
            Some(number) => builder.integer(wide, number as i64),
            None if self.width() == 64 => Ok(value),
            None => builder
                .op(if self.is_unsigned { "arith.extui" } else { "arith.extsi" })
                .operands(&[value])
                .value(wide),
        }
    }

    /// A wide value in the counter's type. With `fits`, it is known to lose nothing.
    pub fn narrow(&self, builder: &Builder<'a>, value: Value<'a>, fits: bool) -> Result<Value<'a>> {
        if self.width() == 64 {
            return Ok(value);
        }
        let flags = match (fits, self.is_unsigned) {
            (false, _) => "#arith.overflow<none>",
            (true, false) => "#arith.overflow<nsw>",
            (true, true) => "#arith.overflow<nuw>",
        };
        builder
            .op("arith.trunci")
            .operands(&[value])
            .own_attribute("overflowFlags", flags)
            .value(self.r#type)
    }

    /// How far a value goes from `first` while the test holds for it, plus `more`. That is a wide
    /// number, which is cut to the greatest signed one.
    pub fn distance(
        &self,
        builder: &Builder<'a>,
        first: Value<'a>,
        bound: Value<'a>,
        more: i64,
    ) -> Result<Value<'a>> {
        let (low, high) = if self.step > 0 { (first, bound) } else { (bound, first) };
        let (wide, included) =
            (self.wide_type(builder), i64::from(self.order == Order::LessOrEqual));
        let number = |value| builder.integer(wide, value);
        if let Some((low, high)) = self.constant(low).zip(self.constant(high)) {
            let gap = match self.order {
                Order::Unequal => (high - low).rem_euclid(1 << self.width()),
                _ => (high - low + i128::from(included)).max(0),
            };
            return number((gap + i128::from(more)).try_into().unwrap_or(i64::MAX));
        }
        let cut = |value| match self.width() {
            64 => builder.binary("arith.minui", value, number(i64::MAX)?),
            _ => Ok(value),
        };
        let distance = if self.order == Order::Unequal {
            cut(self.widen(builder, builder.subtract(high, low)?)?)?
        } else {
            let (low, high) = (self.widen(builder, low)?, self.widen(builder, high)?);
            let predicate = if self.is_unsigned { 6 } else { 2 } + included;
            let runs =
                builder.op("arith.cmpi").operands(&[low, high]).number("predicate", predicate);
            let gap = cut(builder.add(builder.subtract(high, low)?, number(included)?)?)?;
            builder.select(runs.value(builder.integer_type(1))?, gap, number(0)?)?
        };
        if more == 0 { Ok(distance) } else { cut(builder.add(distance, number(more)?)?) }
    }
}

/// Writes `value` as another plus a constant. Also returns the additions.
fn without_constants(mut value: Value<'_>) -> (Value<'_>, i64, Vec<Computation<'_>>) {
    let (mut total, mut steps) = (0, Vec::new());
    let small = |value| {
        constant_integer(value).filter(|it| (-LARGEST_OFFSET..=LARGEST_OFFSET).contains(it))
    };
    while let Some(step) = Computation::of(value).filter(|_| steps.len() < MOST_TERMS)
        && let Some((left, right)) = step.op.operand(0).zip(step.op.operand(1))
    {
        (value, total) = match (step.name, small(left), small(right)) {
            ("arith.addi", _, Some(constant)) => (left, total + constant),
            ("arith.addi", Some(constant), _) => (right, total + constant),
            ("arith.subi", _, Some(constant)) => (left, total - constant),
            _ => break,
        };
        steps.push(step);
    }
    (value, total, steps)
}
