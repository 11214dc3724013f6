//! Finds along which loop an operation's accesses lie next to each other in memory.
//!
//! This only guides the order of loops and the choice of lanes, so a wrong guess costs just time.

use crate::{
    Op, Value, constant_integer,
    dialect::{Level, LoopMode, LoopOp, is_compute},
    ffi::{
        affine::{Expression, Operator},
        types::MemRef,
    },
    lower::schedule::lanes::{FEWEST_ITERATIONS, known_iterations},
};
use melior::ir::ValueLike;

/// Longer computations of a subscript are not looked into.
const DEEPEST: usize = 8;

/// How far an access moves in one step of a loop.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stride {
    Zero,
    Unit,
    Other,
}

impl Stride {
    /// The stride of an access to `memref`, from the stride of each of its subscripts.
    pub fn of_access(memref: Value<'_>, subscripts: impl Iterator<Item = Self>) -> Self {
        let adjacent = adjacent_dimension(memref);
        let scaled = subscripts.enumerate().map(|(dimension, stride)| {
            if Some(dimension) == adjacent { stride } else { stride.scaled() }
        });
        scaled.max().unwrap_or(Self::Zero)
    }

    pub fn of_expression(expression: &Expression, input: usize) -> Self {
        match expression {
            Expression::Input(own) if *own == input => Self::Unit,
            Expression::Input(_) | Expression::Constant(_) => Self::Zero,
            Expression::Binary(operator, sides) => {
                let [left, right] = sides.each_ref().map(|side| Self::of_expression(side, input));
                let keeps_step = *operator == Operator::Add || sides[1] == Expression::Constant(-1);
                if keeps_step { left.max(right) } else { left.max(right).scaled() }
            }
        }
    }

    fn of_value<'a>(value: Value<'a>, induction: Value<'a>, depth: usize) -> Self {
        let Some(op) = Op::defining(value).filter(|_| depth > 0) else {
            return if value == induction { Self::Unit } else { Self::Zero };
        };
        let inputs = op.operands().take(2).map(|input| Self::of_value(input, induction, depth - 1));
        let widest = inputs.max().unwrap_or(Self::Zero);
        match op.name() {
            "arith.addi" | "arith.subi" | "arith.index_cast" | "index.add" | "index.sub" => widest,
            "arith.muli" if op.operand(1).and_then(constant_integer) == Some(-1) => widest,
            _ => widest.scaled(),
        }
    }

    fn scaled(self) -> Self {
        if self == Self::Zero { self } else { Self::Other }
    }
}

/// The dimension whose elements are neighbours: the last, unless the layout says otherwise.
pub fn adjacent_dimension(memref: Value<'_>) -> Option<usize> {
    let r#type = MemRef::of(memref.r#type())?;
    let strides = r#type.strides_and_offset().map(|(strides, _)| strides).unwrap_or_default();
    strides.iter().rposition(|&stride| stride == Some(1)).or(r#type.rank().checked_sub(1))
}

/// The stride along `induction` of each load and store in `op`.
pub fn along<'a>(op: Op<'a>, induction: Value<'a>) -> Vec<Stride> {
    let stride = |access: Op<'a>| {
        let skipped = ["memref.load", "memref.store"].iter().position(|&it| it == access.name())?;
        let mut operands = access.operands().skip(skipped);
        let memref = operands.next()?;
        Some(Stride::of_access(memref, operands.map(|it| Stride::of_value(it, induction, DEEPEST))))
    };
    op.descendants().into_iter().filter_map(stride).collect()
}

/// Whether lanes should divide a loop inside a parallel one, because it walks along memory as the sum
/// of a row does. Otherwise each thread would have a row or a tile, far from its neighbour's.
pub fn suits_lanes(r#loop: LoopOp<'_>) -> bool {
    let op = r#loop.op();
    let around = op.ancestors().take_while(|&outer| !is_compute(outer)).filter_map(LoopOp::of);
    let around = Vec::from_iter(around);
    let widest = |&induction: &Value| along(op, induction).into_iter().max();
    around.iter().any(|outer| outer.mode() == LoopMode::Independent)
        && !around.iter().any(|outer| outer.has_level(Level::Vector))
        && known_iterations(r#loop).is_none_or(|count| count >= FEWEST_ITERATIONS)
        && r#loop.inductions().last().and_then(widest) == Some(Stride::Unit)
}
