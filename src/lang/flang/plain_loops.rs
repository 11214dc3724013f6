//! Makes an `acc.loop` of each plain DO under a directive. Flang does that too, unless it is told not
//! to, but it fails on some.

use super::{
    concurrent,
    counting::{self, Counter, Predecessors},
    dialect::Fir,
};
use crate::{
    Builder, Op, Result, Rewriter, Value, constant_integer,
    dialect::{ComputeOp, LoopMode, LoopOp, LoopRangeValues},
    lang::fortran::Dialect,
    language::{Block, Use, uses},
};
use melior::ir::{Attribute, Type, TypeLike, ValueLike};
use rustc_hash::{FxHashMap, FxHashSet};
use std::iter;

/// Converts each plain DO in `owner`, which is a construct or a loop that has a directive.
pub fn convert_all<'a>(rewriter: &Rewriter<'a>, owner: Op<'a>) -> Result<()> {
    let construct = iter::once(owner).chain(owner.ancestors()).find_map(ComputeOp::of);
    let is_serial = construct.is_some_and(ComputeOp::is_serial);
    let is_parallel = construct.is_some_and(|it| !it.is_serial() && !it.is_kernels());
    let mode = if is_serial { LoopMode::Sequential } else { LoopMode::Auto };
    let mut owners = owner.post_order_where(|op| op.region_count() > 0);
    owners.push(owner);
    for op in owners {
        match op.name() {
            "fir.do_loop" => convert_structured(rewriter, op, mode)?,
            "fir.do_concurrent" if is_parallel => {
                concurrent::convert(rewriter, op, LoopMode::Independent)?
            }
            "fir.do_concurrent" => concurrent::convert(rewriter, op, mode)?,
            _ if construct.is_some_and(ComputeOp::is_kernels) => (0..op.region_count())
                .try_for_each(|it| convert_blocks(rewriter, op.blocks_in(it)))?,
            _ => {}
        }
    }
    if is_parallel && ComputeOp::of(owner).is_some() {
        concurrent::check_none_left(owner)
    } else {
        Ok(())
    }
}

