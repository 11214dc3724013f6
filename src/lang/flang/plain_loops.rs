//! Makes an `acc.loop` of each plain DO under a directive. Flang does that too, unless it is told not
//! to, but it fails on some.

use super::{
    concurrent,
    counting::{self, Counter, Predecessors},
    dialect::Fir,
};
use crate::{
    Acc, Builder, Op, RecipeKind, Result, Value, Variable, constant_integer,
    dialect::{ComputeOp, Iterations, LoopMode, LoopOp, LoopRangeValues, Mapping},
    ffi::{Block, Region, Use, ValueExt},
    lang::fortran::Dialect,
};
use melior::ir::{Attribute, Type, TypeLike, ValueLike};
use rustc_hash::{FxHashMap, FxHashSet};
use std::iter;

/// `owner` is a construct, or a loop that has a directive.
pub fn convert_all<'a>(acc: Acc<'a>, owner: Op<'a>) -> Result<()> {
    let construct = iter::once(owner).chain(owner.ancestors()).find_map(ComputeOp::of);
    let is_serial = construct.is_some_and(ComputeOp::is_serial);
    let mode = if is_serial { LoopMode::Sequential } else { LoopMode::Auto };
    let mut owners = owner.post_order_where(|op| op.regions().len() > 0);
    owners.push(owner);
    for op in owners {
        match op.name() {
            "fir.do_loop" => convert_structured(acc, op, mode)?,
            "fir.do_concurrent" => concurrent::convert(acc, op, mode)?,
            _ if construct.is_some_and(ComputeOp::is_kernels) => {
                op.regions().try_for_each(|region| convert_blocks(acc, region))?
            }
            _ => {}
        }
    }
    Ok(())
}

