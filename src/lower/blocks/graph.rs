//! Reduces a region's graph of blocks, which have no arguments, from the inside out.

use super::{
    Accesses,
    arguments::{is_choice, is_jump},
    loops,
};
use crate::{
    Acc, Builder, Op, Result, Value, constant_integer,
    ffi::{Block, Region, Use, ValueExt},
    ir::{Copies, Predecessors, integers::is_dead_end},
};
use melior::ir::ValueLike;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;

/// Code that would be nested more deeply stays as blocks, since later steps recurse on regions.
pub const DEEPEST: usize = 24;

pub struct Graph<'a> {
    pub acc: Acc<'a>,
    pub region: Region<'a>,
    pub predecessors: Predecessors<'a>,
    /// The blocks that control can reach, each with its number in post-order.
    pub numbers: FxHashMap<Block<'a>, usize>,
    /// How deeply the steps have nested the code of each block.
    pub depths: FxHashMap<Block<'a>, usize>,
}

impl<'a> Graph<'a> {
    /// This erases the blocks that control cannot reach.
    pub fn of(acc: Acc<'a>, owner: Op<'a>) -> Self {
        let region = owner.region(0);
        let (mut numbers, mut seen) = (FxHashMap::default(), FxHashSet::default());
        let mut pending = Vec::from_iter(region.entry().map(|entry| (entry, false)));
        while let Some((block, is_done)) = pending.pop() {
            if is_done {
                numbers.insert(block, numbers.len());
            } else if seen.insert(block) {
                pending.push((block, true));
                pending.extend(block.successors().map(|next| (next, false)));
            }
        }
        let spare = Vec::from_iter(region.blocks().filter(|block| !numbers.contains_key(block)));
        let reached = region.blocks().filter(|block| numbers.contains_key(block));
        let predecessors = Predecessors::of(reached.filter_map(Block::last));
        Block::erase_all(&spare);
        Self { acc, region, predecessors, numbers, depths: FxHashMap::default() }
    }

    /// Replaces each choice of a block that ends the program by an `scf.if` with that block's code, so
    /// that a failed check is no exit from the loop around it.
    pub fn inline_dead_ends(mut self) -> Result<()> {
        for block in Vec::from_iter(self.region.blocks()) {
            let Some(choice) = block.last().filter(|&it| is_choice(it)) else { continue };
            let targets = Vec::from_iter(choice.successors());
            let Some(way) = targets.iter().position(|&it| is_dead_end(it)) else { continue };
            let (builder, condition) =
                (self.acc.before(choice), choice.operand(0).expect("it has one"));
            let ops = Vec::from_iter(targets[way].ops().filter(|op| op.next().is_some()));
            let fails = |op: &Op| {
                op.name() == "cf.assert" && op.operand(0).and_then(constant_integer) == Some(0)
            };
            match ops.iter().position(fails) {
                Some(index) if ops[..index].iter().all(|&op| self.acc.can_repeat(op)) => {
                    let holds = if way == 1 { condition } else { negation(&builder, condition)? };
                    Use { user: builder.insert(ops[index].copy())?, index: 0 }.set(holds);
                }
                _ => {
                    let (mut copies, arm) =
                        (Copies::default(), builder.open_branches(condition)?.1[way]);
                    ops.into_iter().for_each(|op| _ = copies.insert(op, arm.position()));
                }
            }
            self.jump(block, targets[1 - way])?;
        }
        self.region.parent().inspect(|&owner| _ = Self::of(self.acc, owner));
        Ok(())
    }