/// Converts a `fir.do_loop` that is a DO. Such a loop carries its variable, and stores that first
/// in each iteration and once more past the end.
fn convert_structured<'a>(rewriter: &Rewriter<'a>, op: Op<'a>, mode: LoopMode) -> Result<()> {
    let [body] = op.blocks_in(0)[..] else { return Ok(()) };
    let [first, last] = [body.first(), op.next()].map(|store| counting::stored_by(store?));
    let (&[count, carried], Some((value, variable))) = (&body.arguments()[..], first) else {
        return Ok(());
    };
    let is_do = value == carried
        && uses(count).is_empty()
        && op.results().len() == 1
        && op.result(0).filter(|&result| uses(result).len() == 1).zip(Some(variable)) == last
        && LoopRangeValues::can_count_with(carried.r#type());
    let Some((last_store, exit)) = op.next().zip(body.last()).filter(|_| is_do) else {
        return Ok(());
    };
    let builder = rewriter.acc().builder_before(op)?;
    let bounds = op.operands().take(3).map(|bound| narrow(&builder, bound, carried.r#type()));
    let [start, end, step] = bounds.collect::<Result<Vec<_>>>()?[..] else { return Ok(()) };
    let r#loop =
        rewriter.start_loop(&builder, &[LoopRangeValues::inclusive(start, end, step)], mode)?;
    let (inside, own) =
        builder.at(carried.location())?.add_block(r#loop.op(), 0, &[carried.r#type()])?;
    let inside = inside.at(exit.location())?;
    erase_increment(rewriter, exit)?;
    rewriter.replace_uses(carried, own[0])?;
    body.ops().try_for_each(|op| rewriter.move_op(op, &inside))?;
    inside.op("acc.yield").build()?;
    rewriter.erase(last_store)?;
    rewriter.erase(op)?;
    give_own_variables(rewriter, r#loop, variable)
}

/// Erases the terminator of a DO's body, and the code ahead of it that only computes the next value.
fn erase_increment<'a>(rewriter: &Rewriter<'a>, exit: Op<'a>) -> Result<()> {
    const INCREMENT: [&str; 4] = ["fir.result", "arith.addi", "fir.load", "fir.convert"];
    let backwards = iter::successors(Some(exit), |op| op.previous());
    for op in backwards.take_while(|op| INCREMENT.contains(&op.name())) {
        if op.results().all(|result| uses(result).is_empty()) {
            rewriter.erase(op)?;
        }
    }
    Ok(())
}

/// A bound in the type of the DO variable, from which Flang may have widened it.
pub fn narrow<'a>(builder: &Builder<'a>, bound: Value<'a>, r#type: Type<'a>) -> Result<Value<'a>> {
    let source =
        Op::defining(bound).filter(|op| op.name() == "fir.convert" && bound.r#type().is_index());
    let bound = source.and_then(|op| op.operand(0)).unwrap_or(bound);
    match constant_integer(bound) {
        Some(number) => builder.integer(r#type, number),
        None => Fir::convert(builder, bound, r#type),
    }
}

/// Converts the loops that the blocks of one region form. It goes backwards, so inner loops come first.
fn convert_blocks<'a>(rewriter: &Rewriter<'a>, blocks: Vec<Block<'a>>) -> Result<()> {
    let numbers = FxHashMap::from_iter(blocks.iter().copied().zip(0..));
    let (mut predecessors, mut gone) =
        (counting::predecessors_among(&blocks), FxHashSet::default());
    for start in blocks.into_iter().rev() {
        let counter = (!gone.contains(&start)).then(|| Counter::starting_in(start, &predecessors));
        let Some(counter) = counter else { continue };
        let found = match &counter {
            Some(counter) => Some((counter.test, counter.done)),
            None => ends_of_loop(start, &predecessors, &numbers),
        };
        let Some((head, done)) = found else { continue };
        let Some(mut body) = blocks_between([start, head, done], &predecessors) else { continue };
        body.sort_by_key::<usize, _>(|block| numbers[block]);
        body.push(done);
        gone.extend(body.iter().copied());
        let r#loop = wrap(rewriter, start, counter.as_ref(), &body)?;
        if let Some(counter) = counter {
            give_own_variables(rewriter, r#loop, counter.variable)?;
            counting::recover_ranges(rewriter, r#loop)?;
        }
        for next in start.successors() {
            let sources = predecessors.entry(next).or_default().iter_mut();
            sources.filter(|source| **source == done).for_each(|source| *source = start);
        }
    }
    Ok(())
}

/// The first block of a loop that has no count, or that EXIT leaves, and the block after its last.
fn ends_of_loop<'a>(
    start: Block<'a>,
    predecessors: &Predecessors<'a>,
    numbers: &FxHashMap<Block<'a>, usize>,
) -> Option<(Block<'a>, Block<'a>)> {
    let jump = start.last().filter(|op| op.name() == "cf.br" && op.operands().len() == 0)?;
    let head = jump.successors().next().filter(|head| numbers[head] > numbers[&start])?;
    let sources = predecessors[&head].iter().copied().filter(|&source| source != start);
    let last =
        sources.max_by_key(|source| numbers[source]).filter(|it| numbers[it] >= numbers[&head])?;
    Some((head, last.next().filter(|done| done.arguments().is_empty())?))
}

/// A loop's blocks, if only `start` leads in, and all ways out lead to `done` and no others do.
fn blocks_between<'a>(
    [start, head, done]: [Block<'a>; 3],
    predecessors: &Predecessors<'a>,
) -> Option<Vec<Block<'a>>> {
    let (mut found, mut pending) = (FxHashSet::default(), vec![head]);
    while let Some(block) = pending.pop() {
        if block == start || block.successors().next().is_none() {
            return None;
        }
        if found.insert(block) {
            pending.extend(block.successors().filter(|&next| next != done));
        }
    }
    let is_closed = |block: &Block<'a>| {
        let is_inside = |source| found.contains(source) || (*source, *block) == (start, head);
        predecessors.get(block).is_some_and(|sources| sources.iter().all(is_inside))
    };
    let mut uses = found.iter().flat_map(|block| block.ops()).flat_map(Op::results).flat_map(uses);
    let is_used_inside = |r#use: Use<'a>| {
        let mut around = iter::once(r#use.user).chain(r#use.user.ancestors());
        around.any(|op| op.block().is_some_and(|block| found.contains(&block)))
    };
    let is_whole = found.iter().chain([&done]).all(is_closed) && uses.all(is_used_inside);
    is_whole.then(|| found.iter().copied().collect())
}

/// Moves `blocks` into a loop as Flang writes one for a directive. The last is where it ends.
fn wrap<'a>(
    rewriter: &Rewriter<'a>,
    start: Block<'a>,
    counter: Option<&Counter<'a>>,
    blocks: &[Block<'a>],
) -> Result<LoopOp<'a>> {
    let (jump, done) = start.last().zip(blocks.last()).expect("a loop has a way in and a way out");
    let counting = counter.into_iter().flat_map(|it| it.counting().chain([it.first_store]));
    let setup = FxHashSet::from_iter(counting.chain([jump]));
    let setup = Vec::from_iter(start.ops().filter(|op| setup.contains(op)));
    let builder = rewriter.acc().builder_before(counter.map_or(jump, |it| it.first_store))?;
    let r#loop = rewriter.start_loop(&builder, &[], LoopMode::Auto)?;
    rewriter.set_attribute(r#loop.op(), "unstructured", Attribute::unit(rewriter.context()))?;
    let ((entry, _), past) = (builder.add_block(r#loop.op(), 0, &[])?, builder.at_end_of(start)?);
    setup.into_iter().try_for_each(|op| rewriter.move_op(op, &entry))?;
    done.ops().try_for_each(|op| rewriter.move_op(op, &past))?;
    blocks.iter().try_for_each(|&block| rewriter.move_block(block, r#loop.op(), 0))?;
    builder.at_end_of(*done)?.op("acc.yield").build()?;
    Ok(r#loop)
}

/// Makes the DO variable private, and moves in the temporaries that only the loop uses.
pub fn give_own_variables<'a>(
    rewriter: &Rewriter<'a>,
    r#loop: LoopOp<'a>,
    variable: Value<'a>,
) -> Result<()> {
    let (op, clause) = (r#loop.op(), rewriter.add_private(r#loop, variable)?);
    let body = op.descendants();
    let inside = FxHashSet::from_iter(body.iter().copied());
    let is_own_temporary = |maker: &Op<'a>| {
        maker.name() == "fir.alloca"
            && maker.operands().len() == 0
            && maker.attribute("uniq_name").is_none()
            && !inside.contains(maker)
            && maker.results().flat_map(uses).all(|r#use| inside.contains(&r#use.user))
    };
    let entry = op.blocks_in(0)[0];
    for &user in &body {
        for (index, operand) in user.operands().enumerate() {
            if operand == variable {
                rewriter.set_operand(user, index, clause.private())?;
            } else if let Some(temporary) = Op::defining(operand).filter(is_own_temporary) {
                rewriter.move_op(temporary, &rewriter.at_start_of(entry)?)?;
            }
        }
    }
    Ok(())
}
