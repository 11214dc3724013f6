//! Tests the assertions of an innermost loop ahead of it, for all its iterations at once.
//!
//! LLVM gives no vector instructions to a loop with many ways out, such as a stencil's. So a loop
//! gets a second version without the assertions, which runs if the test shows that they all hold.
//! Otherwise the original runs, and fails where it would have.
//!
//! The test is sound because a value that changes by a constant in each iteration, and does not wrap,
//! stays between its first and its last value. If both are below a bound, so are all.

use crate::{
    Acc, Builder, Op, Result, Value, constant_integer,
    ffi::{Use, ValueExt, ValueKey},
    ir::{access_groups::LOOP_ANNOTATION, integer_width, types_of},
};
use melior::ir::{TypeLike, ValueLike};
use rustc_hash::{FxHashMap, FxHashSet};

/// These operations are defined for all operands, so they may run ahead of an assertion.
const TOTAL: [&str; 9] = [
    "arith.andi",
    "arith.cmpi",
    "arith.constant",
    "arith.maxsi",
    "arith.minsi",
    "arith.muli",
    "arith.ori",
    "arith.select",
    "memref.dim",
];

/// The numbers of `arith.cmpi`'s predicates. Equalities come first, and then the signed orders.
const SIGNED_LESS: i64 = 2;
const SIGNED_AT_MOST: i64 = 3;
const UNSIGNED_LESS: i64 = 6;
const UNSIGNED_AT_MOST: i64 = 7;

/// The original hardly ever runs, so it is not worth optimizing.
const RARE: &str = "#llvm.loop_annotation<vectorize = <disable = true>, unroll = <disable = true>>";

pub fn hoist<'a>(acc: Acc<'a>, module: Op<'a>) -> Result<()> {
    let assertions = module.descendants_where(|op| op.name() == "cf.assert");
    let mut seen = FxHashSet::default();
    let loops = Vec::from_iter(assertions.filter_map(Op::parent).filter(|&op| seen.insert(op)));
    // A copy of a call might be a copy of a GPU's barrier.
    let is_simple =
        |op: Op| (op.regions().len() == 0 || acc.is_branch(op)) && op.attribute("callee").is_none();
    for r#loop in loops.into_iter().filter(|op| op.name() == "scf.for") {
        if r#loop.descendants().into_iter().all(is_simple)
            && let Some(body) = Body::of(r#loop)
            && r#loop.children().any(|op| body.is_testable(op))
        {
            body.add_version(acc)?;
        }
    }
    Ok(())
}

struct Body<'a> {
    r#loop: Op<'a>,
    step: i64,
    /// How much each integer changes from one iteration to the next, if that is a constant.
    slopes: FxHashMap<ValueKey, i64>,
    /// The conditions that hold in all iterations if they do in the first and the last.
    convex: FxHashSet<ValueKey>,
}

