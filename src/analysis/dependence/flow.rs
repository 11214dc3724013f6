//! How far back the value may come from that each read of a scalar finds.

use crate::{
    Op, RecipeKind, Result, Value,
    analysis::{Action, Analysis, Code, Root, Touch, Transfer, code::Lists},
    dialect::{DataEntry, PrivateClause, is_compute, is_loop},
    ffi::Block,
    ir::{has_many_blocks, is_in_entry_block},
};
use melior::ir::ValueLike;
use rustc_hash::{FxHashMap, FxHashSet};
use std::{iter, ops::Range};

#[derive(Default)]
pub struct Flow<'a> {
    /// For each read, the positions between which a write may reach it.
    pub reaches: Vec<Range<usize>>,
    /// The stores, the branches that store either way, and the first operation of a loop's body
    /// whose blocks store on every way through.
    pub setters: Vec<Op<'a>>,
}

impl<'a> Flow<'a> {
    /// `touches` are of one variable, in order. Those that `is_setter` takes replace all of it.
    pub fn of(
        code: &Code<'a>,
        touches: &[&Touch<'a>],
        mut is_setter: impl FnMut(&Touch<'a>) -> Result<bool>,
    ) -> Result<Self> {
        let (mut flow, mut half_set) = (Self::default(), FxHashSet::default());
        // The setters that have run for certain, and up to which position that holds.
        let mut open: Vec<(Op, usize)> = Vec::new();
        let mut reads = Vec::new();
        for &touch in touches {
            while open.pop_if(|&mut (_, last)| last < touch.position).is_some() {}
            if touch.action() != Action::Write {
                reads.push(touch.op);
                flow.reaches.push(reach(code, touch.op, open.last().map(|&(setter, _)| setter)));
            } else if is_setter(touch)? {
                let mut setters = vec![touch.op];
                while let Some(&op) = setters.last()
                    && let Some(branch) = op.parent().filter(|&it| code.acc.is_branch(it))
                {
                    if op.block() == branch.region(0).entry() {
                        half_set.insert(branch);
                        break;
                    }
                    if !half_set.contains(&branch) {
                        break;
                    }
                    setters.push(branch);
                }
                open.extend(setters.iter().rev().map(|&op| (op, last_dominated(code, op))));
                flow.setters.extend(setters);
            }
        }
        flow.join_blocks(code, &reads);
        Ok(flow)
    }

    /// Several setters may cover a block between them, as do the cases of SELECT CASE.
    fn join_blocks(&mut self, code: &Code<'a>, reads: &[Op<'a>]) {
        let setting = FxHashSet::from_iter(self.setters.iter().filter_map(|setter| setter.block()));
        let owners = self.setters.iter().filter_map(|setter| setter.parent());
        let owners = owners.filter(|&op| op != code.owner && is_loop(op) && has_many_blocks(op));
        // For each of those loops, the blocks that may start without a value from the same iteration.
        let mut unset = FxHashMap::default();
        for owner in FxHashSet::from_iter(owners) {
            let entry = owner.region(0).entry().expect("it has blocks");
            let (mut pending, mut reached, mut is_always_set) =
                (vec![entry], FxHashSet::default(), true);
            while let Some(block) = pending.pop() {
                if reached.insert(block) && !setting.contains(&block) {
                    is_always_set &= block.successors().next().is_some();
                    pending.extend(block.successors());
                }
            }
            self.setters.extend(entry.first().filter(|_| is_always_set));
            unset.insert(owner, reached);
        }
        for (&read, reach) in reads.iter().zip(&mut self.reaches) {
            let is_covered = |&(inner, outer): &(Op<'a>, Op<'a>)| {
                unset.get(&outer).zip(inner.block()).is_some_and(|(all, own)| !all.contains(&own))
            };
            if let Some((_, outer)) = nested_pairs(read).find(is_covered)
                && let span = code.span(outer)
                && reach.start <= *span.start()
            {
                *reach = span.start() + 1..span.end() + 1;
            }
        }
    }
}

/// Leaves out the reads that a callee makes of what it has set itself.
pub fn without_own_reads<'t, 'a>(
    analysis: &mut Analysis<'a>,
    touches: &[&'t Touch<'a>],
) -> Result<Vec<&'t Touch<'a>>> {
    let mut kept = Vec::new();
    for touches in touches.chunk_by(|first, second| first.op == second.op) {
        let (op, variable) = (touches[0].op, touches[0].value);
        let variable = variable.filter(|_| touches.iter().all(|touch| touch.value == variable));
        let write = touches.iter().find(|touch| touch.action() == Action::Write);
        match write.zip(variable) {
            Some((write, variable)) if analysis.is_undefined_by(op, variable)? => kept.push(*write),
            _ => kept.extend(touches),
        }
    }
    Ok(kept)
}

/// `op` and each operation around it, each with its parent.
fn nested_pairs(op: Op<'_>) -> impl Iterator<Item = (Op<'_>, Op<'_>)> {
    iter::once(op).chain(op.ancestors()).zip(op.ancestors())
}

fn last_dominated<'a>(code: &Code<'a>, op: Op<'a>) -> usize {
    let block = match is_in_entry_block(op) {
        true => op.block().and_then(|block| block.region()?.blocks().last()),
        false => op.block(),
    };
    *code.span(block.and_then(Block::last).unwrap_or(op)).end()
}

