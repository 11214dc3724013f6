//! Decides what becomes of a device's code that may allocate a variable from outside its construct.
//!
//! Only the host can allocate the host's memory. So the launch that has such code runs there, on
//! data that it borrows from the device. Kernel fission first makes that launch as small as it can,
//! which for an assignment whose shape fits is a branch that does not run.

use super::super::StageContext;
use crate::{
    Acc, Op, Result,
    analysis::{Action, Analysis, Code, Transfer, line_of},
    dialect::{
        ComputeOp, DirectiveOp, ELSE_REALLOCATES, KEEPS_TO_ARGUMENTS, Kind, LoopOp,
        schedule::{Gangs, Reason, Subject},
    },
    ffi::Trait,
    lower::holders::{Change, changes_in},
};
use rustc_hash::FxHashSet;
use std::iter;

/// The `scf.if` that has the change in its second branch, if that is there to allocate.
pub fn choice_of(change: Change<'_>) -> Option<Op<'_>> {
    let inner = iter::once(change.op).chain(change.scopes());
    let is_in_branch = |&(inner, outer): &(Op, Op)| {
        outer.name() == "scf.if"
            && outer.attribute(ELSE_REALLOCATES).is_some()
            && outer.results().len() == 0
            && inner.block() == outer.region(1).entry()
    };
    inner.zip(change.scopes()).filter(is_in_branch).last().map(|(_, choice)| choice)
}

/// The changes of allocatables for which a device's construct needs the host. The data stage checks
/// at run time that the others leave their variables as they are.
pub fn for_host<'a>(
    analysis: &mut Analysis<'a>,
    construct: ComputeOp<'a>,
) -> Result<Vec<Change<'a>>> {
    let (acc, mut found, mut code) = (analysis.acc(), Vec::new(), None);
    let changes = changes_in(acc, construct).into_iter().filter(|it| it.owns_data);
    for change in changes.filter(|_| !has_device_addresses(construct)) {
        let is_store = Transfer::of(acc, change.op)?.is_some() && choice_of(change).is_none();
        let is_needed = match callee_of(change.op) {
            _ if change.independent_loop().is_some() => is_store,
            // A routine that many gangs call is the device's work, whatever it is passed.
            Some(callee) if callee.attribute(KEEPS_TO_ARGUMENTS).is_none() => {
                if code.is_none() && construct.kind() != Kind::Parallel {
                    code = Some(Code::of(analysis, construct.op())?);
                }
                let mut accesses = code.iter().flat_map(|it| it.accesses_of(change.op));
                accesses.any(|it| {
                    it.action() == Action::Write
                        && (!change.is_whole
                            || !it.root().is_identified()
                            || super::writes_descriptor(acc, it))
                })
            }
            _ => true,
        };
        if is_needed {
            found.push(change);
        }
    }
    Ok(found)
}

fn callee_of(op: Op<'_>) -> Option<Op<'_>> {
    op.lookup_symbol(&op.text("callee")?)
}

/// The host cannot follow what `deviceptr` names.
fn has_device_addresses(construct: ComputeOp<'_>) -> bool {
    let directives =
        iter::once(construct.op()).chain(construct.op().ancestors()).filter_map(DirectiveOp::of);
    directives.flat_map(DirectiveOp::entries).any(|entry| entry.kind == Kind::DevicePointer)
}

/// Replaces a branch that allocates by an error at run time, where the host cannot run it. In an
/// independent loop, such a branch would also keep a gang's threads from the loops beside it.
pub fn refuse_reallocation(stage: &mut StageContext<'_, '_>) -> Result<()> {
    let mut choices = Vec::new();
    for construct in stage.constructs() {
        if construct.device().is_none() {
            continue;
        }
        let is_on_gpu = stage.target.at(construct.op()).has_lanes();
        let mut changes = changes_in(stage.acc, construct);
        changes.retain(|it| it.independent_loop().is_some() || has_device_addresses(construct));
        choices.extend(changes.into_iter().filter_map(choice_of).map(|it| (it, is_on_gpu)));
    }
    if choices.is_empty() {
        return stage.keep_analyses();
    }
    let mut seen = FxHashSet::default();
    for (choice, is_on_gpu) in choices.into_iter().filter(|&(choice, _)| seen.insert(choice)) {
        for op in choice.operations_in(1).into_iter().rev() {
            match op.has_trait(Trait::Terminator) {
                true => stage.acc.before(op).refuse_to_reallocate(is_on_gpu)?,
                false => op.erase(),
            }
        }
    }
    Ok(())
}

/// Gives the host each construct or launch that needs it.
pub fn move_to_host(stage: &mut StageContext<'_, '_>) -> Result<()> {
    let mut moved = Vec::new();
    for construct in stage.constructs().into_iter().filter(|it| it.device().is_some()) {
        moved.extend(for_host(stage.analysis(), construct)?.first().map(|&it| (construct, it)));
    }
    if moved.is_empty() {
        return stage.keep_analyses();
    }
    moved.into_iter().for_each(|(construct, change)| give_to_host(stage.acc, construct, change));
    Ok(())
}

fn give_to_host<'a>(acc: Acc<'a>, construct: ComputeOp<'a>, change: Change<'a>) {
    let name =
        acc.variable_name(change.holder).and_then(|it| acc.source_name(&it).map(String::from));
    construct.borrow_from_device(acc.context());
    construct.decide_anew(
        acc.context(),
        Gangs::One(Reason::Allocates(
            name.map_or(Subject::Unknown, Subject::Named),
            line_of(change.op),
        )),
    );
    let loops = construct.op().descendants().into_iter().filter_map(LoopOp::of);
    loops.for_each(LoopOp::clear_schedule);
}
