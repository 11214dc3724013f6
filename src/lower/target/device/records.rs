//! Clauses that are added for a record of which the program maps only parts.
//!
//! A kernel reaches `r%x` through `r`, so it needs a device address for `r` too.

use super::{
    clauses::{Action, Clause, implicit_copy},
    library::{Library, Range, number_of, only_if},
};
use crate::{
    Acc, Builder, Comparison, Op, Provenance, Result, Storage, TypeCategory, Value,
    abi::Flags,
    dialect::{DataEntry, DataExit},
    ffi::ValueExt,
    model::ViewRoots,
};
use melior::ir::ValueLike;
use rustc_hash::{FxHashMap, FxHashSet};

/// Whether an implicit clause is on a record of which `region` uses more than one field. Where it
/// uses one, the mapping of that one is enough, and spares a copy of the others.
pub fn needs_whole<'a>(acc: Acc<'a>, region: Op<'a>, entry: DataEntry<'a>) -> Result<bool> {
    if !entry.is_implicit() || !acc.category(entry.variable())?.contains(TypeCategory::COMPOSITE) {
        return Ok(false);
    }
    let (mut pending, mut only) = (vec![entry.result()], None);
    while let Some(value) = pending.pop() {
        let users = value.uses().into_iter().map(|it| it.user);
        for user in users.filter(|&it| it != region && DataExit::of(it).is_none()) {
            match acc.provenance(user)? {
                Some(Provenance::Field { name, .. })
                    if *only.get_or_insert(name.clone()) == name => {}
                _ if acc.view(user).is_some_and(|view| view.is_whole) => {
                    pending.extend(user.results())
                }
                _ => return Ok(true),
            }
        }
    }
    Ok(false)
}

/// Under `default(present)`, an absent record is copied if the data of a component is present.
pub fn copy_for_components<'a>(
    library: &mut Library<'a>,
    builder: &Builder<'a>,
    clauses: &[Clause<'a>],
) -> Result<Vec<Clause<'a>>> {
    let (acc, truth, mut added) = (library.acc, builder.integer_type(1), Vec::new());
    for clause in clauses.iter().filter(|clause| clause.flags == Flags::PRESENT | Flags::IMPLICIT) {
        if !acc.category(clause.variable)?.contains(TypeCategory::COMPOSITE) {
            continue;
        }
        let has_present_component = |builder: &Builder<'a>| {
            let pointers =
                acc.any_mappable(clause.variable.r#type())?.pointers(builder, clause.variable)?;
            pointers.into_iter().try_fold(builder.integer(truth, 0)?, |any, pointer| {
                let component = Clause::new(library, builder, &pointer.into(), Flags::NONE, None)?;
                let [host, device] = component
                    .range
                    .find(builder, Flags::NONE)?
                    .map(|address| number_of(builder, address));
                builder.binary(
                    "arith.ori",
                    any,
                    builder.compare(host?, Comparison::NotEqual, device?)?,
                )
            })
        };
        let is_needed = builder.if_else(
            clause.range.is_absent(builder)?,
            truth,
            has_present_component,
            |builder| builder.integer(truth, 0),
        )?;
        let mut copy = only_where(builder, clause, is_needed)?;
        copy.flags = implicit_copy();
        added.push(copy);
    }
    Ok(added)
}

/// After `data copy(r%x, r%y)`, no one address for `r` would fit two mappings. If a construct in the
/// region uses such a record and it is absent, one mapping spans the parts.
pub fn span_parts<'a>(
    builder: &Builder<'a>,
    region: Op<'a>,
    clauses: &[Clause<'a>],
) -> Result<Vec<Clause<'a>>> {
    let (acc, mut added) = (builder.acc(), Vec::new());
    let (mut wholes, mut aliases) = (ViewRoots::of_parts(acc), ViewRoots::of_aliases(acc));
    let (mut positions, mut groups) = (FxHashMap::default(), Vec::new());
    for clause in clauses.iter().filter(|clause| is_inline_part(clause)) {
        let record = wholes.identity(clause.variable);
        let position = *positions.entry(record).or_insert(groups.len());
        if position == groups.len() {
            groups.push((record, Vec::new()));
        }
        groups[position].1.push(clause);
    }
    groups.retain(|(_, parts)| parts.len() > 1);
    if groups.is_empty() {
        return Ok(added);
    }
    let implicit = region
        .descendants()
        .into_iter()
        .filter_map(DataEntry::of)
        .filter(|entry| entry.is_implicit());
    let used: FxHashSet<_> = implicit.map(|entry| aliases.identity(entry.variable())).collect();
    for (_, parts) in groups.into_iter().filter(|(record, _)| used.contains(record)) {
        let mut span = parts[0].clone();
        (span.range, span.flags, span.depth) = (range_around(builder, &parts)?, Flags::COPY_IN, 0);
        let is_new = span.range.is_absent(builder)?;
        added.push(only_where(builder, &span, is_new)?);
    }
    Ok(added)
}

/// Whether the clause maps a part that lies in its record's own bytes, and not behind a pointer.
fn is_inline_part(clause: &Clause<'_>) -> bool {
    let is_plain = [Flags::PRESENT, Flags::NO_CREATE, Flags::ZERO]
        .iter()
        .all(|&flag| !clause.flags.contains(flag));
    clause.action == Action::Map
        && clause.depth > 0
        && clause.range.storage.holder.is_none()
        && is_plain
}

/// The smallest contiguous range that holds all the parts.
fn range_around<'a>(builder: &Builder<'a>, parts: &[&Clause<'a>]) -> Result<Range<'a>> {
    let word = builder.integer_type(64);
    let (mut low, mut high) = (builder.integer(word, -1)?, builder.integer(word, 0)?);
    for part in parts {
        let [start, bytes] = part.range.span(builder)?;
        let start = number_of(builder, start)?;
        low = builder.binary("arith.minui", low, start)?;
        high = builder.binary("arith.maxui", high, builder.add(start, bytes)?)?;
    }
    let first =
        builder.op("llvm.inttoptr").operands(&[low]).value(parts[0].range.first.r#type())?;
    let size = builder.to_index(builder.subtract(high, low)?)?;
    Ok(Range {
        site: parts[0].range.site,
        first,
        storage: Storage::new(builder, first, Some(size))?,
    })
}

/// A copy of the clause that does nothing where `condition` is false, and attaches nothing.
fn only_where<'a>(
    builder: &Builder<'a>,
    clause: &Clause<'a>,
    condition: Value<'a>,
) -> Result<Clause<'a>> {
    let mut clause = clause.clone();
    clause.range.first = only_if(builder, Some(condition), clause.range.first)?;
    clause.holder = None;
    Ok(clause)
}
