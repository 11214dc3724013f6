//! What a language's operations compute, for the schedule stage.

use crate::{
    Acc, Op, ReductionOperator, Value,
    ffi::{Trait, op_interface},
};
use melior::ir::ValueLike;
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
    /// It subtracts its second operand from its first. A reduction may then reassociate it, as it may
    /// an [`Operator`](Self::Operator) that adds, by setting a flag in its `fastmath` attribute.
    Difference,
    /// It is an `arith.select` of the greater or the lesser of two floats, and the language allows
    /// either result if one of them is a NaN.
    OpenForNan,
    /// It is integer arithmetic of `arith`'s that no valid program lets overflow.
    NoOverflow,
    /// It declares an argument whose value from the caller is lost, as that of an output parameter is.
    Undefines,
    /// It runs its first region if its operand holds, and else its second, as `scf.if` does.
    Branch,
    /// It only decides, from numbers, which of its regions or successors run and how often, as a
    /// loop or a jump does.
    Control,
    /// Its result leads to no memory: it is a null address, an absent variable, or undefined.
    Placeholder,
}

impl Meaning<'_> {
    /// The meaning of one of MLIR's own operations.
    pub(super) fn built_in(op: Op<'_>) -> Option<Self> {
        match op.name() {
            "scf.if" | "affine.if" => Some(Self::Branch),
            "acc.loop" | "acc.terminator" | "acc.yield" | "affine.for" | "cf.br" | "cf.cond_br"
            | "cf.switch" | "scf.condition" | "scf.execute_region" | "scf.for" | "scf.while"
            | "scf.yield" => Some(Self::Control),
            "llvm.mlir.poison" | "llvm.mlir.undef" | "llvm.mlir.zero" => Some(Self::Placeholder),
            _ => None,
        }
    }
}

impl<'a> Acc<'a> {
    pub(crate) fn is_branch(self, op: Op<'a>) -> bool {
        matches!(self.meaning(op), Ok(Some(Meaning::Branch)))
    }

    /// Whether `op` loads its result from its first operand. A language can say so with a [`Meaning`],
    /// or by naming the operation `load`, as MLIR's own dialects do.
    pub(crate) fn is_load(self, op: Op<'a>) -> bool {
        op.name().ends_with(".load")
            || matches!(self.meaning(op), Ok(Some(Meaning::Load(from))) if op.operand(0) == Some(from))
    }

    /// Whether `op` stores its first operand to its second, by its [`Meaning`] or by the name `store`.
    pub(crate) fn is_store(self, op: Op<'a>) -> bool {
        op.name().ends_with(".store")
            || matches!(self.meaning(op), Ok(Some(Meaning::Store { value, variable }))
                if op.operand(0).zip(op.operand(1)) == Some((value, variable)))
    }

    /// Whether `op` only steers control: its [`Meaning`] is `Branch` or `Control`.
    pub fn is_control(self, op: Op<'a>) -> bool {
        matches!(self.meaning(op), Ok(Some(Meaning::Branch | Meaning::Control)))
    }

    /// Whether `op` gives a value that leads to nothing that can be written, such as a null pointer.
    pub(crate) fn is_placeholder(self, op: Op<'a>) -> bool {
        op.has_trait(Trait::Constant) || matches!(self.meaning(op), Ok(Some(Meaning::Placeholder)))
    }

    /// Whether `op` can be recomputed elsewhere: it writes nothing, so a copy gives the same results
    /// unless memory changes between the two. Views and values that exist only at compile time count
    /// whatever their effects, since a front end may claim a write only to keep one in its place.
    pub fn can_repeat(self, op: Op<'a>) -> bool {
        op.regions().len() == 0
            && (self.view(op).is_some()
                || op.results().any(|result| self.kernel_passing(result.r#type()).is_some())
                || op_interface::only_reads(op))
    }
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
