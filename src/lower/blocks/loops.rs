//! Makes an `acc.loop` of a cycle of blocks that has one way out, a test of its counter.
//!
//! The new loop counts from 0 how far the counter has come, so its direction, its signedness and its
//! width make no difference to later steps. The test is at the end of the first block, or at the end
//! of the iteration. In the first case, that block runs once more past the loop, as it did before.

use super::{
    Accesses,
    arguments::is_choice,
    counter::Counter,
    graph::{DEEPEST, Graph},
};
use crate::{
    Acc, Builder, DataLayout, Op, Result, Value,
    analysis::{Action, Index, Transfer},
    constant_integer,
    dialect::{Kind, LoopMode, LoopOp, LoopRangeValues, marks::RUNS_IN_ORDER},
    ffi::{Block, Position, Use, ValueExt, op_interface},
    ir::{
        Copies,
        integers::{Order, Relation},
        pointers::Displacement,
    },
    lower::allocates_on_stack,
    model::addressed_global,
};
use melior::ir::{ValueLike, attribute::StringAttribute};
use rustc_hash::FxHashSet;
use std::{cmp::Reverse, iter};

/// A first block with more operations is not repeated past its loop.
const MOST_REPEATED: usize = 256;
/// The searches for a loop's first value and for its bound look at no more operations than this.
const MOST_STEPS: usize = 64;

pub struct Cycle<'a> {
    /// The header comes first, and each other block after one that leads to it.
    pub blocks: Vec<Block<'a>>,
    /// All operations in them, at any depth.
    pub ops: FxHashSet<Op<'a>>,
    pub exit: Block<'a>,
    /// The choice between `exit` and going on.
    test: Op<'a>,
    is_tested_last: bool,
}

