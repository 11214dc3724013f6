//! Reads the variables of a front end that keeps each local in an `llvm.alloca` at the function's
//! entry. This is a part of the prepare stage.
//!
//! Such IR does not say which locals are temporaries of one iteration, or that two loads give one
//! pointer. These steps find that out, so that the later ones see values where they can, and
//! variables with the narrowest scope where they cannot. MLIR's `mem2reg` and `sroa` cannot serve:
//! they pass over a variable that any nested region uses.
//!
//! Nothing here depends on the target, and a variable that a clause names keeps its memory.

mod forward;
mod holders;
mod split;
mod survey;
mod temporaries;

pub use holders::{length_ahead, name_holders};

use super::{StageContext, blocks, composite};
use crate::{
    Op, Result,
    dialect::is_compute,
    ffi::{Trait, ValueExt, op_interface},
    ir::pointers::{holds_pointer, plain_access},
    recipe::rebind_all,
};
use melior::ir::ValueLike;
use rustc_hash::FxHashSet;
use survey::Locals;

/// Forwarding a reference makes its target a plain local, which the next round can forward.
const MOST_ROUNDS: usize = 3;

/// Runs the steps, and finds the loops among blocks between them. Returns the functions in which a
/// construct uses pointers.
pub fn simplify<'a>(stage: &mut StageContext<'_, 'a>) -> Result<Vec<Op<'a>>> {
    // The stage has changed the IR since it last looked.
    stage.edit(|_| Ok(()))?;
    let (acc, functions) = (stage.acc, functions_with_pointers(stage));
    if functions.is_empty() {
        return blocks::find_loops(stage).map(|()| functions);
    }
    stage.edit(|_| {
        functions.iter().try_for_each(|&function| {
            split::split_structs(acc, &Locals::of(function))?;
            for _ in 0..MOST_ROUNDS {
                if !forward::forward_stores(acc, function)? {
                    break;
                }
            }
            Ok(())
        })
    })?;
    stage.edit(|stage| holders::load_ahead(stage, &functions))?;
    stage.edit(|_| {
        functions.iter().try_for_each(|&function| {
            forward::load_ahead(acc, &Locals::of(function))?;
            composite::share_fields(acc, function)?;
            erase_unused(function);
            Ok(())
        })
    })?;
    blocks::find_loops(stage)?;
    stage.edit(|stage| {
        for &function in &functions {
            composite::rebuild_pointers(acc, function)?;
            if temporaries::narrow(acc, &Locals::of(function))? {
                composite::rebuild_pointers(acc, function)?;
            }
        }
        rebind_all(acc, stage.module)
    })?;
    Ok(functions)
}

fn functions_with_pointers<'a>(stage: &mut StageContext<'_, 'a>) -> Vec<Op<'a>> {
    let (mut functions, mut seen) = (Vec::new(), FxHashSet::default());
    let uses_pointer = |op: &Op| op.operands().any(|operand| holds_pointer(operand.r#type()));
    for construct in stage.constructs().into_iter().map(|construct| construct.op()) {
        if let Some(function) = construct.ancestors().find(|op| op.has_trait(Trait::Isolated))
            && !seen.contains(&function)
            && construct.descendants_where(uses_pointer).len() > 0
        {
            seen.insert(function);
            functions.push(function);
        }
    }
    functions
}

/// The outermost compute construct around `op`.
fn construct_around(op: Op<'_>) -> Option<Op<'_>> {
    op.ancestors().filter(|&outer| is_compute(outer)).last()
}

/// Erases from the constructs what the steps have left without a use, since it would still count as
/// a use of its operands.
fn erase_unused(function: Op<'_>) {
    for op in function.descendants().into_iter().rev() {
        if op.name().starts_with("llvm.")
            && op.results().len() > 0
            && !op.results().any(ValueExt::is_used)
            && (op_interface::is_pure(op) || plain_access(op).is_some())
            && construct_around(op).is_some()
        {
            op.erase();
        }
    }
}
