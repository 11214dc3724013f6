//! Tells how a loop's maximum or minimum of floats treats the values that have no order.
//!
//! A choice such as `if (x > s) s = x` is associative, but it keeps a NaN that `s` starts with, and of
//! `0.0` and `-0.0` it keeps the one that comes first. A reduction does neither by itself.

use crate::{Acc, Meaning, Op, Result, Value};
use melior::ir::{TypeLike, ValueLike};

/// What the choices of a floating-point extremum do where neither value is the greater.
#[derive(Clone, Copy)]
pub struct Ties {
    /// Whether a comparison with a NaN keeps the result so far. Otherwise the outcome is open.
    pub keeps_nan: bool,
    /// Whether the later of two equal values wins.
    pub takes_later: bool,
    /// Whether a value may be `-0.0`, so that equal values can be told apart.
    pub has_signed_zeros: bool,
}

/// One choice between the result so far and another float.
pub struct Choice<'a> {
    pub comparison: Op<'a>,
    /// The selection, or the branch around the store.
    pub chooser: Op<'a>,
    pub other: Value<'a>,
    /// Whether `other` is taken where the comparison holds.
    pub takes_if_true: bool,
}

impl Ties {
    /// Returns none if `choices` only give their result when they run in order. `s > x ? s : x`
    /// forgets all that came ahead of a NaN, so it needs the promise that this does not matter.
    pub fn of<'a>(acc: Acc<'a>, choices: &[Choice<'a>]) -> Result<Option<Self>> {
        let has_signed_zeros = choices.iter().any(|choice| {
            !has_flag(choice.comparison, "nsz") && may_be_negative_zero(choice.other)
        });
        let takes_later = choices.first().is_some_and(Choice::takes_equal);
        let mut keeps_nan = true;
        for choice in choices {
            let is_open = has_flag(choice.comparison, "nnan")
                || matches!(acc.meaning(choice.chooser)?, Some(Meaning::OpenForNan));
            if !choice.takes_if_true && !is_open
                || has_signed_zeros && choice.takes_equal() != takes_later
            {
                return Ok(None);
            }
            keeps_nan &= choice.takes_if_true;
        }
        Ok(Some(Self { keeps_nan, takes_later, has_signed_zeros }))
    }
}

impl Choice<'_> {
    pub fn is_of_floats(&self) -> bool {
        self.other.r#type().is_float()
    }

    fn takes_equal(&self) -> bool {
        // These predicates are `oge` and `ole`.
        matches!(self.comparison.number("predicate"), Some(3 | 5)) == self.takes_if_true
    }
}

fn has_flag(comparison: Op<'_>, flag: &str) -> bool {
    let flags = comparison.attribute("fastmath").map(|flags| flags.to_string());
    flags.is_some_and(|flags| flags.split(['<', ',', '>']).any(|it| it == flag || it == "fast"))
}

fn may_be_negative_zero(value: Value<'_>) -> bool {
    !Op::defining(value).is_some_and(|op| {
        let is_square = op.name() == "arith.mulf" && op.operand(0) == op.operand(1);
        is_square || matches!(op.name(), "math.absf" | "llvm.intr.fabs" | "complex.abs")
    })
}