impl<'a> Cycle<'a> {
    pub fn header(&self) -> Block<'a> {
        self.blocks[0]
    }

    pub fn contains(&self, op: Op<'a>) -> bool {
        self.ops.contains(&op)
    }

    /// The error is the reason that the cycle is no counted loop.
    fn of(graph: &mut Graph<'a>, header: Block<'a>) -> Result<Self, &'static str> {
        let mut blocks =
            blocks_of(graph, header).ok_or("a jump leads into the middle of these blocks")?;
        for &block in &blocks {
            if graph.numbers.contains_key(&block) {
                graph.absorb(block);
            }
        }
        blocks.retain(|block| graph.numbers.contains_key(block));
        let inside = FxHashSet::from_iter(blocks.iter().copied());
        let edges = blocks.iter().flat_map(|&from| from.successors().map(move |to| (from, to)));
        let [(last, exit)] = Vec::from_iter(edges.filter(|it| !inside.contains(&it.1)))[..] else {
            return Err("it has not just one way out");
        };
        let mut latches =
            graph.predecessors.of_block(header).iter().filter(|it| inside.contains(it));
        let is_tested_last = latches.all(|&latch| latch == last);
        let test = last.last().filter(|&it| is_choice(it) && (is_tested_last || last == header));
        let test = test.ok_or("it is tested neither at its start nor at its end")?;
        let tops = blocks.iter().flat_map(|block| block.ops());
        let ops = FxHashSet::from_iter(tops.flat_map(|op| iter::once(op).chain(op.descendants())));
        if blocks.iter().any(|block| graph.depths.get(block).is_some_and(|&it| it >= DEEPEST)) {
            return Err("it is nested too deeply");
        } else if !is_tested_last
            && header.ops().map(|it| 1 + it.descendants().len()).sum::<usize>() > MOST_REPEATED
        {
            return Err("too much of it comes ahead of its test");
        } else if ops.iter().any(|&op| outlives_iteration(op)) {
            return Err("it allocates on the stack");
        }
        Ok(Self { blocks, ops, exit, test, is_tested_last })
    }

    fn goes_on_while(&self) -> Option<Relation<'a>> {
        Relation::of(self.test.operand(0)?, self.test.successors().next() != Some(self.exit))
    }

    /// The uses past the loop of the values that it defines.
    fn escaping_uses(&self) -> Vec<(Use<'a>, Value<'a>)> {
        let values = self.blocks.iter().flat_map(|block| block.ops()).flat_map(Op::results);
        let uses = values.flat_map(|value| value.uses().into_iter().map(move |it| (it, value)));
        uses.filter(|(r#use, _)| !self.contains(r#use.user)).collect()
    }

    /// The operations of the loop that compute `bound`, each after those that it uses. Returns none
    /// if it may change, or cannot be had ahead of the loop.
    fn inputs_of(
        &self,
        acc: Acc<'a>,
        bound: Value<'a>,
        accesses: &Accesses<'a>,
    ) -> Option<Vec<Op<'a>>> {
        let mut writes = Index::default();
        let all = self.ops.iter().filter_map(|op| accesses.get(op)).flatten();
        all.filter(|it| it.action() != Action::Read).for_each(|write| writes.insert(write));
        let (mut inputs, mut pending) = (Vec::new(), vec![(bound, false)]);
        while let Some((value, is_ready)) = pending.pop() {
            let Some(op) =
                Op::defining(value).filter(|&it| self.contains(it) && !inputs.contains(&it))
            else {
                continue;
            };
            if is_ready {
                inputs.push(op);
                continue;
            }
            let mut reads = accesses.get(&op).into_iter().flatten();
            let is_steady =
                acc.can_repeat(op) && reads.all(|it| writes.overlapping(it, |_| true).is_empty());
            (is_steady && self.can_run_early(acc, op) && inputs.len() + pending.len() < MOST_STEPS)
                .then_some(())?;
            pending.push((value, true));
            pending.extend(op.operands().map(|operand| (operand, false)));
        }
        Some(inputs)
    }

    /// Whether `op` cannot fail, or else is certain to run before any check could have stopped it.
    fn can_run_early(&self, acc: Acc<'a>, op: Op<'a>) -> bool {
        let is_safe = match Transfer::of(acc, op) {
            Ok(Some(load)) => {
                let address = Displacement::of_chain(load.variable, &DataLayout::at(Some(op)));
                let root = acc.aliases(address.base).pop().and_then(Op::defining);
                load.subscripts.is_empty()
                    && address.subscripts.is_empty()
                    && root
                        .is_some_and(|it| allocates_on_stack(it) || addressed_global(it).is_some())
            }
            _ => {
                op_interface::is_pure(op) && !["div", "rem"].iter().any(|it| op.name().contains(it))
            }
        };
        let mut earlier = iter::successors(op.previous(), |op| op.previous());
        is_safe || op.block() == Some(self.header()) && earlier.all(|it| acc.can_repeat(it))
    }

    /// The store that leaves `value` in a variable at the end of an iteration.
    fn keeper_of(&self, acc: Acc<'a>, value: Value<'a>, accesses: &Accesses<'a>) -> Option<Op<'a>> {
        let mut later = Index::default();
        for op in iter::successors(self.test.previous(), |op| op.previous()) {
            let own = || {
                iter::once(op).chain(op.descendants()).filter_map(|it| accesses.get(&it)).flatten()
            };
            if let Ok(Some(store)) = Transfer::of(acc, op)
                && store.stored == Some(value)
                && store.subscripts.is_empty()
                && !Op::defining(store.variable).is_some_and(|it| self.contains(it))
            {
                return own().all(|it| later.overlapping(it, |_| true).is_empty()).then_some(op);
            }
            own().filter(|it| it.action() != Action::Read).for_each(|it| later.insert(it));
        }
        None
    }
}

/// Whether `op` is an alloca whose address may be kept. An `acc.loop` frees it with its iteration.
fn outlives_iteration(op: Op<'_>) -> bool {
    let is_stored = |it: Use| it.user.name().ends_with(".store") && it.index == 0;
    allocates_on_stack(op) && op.results().flat_map(ValueExt::uses).any(is_stored)
}

/// The blocks that lead back to `header`, in order. Returns none if one can be reached without it.
fn blocks_of<'a>(graph: &Graph<'a>, header: Block<'a>) -> Option<Vec<Block<'a>>> {
    let number = graph.numbers[&header];
    let mut pending = Vec::from_iter(graph.predecessors.of_block(header).iter().copied());
    pending.retain(|latch| graph.numbers[latch] <= number);
    let mut seen = FxHashSet::from_iter([header]);
    while let Some(block) = pending.pop() {
        if seen.insert(block) {
            (graph.numbers[&block] < number).then_some(())?;
            pending.extend(graph.predecessors.of_block(block));
        }
    }
    let mut blocks = Vec::from_iter(seen);
    blocks.sort_by_key(|block| Reverse(graph.numbers[block]));
    Some(blocks)
}

/// Reduces the loop that starts at `header`, if there is one. Returns its counter.
pub fn reduce<'a>(
    graph: &mut Graph<'a>,
    header: Block<'a>,
    accesses: &mut Accesses<'a>,
) -> Result<Option<Value<'a>>> {
    let (acc, number) = (graph.acc, graph.numbers[&header]);
    if graph.predecessors.of_block(header).iter().all(|it| graph.numbers[it] > number) {
        return Ok(None);
    }
    let plan = Cycle::of(graph, header).and_then(|cycle| {
        let counter = cycle.goes_on_while().and_then(|it| Counter::of(acc, &cycle, it, accesses));
        let counter = counter.ok_or("no counter with a constant step is certain to end it")?;
        let inputs = cycle.inputs_of(acc, counter.bound, accesses).ok_or("its bound may change")?;
        let is_kept = |&(_, value): &(Use<'a>, Value<'a>)| {
            counter.offset_of(value).is_some() || cycle.keeper_of(acc, value, accesses).is_some()
        };
        match cycle.is_tested_last && !cycle.escaping_uses().iter().all(is_kept) {
            true => Err("later code uses a value of its last iteration"),
            false => Ok((cycle, counter, inputs)),
        }
    });
    match plan {
        Ok((cycle, counter, inputs)) => {
            let variable = counter.variable;
            Rewrite { acc, graph, accesses, cycle, counter }.run(&inputs).map(|()| Some(variable))
        }
        Err(reason) => {
            let branch = header.last().expect("it has a terminator");
            branch.set_attribute(RUNS_IN_ORDER, StringAttribute::new(acc.context(), reason).into());
            Ok(None)
        }
    }
}