/// A DO carries its variable, and stores that first in each iteration and once more past the end.
fn convert_structured<'a>(acc: Acc<'a>, op: Op<'a>, mode: LoopMode) -> Result<()> {
    let Some(body) = op.region(0).entry() else { return Ok(()) };
    let [first, last] = [body.first(), op.next()].map(|store| counting::stored_by(store?));
    let (&[count, carried], Some((value, variable))) = (&body.arguments()[..], first) else {
        return Ok(());
    };
    let is_do = value == carried
        && !count.is_used()
        && op.results().len() == 1
        && op.result(0).filter(|result| result.uses().len() == 1).zip(Some(variable)) == last
        && Iterations::check_type(carried.r#type()).is_ok();
    let Some((last_store, exit)) = op.next().zip(body.last()).filter(|_| is_do) else {
        return Ok(());
    };
    let builder = acc.before(op);
    let bounds = op.operands().take(3).map(|bound| narrow(&builder, bound, carried.r#type()));
    let [start, end, step] = bounds.collect::<Result<Vec<_>>>()?[..] else { return Ok(()) };
    let range = LoopRangeValues { start, end, step, is_inclusive: true };
    let r#loop = LoopOp::build(&builder, &[range], mode)?;
    r#loop.op().region(0).take_body(op.region(0));
    body.erase_leading_arguments(1);
    acc.after(exit).op("acc.yield").build()?;
    let increment = iter::successors(Some(exit), |op| op.previous());
    for dead in increment.take_while(|op| {
        ["fir.result", "arith.addi", "fir.load", "fir.convert"].contains(&op.name())
    }) {
        if !dead.results().any(ValueExt::is_used) {
            dead.erase();
        }
    }
    last_store.erase();
    op.erase();
    give_own_variables(acc, r#loop, variable)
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

/// Goes backwards, so that inner loops come first.
fn convert_blocks<'a>(acc: Acc<'a>, region: Region<'a>) -> Result<()> {
    let blocks = Vec::from_iter(region.blocks());
    let numbers = FxHashMap::from_iter(blocks.iter().copied().zip(0..));
    let (mut predecessors, mut gone) = (counting::predecessors_in(region), FxHashSet::default());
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
        let r#loop = wrap(acc, start, counter.as_ref(), &body)?;
        if let Some(counter) = counter {
            give_own_variables(acc, r#loop, counter.variable)?;
            counting::recover_ranges(acc, r#loop)?;
        }
        for next in start.successors() {
            let sources = predecessors.entry(next).or_default().iter_mut();
            sources.filter(|source| **source == done).for_each(|source| *source = start);
        }
    }
    Ok(())
}

/// For a loop that has no count, or that EXIT leaves: its first block, and the one after its last.
fn ends_of_loop<'a>(
    start: Block<'a>,
    predecessors: &Predecessors<'a>,
    numbers: &FxHashMap<Block<'a>, usize>,
) -> Option<(Block<'a>, Block<'a>)> {
    let jump = start.last().filter(|op| op.name() == "cf.br" && op.operand_count() == 0)?;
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
    let mut uses =
        found.iter().flat_map(|block| block.ops()).flat_map(Op::results).flat_map(ValueExt::uses);
    let is_used_inside = |r#use: Use<'a>| {
        let mut around = iter::once(r#use.user).chain(r#use.user.ancestors());
        around.any(|op| op.block().is_some_and(|block| found.contains(&block)))
    };
    let is_whole = found.iter().chain([&done]).all(is_closed) && uses.all(is_used_inside);
    is_whole.then(|| found.iter().copied().collect())
}

/// Moves `blocks` into a loop as Flang writes one for a directive. The last is where it ends.
fn wrap<'a>(
    acc: Acc<'a>,
    start: Block<'a>,
    counter: Option<&Counter<'a>>,
    blocks: &[Block<'a>],
) -> Result<LoopOp<'a>> {
    let (jump, done) = start.last().zip(blocks.last()).expect("a loop has a way in and a way out");
    let counting = counter.into_iter().flat_map(|it| it.counting().chain([it.first_store]));
    let setup = FxHashSet::from_iter(counting.chain([jump]));
    let setup = Vec::from_iter(start.ops().filter(|op| setup.contains(op)));
    let builder = acc.before(counter.map_or(jump, |counter| counter.first_store));
    let r#loop = LoopOp::build(&builder, &[], LoopMode::Auto)?;
    r#loop.op().set_attribute("unstructured", Attribute::unit(acc.context()));
    let region = r#loop.op().region(0);
    let entry = region.add_block();
    setup.into_iter().for_each(|op| op.move_to(entry.end()));
    done.ops().for_each(|op| op.move_to(start.end()));
    blocks.iter().for_each(|block| block.move_to_end_of(region));
    builder.moved_to(done.end()).op("acc.yield").build()?;
    Ok(r#loop)
}

/// Makes the DO variable private, and moves in the temporaries that only the loop uses.
pub fn give_own_variables<'a>(acc: Acc<'a>, r#loop: LoopOp<'a>, variable: Value<'a>) -> Result<()> {
    let (op, whole) = (r#loop.op(), Variable::new(variable));
    let mapping = Mapping { is_implicit: true, ..acc.mapping(&whole)? };
    let clause = mapping.privatize(&acc.before(op), RecipeKind::Private)?;
    r#loop.directive().add_private_clauses(&[clause]);
    let body = op.descendants();
    let inside = FxHashSet::from_iter(body.iter().copied());
    let is_own_temporary = |maker: &Op<'a>| {
        maker.name() == "fir.alloca"
            && maker.operand_count() == 0
            && maker.attribute("uniq_name").is_none()
            && !inside.contains(maker)
            && maker.results().flat_map(ValueExt::uses).all(|r#use| inside.contains(&r#use.user))
    };
    let entry = op.region(0).entry().expect("the loop was given its body");
    for &user in &body {
        for (index, operand) in user.operands().enumerate() {
            if operand == variable {
                Use { user, index }.set(clause.private());
            } else if let Some(temporary) = Op::defining(operand).filter(is_own_temporary) {
                temporary.move_to(entry.start());
            }
        }
    }
    Ok(())
}
