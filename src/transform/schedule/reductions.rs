//! Loop reductions into variables that all gangs share.
//!
//! Each becomes a reduction of the construct too, so that a gang collects its partial result on its
//! own and the launcher combines them in gang order. One whose variable changes from one iteration
//! of a divided loop to the next combines under a lock instead.

use super::Reason;
use crate::{
    Acc, Op, RecipeKind, Result, Value,
    analysis::{Action, Index, RegionAccesses, Root, Touch},
    dialect::{ComputeOp, PrivateClause, marks::Mark},
    ffi::{
        Use, ValueExt,
        op_interface::{self, EffectKind},
    },
    model::Identities,
};
use melior::ir::ValueLike;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub struct Promotions<'a> {
    promoted: Vec<Promotion<'a>>,
    locked: Vec<Op<'a>>,
}

struct Promotion<'a> {
    clauses: Vec<PrivateClause<'a>>,
    /// What the first clause needs from inside the construct, in order.
    inputs: Vec<Op<'a>>,
    is_isolated: bool,
}

pub fn plan<'a>(
    acc: Acc<'a>,
    construct: ComputeOp<'a>,
    region: &RegionAccesses<'a>,
) -> Result<Promotions<'a>, Reason> {
    let variables = shared_reductions(acc, region);
    let mut promotions = Promotions::default();
    if variables.is_empty() {
        return Ok(promotions);
    }
    let mut combines = Index::default();
    for touches in &variables {
        touches.iter().for_each(|touch| combines.insert(&touch.moved_to(touches[0].position)));
    }
    let hoister = Hoister::new(acc, construct, region);
    for touches in &variables {
        // Each gang would add the whole result of a loop that they all run in full.
        if construct.num_gangs().is_empty()
            && touches.iter().any(|touch| touch.common_loop.is_none())
        {
            return Err("a loop that every gang would run reduces into a shared variable");
        }
        let clauses: Vec<PrivateClause> = touches.iter().filter_map(|touch| touch.clause).collect();
        let first = clauses[0];
        let is_alike = |other: &PrivateClause<'a>| {
            other.recipe_name() == first.recipe_name()
                && other.op().operands().eq(first.op().operands())
        };
        let can_wait =
            |touch: &&Touch<'a>| can_combine_last(touch, touches[0].op, region, &combines);
        let inputs = (clauses.iter().all(is_alike) && touches.iter().all(can_wait))
            .then(|| hoister.inputs_of(first));
        if let Some(inputs) = inputs.flatten() {
            let is_touched = |touch: &&Touch<'a>| {
                !region.index.overlapping(touch, |other| other != Action::Reduce).is_empty()
            };
            promotions.promoted.push(Promotion {
                clauses,
                inputs,
                is_isolated: touches.iter().any(is_touched),
            });
        } else if touches
            .iter()
            .all(|touch| touch.common_loop.is_some_and(|r#loop| r#loop != touch.op))
        {
            promotions.locked.extend(touches.iter().map(|touch| touch.op));
        } else {
            return Err(
                "other code may use a loop's reduction variable before the gangs have combined",
            );
        }
    }
    Ok(promotions)
}

/// For each shared variable, what the loops' reduction clauses do to it, in order.
fn shared_reductions<'r, 'a>(
    acc: Acc<'a>,
    region: &'r RegionAccesses<'a>,
) -> Vec<Vec<&'r Touch<'a>>> {
    let (mut identities, mut positions) = (Identities::new(acc), FxHashMap::default());
    let mut variables: Vec<Vec<&Touch>> = Vec::new();
    for touch in &region.touches {
        if let Some(clause) = touch.clause.filter(|clause| clause.kind() == RecipeKind::Reduction)
            && touch.action() == Action::Reduce
            && region.origin(touch.root()).is_none()
            && crate::dialect::is_loop(touch.op)
        {
            let position =
                *positions.entry(identities.of(clause.original())).or_insert(variables.len());
            variables.resize_with(variables.len().max(position + 1), Vec::new);
            variables[position].push(touch);
        }
    }
    variables
}

