//! Loop versioning: a run-time alias check chooses between a parallel loop and a sequential copy.

use super::extents::accessed_span;
use crate::{
    Acc, Builder, Comparison, Error, Op, Result, Storage, Value, Variable,
    analysis::dependence::CheckedVariable,
    dialect::{
        ComputeOp, DataEntry, Kind, LoopMode, LoopOp,
        schedule::{DependenceTest, LoopSchedule, Reason},
    },
    ir::Copies,
    lower::schedule::hoist,
    recipe::variable_of,
};
use melior::ir::ValueLike;
use rustc_hash::FxHashMap;
use std::{collections::hash_map::Entry, iter};

/// Puts the loop under its alias checks, with a fallback copy for when they fail. Fails, and leaves
/// the loop as it was, if the extent of a variable is unknown.
pub fn add_fallback<'a>(
    acc: Acc<'a>,
    construct: ComputeOp<'a>,
    r#loop: LoopOp<'a>,
    alias_checks: &[[CheckedVariable<'a>; 2]],
) -> Result<()> {
    let builder = acc.before(r#loop.op());
    let arrays = alias_checks.iter().flatten().map(|checked| checked.variable);
    let (place, stand_ins) = hoist::memrefs(&builder, construct, arrays);
    let moved = |checked: &CheckedVariable<'a>| match stand_ins.value(checked.variable) {
        variable if variable == checked.variable => checked.clone(),
        variable => CheckedVariable { variable, inputs: Vec::new(), ..checked.clone() },
    };
    let alias_checks = Vec::from_iter(alias_checks.iter().map(|both| both.each_ref().map(moved)));
    let are_apart = place.or_undo(|| are_apart(&place, r#loop.op(), &alias_checks))?;

    let [apart, overlapping] = builder.open_branches(are_apart)?.1.map(|it| it.position());
    let mut copies = Copies::default();
    let clauses = r#loop.private_clauses().into_iter().map(|clause| clause.op());
    for op in clauses.chain([r#loop.op()]) {
        op.move_to(apart);
        copies.insert(op, overlapping);
    }
    let fallback = overlapping.previous().and_then(LoopOp::of).expect("the loop was copied");
    fallback.set_dependence_test(acc.context(), DependenceTest::Fallback);
    for inner in iter::once(fallback.op()).chain(fallback.op().descendants()).filter_map(LoopOp::of)
    {
        if inner.mode() == LoopMode::Auto {
            inner.set_schedule(acc.context(), LoopSchedule::Sequential(Reason::Fallback));
        }
    }
    Ok(())
}

/// Builds an `i1` that holds if the two variables of each check are disjoint.
pub fn are_apart<'a>(
    builder: &Builder<'a>,
    r#loop: Op<'a>,
    alias_checks: &[[CheckedVariable<'a>; 2]],
) -> Result<Value<'a>> {
    let mut all = builder.integer(builder.integer_type(1), 1)?;
    let mut spans = FxHashMap::default();
    for checked in alias_checks.iter().flatten() {
        if let Entry::Vacant(slot) = spans.entry(checked.identity) {
            let [start, end] = *slot.insert(span(builder, r#loop, checked)?);
            // An array whose last extent is unknown is measured as empty, so an empty variable
            // never counts as apart.
            all = builder.binary(
                "arith.andi",
                all,
                builder.compare(start, Comparison::Less, end)?,
            )?;
        }
    }
    for [first, second] in alias_checks {
        let (first, second) = (spans[&first.identity], spans[&second.identity]);
        all = builder.binary("arith.andi", all, are_disjoint(builder, first, second)?)?;
    }
    Ok(all)
}

/// Builds an `i1` that holds if two spans of addresses have no byte in common.
pub fn are_disjoint<'a>(
    builder: &Builder<'a>,
    first: [Value<'a>; 2],
    second: [Value<'a>; 2],
) -> Result<Value<'a>> {
    let is_below = builder.compare(first[1], Comparison::LessOrEqual, second[0])?;
    let is_above = builder.compare(second[1], Comparison::LessOrEqual, first[0])?;
    builder.binary("arith.ori", is_below, is_above)
}

/// The address of a variable's first byte, and the address just past its last.
fn span<'a>(
    builder: &Builder<'a>,
    r#loop: Op<'a>,
    checked: &CheckedVariable<'a>,
) -> Result<[Value<'a>; 2]> {
    if let Some(record) = checked.inputs.last().and_then(|op: &Op| op.operand(0))
        && checked.accesses.is_empty()
        && storage(builder, record)?.may_be_null
    {
        let message = format!("{} may be absent", builder.acc().describe(record));
        return Err(Error::unsupported(message));
    }
    let mut copies = Copies::default();
    checked.inputs.iter().rev().for_each(|&op| _ = copies.insert(op, builder.position()));
    let variable = copies.value(checked.variable);
    if checked.accesses.is_empty() {
        let storage = storage(builder, variable)?;
        let (offset, bytes) = storage.span(builder)?;
        let start = builder.add(address(builder, storage.base)?, offset)?;
        return Ok([start, builder.add(start, bytes)?]);
    }
    let offsets = match accessed_span(builder, r#loop, &checked.accesses)? {
        Some(offsets) => offsets,
        None => named_span(builder, variable)?,
    };
    let base = address(builder, variable)?;
    Ok([builder.add(base, offsets[0])?, builder.add(base, offsets[1])?])
}

/// The offsets of all that lies behind an opaque pointer, or of the section that a clause names.
fn named_span<'a>(builder: &Builder<'a>, pointer: Value<'a>) -> Result<[Value<'a>; 2]> {
    let acc = builder.acc();
    let mut variable = builder.with_known_count(pointer.into())?;
    if let Some(entry) = DataEntry::defining(pointer).filter(|it| !it.bounds().is_empty()) {
        variable = Variable { value: pointer, ..variable_of(entry) };
    }
    let storage = acc.any_mappable(pointer.r#type())?.storage(builder, &variable)?;
    if storage.size.is_none() || DataEntry::defining(pointer).is_some_and(is_probe) {
        return Err(Error::unsupported(format!(
            "the size of {} is unknown",
            acc.describe(pointer)
        )));
    }
    let (offset, bytes) = storage.span(builder)?;
    Ok([offset, builder.add(offset, bytes)?])
}

/// Whether a clause only finds its pointer on the device, and says nothing of the variable's size.
fn is_probe(entry: DataEntry<'_>) -> bool {
    entry.is_implicit() && entry.kind == Kind::Present
}

pub fn storage<'a>(builder: &Builder<'a>, variable: Value<'a>) -> Result<Storage<'a>> {
    builder.acc().any_mappable(variable.r#type())?.storage(builder, &Variable::new(variable))
}

/// An `!llvm.ptr` as an `index`.
pub fn address<'a>(builder: &Builder<'a>, pointer: Value<'a>) -> Result<Value<'a>> {
    builder
        .to_index(builder.op("llvm.ptrtoint").operands(&[pointer]).value(builder.integer_type(64))?)
}
