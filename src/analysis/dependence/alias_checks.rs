//! Finds the variables whose extents a run-time alias check can compare ahead of a loop.
//!
//! A check covers the whole of each variable, so it holds for every subscript. The variable must be
//! loop-invariant, and computable ahead of the loop without reading memory.

use super::Prover;
use crate::{Meaning, Op, Provenance, Result, Value, analysis::Transfer, model::addressed_global};

/// More checks than this would cost more code than they are worth.
pub const MOST_ALIAS_CHECKS: usize = 64;

/// One side of an alias check: the whole of a variable, or the data of a pointer.
#[derive(Clone)]
pub struct CheckedVariable<'a> {
    /// A number that is the same for the same memory, throughout a construct.
    pub identity: usize,
    pub variable: Value<'a>,
    /// The operations in the loop that compute `variable`, the last one first. None of them
    /// accesses memory, so they can be repeated ahead of the loop.
    pub inputs: Vec<Op<'a>>,
    /// For an opaque pointer, which does not say where its variable ends, the loop's accesses, each
    /// with its address.
    pub accesses: Vec<(Op<'a>, Value<'a>)>,
}

impl<'a> Prover<'_, 'a> {
    /// Returns none if the variable cannot be had ahead of the loop. `base` must be loop-invariant.
    pub(super) fn checked_variable(
        &self,
        r#loop: Op<'a>,
        identity: usize,
        base: Value<'a>,
    ) -> Result<Option<CheckedVariable<'a>>> {
        let acc = self.terms.analysis.acc();
        let inside = |value| Op::defining(value).filter(|_| r#loop.defines_inside(value));
        let mut variable = base;
        if let Some(op) = inside(base)
            && Transfer::of(acc, op)?.is_some()
            && let Some(Provenance::OwnedBy(holder) | Provenance::TargetOf(holder)) =
                acc.provenance(op)?
        {
            variable = holder;
        }
        let (mut inputs, mut current) = (Vec::new(), variable);
        while r#loop.defines_inside(current) {
            let Some(op) = inside(current).filter(|op| !inputs.contains(op)) else {
                return Ok(None);
            };
            inputs.push(op);
            match acc.meaning(op)? {
                _ if addressed_global(op).is_some() => break,
                Some(Meaning::Part { base, .. }) if op.operand_count() == 1 => current = base,
                _ if let ("llvm.extractvalue", Some(whole)) = (op.name(), op.operand(0)) => {
                    current = whole
                }
                _ => return Ok(None),
            }
        }
        Ok(Some(CheckedVariable { identity, variable, inputs, accesses: Vec::new() }))
    }
}
