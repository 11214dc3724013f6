//! Computes ahead of a construct the values that its body would compute, such as a loop's bounds.

use crate::{
    Acc, Op, RecipeKind, Value,
    analysis::{Access, Action, RegionAccesses, Root},
    dialect::{ComputeOp, Kind, PrivateClause},
    ir::Copies,
};
use melior::ir::ValueLike;
use rustc_hash::FxHashSet;

/// Finds which of a construct's operations give the same results ahead of it.
pub struct Hoister<'r, 'a> {
    acc: Acc<'a>,
    construct: Op<'a>,
    region: &'r RegionAccesses<'a>,
    /// The operations that read what the region may write, or what only a device has.
    unstable: FxHashSet<Op<'a>>,
}

impl<'r, 'a> Hoister<'r, 'a> {
    pub fn new(
        acc: Acc<'a>,
        construct: ComputeOp<'a>,
        region: &'r RegionAccesses<'a>,
        shares_memory: bool,
    ) -> Self {
        let is_written = |access: &Access<'a>| {
            !region.index.overlapping(access, |other| other != Action::Read).is_empty()
        };
        // The host's data may be stale, but a firstprivate or a descriptor comes from there.
        let is_on_host = |access: &Access<'a>| {
            matches!(access.root(), Root::Local(op) if Kind::of(op) == Some(Kind::Firstprivate))
                || access.op.results().any(|result| acc.is_variable_type(result.r#type()))
        };
        let is_unstable =
            |access: &&Access<'a>| is_written(access) || !shares_memory && !is_on_host(access);
        let unstable = region.accesses.iter().filter(is_unstable).map(|access| access.op).collect();
        Self { acc, construct: construct.op(), region, unstable }
    }

    /// The operations inside the construct that compute `values`, each after those that it uses.
    /// Returns none if any cannot be repeated ahead of the construct.
    pub fn inputs_of(&self, values: impl Iterator<Item = Value<'a>>) -> Option<Vec<Op<'a>>> {
        let (mut inputs, mut seen) = (Vec::new(), FxHashSet::default());
        let mut pending: Vec<(Value, bool)> = values.map(|value| (value, false)).collect();
        while let Some((value, is_ready)) = pending.pop() {
            if is_ready {
                inputs.extend(Op::defining(value));
            } else if self.construct.defines_inside(value) {
                let op = Op::defining(value).filter(|&op| self.is_invariant(op))?;
                if seen.insert(op) {
                    pending.push((value, true));
                    pending.extend(op.operands().map(|operand| (operand, false)));
                }
            } else if let Some(own) = PrivateClause::defining(value)
                && own.kind() != RecipeKind::Firstprivate
                && self.region.origin(Root::Local(own.op())).is_some()
            {
                return None;
            }
        }
        Some(inputs)
    }

    fn is_invariant(&self, op: Op<'a>) -> bool {
        if PrivateClause::of(op).is_some() || self.unstable.contains(&op) {
            return false;
        }
        // An operation under a condition may not be safe to run without it, as a division is not.
        let is_unconditional =
            op.block() == self.construct.region(0).entry() || op.operand_count() == 0;
        let is_harmless = self.acc.view(op).is_some()
            || op.results().any(|result| self.acc.kernel_passing(result.r#type()).is_some());
        self.acc.can_repeat(op) && (is_unconditional || is_harmless)
    }
}

/// The replacements for code that moves ahead of the construct, where a firstprivate copy is still
/// its original.
pub fn ahead_of(construct: ComputeOp<'_>) -> Copies<'_> {
    let clauses = construct.private_clauses().into_iter();
    let copies = clauses.filter(|clause| clause.kind() == RecipeKind::Firstprivate);
    copies.map(|clause| (clause.private(), clause.original())).collect()
}

/// The replacements for code that moves to the host, which sees its own variables in place of the
/// device's.
pub fn on_host(construct: ComputeOp<'_>) -> Copies<'_> {
    construct.directive().entries().map(|entry| (entry.result(), entry.variable())).collect()
}
