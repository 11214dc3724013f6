//! Makes an `acc.loop` of each plain DO in a construct, as Flang does unless it is told not to.
//!
//! It must be told so for a file in which a DO in `kernels` branches, since it stops there otherwise.

use super::{
    counting::{self, Counter, Predecessors},
    dialect::Fir,
};
use crate::{
    Acc, Builder, Op, RecipeKind, Result, Value, Variable, constant_integer,
    dialect::{ComputeOp, Iterations, LoopMode, LoopOp, LoopRangeValues, Mapping},
    ffi::{Block, Region, Use, ValueExt},
    lang::fortran::Dialect,
};
use melior::ir::{Attribute, Type, ValueLike};
use rustc_hash::{FxHashMap, FxHashSet};
use std::iter;

pub fn convert_all<'a>(acc: Acc<'a>, construct: ComputeOp<'a>) -> Result<()> {
    let mode = if construct.is_serial() { LoopMode::Sequential } else { LoopMode::Auto };
    let mut owners = construct.op().post_order_where(|op| op.regions().len() > 0);
    owners.push(construct.op());
    for op in owners {
        if op.name() == "fir.do_loop" {
            convert_structured(acc, op, mode)?;
        } else if construct.is_kernels() {
            op.regions().try_for_each(|region| convert_blocks(acc, region))?;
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

/// An `index` as it was before Flang widened it.
fn narrow<'a>(builder: &Builder<'a>, bound: Value<'a>, r#type: Type<'a>) -> Result<Value<'a>> {
    let source = Op::defining(bound).filter(|op| op.name() == "fir.convert");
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
        let Some(counter) = counter.flatten() else { continue };
        let Some(mut body) = blocks_of(&counter, &predecessors) else { continue };
        body.sort_by_key::<usize, _>(|block| numbers[block]);
        body.push(counter.done);
        gone.extend(body.iter().copied());
        wrap(acc, &counter, &body)?;
        for next in start.successors() {
            let sources = predecessors.entry(next).or_default().iter_mut();
            sources.filter(|source| **source == counter.done).for_each(|source| *source = start);
        }
    }
    Ok(())
}

/// Its test and its body, if only the test leads in and out.
fn blocks_of<'a>(counter: &Counter<'a>, predecessors: &Predecessors<'a>) -> Option<Vec<Block<'a>>> {
    let (mut found, mut pending) = (FxHashSet::from_iter([counter.test]), vec![counter.body]);
    while let Some(block) = pending.pop() {
        if [counter.start, counter.done].contains(&block) || block.successors().next().is_none() {
            return None;
        }
        if found.insert(block) {
            pending.extend(block.successors());
        }
    }
    let is_closed = |block: &Block<'a>| {
        *block == counter.test || predecessors[block].iter().all(|source| found.contains(source))
    };
    found.iter().all(is_closed).then(|| found.iter().copied().collect())
}

/// Moves `blocks` into a loop as Flang writes one for a directive, and then finds its range.
fn wrap<'a>(acc: Acc<'a>, counter: &Counter<'a>, blocks: &[Block<'a>]) -> Result<()> {
    let setup = FxHashSet::from_iter(counter.counting().chain([counter.first_store]));
    let setup = Vec::from_iter(counter.start.ops().filter(|op| setup.contains(op)));
    let builder = acc.before(counter.first_store);
    let r#loop = LoopOp::build(&builder, &[], LoopMode::Auto)?;
    r#loop.op().set_attribute("unstructured", Attribute::unit(acc.context()));
    let region = r#loop.op().region(0);
    let entry = region.add_block();
    setup.into_iter().for_each(|op| op.move_to(entry.end()));
    counter.done.ops().for_each(|op| op.move_to(counter.start.end()));
    blocks.iter().for_each(|block| block.move_to_end_of(region));
    builder.moved_to(counter.done.end()).op("acc.yield").build()?;
    give_own_variables(acc, r#loop, counter.variable)?;
    counting::recover_ranges(acc, r#loop)
}

/// Makes the DO variable private, and moves in the temporaries that only the loop uses.
fn give_own_variables<'a>(acc: Acc<'a>, r#loop: LoopOp<'a>, variable: Value<'a>) -> Result<()> {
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