impl<'a> Body<'a> {
    fn of(r#loop: Op<'a>) -> Option<Self> {
        let step = constant_integer(r#loop.operand(2)?).filter(|&step| step > 0)?;
        let block = r#loop.region(0).entry()?;
        let (arguments, (slopes, convex)) = (block.arguments(), Default::default());
        let mut body = Self { r#loop, step, slopes, convex };
        body.slopes.insert(arguments[0].key(), step);
        for (&carried, next) in arguments[1..].iter().zip(block.last()?.operands()) {
            let sum = Op::defining(next)
                .filter(|op| op.name() == "arith.addi" && op.operand(0) == Some(carried));
            body.slopes.extend(
                sum.and_then(|sum| Some((carried.key(), constant_integer(sum.operand(1)?)?))),
            );
        }
        for op in block.ops() {
            let Some(result) = op.result(0).map(ValueExt::key) else { continue };
            if let Some(slope) = body.slope_of(op) {
                body.slopes.insert(result, slope);
            } else if body.gives_convex(op) {
                body.convex.insert(result);
            }
        }
        Some(body)
    }

    fn slope(&self, value: Value<'a>) -> Option<i64> {
        if self.r#loop.defines_inside(value) {
            self.slopes.get(&value.key()).copied()
        } else {
            Some(0)
        }
    }

    fn slope_of(&self, op: Op<'a>) -> Option<i64> {
        let slopes: Vec<i64> =
            op.operands().map(|value| self.slope(value)).collect::<Option<_>>()?;
        let factor = |index| constant_integer(op.operand(index)?);
        match (op.name(), &slopes[..]) {
            (name, _) if TOTAL.contains(&name) && slopes.iter().all(|&slope| slope == 0) => Some(0),
            ("arith.addi", &[left, right]) => left.checked_add(right),
            ("arith.subi", &[left, right]) => left.checked_sub(right),
            ("arith.muli", &[slope, 0]) => slope.checked_mul(factor(1)?),
            ("arith.muli", &[0, slope]) => slope.checked_mul(factor(0)?),
            ("arith.index_cast" | "arith.extsi" | "arith.trunci", &[slope]) => Some(slope),
            _ => None,
        }
        .filter(|&slope| slope == 0 || op.operands().chain(op.results()).all(|it| fits(it, slope)))
    }

    fn is_convex(&self, condition: Value<'a>) -> bool {
        self.slope(condition) == Some(0) || self.convex.contains(&condition.key())
    }

    fn gives_convex(&self, op: Op<'a>) -> bool {
        let is_order = op.number("predicate").is_some_and(|predicate| predicate >= SIGNED_LESS);
        let is_linear = |value| self.slope(value).is_some_and(|slope| fits(value, slope));
        match op.name() {
            "arith.andi" => op.operands().all(|value| self.is_convex(value)),
            "arith.cmpi" => is_order && op.operands().all(is_linear),
            _ => false,
        }
    }

    fn is_testable(&self, op: Op<'a>) -> bool {
        op.name() == "cf.assert" && op.operands().all(|condition| self.is_convex(condition))
    }

    fn add_version(&self, acc: Acc<'a>) -> Result<()> {
        let (r#loop, builder) = (self.r#loop, acc.before(self.r#loop));
        let types = types_of(&Vec::from_iter(r#loop.results()));
        let choice = builder.op("scf.if").operands(&[self.test(&builder)?]).results(&types);
        let choice = choice.regions(2).build()?;
        r#loop.results().zip(choice.results()).for_each(|(old, new)| old.replace_with(new));
        let unchecked = Op::insert(r#loop.copy(), r#loop.before());
        let pairs = Vec::from_iter(r#loop.children().zip(unchecked.children()));
        pairs
            .into_iter()
            .filter(|&(op, _)| self.is_testable(op))
            .for_each(|(_, copy)| copy.erase());
        r#loop.set_attribute(LOOP_ANNOTATION, acc.own_attribute(RARE));
        for (region, version) in [unchecked, r#loop].into_iter().enumerate() {
            let (inside, _) = builder.add_block(choice, region, &[])?;
            version.move_to(inside.position());
            inside.op("scf.yield").operands(&Vec::from_iter(version.results())).build()?;
        }
        Ok(())
    }

    /// Builds an `i1` that is true only if the testable assertions hold in every iteration.
    fn test(&self, builder: &Builder<'a>) -> Result<Value<'a>> {
        let operands = Vec::from_iter(self.r#loop.operands());
        let [start, end] = [builder.to_index(operands[0])?, builder.to_index(operands[1])?];
        let span = builder.subtract(builder.subtract(end, start)?, builder.index(1)?)?;
        let steps = builder.binary("arith.divui", span, builder.index(self.step)?)?;
        let mut test = Test { builder, steps, ends: FxHashMap::default(), conditions: Vec::new() };

        let arguments = self.r#loop.region(0).entry().expect("a loop has a body").arguments();
        let initial = operands[..1].iter().chain(&operands[3..]);
        for (argument, &first) in arguments.into_iter().zip(initial) {
            let Some(slope) = self.slope(argument) else { continue };
            let change = builder
                .index_cast(builder.multiply(steps, builder.index(slope)?)?, first.r#type())?;
            test.ends.insert(argument.key(), [first, builder.add(first, change)?]);
        }
        for op in self.r#loop.children() {
            if self.is_testable(op) {
                let ends = op.operands().flat_map(|condition| test.ends_of(condition));
                test.conditions.extend(Vec::from_iter(ends));
            } else if op.results().any(|it| self.slope(it).is_some() || self.is_convex(it)) {
                test.repeat(op);
                let Some(order) = order_of(op) else { continue };
                for value in op.operands() {
                    test.forbid_wrap(value, self.slope(value).unwrap_or(0), order)?;
                }
            }
        }
        let truth = builder.integer(builder.integer_type(1), 1)?;
        test.conditions
            .into_iter()
            .try_fold(truth, |all, one| builder.binary("arith.andi", all, one))
    }
}

/// The bits of an integer or an `index`.
fn width(value: Value<'_>) -> Option<u32> {
    let is_index = value.r#type().is_index();
    if is_index { Some(64) } else { integer_width(value.r#type()) }
}

/// Whether `value` is a number that can take at least one step of this slope.
fn fits(value: Value<'_>, slope: i64) -> bool {
    width(value)
        .is_some_and(|bits| (8..=64).contains(&bits) && slope.unsigned_abs() < 1 << (bits - 2))
}

/// The order in which the operands of `op` must not wrap, if that matters to its result.
fn order_of(op: Op<'_>) -> Option<i64> {
    match op.name() {
        "arith.cmpi" if op.number("predicate") >= Some(UNSIGNED_LESS) => Some(UNSIGNED_AT_MOST),
        "arith.cmpi" => Some(SIGNED_AT_MOST),
        _ => (op.name().starts_with("arith.")
            && width(op.operand(0)?) < width(op.result(0)?)
            && op.operand_count() == 1)
            .then_some(SIGNED_AT_MOST),
    }
}

struct Test<'t, 'a> {
    builder: &'t Builder<'a>,
    /// The number of iterations, less one.
    steps: Value<'a>,
    /// What the body's values are in the first iteration and in the last.
    ends: FxHashMap<ValueKey, [Value<'a>; 2]>,
    conditions: Vec<Value<'a>>,
}

impl<'a> Test<'_, 'a> {
    fn ends_of(&self, value: Value<'a>) -> [Value<'a>; 2] {
        self.ends.get(&value.key()).copied().unwrap_or([value; 2])
    }

    fn repeat(&mut self, op: Op<'a>) {
        let ends = [0, 1].map(|end| {
            let user = Op::insert(op.copy(), self.builder.position());
            // The iteration might not be reached, so its promises do not hold here.
            if user.attribute("overflowFlags").is_some() {
                user.set_attribute(
                    "overflowFlags",
                    self.builder.acc().own_attribute("#arith.overflow<none>"),
                );
            }
            for (index, operand) in op.operands().enumerate() {
                Use { user, index }.set(self.ends_of(operand)[end]);
            }
            user.result(0).expect("it has a result")
        });
        self.ends.extend(op.result(0).map(|result| (result.key(), ends)));
    }

    /// A value that covers less than its type's range has wrapped if its ends are out of `order`.
    fn forbid_wrap(&mut self, value: Value<'a>, slope: i64, order: i64) -> Result<()> {
        let Some(bits) = width(value).filter(|_| slope != 0) else { return Ok(()) };
        let [first, last] = self.ends_of(value);
        let most = self.builder.index(((u64::MAX >> (65 - bits)) / slope.unsigned_abs()) as i64)?;
        let ends = if slope > 0 { [first, last] } else { [last, first] };
        for (predicate, operands) in [(UNSIGNED_AT_MOST, [self.steps, most]), (order, ends)] {
            let comparison =
                self.builder.op("arith.cmpi").operands(&operands).number("predicate", predicate);
            self.conditions.push(comparison.value(self.builder.integer_type(1))?);
        }
        Ok(())
    }
}
