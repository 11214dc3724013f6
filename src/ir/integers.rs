//! Reads arithmetic and comparisons alike, whether `arith` or `llvm` spells them.

use super::{Acc, constant_integer, integer_width, pointers::position_of};
use crate::{
    Op, Value,
    ffi::{Block, Region, ValueExt},
};
use melior::ir::ValueLike;
use std::iter;

/// The search for the assertions ahead of an operation looks at no more operations than this.
const MOST_STEPS: usize = 128;

/// The name of the `arith` operation that does what `op` does, or else its own name.
pub fn arith_name(op: Op<'_>) -> &str {
    let Some(name) = op.name().strip_prefix("llvm.") else { return op.name() };
    match name {
        "add" => "arith.addi",
        "sub" => "arith.subi",
        "mul" => "arith.muli",
        "shl" => "arith.shli",
        "sdiv" => "arith.divsi",
        "and" => "arith.andi",
        "or" => "arith.ori",
        "xor" => "arith.xori",
        "fadd" => "arith.addf",
        "fsub" => "arith.subf",
        "fmul" => "arith.mulf",
        "sext" => "arith.extsi",
        "zext" => "arith.extui",
        "trunc" => "arith.trunci",
        "icmp" => "arith.cmpi",
        "fcmp" => "arith.cmpf",
        "select" => "arith.select",
        "intr.smax" => "arith.maxsi",
        "intr.smin" => "arith.minsi",
        "intr.umax" => "arith.maxui",
        "intr.umin" => "arith.minui",
        "intr.maxnum" => "arith.maxnumf",
        "intr.minnum" => "arith.minnumf",
        _ => op.name(),
    }
}

/// The operation that computes a value, which for a checked sum is the overflow intrinsic.
#[derive(Clone, Copy)]
pub struct Computation<'a> {
    /// As [`arith_name`] gives it.
    pub name: &'a str,
    pub op: Op<'a>,
    /// For an overflow intrinsic, whether it takes its operands as unsigned.
    checks_unsigned: Option<bool>,
}

impl<'a> Computation<'a> {
    pub fn of(value: Value<'a>) -> Option<Self> {
        let op = Op::defining(value)?;
        let checked = || {
            let is_value = op.name() == "llvm.extractvalue" && position_of(op) == [0];
            let pair = Op::defining(op.operand(0).filter(|_| is_value)?)?;
            let kind = pair.name().strip_prefix("llvm.intr.")?.strip_suffix(".with.overflow")?;
            let name = match &kind[1..] {
                "add" => "arith.addi",
                "sub" => "arith.subi",
                _ => "arith.muli",
            };
            Some(Self { name, op: pair, checks_unsigned: Some(kind.starts_with('u')) })
        };
        checked().or(Some(Self { name: arith_name(op), op, checks_unsigned: None }))
    }

    /// Whether no run goes on with a result that has wrapped around, as a signed number or as an
    /// unsigned one: a flag promises that, or the program stops if it does.
    pub fn cannot_wrap(self, acc: Acc<'a>, is_unsigned: bool) -> bool {
        let Some(checks_unsigned) = self.checks_unsigned else {
            return has_overflow_flag(acc, self.op, is_unsigned);
        };
        let flags = users_of(self.op).filter(|&user| position_of(user) == [1]);
        let mut near = flags.flat_map(users_of).flat_map(|it| iter::once(it).chain(users_of(it)));
        let stops = |user: Op<'a>| {
            let guard = guarded_by(user).filter(|_| user.block() == self.op.block());
            guard.map(|(condition, holds)| plain_truth(condition, holds)).is_some_and(
                |(flag, holds)| {
                    !holds && Op::defining(flag).and_then(|it| it.operand(0)) == self.op.result(0)
                },
            )
        };
        checks_unsigned == is_unsigned && near.any(stops)
    }
}