    /// Returns the counters of the loops that were found.
    pub fn reduce(mut self, accesses: &mut Accesses<'a>) -> Result<Vec<Value<'a>>> {
        let mut blocks = Vec::from_iter(self.region.blocks());
        blocks.sort_by_key(|block| self.numbers[block]);
        let mut counters = Vec::new();
        for &block in &blocks {
            if self.numbers.contains_key(&block) {
                self.reduce_choice(block)?;
                counters.extend(loops::reduce(&mut self, block, accesses)?);
            }
        }
        self.tidy(self.region);
        Ok(counters)
    }

    /// Joins each chain of blocks, and puts the rest in an order in which definitions come first.
    pub fn tidy(&mut self, region: Region<'a>) {
        let mut blocks = Vec::from_iter(region.blocks().filter(|it| self.numbers.contains_key(it)));
        blocks[1..].sort_by_key(|block| Reverse(self.numbers[block]));
        for block in blocks {
            if self.numbers.contains_key(&block) {
                self.absorb(block);
                block.move_to_end_of(region);
            }
        }
    }

    /// Appends to `block` the chain of blocks that only it leads to.
    pub fn absorb(&mut self, block: Block<'a>) {
        while let Some(jump) = block.last().filter(|&it| is_jump(it))
            && let Some(next) = jump.successors().next().filter(|&it| it != block)
            && self.predecessors.of_block(next).len() == 1
        {
            self.erase_terminator(block);
            self.predecessors.remove_branch(next);
            next.ops().for_each(|op| op.move_to(block.end()));
            self.predecessors.add_branch(block);
            self.retire(next, block, 0);
        }
    }

    /// Makes an `scf.if` of a choice whose ways meet again after one block each, or none.
    fn reduce_choice(&mut self, block: Block<'a>) -> Result<()> {
        let Some(choice) = block.last().filter(|&it| is_choice(it)) else { return Ok(()) };
        let targets = Vec::from_iter(choice.successors());
        let ends = Vec::from_iter(targets.iter().map(|&target| self.end_of_arm(block, target)));
        let (join, arms) = match ends[..] {
            [Some(first), Some(second)] if first == second => (first, [true, true]),
            [Some(end), _] if end == targets[1] => (end, [true, false]),
            [_, Some(end)] if end == targets[0] => (end, [false, true]),
            _ => return Ok(()),
        };
        let (builder, mut condition) =
            (self.acc.before(choice), choice.operand(0).expect("it has one"));
        let mut arms =
            Vec::from_iter(targets.into_iter().zip(arms).filter(|it| it.1).map(|it| it.0));
        // The dependence test looks for a guarded update in the first region.
        let mut replaced = None;
        let is_empty = |arm: &Block| arm.first() == arm.last();
        if choice.successors().next() != Some(arms[0]) || arms.len() == 2 && is_empty(&arms[0]) {
            (replaced, condition) = (Op::defining(condition), negation(&builder, condition)?);
            arms.reverse();
        }
        let (_, branches) = builder.open_branches(condition)?;
        self.jump(block, join)?;
        for (arm, inside) in arms.into_iter().zip(branches) {
            self.erase_terminator(arm);
            arm.ops().for_each(|op| op.move_to(inside.position()));
            self.retire(arm, block, 1);
        }
        let is_spent =
            |op: &Op| op.attribute("predicate").is_some() && !op.results().any(ValueExt::is_used);
        replaced.filter(is_spent).into_iter().for_each(Op::erase);
        Ok(())
    }

    /// Where `arm` leads, if it is straight code that only `block` leads to.
    fn end_of_arm(&mut self, block: Block<'a>, arm: Block<'a>) -> Option<Block<'a>> {
        (arm != block && self.predecessors.of_block(arm).len() == 1).then(|| self.absorb(arm))?;
        let is_shallow = self.depths.get(&arm).is_none_or(|&depth| depth < DEEPEST);
        arm.last().filter(|&it| is_jump(it) && is_shallow)?.successors().next()
    }

    /// Ends `block` with a jump to `target`, in place of its terminator.
    pub fn jump(&mut self, block: Block<'a>, target: Block<'a>) -> Result<()> {
        let builder =
            self.acc.before(block.last().expect("it has a terminator")).moved_to(block.end());
        self.erase_terminator(block);
        builder.op("cf.br").successors(&[target]).build()?;
        self.predecessors.add_branch(block);
        Ok(())
    }

    /// Makes the branches from `block` to `old` lead to `new`.
    pub fn retarget(&mut self, block: Block<'a>, old: Block<'a>, new: Block<'a>) {
        let branch = block.last().expect("it has a terminator");
        self.predecessors.remove_branch(block);
        for (index, _) in Vec::from_iter(branch.successors().enumerate().filter(|it| it.1 == old)) {
            branch.set_successor(index, new);
        }
        self.predecessors.add_branch(block);
    }

    fn erase_terminator(&mut self, block: Block<'a>) {
        self.predecessors.remove_branch(block);
        block.last().into_iter().for_each(Op::erase);
    }

    /// Takes from the graph a block whose code has moved `nesting` levels into `heir`.
    fn retire(&mut self, block: Block<'a>, heir: Block<'a>, nesting: usize) {
        let depth = self.depths.remove(&block).unwrap_or(0) + nesting;
        self.depths.entry(heir).and_modify(|own| *own = depth.max(*own)).or_insert(depth);
        self.numbers.remove(&block);
        Block::erase_all(&[block]);
    }
}

/// The opposite of an `i1`. That of a comparison of integers is another comparison.
fn negation<'a>(builder: &Builder<'a>, condition: Value<'a>) -> Result<Value<'a>> {
    const OPPOSITES: [i64; 10] = [1, 0, 5, 4, 3, 2, 9, 8, 7, 6];
    let comparison =
        Op::defining(condition).filter(|op| matches!(op.name(), "arith.cmpi" | "llvm.icmp"));
    let Some((op, predicate)) = comparison.and_then(|op| Some((op, op.number("predicate")?)))
    else {
        return builder.binary("arith.xori", condition, builder.integer(condition.r#type(), 1)?);
    };
    let opposite = builder.op(op.name()).operands(&Vec::from_iter(op.operands()));
    opposite.number("predicate", OPPOSITES[predicate as usize]).value(condition.r#type())
}
