//! Gives a loop its ranges back. Flang writes one whose body branches as blocks that count:
//!
//! ```text
//! ^start:  left = (end - first + step) / step;  i = first;  goto ^test
//! ^test:   if left > 0 goto ^body else goto ^done
//! ^body:   ...  left = left - 1;  i = i + step;  goto ^test
//! ```

use super::bounds_ahead::BoundsAhead;
use crate::{
    Op, Result, Rewriter, Value, constant_integer,
    dialect::{LoopOp, LoopRangeValues},
    language::{Block, attribute, uses},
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
    /// The operations that set the count up, last first.
    setup: Vec<Op<'a>>,
    /// The operations that end an iteration, last first.
    latch: Vec<Op<'a>>,
}

pub type Predecessors<'a> = FxHashMap<Block<'a>, Vec<Block<'a>>>;

pub fn predecessors_among<'a>(blocks: &[Block<'a>]) -> Predecessors<'a> {
    let mut predecessors = Predecessors::default();
    for &block in blocks {
        block.successors().for_each(|next| predecessors.entry(next).or_default().push(block));
    }
    predecessors
}

/// Gives the loop its ranges, if each way out of it is its own end or the program's.
pub fn recover_ranges<'a>(rewriter: &Rewriter<'a>, r#loop: LoopOp<'a>) -> Result<()> {
    let (op, blocks) = (r#loop.op(), r#loop.op().blocks_in(0));
    let is_candidate = op.attribute("unstructured").is_some() && op.results().len() == 0;
    let Some(&entry) = blocks.first().filter(|_| is_candidate) else { return Ok(()) };
    let predecessors = predecessors_among(&blocks);
    let Some(outer) = Counter::starting_in(entry, &predecessors) else { return Ok(()) };
    let is_fair = |exit: Op<'a>| match exit.previous() {
        None => exit.block() == Some(outer.done),
        Some(last) => last.text("callee").is_some_and(|name| ENDING.contains(&&*name)),
    };
    if !op.exits_of(0).into_iter().all(is_fair) || outer.done.ops().count() != 1 {
        return Ok(());
    }
    let inner_of = |outer: &Counter<'a>| outer.only_child(&predecessors);
    let mut nest = Vec::from_iter(iter::successors(Some(outer), inner_of).take(depth_of(op)));
    // The inner loops that cannot join the ranges stay as they are, in the body.
    while !nest.is_empty() {
        if let Some(bounds) = BoundsAhead::plan(rewriter.acc(), r#loop, &nest) {
            rewriter.set_ranges(r#loop, &bounds.apply(rewriter, r#loop, &nest)?)?;
            rewriter.remove_attribute(op, "unstructured")?;
            return remove_counting(rewriter, &nest);
        }
        nest.pop();
    }
    Ok(())
}

fn remove_counting<'a>(rewriter: &Rewriter<'a>, nest: &[Counter<'a>]) -> Result<()> {
    let (outer, inner) = (&nest[0], &nest[nest.len() - 1]);
    rewriter.acc().builder_after(inner.latch[0])?.op("acc.yield").build()?;
    outer.done.ops().try_for_each(|op| rewriter.erase(op))?;
    for level in nest {
        let (r#type, store) = (level.range.start.r#type(), level.first_store);
        let induction = rewriter.add_argument(outer.start, r#type, store.location())?;
        rewriter.set_operand(store, 0, induction)?;
        let temporaries = level.setup.iter().filter_map(|&op| Op::defining(stored_by(op)?.1));
        let needless = Vec::from_iter(level.counting().chain(temporaries));
        needless.into_iter().try_for_each(|op| rewriter.erase(op))?;
    }
    for level in nest.iter().rev() {
        let end = rewriter.at_end_of(level.start)?;
        level.body.ops().try_for_each(|op| rewriter.move_op(op, &end))?;
        for block in [level.test, level.body, level.done] {
            rewriter.erase_block(block)?;
        }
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
        let is_jump = |op: &Op| op.name() == "cf.br" && op.operands().len() == 0;
        let jump = start.last().filter(is_jump)?;
        let test = jump.successors().next()?;
        let first_store = jump.previous()?;
        let count_store = first_store.previous()?;
        let ((first, variable), (count, left)) = (stored_by(first_store)?, stored_by(count_store)?);
        let [span, step] = operands_of("arith.divsi", count)?;
        let [distance, same_step] = operands_of("arith.addi", span)?;
        let [end, same_first] = operands_of("arith.subi", distance)?;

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
            && LoopRangeValues::can_count_with(first.r#type())
            && constant_integer(zero) == Some(0)
            && temporaries.iter().all(is_alloca)
            && use_counts.all(|(value, count)| uses(value).len() == count)
            && latch.iter().all(|op| LATCH_OPERATIONS.contains(&op.name()))
            && test.ops().count() == 4
            && branch.operands().len() == 1
            && [body, done].iter().all(|block| predecessors[block].len() == 1);
        let range = LoopRangeValues::inclusive(first, end, step);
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
