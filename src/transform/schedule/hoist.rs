//! Computes values of a construct's ahead of it.

use crate::{
    Acc, Builder, Op, RecipeKind, Result, Value,
    analysis::{Action, RegionAccesses, Root, Touch},
    dialect::{ComputeOp, Kind, PrivateClause},
    ffi::{
        Use, ValueExt, ValueKey,
        op_interface::{self, EffectKind},
    },
};
use melior::ir::ValueLike;
use rustc_hash::{FxHashMap, FxHashSet};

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
        if op.regions().len() > 0 || PrivateClause::of(op).is_some() || self.unstable.contains(&op)
        {
            return false;
        }
        // What is guarded may not be safe to compute unguarded.
        let is_unconditional =
            op.block() == self.construct.region(0).entry() || op.operand_count() == 0;
        let only_reads =
            |effects: Vec<_>| effects.into_iter().all(|(kind, _)| kind == EffectKind::Read);
        self.acc.view(op).is_some()
            || op.results().any(|result| self.acc.kernel_passing(result.r#type()).is_some())
            || is_unconditional && op_interface::effects(op).is_some_and(only_reads)
    }
}

/// The copies that were made ahead of a construct.
pub struct Hoisted<'a> {
    builder: Builder<'a>,
    outside: FxHashMap<ValueKey, Value<'a>>,
}

impl<'a> Hoisted<'a> {
    /// Ahead of the construct, a firstprivate copy is still its original.
    pub fn new(acc: Acc<'a>, construct: ComputeOp<'a>) -> Self {
        let clauses = construct.private_clauses().into_iter();
        let copies = clauses.filter(|clause| clause.kind() == RecipeKind::Firstprivate);
        let outside = copies.map(|clause| (clause.private().key(), clause.original())).collect();
        Self { builder: acc.before(construct.op()), outside }
    }

    /// For code that sees the host's variables in place of the device's.
    pub fn on_host(acc: Acc<'a>, construct: ComputeOp<'a>) -> Self {
        let entries = construct.directive().entries();
        let outside = entries.map(|entry| (entry.result().key(), entry.variable())).collect();
        Self { builder: acc.before(construct.op()), outside }
    }

    pub fn value(&self, value: Value<'a>) -> Value<'a> {
        self.outside.get(&value.key()).copied().unwrap_or(value)
    }

    pub fn copy(&mut self, op: Op<'a>) -> Result<Op<'a>> {
        let copy = self.builder.insert(op.copy())?;
        for (index, operand) in op.operands().enumerate() {
            Use { user: copy, index }.set(self.value(operand));
        }
        self.outside.extend(op.results().map(ValueExt::key).zip(copy.results()));
        Ok(copy)
    }
}
