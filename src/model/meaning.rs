//! What a language's operations compute, for the dependence test.

use crate::{ReductionOperator, Value};
use std::borrow::Cow;

/// What an operation computes; see [`MemoryModel::meaning`](crate::MemoryModel::meaning).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Meaning<'a> {
    /// Its result is all that this variable holds.
    Load(Value<'a>),
    /// It does nothing but replace all that a variable holds.
    Store {
        /// What the variable holds afterwards.
        value: Value<'a>,
        /// The variable.
        variable: Value<'a>,
    },
    /// Its result is a part of a variable. Other fields or other subscripts give other memory.
    Part {
        /// The variable.
        base: Value<'a>,
        /// The field that is selected first.
        field: Option<Cow<'a, str>>,
        /// One for each dimension of the field, or else of the variable. Empty for all of it.
        subscripts: Vec<Subscript<'a>>,
    },
    /// Its result is this signed integer, extended or truncated.
    Resized(Value<'a>),
    /// Its result is this truth value, in another type.
    Truth(Value<'a>),
    /// It applies this operator to its two operands.
    Operator(ReductionOperator),
    /// It is integer arithmetic of `arith`'s that no valid program lets overflow.
    NoOverflow,
}

/// What is selected in one dimension of an array.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Subscript<'a> {
    /// One position.
    At(Value<'a>),
    /// Evenly spaced positions, which the part numbers from 1.
    Range {
        /// The first.
        first: Value<'a>,
        /// The distance to the next.
        step: Value<'a>,
    },
}
