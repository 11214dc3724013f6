//! Rewrites the operations that MLIR's passes do not take to LLVM into ones that they do.
//!
//! An expansion builds only operations of MLIR's own dialects, and may not change a result.

mod atomics;
mod memory;
mod numbers;
mod reshape;
mod vectors;

use crate::{Lowering, Op, Result, Rewriter, Value, ffi::types};
use melior::ir::{TypeLike, ValueLike};

type Expansion = for<'a> fn(&Rewriter<'a>, Op<'a>) -> Result<Vec<Value<'a>>>;

pub struct Expand;

impl Lowering for Expand {
    fn applies_to(&self, module: Op<'_>) -> bool {
        module.descendants().into_iter().any(|op| expansion_of(op).is_some())
    }

    fn rewrite_op<'a>(&self, with: &Rewriter<'a>, op: Op<'a>) -> Result<Option<Vec<Value<'a>>>> {
        expansion_of(op).map(|expand| expand(with, op)).transpose()
    }
}

fn expansion_of(op: Op<'_>) -> Option<Expansion> {
    let first = op.operand(0)?.r#type();
    let has_rows = || {
        let is_table =
            |value: Value| types::vector_shape(value.r#type()).is_some_and(|shape| shape.len() > 1);
        op.operands().chain(op.results()).any(is_table)
    };
    Some(match op.name() {
        "memref.copy" if memory::is_strided_copy(op) => memory::copy,
        "memref.atomic_rmw" if atomics::product_of(op).is_some() => atomics::multiply,
        "memref.generic_atomic_rmw" if op.result(0)?.r#type().is_float() => atomics::generic,
        "memref.expand_shape" if reshape::has_two_unknown_sizes(op) => reshape::expand,
        "linalg.softmax" if first.is_mem_ref() => memory::softmax,
        "complex.bitcast" => numbers::bitcast,
        "math.isfinite" | "math.isinf" | "math.isnan" | "math.isnormal" => numbers::classify,
        "math.ipowi" if first.is_index() => numbers::power_of_index,
        "math.acosh" | "math.asinh" | "math.atanh" | "math.cbrt" | "math.erf" | "math.erfc"
            if numbers::is_wide_float(first) =>
        {
            numbers::call_libm
        }
        "math.expm1" | "math.log1p" if !first.is_tensor() => numbers::call_libm,
        "math.absi" | "math.ctlz" | "math.cttz" | "math.sincos" | "vector.scatter"
            if has_rows() =>
        {
            vectors::flattened
        }
        "vector.load" | "vector.store" | "vector.maskedload" | "vector.maskedstore"
            if has_rows() && vectors::accesses_numbers(op) =>
        {
            vectors::by_rows
        }
        "vector.extract" | "vector.insert" if has_rows() && vectors::picks_row_at_run_time(op) => {
            vectors::by_elements
        }
        "vector.scan" if types::vector_shape(first).is_some() => vectors::scan,
        _ => return None,
    })
}