fn users_of(op: Op<'_>) -> impl Iterator<Item = Op<'_>> {
    op.results().flat_map(ValueExt::uses).map(|r#use| r#use.user)
}

/// The condition without which the program stops at `op`, and the truth value that it must have.
fn guarded_by(op: Op<'_>) -> Option<(Value<'_>, bool)> {
    match op.name() {
        "cf.assert" => Some((op.operand(0)?, true)),
        "cf.cond_br" | "llvm.cond_br" => {
            Some((op.operand(0)?, op.successors().position(is_dead_end)? == 1))
        }
        _ => None,
    }
}

/// Whether control never leaves `block`, as when it reports a panic.
pub fn is_dead_end(block: Block<'_>) -> bool {
    block.last().is_some_and(|last| last.name() == "llvm.unreachable")
}

/// Whether `op` has `nuw`, or `nsw`.
fn has_overflow_flag<'a>(acc: Acc<'a>, op: Op<'a>, is_unsigned: bool) -> bool {
    if let Some(flags) = op.attribute("overflowFlags") {
        return match is_unsigned {
            true => ["#arith.overflow<nuw>", "#arith.overflow<nsw, nuw>"]
                .into_iter()
                .any(|text| acc.own_attribute(text) == flags),
            false => crate::ffi::attribute::has_no_signed_wrap(flags),
        };
    }
    // The `llvm` dialect keeps its flags in a property that is no attribute. The C API cannot read
    // that, so it is compared with those of operations that are known to have the flag.
    let (operands, types) = match op.name() {
        "llvm.add" | "llvm.sub" | "llvm.mul" | "llvm.shl" => ("%0, %0", "i64"),
        "llvm.trunc" => ("%0", "i64 to i32"),
        _ => return false,
    };
    let (name, flag) = (op.name(), if is_unsigned { "nuw" } else { "nsw" });
    let models = acc.parse(&format!(
        "%0 = llvm.mlir.poison : i64
         %1 = {name} {operands} overflow<{flag}> : {types}
         %2 = {name} {operands} overflow<nsw, nuw> : {types}"
    ));
    models.is_ok_and(|models| Op::from(&models).children().any(|model| op.has_properties_of(model)))
}

/// Strips negations and conversions from a truth value. Returns what is left, and the value which
/// that has if `condition` has `holds`.
fn plain_truth(mut condition: Value<'_>, mut holds: bool) -> (Value<'_>, bool) {
    let is_truth = |value: &Value| integer_width(value.r#type()) == Some(1);
    let widened = |value| {
        let op = Op::defining(value).filter(|&op| arith_name(op) == "arith.extui")?;
        op.operand(0).filter(is_truth)
    };
    // Only unreachable code could go on for longer.
    for _ in 0..MOST_STEPS {
        let Some(op) = Op::defining(condition) else { break };
        let (first, number) = (op.operand(0), op.operand(1).and_then(constant_integer));
        let inner = first.and_then(|it| widened(it).or(first.filter(is_truth)));
        (condition, holds) = match (arith_name(op), inner, number, op.number("predicate")) {
            ("arith.trunci", Some(inner), ..) => (inner, holds),
            ("arith.xori", Some(inner), Some(number), _) => (inner, holds == (number == 0)),
            ("arith.cmpi", Some(inner), Some(0), Some(it @ (0 | 1))) => (inner, holds == (it == 1)),
            _ => break,
        };
    }
    (condition, holds)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Less,
    LessOrEqual,
    Unequal,
}

/// What a comparison of integers says of its two sides.
#[derive(Clone, Copy)]
pub struct Relation<'a> {
    pub left: Value<'a>,
    pub order: Order,
    pub right: Value<'a>,
    pub is_unsigned: bool,
}

impl<'a> Relation<'a> {
    /// What is known where `condition` has the truth value `holds`.
    pub fn of(condition: Value<'a>, holds: bool) -> Option<Self> {
        let (condition, holds) = plain_truth(condition, holds);
        let op = Op::defining(condition).filter(|&op| arith_name(op) == "arith.cmpi")?;
        let (first, second, predicate) = (op.operand(0)?, op.operand(1)?, op.number("predicate")?);
        // Both dialects count `eq`, `ne`, and then `lt`, `le`, `gt`, `ge` signed and unsigned.
        let (is_first_less, is_strict) = match predicate {
            0 | 1 if holds == (predicate == 0) => return None,
            0 | 1 => {
                let order = Order::Unequal;
                return Some(Self { left: first, order, right: second, is_unsigned: true });
            }
            _ => (((predicate - 2) % 4 < 2) == holds, (predicate % 2 == 0) == holds),
        };
        let (left, right) = if is_first_less { (first, second) } else { (second, first) };
        let order = if is_strict { Order::Less } else { Order::LessOrEqual };
        Some(Self { left, order, right, is_unsigned: predicate >= 6 })
    }
}

/// The lengths against which assertions have checked `subscript` by the time that `access` runs. The
/// subscript is at least zero, and is below each length as an unsigned number.
pub fn checked_lengths<'a>(subscript: Value<'a>, access: Op<'a>) -> Vec<Value<'a>> {
    let widening = Op::defining(subscript).filter(|&op| arith_name(op) == "arith.extui");
    let is_subscript =
        |value| value == subscript || widening.and_then(|op| op.operand(0)) == Some(value);
    let mut facts = Vec::new();
    for assertion in dominators(access).filter(|op| op.name() == "cf.assert") {
        let both = assertion.operand(0).and_then(Op::defining);
        let source = both.filter(|&op| arith_name(op) == "arith.andi").unwrap_or(assertion);
        facts.extend(source.operands().filter_map(|condition| Relation::of(condition, true)));
    }
    let is_natural = facts.iter().any(|fact| {
        is_subscript(fact.right)
            && !fact.is_unsigned
            && constant_integer(fact.left).is_some_and(|floor| floor >= 0)
    });
    facts.retain(|fact| {
        is_subscript(fact.left) && fact.order == Order::Less && (fact.is_unsigned || is_natural)
    });
    facts.into_iter().map(|fact| fact.right).collect()
}

/// Some of the operations that have run, or begun to, whenever `op` runs. The nearest comes first.
fn dominators(op: Op<'_>) -> impl Iterator<Item = Op<'_>> {
    let steps = iter::successors(Some(op), |&op| {
        op.previous().or_else(|| {
            let entry = op.block().and_then(Block::region).and_then(Region::entry)?;
            if op.block() == Some(entry) { op.parent() } else { entry.last() }
        })
    });
    steps.skip(1).take(MOST_STEPS)
}
