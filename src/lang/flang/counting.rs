//! Gives a loop its ranges back. Flang writes one whose body branches as blocks that count:
//!
//! ```text
//! ^start:  left = (end - first + step) / step;  i = first;  goto ^test
//! ^test:   if left > 0 goto ^body else goto ^done
//! ^body:   ...  left = left - 1;  i = i + step;  goto ^test
//! ```

use super::bounds_ahead::BoundsAhead;
use crate::{
    Acc, Op, Result, Value, constant_integer,
    dialect::{Iterations, LoopOp, LoopRangeValues},
    ffi::{Block, Region, Use, ValueExt, attribute},
    ir::exits_of,
};
use melior::ir::ValueLike;
use rustc_hash::FxHashMap;
use std::iter;

/// Routines of Flang's library that end the program. An `acc.yield` follows their calls.
const ENDING: [&str; 3] =
    ["_FortranAStopStatement", "_FortranAStopStatementText", "_FortranAFailImageStatement"];

const LATCH_OPERATIONS: [&str; 7] =
    ["arith.addi", "arith.constant", "arith.subi", "cf.br", "fir.convert", "fir.load", "fir.store"];

/// One DO loop, as blocks.
pub struct Counter<'a> {
    pub range: LoopRangeValues<'a>,
    pub variable: Value<'a>,
    pub start: Block<'a>,
    pub test: Block<'a>,
    pub body: Block<'a>,
    pub done: Block<'a>,
    /// The store of the first value to the DO variable.
    pub first_store: Op<'a>,
    /// What sets the count up, last first.
    setup: Vec<Op<'a>>,
    /// What ends an iteration, last first.
    latch: Vec<Op<'a>>,
}

pub type Predecessors<'a> = FxHashMap<Block<'a>, Vec<Block<'a>>>;

pub fn predecessors_in(region: Region<'_>) -> Predecessors<'_> {
    let mut predecessors = Predecessors::default();
    for block in region.blocks() {
        block.successors().for_each(|next| predecessors.entry(next).or_default().push(block));
    }
    predecessors
}

/// Leaves the loop as it is unless each way out of it is its end, or the program's.
pub fn recover_ranges<'a>(acc: Acc<'a>, r#loop: LoopOp<'a>) -> Result<()> {
    let (op, region) = (r#loop.op(), r#loop.op().region(0));
    let is_candidate = op.attribute("unstructured").is_some() && op.results().len() == 0;
    let Some(entry) = region.entry().filter(|_| is_candidate) else { return Ok(()) };
    let predecessors = predecessors_in(region);
    let Some(outer) = Counter::starting_in(entry, &predecessors) else { return Ok(()) };
    let is_fair = |exit: Op<'a>| match exit.previous() {
        None => exit.block() == Some(outer.done),
        Some(last) => last.text("callee").is_some_and(|name| ENDING.contains(&&*name)),
    };
    if !exits_of(region).into_iter().all(is_fair) || outer.done.ops().count() != 1 {
        return Ok(());
    }
    let inner_of = |outer: &Counter<'a>| outer.only_child(&predecessors);
    let mut nest = Vec::from_iter(iter::successors(Some(outer), inner_of).take(depth_of(op)));
    // The inner loops that cannot join the ranges stay as they are, in the body.
    while !nest.is_empty() {
        if let Some(bounds) = BoundsAhead::plan(acc, r#loop, &nest) {
            r#loop.set_ranges(acc.context(), &bounds.apply(r#loop, &nest));
            op.remove_attribute("unstructured");
            return remove_counting(acc, &nest);
        }
        nest.pop();
    }
    Ok(())
}

