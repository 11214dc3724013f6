//! Reaching definitions and liveness for scalars: which writes a read may get its value from.
//!
//! For each read, the answer is a range of positions. It starts at the nearest write of the whole
//! scalar that dominates the read, and ends at the read, or at the end of any loop that may bring a
//! later write back to it. Only a write that is certain to run cuts a range short. A scalar that
//! code elsewhere may read, by another name or on a device, is live everywhere.

use crate::{
    Op, RecipeKind, Result, Value,
    analysis::{Access, Action, Analysis, Code, Root, Transfer, code::Lists},
    dialect::{DataEntry, Kind, PrivateClause, is_compute, is_loop},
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
    /// The operations after which the scalar is certain to have been written: stores, branches that
    /// store on both sides, and the first operation of a loop's body that stores on every path.
    pub setters: Vec<Op<'a>>,
}

impl<'a> Flow<'a> {
    /// `accesses` are those of one variable, in order. `is_setter` tells the ones that replace all
    /// of it.
    pub fn of(
        code: &Code<'a>,
        accesses: &[&Access<'a>],
        mut is_setter: impl FnMut(&Access<'a>) -> Result<bool>,
    ) -> Result<Self> {
        let (mut flow, mut half_set) = (Self::default(), FxHashSet::default());
        // These are the setters that dominate the current access, each with the last position that
        // it dominates.
        let mut open: Vec<(Op, usize)> = Vec::new();
        let mut reads = Vec::new();
        for &access in accesses {
            while open.pop_if(|&mut (_, last)| last < access.position).is_some() {}
            if access.action() != Action::Write {
                reads.push(access.op);
                flow.reaches.push(reach(code, access.op, open.last().map(|&(setter, _)| setter)));
            } else if is_setter(access)? {
                let mut setters = vec![access.op];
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

    /// Finds the reads that no one setter dominates, but that several cover together, as when each
    /// case of a switch writes the scalar.
    fn join_blocks(&mut self, code: &Code<'a>, reads: &[Op<'a>]) {
        let setting = FxHashSet::from_iter(self.setters.iter().filter_map(|setter| setter.block()));
        let owners = self.setters.iter().filter_map(|setter| setter.parent());
        let owners = owners.filter(|&op| {
            op != code.owner && (is_loop(op) || is_compute(op)) && has_many_blocks(op)
        });
        // For each of those loops and constructs, this has the blocks that may start before its
        // region has written the scalar.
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
            self.setters.extend(entry.first().filter(|_| is_always_set && is_loop(owner)));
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
    accesses: &[&'t Access<'a>],
) -> Result<Vec<&'t Access<'a>>> {
    let mut kept = Vec::new();
    for accesses in accesses.chunk_by(|first, second| first.op == second.op) {
        let (op, variable) = (accesses[0].op, accesses[0].value);
        let variable = variable.filter(|_| accesses.iter().all(|access| access.value == variable));
        let write = accesses.iter().find(|access| access.action() == Action::Write);
        match write.zip(variable) {
            Some((write, variable)) if analysis.is_undefined_by(op, variable)? => kept.push(*write),
            _ => kept.extend(accesses),
        }
    }
    Ok(kept)
}

/// `op` and each operation around it, each with its parent.
fn nested_pairs(op: Op<'_>) -> impl Iterator<Item = (Op<'_>, Op<'_>)> {
    iter::once(op).chain(op.ancestors()).zip(op.ancestors())
}

fn last_dominated<'a>(code: &Code<'a>, mut op: Op<'a>) -> usize {
    // The start of a data region is certain to run, so it also dominates what follows the region.
    while let Some(outer) = op.parent().filter(|&it| it != code.owner && is_in_entry_block(op))
        && Kind::of(outer) == Some(Kind::Data)
    {
        op = outer;
    }
    let block = match is_in_entry_block(op) {
        true => op.block().and_then(|block| block.region()?.blocks().last()),
        false => op.block(),
    };
    *code.span(block.and_then(Block::last).unwrap_or(op)).end()
}

/// The positions from which a write may reach `read`, given the `setter` that dominates it. A later
/// write reaches it too, if an operation around both may repeat without passing `setter`.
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
    /// The variables that a data clause names. A device may keep their values past the host's next
    /// write.
    mapped: FxHashSet<Root<'a>>,
    reaches: FxHashMap<Root<'a>, Vec<Range<usize>>>,
}

impl<'a> Liveness<'a> {
    pub fn of(analysis: &mut Analysis<'a>, function: Op<'a>) -> Result<Self> {
        let code = Code::of(analysis, function)?;
        let (mut by_root, mut reads) = (FxHashMap::<_, Vec<_>>::default(), Lists::default());
        for (index, access) in code.region.accesses.iter().enumerate() {
            by_root.entry(access.root()).or_default().push(index);
            if access.action() != Action::Write {
                reads.insert(access, index);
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
        write: &Access<'a>,
    ) -> Result<bool> {
        let (root, acc) = (write.root(), analysis.acc());
        let (Root::Local(origin), Some(_)) = (root, self.code.region.origin(root)) else {
            return Ok(true);
        };
        let accesses =
            || self.by_root[&root].iter().map(|&index| &self.code.region.accesses[index]);
        if !self.reaches.contains_key(&root) {
            let is_whole = |variable: Value<'a>| {
                let source =
                    acc.aliases(variable).pop().filter(|it| it.r#type() == variable.r#type());
                source.and_then(Op::defining) == Some(origin)
            };
            let is_seen_elsewhere = self.mapped.contains(&root)
                || PrivateClause::of(origin).is_some_and(|it| it.kind() == RecipeKind::Reduction)
                || !write.footprint.place.rules.is_exclusive && analysis.escapes(origin)?
                || accesses().any(|access| self.reads.under_other_names(access).next().is_some());
            let accesses = without_own_reads(analysis, &Vec::from_iter(accesses()))?;
            let is_setter =
                |access: &Access<'a>| match (Transfer::of(acc, access.op)?, access.value) {
                    (Some(store), _) => {
                        Ok(Transfer::is_whole(acc, access.op)? && is_whole(store.variable))
                    }
                    (None, Some(given)) => {
                        Ok(is_whole(given) && analysis.is_undefined_by(access.op, given)?)
                    }
                    (None, None) => Ok(false),
                };
            let mut reaches = Flow::of(&self.code, &accesses, is_setter)?.reaches;
            if is_seen_elsewhere {
                reaches.push(0..usize::MAX);
            }
            // Each range is extended to the end of any that starts no later, which allows a binary
            // search.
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
