//! Chooses at run time between a parallel loop and a sequential copy, by whether variables overlap.

use crate::{
    Acc, Builder, Comparison, Error, Op, Result, Rewriter, Value, Variable,
    analysis::{
        Analysis,
        dependence::{Functions, Measured, Verdict},
    },
    dialect::{ComputeOp, LoopMode, LoopOp, marks::Mark},
    ir::Copies,
};
use melior::ir::ValueLike;
use rustc_hash::FxHashMap;
use std::{collections::hash_map::Entry, iter};

const REASON: &str = "it is the version for variables that overlap";

/// Fails, and leaves the loop as it was, if a variable cannot be measured.
pub fn test_overlap<'a>(
    acc: Acc<'a>,
    r#loop: LoopOp<'a>,
    doubts: &[[Measured<'a>; 2]],
) -> Result<()> {
    let builder = acc.before(r#loop.op());
    let are_apart = builder.or_undo(|| are_apart(&builder, doubts))?;

    let choice = builder.op("scf.if").operands(&[are_apart]).regions(2).build()?;
    let branch = |index| {
        let end = builder.add_block(choice, index, &[])?.0.op("scf.yield").build()?;
        Result::<_>::Ok(end.before())
    };
    let (apart, overlapping, mut copies) = (branch(0)?, branch(1)?, Copies::default());
    let clauses = r#loop.private_clauses().into_iter().map(|clause| clause.op());
    for op in clauses.chain([r#loop.op()]) {
        op.move_to(apart);
        copies.insert(op, overlapping);
    }
    let fallback = overlapping.previous().expect("the loop was copied");
    Mark::Fallback.set(acc.context(), fallback);
    for inner in iter::once(fallback).chain(fallback.descendants()).filter_map(LoopOp::of) {
        if inner.mode() == LoopMode::Auto {
            Mark::Sequential.set_text(acc.context(), inner.op(), REASON);
        }
    }
    Ok(())
}

impl<'a> Rewriter<'a> {
    /// Runs the dependence test on `auto` loops of `construct`. For each, builds ahead of it an `i1`
    /// that holds if its iterations are independent as they stand: a constant, or a test that its
    /// variables do not overlap. Gives none where that cannot be proved.
    pub fn independence(
        &self,
        construct: ComputeOp<'a>,
        loops: &[LoopOp<'a>],
    ) -> Result<Vec<Option<Value<'a>>>> {
        if loops.is_empty() {
            return Ok(Vec::new());
        }
        self.check_inside(construct.op())?;
        let is_own = |it: &LoopOp<'a>| it.op().ancestors().any(|op| op == construct.op());
        if !loops.iter().all(|it| is_own(it) && it.mode() == LoopMode::Auto) {
            let message = "the dependence test takes `auto` loops of the construct";
            return Err(Error::invalid(message).at(construct.op().location()));
        }
        let acc = self.acc();
        Error::capture(acc.context(), "invalid construct", || {
            construct.op().verify().then_some(())
        })?;
        let verdicts =
            Analysis::new(acc).prove(&mut Functions::default(), construct.op(), loops)?;
        let condition = |(r#loop, verdict): (&LoopOp<'a>, Verdict<'a>)| {
            let proof = verdict.ok().filter(|proof| proof.scalars.is_empty())?;
            let builder = acc.before(r#loop.op());
            builder.or_undo(|| are_apart(&builder, &proof.doubts)).ok()
        };
        Ok(loops.iter().zip(verdicts).map(condition).collect())
    }
}

fn are_apart<'a>(builder: &Builder<'a>, doubts: &[[Measured<'a>; 2]]) -> Result<Value<'a>> {
    let mut all = builder.integer(builder.integer_type(1), 1)?;
    let mut spans = FxHashMap::default();
    for measured in doubts.iter().flatten() {
        if let Entry::Vacant(slot) = spans.entry(measured.identity) {
            let [start, end] = *slot.insert(span(builder, measured)?);
            // An array of assumed size seems to be empty.
            all = builder.binary(
                "arith.andi",
                all,
                builder.compare(start, Comparison::Less, end)?,
            )?;
        }
    }
    for [first, second] in doubts {
        let (first, second) = (spans[&first.identity], spans[&second.identity]);
        let is_below = builder.compare(first[1], Comparison::LessOrEqual, second[0])?;
        let is_above = builder.compare(second[1], Comparison::LessOrEqual, first[0])?;
        all =
            builder.binary("arith.andi", all, builder.binary("arith.ori", is_below, is_above)?)?;
    }
    Ok(all)
}

/// The address of the first byte, and of that past the last.
fn span<'a>(builder: &Builder<'a>, measured: &Measured<'a>) -> Result<[Value<'a>; 2]> {
    let acc = builder.acc();
    let storage = |variable: Value<'a>| {
        acc.any_mappable(variable.r#type())?.storage(builder, &Variable::new(variable))
    };
    if let Some(record) = measured.inputs.last().and_then(|op: &Op| op.operand(0))
        && storage(record)?.may_be_null
    {
        return Err(Error::unsupported(format!("{} may be absent", acc.describe(record))));
    }
    let mut copies = Copies::default();
    measured.inputs.iter().rev().for_each(|&op| _ = copies.insert(op, builder.position()));
    let storage = storage(copies.value(measured.variable))?;
    let (offset, bytes) = storage.span(builder)?;
    let base =
        builder.op("llvm.ptrtoint").operands(&[storage.base]).value(builder.integer_type(64))?;
    let start = builder.add(builder.to_index(base)?, offset)?;
    Ok([start, builder.add(start, bytes)?])
}