fn remove_counting<'a>(acc: Acc<'a>, nest: &[Counter<'a>]) -> Result<()> {
    let (outer, inner) = (&nest[0], &nest[nest.len() - 1]);
    acc.after(inner.latch[0]).op("acc.yield").build()?;
    outer.done.ops().for_each(Op::erase);
    for level in nest {
        let (first, user) = (level.range.start, level.first_store);
        Use { user, index: 0 }.set(outer.start.add_argument(first.r#type(), user.location()));
        let temporaries = level.setup.iter().filter_map(|&op| Op::defining(stored_by(op)?.1));
        let temporaries = Vec::from_iter(temporaries);
        Vec::from_iter(level.counting()).into_iter().chain(temporaries).for_each(Op::erase);
    }
    for level in nest.iter().rev() {
        level.body.ops().for_each(|op| op.move_to(level.start.end()));
        [level.test, level.body, level.done].into_iter().for_each(Block::erase);
    }
    Ok(())
}

/// How many DO loops the directive is about, on the device for which that is most.
fn depth_of(r#loop: Op<'_>) -> usize {
    let collapse = r#loop.attribute("collapse");
    let collapsed = (0..).map_while(|index| attribute::array_element(collapse?, index));
    let tiled = r#loop.attribute("tileOperandsSegments").map(attribute::i32_array);
    let tiled = tiled.into_iter().flatten().map(i64::from);
    collapsed.filter_map(attribute::integer).chain(tiled).fold(1, i64::max) as usize
}

/// The operands of an operation of this name that gives `value`.
fn operands_of<'a, const N: usize>(name: &str, value: Value<'a>) -> Option<[Value<'a>; N]> {
    let op = Op::defining(value).filter(|op| op.name() == name)?;
    Vec::from_iter(op.operands()).try_into().ok()
}

/// What `op` stores, and where.
pub fn stored_by(op: Op<'_>) -> Option<(Value<'_>, Value<'_>)> {
    op.operand(0).zip(op.operand(1)).filter(|_| op.name() == "fir.store")
}

impl<'a> Counter<'a> {
    pub fn starting_in(start: Block<'a>, predecessors: &Predecessors<'a>) -> Option<Self> {
        let is_jump = |op: &Op| op.name() == "cf.br" && op.operand_count() == 0;
        let jump = start.last().filter(is_jump)?;
        let test = jump.successors().next()?;
        let first_store = jump.previous()?;
        let count_store = first_store.previous()?;
        let ((first, variable), (count, left)) = (stored_by(first_store)?, stored_by(count_store)?);
        let [span, step] = operands_of("arith.divsi", count)?;
        let [distance, same_step] = operands_of("arith.addi", span)?;
        let [end, same_first] = operands_of("arith.subi", distance)?;
        Iterations::check_type(first.r#type()).ok()?;

        let branch = test.last().filter(|op| op.name() == "cf.cond_br")?;
        let [body, done] = Vec::from_iter(branch.successors()).try_into().ok()?;
        let [tested, zero] = operands_of("arith.cmpi", branch.operand(0)?)?;
        let [first_way, second_way] = predecessors[&test][..] else { return None };
        let end_of_body = if first_way == start { second_way } else { first_way };
        let repeat = end_of_body.last().filter(is_jump)?;
        let next_store = repeat.previous()?;
        let (next, same_variable) = stored_by(next_store)?;
        let [_, added] = operands_of("arith.addi", next)?;
        let from_end = || iter::successors(Some(repeat), |op| op.previous());
        let is_load_of_left = |op: Op<'a>| op.name() == "fir.load" && op.operand(0) == Some(left);
        let latch = Vec::from_iter(from_end().take(from_end().position(is_load_of_left)? + 1));

        // A step that is no constant waits in a temporary.
        let mut setup = vec![jump, count_store];
        let mut temporaries = vec![(left, 4)];
        if let Some([place]) = operands_of("fir.load", added) {
            setup.push(start.ops().find(|&op| stored_by(op) == Some((step, place)))?);
            temporaries.push((place, 2));
        }
        setup.extend([count, span, distance].into_iter().filter_map(Op::defining));
        let is_alloca = |&(place, _): &(Value, _)| operands_of::<0>("fir.alloca", place).is_some();
        let mut use_counts =
            temporaries.iter().copied().chain([count, span, distance].map(|value| (value, 1)));
        let matches = (same_first, same_step, same_variable) == (first, step, variable)
            && operands_of("fir.load", tested) == Some([left])
            && constant_integer(zero) == Some(0)
            && temporaries.iter().all(is_alloca)
            && use_counts.all(|(value, count)| value.uses().len() == count)
            && latch.iter().all(|op| LATCH_OPERATIONS.contains(&op.name()))
            && test.ops().count() == 4
            && branch.operand_count() == 1
            && [body, done].iter().all(|block| predecessors[block].len() == 1);
        let range = LoopRangeValues { start: first, end, step, is_inclusive: true };
        matches.then_some(Self {
            range,
            variable,
            start,
            test,
            body,
            done,
            first_store,
            setup,
            latch,
        })
    }

    /// The DO loop that is all of this one's body.
    fn only_child(&self, predecessors: &Predecessors<'a>) -> Option<Self> {
        let ends_body = |inner: &Self| inner.done.first() == self.latch.last().copied();
        Self::starting_in(self.body, predecessors).filter(ends_body)
    }

    /// The operations that a range makes needless, each ahead of those that it uses.
    pub fn counting(&self) -> impl Iterator<Item = Op<'a>> {
        let test = iter::successors(self.test.last(), |op| op.previous());
        self.latch.iter().copied().chain(test).chain(self.setup.iter().copied())
    }

    pub fn bounds(&self) -> [Value<'a>; 3] {
        [self.range.start, self.range.end, self.range.step]
    }
}
