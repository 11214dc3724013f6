//! Reads back from a recipe the reduction that it was made for.

use super::Recipe;
use crate::{
    Op, Reduction, ReductionOperator,
    dialect::{RecipeRegion, Spelled},
    ffi::Block,
};
use std::iter;

impl Recipe<'_> {
    /// The operator of a reduction, unless that is user-defined.
    pub fn reduction_operator(self) -> Option<ReductionOperator> {
        ReductionOperator::from_attribute(self.operator()?)
    }
}

/// The built-in reduction that `recipe` performs, or none if a new recipe might not do the same.
pub fn reduction_of(recipe: Recipe<'_>) -> Option<Reduction> {
    let operator = recipe.reduction_operator()?;
    if !matches!(operator, ReductionOperator::Max | ReductionOperator::Min) {
        return Some(operator.into());
    }
    // The dialect has one `max` for both orders, so only the combiner tells them apart.
    let combiner = recipe.region(RecipeRegion::CopyOrCombine).blocks().flat_map(Block::ops);
    let ops = combiner.flat_map(|op| iter::once(op).chain(op.descendants()));
    let mut orders = ops.filter_map(compares_as_unsigned);
    let is_unsigned = orders.next()?;
    orders.all(|other| other == is_unsigned).then_some(Reduction { operator, is_unsigned })
}

/// Whether `op` orders its operands as unsigned. Returns none for an operation that orders nothing.
fn compares_as_unsigned(op: Op<'_>) -> Option<bool> {
    match op.name() {
        "arith.maxui" | "arith.minui" | "llvm.intr.umax" | "llvm.intr.umin" | "index.maxu"
        | "index.minu" => Some(true),
        "arith.maxsi" | "arith.minsi" | "llvm.intr.smax" | "llvm.intr.smin" | "index.maxs"
        | "index.mins" | "arith.maxnumf" | "arith.minnumf" | "arith.maximumf"
        | "arith.minimumf" | "llvm.intr.maxnum" | "llvm.intr.minnum" | "arith.cmpf"
        | "llvm.fcmp" => Some(false),
        // Both dialects number their predicates alike: two of equality, four signed and four
        // unsigned.
        "arith.cmpi" | "llvm.icmp" => {
            op.number("predicate").filter(|&it| it >= 2).map(|it| it >= 6)
        }
        _ => None,
    }
}