/// Whether nothing can tell that the result comes at the end of the construct, and not of the loop.
fn can_combine_last<'a>(
    touch: &Touch<'a>,
    first_loop: Op<'a>,
    region: &RegionAccesses<'a>,
    combines: &Index<'a>,
) -> bool {
    let extent = region.extent(first_loop);
    let (positions, start) = (&extent.positions, *extent.positions.start());
    let reads = region.index.overlapping(touch, |other| other == Action::Read);
    let writes =
        region.index.overlapping(touch, |other| matches!(other, Action::Write | Action::Atomic));
    let follows = match extent.may_repeat {
        true => !reads.is_empty() || !writes.is_empty(),
        // An earlier write is safe, since the clause is then isolated until all gangs have ended.
        false => reads.goes_past(positions) || writes.goes_past(positions),
    };
    !follows
        && region.index.in_same_variable(touch, |other| other != Action::Reduce).is_empty()
        && !combines.overlapping(touch, |_| true).leaves(&(start..=start))
}

impl<'a> Promotions<'a> {
    pub fn apply(self, acc: Acc<'a>, construct: ComputeOp<'a>) -> Result<()> {
        let context = acc.context();
        self.locked.into_iter().for_each(|r#loop| Mark::Locked.set(context, r#loop));
        let builder = acc.before(construct.op());
        // Ahead of the construct, a firstprivate copy is still its original.
        let firstprivates = construct
            .private_clauses()
            .into_iter()
            .filter(|clause| clause.kind() == RecipeKind::Firstprivate);
        let mut outside: FxHashMap<_, Value> =
            firstprivates.map(|clause| (clause.private().key(), clause.original())).collect();
        let mut partials = Vec::new();
        for Promotion { clauses, inputs, is_isolated } in self.promoted {
            let mut copy_out = |op: Op<'a>| -> Result<Op<'a>> {
                let copy = builder.insert(op.copy())?;
                for (index, operand) in op.operands().enumerate() {
                    outside
                        .get(&operand.key())
                        .inspect(|&&value| Use { user: copy, index }.set(value));
                }
                outside.extend(op.results().map(ValueExt::key).zip(copy.results()));
                Ok(copy)
            };
            inputs.into_iter().try_for_each(|op| copy_out(op).map(drop))?;
            let partial = copy_out(clauses[0].op())
                .map(PrivateClause::of)?
                .expect("it is a copy of a clause");
            partial.entry().set_implicit(context);
            if is_isolated {
                Mark::Isolated.set(context, partial.op());
            }
            clauses.iter().for_each(|clause| clause.entry().set_variable(partial.private()));
            partials.push(partial);
        }
        construct.directive().add_private_clauses(&partials);
        Ok(())
    }
}

/// Finds what can be computed ahead of a construct.
struct Hoister<'r, 'a> {
    acc: Acc<'a>,
    construct: Op<'a>,
    region: &'r RegionAccesses<'a>,
    /// The operations that read what the region may write.
    unstable: FxHashSet<Op<'a>>,
}

impl<'r, 'a> Hoister<'r, 'a> {
    fn new(acc: Acc<'a>, construct: ComputeOp<'a>, region: &'r RegionAccesses<'a>) -> Self {
        let is_written = |touch: &&Touch<'a>| {
            !region.index.overlapping(touch, |other| other != Action::Read).is_empty()
        };
        let unstable = region.touches.iter().filter(is_written).map(|touch| touch.op).collect();
        Self { acc, construct: construct.op(), region, unstable }
    }

    /// What a clause needs from inside the construct, each after what it uses.
    fn inputs_of(&self, clause: PrivateClause<'a>) -> Option<Vec<Op<'a>>> {
        let (mut inputs, mut seen) = (Vec::new(), FxHashSet::default());
        let mut pending: Vec<(Value, bool)> =
            clause.op().operands().map(|value| (value, false)).collect();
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
