//! Drops the copy back to the host from an implicit `copy`, where the host has no use for it.
//!
//! That saves a transfer, and on a queue it keeps a late copy from undoing what the host has
//! assigned since, such as the counter of the loop around the construct.

use super::StageContext;
use crate::{
    Acc, Result, TypeCategory,
    analysis::{Action, Analysis, Index},
    dialect::{ClauseKind, ComputeOp, DataEntry, Kind, Mapping},
    model::ViewRoots,
    recipe::variable_of,
};
use rustc_hash::{FxHashMap, FxHashSet};

pub fn drop_needless(stage: &mut StageContext<'_, '_>) -> Result<()> {
    let mut constructs = if stage.target.has_devices() { stage.constructs() } else { Vec::new() };
    constructs.retain(|construct| construct.device().is_some());
    let mut needless = Vec::new();
    for construct in constructs {
        needless.extend(find(stage.analysis(), construct)?.into_iter().map(|it| (construct, it)));
    }
    needless
        .into_iter()
        .try_for_each(|(construct, entry)| only_copy_in(stage.acc, construct, entry))
}

/// The implicit `copy` clauses whose variable the construct does not write. On a queue, also those
/// on a scalar that nothing reads before it is next assigned.
fn find<'a>(analysis: &mut Analysis<'a>, construct: ComputeOp<'a>) -> Result<Vec<DataEntry<'a>>> {
    let (acc, op, directive) = (analysis.acc(), construct.op(), construct.directive());
    let copies_out = |entry: &DataEntry| entry.exits().any(|exit| exit.kind == Kind::CopyOut);
    let is_candidate = |entry: &DataEntry| entry.is_implicit() && entry.bounds().is_empty();
    let entries = Vec::from_iter(directive.entries().filter(is_candidate).filter(copies_out));
    if entries.is_empty() {
        return Ok(entries);
    }
    let (mut aliases, mut parts) = (ViewRoots::of_aliases(acc), ViewRoots::of_parts(acc));
    let candidates = FxHashSet::from_iter(entries.iter().map(|it| aliases.identity(it.variable())));
    let region = analysis.region(op, &FxHashSet::default())?;
    // A write to a candidate's own bytes is copied back by that clause, even if another overlaps it.
    // One of numbers keeps to those bytes, where one of a record may go on through its pointers.
    let (mut own_writes, mut other_writes) = (FxHashMap::default(), Index::default());
    for access in region.accesses.iter().chain(&region.of_clauses) {
        let variable = access.value.map(|value| parts.identity(value));
        match variable.filter(|variable| candidates.contains(variable)) {
            _ if access.action() == Action::Read => {}
            Some(variable) if access.is_of_numbers() => _ = own_writes.insert(variable, access),
            _ => other_writes.insert(access),
        }
    }
    let mut needless = Vec::new();
    for entry in entries {
        let reads = analysis.reads_of(entry.variable(), op)?;
        let is_needed = match own_writes.get(&aliases.identity(entry.variable())) {
            _ if reads.iter().any(|it| !other_writes.overlapping(it, |_| true).is_empty()) => true,
            Some(write) => {
                directive.queues().queue.is_none()
                    || acc.category(entry.variable())? != TypeCategory::SCALAR
                    || analysis.is_live_after(op, write)?
            }
            None => reads.is_empty(),
        };
        if !is_needed {
            needless.push(entry);
        }
    }
    Ok(needless)
}

fn only_copy_in<'a>(acc: Acc<'a>, construct: ComputeOp<'a>, entry: DataEntry<'a>) -> Result<()> {
    let variable = variable_of(entry);
    let mapping = Mapping {
        clause: Some(ClauseKind::CopyIn),
        queues: construct.directive().queues(),
        is_implicit: true,
        ..acc.mapping(&variable)?
    };
    for exit in Vec::from_iter(entry.exits()) {
        mapping.exit(&acc.before(exit.op), Kind::Delete, entry.result())?;
        exit.op.erase();
    }
    Ok(())
}