struct Rewrite<'r, 'a> {
    acc: Acc<'a>,
    graph: &'r mut Graph<'a>,
    accesses: &'r mut Accesses<'a>,
    cycle: Cycle<'a>,
    counter: Counter<'a>,
}

impl<'a> Rewrite<'_, 'a> {
    fn run(mut self, inputs: &[Op<'a>]) -> Result<()> {
        let ahead = self.add_preheader()?;
        let (mut copies, start) = (Copies::default(), self.first_value(&ahead)?);
        inputs.iter().for_each(|&op| self.copy(&mut copies, op, ahead.position()));
        let (counter, bound) = (&self.counter, copies.value(self.counter.bound));
        let is_plain = match self.cycle.is_tested_last {
            true => counter.tested == counter.step && self.is_guarded(&ahead, start),
            false => counter.tested == 0,
        };
        let distance = if is_plain {
            counter.distance(&ahead, start, bound, 0)?
        } else {
            let first =
                match constant_integer(start).map(|start| start.wrapping_add(counter.tested)) {
                    Some(first @ -128..128) => ahead.integer(counter.r#type, first)?,
                    _ => ahead.add(start, ahead.integer(counter.r#type, counter.tested)?)?,
                };
            let more = if self.cycle.is_tested_last { counter.step.abs() } else { 0 };
            counter.distance(&ahead, first, bound, more)?
        };
        let (wide, start) = (counter.wide_type(&ahead), counter.widen(&ahead, start)?);
        let (zero, step) = (ahead.integer(wide, 0)?, ahead.integer(wide, counter.step.abs())?);
        let range = LoopRangeValues { start: zero, end: distance, step, is_inclusive: false };
        let r#loop = LoopOp::build(&ahead, &[range], LoopMode::Auto)?.op();
        self.finish(&ahead, start, range)?;
        self.fill(r#loop, start, is_plain && self.counter.order != Order::Unequal)?;
        self.graph.jump(ahead.position().block(), self.cycle.exit)?;
        self.move_blocks(r#loop)
    }

    /// Adds the block that will hold the loop. Returns a builder for the place ahead of its jump.
    fn add_preheader(&mut self) -> Result<Builder<'a>> {
        let (header, graph) = (self.cycle.header(), &mut *self.graph);
        let (builder, _) = self.acc.before(self.cycle.test).new_block(&[])?;
        let block = builder.position().block();
        let mut entries = graph.predecessors.of_block(header).to_vec();
        entries.retain(|it| graph.numbers[it] > graph.numbers[&header]);
        entries.into_iter().for_each(|entry| graph.retarget(entry, header, block));
        let jump = builder.op("cf.br").successors(&[header]).build()?;
        graph.predecessors.add_branch(block);
        graph.numbers.insert(block, graph.numbers[&header]);
        let depths = self.cycle.blocks.iter().filter_map(|it| graph.depths.get(it));
        graph.depths.insert(block, depths.max().map_or(1, |depth| depth + 1));
        Ok(builder.moved_to(jump.before()))
    }

    /// The operations that have certainly just run when control gets to `ahead`, the last one first.
    fn history(&self, ahead: &Builder<'a>) -> impl Iterator<Item = Op<'a>> {
        let previous = |op: &Op<'a>| {
            op.previous().or_else(|| match self.graph.predecessors.of_block(op.block()?) {
                [only] => only.last(),
                _ => None,
            })
        };
        iter::successors(ahead.position().block().last(), previous).take(MOST_STEPS)
    }

    fn first_value(&mut self, ahead: &Builder<'a>) -> Result<Value<'a>> {
        let (load, _) = *self.counter.loads.values().next().expect("the test loads the counter");
        let (reads, mut own) = (self.accesses[&load].clone(), Index::default());
        reads.iter().for_each(|read| own.insert(read));
        let changes_it = |op: &Op<'a>| {
            let mut all = self.accesses.get(op).into_iter().flatten();
            op.regions().len() > 0
                || all.any(|it| {
                    it.action() != Action::Read && !own.overlapping(it, |_| true).is_empty()
                })
        };
        if let Some(store) = self.history(ahead).find(changes_it)
            && let Some(Transfer { variable, stored: Some(value), .. }) =
                Transfer::of(self.acc, store)?
            && (variable, value.r#type()) == (self.counter.variable, self.counter.r#type)
        {
            return Ok(value);
        }
        let value = ahead.load_scalar(self.counter.variable, self.counter.r#type)?;
        self.accesses.extend(Op::defining(value).map(|op| (op, reads)));
        Ok(value)
    }

    /// Whether the way to a loop that is tested last has made the same test of its first value.
    fn is_guarded(&self, ahead: &Builder<'a>, start: Value<'a>) -> bool {
        let (counter, history) = (&self.counter, Vec::from_iter(self.history(ahead)));
        let (low, high) =
            if counter.step > 0 { (start, counter.bound) } else { (counter.bound, start) };
        let is_same = |first: Value<'a>, second| {
            first == second
                || constant_integer(first).is_some_and(|it| Some(it) == constant_integer(second))
        };
        history.windows(2).filter(|pair| is_choice(pair[1])).any(|pair| {
            let holds = pair[1].successors().next() == pair[0].block();
            pair[1].operand(0).and_then(|it| Relation::of(it, holds)).is_some_and(|it| {
                let is_alike = (it.order, it.is_unsigned) == (counter.order, counter.is_unsigned);
                is_alike && is_same(it.left, low) && is_same(it.right, high)
            })
        })
    }

    /// The counter's wide value once it has come `distance` from `start`, plus `offset`.
    fn value_at(
        &self,
        builder: &Builder<'a>,
        start: Value<'a>,
        distance: Value<'a>,
        offset: i64,
    ) -> Result<Value<'a>> {
        let value = match self.counter.step > 0 {
            true => builder.add(start, distance)?,
            false => builder.subtract(start, distance)?,
        };
        builder.add(value, builder.integer(value.r#type(), offset)?)
    }

    /// Past the loop, gives the counter its last value, and later code the values that it takes from
    /// the loop.
    fn finish(
        &mut self,
        after: &Builder<'a>,
        start: Value<'a>,
        range: LoopRangeValues<'a>,
    ) -> Result<()> {
        let (mut distance, step) = (range.end, self.counter.step);
        if step.abs() > 1 {
            let padded = after.add(distance, after.integer(distance.r#type(), step.abs() - 1)?)?;
            distance =
                after.multiply(after.binary("arith.divui", padded, range.step)?, range.step)?;
        }
        let last = self.counter.narrow(after, self.value_at(after, start, distance, 0)?, false)?;
        let store = after.store_scalar(last, self.counter.variable)?;
        self.accesses.insert(store, self.accesses[&self.counter.stores[0]].clone());
        let (mut copies, uses) = (Copies::default(), self.cycle.escaping_uses());
        if self.cycle.is_tested_last {
            for &(_, value) in &uses {
                let again = match self.counter.offset_of(value) {
                    Some(offset) => {
                        after.add(last, after.integer(last.r#type(), offset - step)?)?
                    }
                    None => self.reload(after, value)?,
                };
                copies.set(value, again);
            }
        } else {
            let (test, ops) = (self.cycle.test, self.cycle.header().ops());
            ops.filter(|&op| op != test)
                .for_each(|op| self.copy(&mut copies, op, after.position()));
        }
        uses.into_iter().for_each(|(r#use, value)| r#use.set(copies.value(value)));
        for op in after.position().ops_after(Some(store)).into_iter().rev() {
            if op.results().len() > 0
                && !op.results().any(ValueExt::is_used)
                && self.acc.can_repeat(op)
            {
                self.erase(op);
            }
        }
        Ok(())
    }

    fn reload(&mut self, after: &Builder<'a>, value: Value<'a>) -> Result<Value<'a>> {
        let store = self.cycle.keeper_of(self.acc, value, self.accesses).expect("this was checked");
        let variable = Transfer::of(self.acc, store)?.expect("it is a store").variable;
        let again = after.load_scalar(variable, value.r#type())?;
        let reads = Vec::from_iter(self.accesses[&store].iter().map(|write| write.as_read()));
        self.accesses.extend(Op::defining(again).map(|op| (op, reads)));
        Ok(again)
    }

    /// Gives the loop its first block, which computes the counter in place of its loads and stores.
    /// With `fits`, the counter is known not to wrap around before its next test.
    fn fill(&mut self, r#loop: Op<'a>, start: Value<'a>, fits: bool) -> Result<()> {
        let (top, distance) = self.acc.before(r#loop).add_block(r#loop, 0, &[start.r#type()])?;
        let mut loads = Vec::from_iter(self.counter.loads.values().copied());
        loads.sort_by_key(|&(_, offset)| offset);
        for same in loads.chunk_by(|first, second| first.1 == second.1) {
            let (offset, step) = (same[0].1, self.counter.step);
            let value = self.value_at(&top, start, distance[0], offset)?;
            let value =
                self.counter.narrow(&top, value, fits && (offset == 0 || offset == step))?;
            same.iter()
                .flat_map(|(load, _)| load.results())
                .for_each(|old| old.replace_with(value));
        }
        let spent = loads.into_iter().map(|(load, _)| load).chain(self.counter.stores.clone());
        spent.for_each(|op| self.erase(op));
        let (entry, header) = (top.position().block(), self.cycle.header());
        top.op("cf.br").successors(&[header]).build()?;
        self.graph.predecessors.add_branch(entry);
        self.graph.numbers.insert(entry, usize::MAX);
        Ok(())
    }

    fn move_blocks(self, r#loop: Op<'a>) -> Result<()> {
        let (graph, cycle, header) = (self.graph, &self.cycle, self.cycle.header());
        cycle.blocks.iter().for_each(|block| block.move_to_end_of(r#loop.region(0)));
        let (end, _) = self.acc.before(r#loop).add_block(r#loop, 0, &[])?;
        Kind::Loop.terminator().start(&end, &[]).build()?;
        let (end, last) = (end.position().block(), cycle.test.block().expect("it is in the cycle"));
        let next = cycle.test.successors().find(|&it| it != cycle.exit).expect("it is in a cycle");
        graph.jump(last, next)?;
        cycle.blocks.iter().for_each(|&block| graph.retarget(block, header, end));
        graph.numbers.insert(end, 0);
        graph.tidy(r#loop.region(0));
        r#loop.region(0).blocks().for_each(|block| _ = graph.numbers.remove(&block));
        Ok(())
    }

    fn copy(&mut self, copies: &mut Copies<'a>, op: Op<'a>, position: Position<'a>) {
        let copy = copies.insert(op, position);
        let all = |op: Op<'a>| iter::once(op).chain(op.descendants());
        for (old, new) in all(op).zip(all(copy)) {
            self.accesses.extend(self.accesses.get(&old).cloned().map(|own| (new, own)));
        }
    }

    fn erase(&mut self, op: Op<'a>) {
        self.accesses.remove(&op);
        op.erase();
    }
}
