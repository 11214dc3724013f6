//! Reads affine maps and integer sets, of which melior has no view.

use super::Op;
use melior::ir::{Attribute, AttributeLike};
use mlir_sys::*;

/// An affine expression.
#[derive(Clone, PartialEq)]
pub enum Expression {
    Constant(i64),
    /// An operand of the map or the set. The dimensions come first, and then the symbols.
    Input(usize),
    Binary(Operator, Box<[Expression; 2]>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Add,
    Multiply,
    FloorDivide,
    CeilDivide,
    Modulo,
}

/// The results of an affine map. An attribute of another kind has none.
pub fn map_results(attribute: Attribute<'_>) -> Vec<Expression> {
    let raw = attribute.to_raw();
    // SAFETY: the kind is checked first, each index is in range, and the context owns the map.
    unsafe {
        if !mlirAttributeIsAAffineMap(raw) {
            return Vec::new();
        }
        let map = mlirAffineMapAttrGetValue(raw);
        (0..mlirAffineMapGetNumResults(map))
            .map(|index| read(mlirAffineMapGetResult(map, index), mlirAffineMapGetNumDims(map)))
            .collect()
    }
}

/// The constraints of an integer set, each with whether it must be zero and not just at least that.
/// An attribute of another kind has none.
pub fn constraints(attribute: Attribute<'_>) -> Vec<(Expression, bool)> {
    let raw = attribute.to_raw();
    // SAFETY: the kind is checked first, each index is in range, and the context owns the set.
    unsafe {
        if !mlirAttributeIsAIntegerSet(raw) {
            return Vec::new();
        }
        let set = mlirIntegerSetAttrGetValue(raw);
        let constraint = |index| {
            let left = read(mlirIntegerSetGetConstraint(set, index), mlirIntegerSetGetNumDims(set));
            (left, mlirIntegerSetIsConstraintEq(set, index))
        };
        (0..mlirIntegerSetGetNumConstraints(set)).map(constraint).collect()
    }
}

/// For each operand of a verified structured operation of `linalg`, its subscripts in terms of the
/// loops. Any other operation has none.
pub fn indexing_maps(op: Op<'_>) -> Vec<Vec<Expression>> {
    // SAFETY: the operation is live, and the result is null or owned by its context.
    let maps = unsafe { Attribute::from_option_raw(mlirLinalgGetIndexingMapsAttribute(op.raw())) };
    maps.into_iter().flat_map(super::attribute::array).map(map_results).collect()
}

/// # Safety
/// `raw` is live.
unsafe fn read(raw: MlirAffineExpr, dimensions: isize) -> Expression {
    // SAFETY: each accessor follows a check of the kind, and all other kinds are binary.
    unsafe {
        let operator = match () {
            () if mlirAffineExprIsAConstant(raw) => {
                return Expression::Constant(mlirAffineConstantExprGetValue(raw));
            }
            () if mlirAffineExprIsADim(raw) => {
                return Expression::Input(mlirAffineDimExprGetPosition(raw) as usize);
            }
            () if mlirAffineExprIsASymbol(raw) => {
                let position = dimensions + mlirAffineSymbolExprGetPosition(raw);
                return Expression::Input(position as usize);
            }
            () if mlirAffineExprIsAAdd(raw) => Operator::Add,
            () if mlirAffineExprIsAMul(raw) => Operator::Multiply,
            () if mlirAffineExprIsAFloorDiv(raw) => Operator::FloorDivide,
            () if mlirAffineExprIsACeilDiv(raw) => Operator::CeilDivide,
            () => Operator::Modulo,
        };
        let sides = [mlirAffineBinaryOpExprGetLHS(raw), mlirAffineBinaryOpExprGetRHS(raw)];
        Expression::Binary(operator, Box::new(sides.map(|side| read(side, dimensions))))
    }
}

/// The elements of a `dense<...>` of `i32`, as `affine.parallel` keeps the sizes of its groups of
/// bounds. An attribute of another kind has none.
pub fn group_sizes(attribute: Attribute<'_>) -> Vec<i32> {
    let raw = attribute.to_raw();
    // SAFETY: the kind and the width are checked first, and each index is in range.
    unsafe {
        let is_of_words = mlirAttributeIsADenseIntElements(raw) && {
            let element = mlirShapedTypeGetElementType(mlirAttributeGetType(raw));
            mlirTypeIsAInteger(element) && mlirIntegerTypeGetWidth(element) == 32
        };
        let count = if is_of_words { mlirElementsAttrGetNumElements(raw) } else { 0 };
        (0..count).map(|index| mlirDenseElementsAttrGetInt32Value(raw, index as isize)).collect()
    }
}

/// How many operands an affine map takes. An attribute of another kind takes none.
pub fn input_count(attribute: Attribute<'_>) -> usize {
    let raw = attribute.to_raw();
    // SAFETY: the kind is checked first.
    unsafe {
        let map = mlirAttributeIsAAffineMap(raw).then(|| mlirAffineMapAttrGetValue(raw));
        map.map_or(0, |map| mlirAffineMapGetNumInputs(map) as usize)
    }
}
