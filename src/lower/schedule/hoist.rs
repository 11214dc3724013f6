//! Computes values of a construct's ahead of it.

use crate::{
    Acc, Op, RecipeKind, Value,
    analysis::{Action, RegionAccesses, Root, Touch},
    dialect::{ComputeOp, Kind, PrivateClause},
    ir::Copies,
};
use melior::ir::ValueLike;
use rustc_hash::FxHashSet;

/// Finds what can be computed there.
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
        let is_written = |touch: &Touch<'a>| {
            !region.index.overlapping(touch, |other| other != Action::Read).is_empty()
        };
        // The host's data may be stale, but a firstprivate or a descriptor comes from there.
        let is_on_host = |touch: &Touch<'a>| {
            matches!(touch.root(), Root::Local(op) if Kind::of(op) == Some(Kind::Firstprivate))
                || touch.op.results().any(|result| acc.is_variable_type(result.r#type()))
        };
        let is_unstable =
            |touch: &&Touch<'a>| is_written(touch) || !shares_memory && !is_on_host(touch);
        let unstable = region.touches.iter().filter(is_unstable).map(|touch| touch.op).collect();
        Self { acc, construct: construct.op(), region, unstable }
    }

    /// What `values` need from inside the construct, each after what it uses.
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
        // What is guarded may not be safe to compute unguarded.
        let is_unconditional =
            op.block() == self.construct.region(0).entry() || op.operand_count() == 0;
        let is_harmless = self.acc.view(op).is_some()
            || op.results().any(|result| self.acc.kernel_passing(result.r#type()).is_some());
        self.acc.can_repeat(op) && (is_unconditional || is_harmless)
    }
}

/// Ahead of the construct, a firstprivate copy is still its original.
pub fn ahead_of(construct: ComputeOp<'_>) -> Copies<'_> {
    let clauses = construct.private_clauses().into_iter();
    let copies = clauses.filter(|clause| clause.kind() == RecipeKind::Firstprivate);
    copies.map(|clause| (clause.private(), clause.original())).collect()
}

/// For code that sees the host's variables in place of the device's.
pub fn on_host(construct: ComputeOp<'_>) -> Copies<'_> {
    construct.directive().entries().map(|entry| (entry.result(), entry.variable())).collect()
}
