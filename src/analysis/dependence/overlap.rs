//! Variables that may overlap, and that can be measured ahead of a loop.

use super::Prover;
use crate::{Meaning, Op, Provenance, Result, Value, analysis::Transfer, model::addressed_global};

/// More tests than this would cost more code than they are worth.
pub const MOST_DOUBTS: usize = 64;

/// The whole of a variable, or the data of a pointer.
#[derive(Clone)]
pub struct Measured<'a> {
    /// Equal for the same memory, throughout a construct.
    pub identity: usize,
    pub variable: Value<'a>,
    /// What the loop computes `variable` with, last first. None of it touches memory.
    pub inputs: Vec<Op<'a>>,
}

impl<'a> Prover<'_, 'a> {
    /// `base` must not change during the loop.
    pub(super) fn measured(
        &self,
        r#loop: Op<'a>,
        identity: usize,
        base: Value<'a>,
    ) -> Result<Option<Measured<'a>>> {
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
                _ => return Ok(None),
            }
        }
        Ok(Some(Measured { identity, variable, inputs }))
    }
}