/// A write past a read reaches it too, if what holds both may repeat without `setter`.
fn reach<'a>(code: &Code<'a>, read: Op<'a>, setter: Option<Op<'a>>) -> Range<usize> {
    let start = setter.map_or(0, |setter| *code.span(setter).start());
    let mut end = *code.span(read).start();
    for (inner, outer) in nested_pairs(read) {
        let is_outermost = outer == code.owner || *code.span(outer).start() < start;
        let may_repeat = match is_outermost {
            true => has_many_blocks(outer) && setter.and_then(Op::block) != inner.block(),
            false => has_many_blocks(outer) || !code.acc.is_branch(outer) && !is_compute(outer),
        };
        if may_repeat {
            end = *code.span(outer).end() + 1;
        }
        if is_outermost {
            break;
        }
    }
    start..end
}

/// Which of a function's scalars are read after which of its loops.
pub struct Liveness<'a> {
    code: Code<'a>,
    by_root: FxHashMap<Root<'a>, Vec<usize>>,
    reads: Lists<'a>,
    /// What a data clause names. A device may keep its value past the host's next write.
    mapped: FxHashSet<Root<'a>>,
    reaches: FxHashMap<Root<'a>, Vec<Range<usize>>>,
}

impl<'a> Liveness<'a> {
    pub fn of(analysis: &mut Analysis<'a>, function: Op<'a>) -> Result<Self> {
        let code = Code::of(analysis, function)?;
        let (mut by_root, mut reads) = (FxHashMap::<_, Vec<_>>::default(), Lists::default());
        for (index, touch) in code.region.touches.iter().enumerate() {
            by_root.entry(touch.root()).or_default().push(index);
            if touch.action() != Action::Write {
                reads.insert(touch, index);
            }
        }
        let mut mapped = FxHashSet::default();
        for entry in function.descendants().into_iter().filter_map(DataEntry::of) {
            if !entry.is_implicit() && PrivateClause::of(entry.op).is_none() {
                mapped.extend(analysis.places_of(entry.variable())?.iter().map(|place| place.root));
            }
        }
        Ok(Self { code, by_root, reads, mapped, reaches: FxHashMap::default() })
    }

    /// Whether other code may read what `r#loop` leaves in the scalar that `write` is to.
    pub fn is_live_after(
        &mut self,
        analysis: &mut Analysis<'a>,
        r#loop: Op<'a>,
        write: &Touch<'a>,
    ) -> Result<bool> {
        let (root, acc) = (write.root(), analysis.acc());
        let (Root::Local(origin), Some(_)) = (root, self.code.region.origin(root)) else {
            return Ok(true);
        };
        let touches = || self.by_root[&root].iter().map(|&index| &self.code.region.touches[index]);
        if !self.reaches.contains_key(&root) {
            let is_whole = |variable: Value<'a>| {
                let source =
                    acc.aliases(variable).pop().filter(|it| it.r#type() == variable.r#type());
                source.and_then(Op::defining) == Some(origin)
            };
            let is_seen_elsewhere = self.mapped.contains(&root)
                || PrivateClause::of(origin).is_some_and(|it| it.kind() == RecipeKind::Reduction)
                || !write.access.place.rules.is_exclusive && analysis.escapes(origin)?
                || touches().any(|touch| self.reads.under_other_names(touch).next().is_some());
            let touches = without_own_reads(analysis, &Vec::from_iter(touches()))?;
            let is_setter = |touch: &Touch<'a>| match (Transfer::of(acc, touch.op)?, touch.value) {
                (Some(store), _) => Ok(store.subscripts.is_empty() && is_whole(store.variable)),
                (None, Some(given)) => {
                    Ok(is_whole(given) && analysis.is_undefined_by(touch.op, given)?)
                }
                (None, None) => Ok(false),
            };
            let mut reaches = Flow::of(&self.code, &touches, is_setter)?.reaches;
            reaches.extend(is_seen_elsewhere.then_some(0..usize::MAX));
            // Each now reaches as far as any that starts no later.
            reaches.sort_by_key(|reach| reach.start);
            (1..reaches.len())
                .for_each(|it| reaches[it].end = reaches[it].end.max(reaches[it - 1].end));
            self.reaches.insert(root, reaches);
        }
        let (position, reaches) = (*self.code.span(r#loop).start(), &self.reaches[&root]);
        let earlier = &reaches[..reaches.partition_point(|reach| reach.start < position)];
        Ok(earlier.last().is_some_and(|reach| reach.end > position))
    }
}
