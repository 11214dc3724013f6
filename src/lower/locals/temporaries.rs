//! Makes a local private to the loops, or the constructs, that use it only as a temporary.
//!
//! That changes nothing if no value gets into the variable from outside an iteration, and no other
//! code reads it. One of three facts shows that no value gets in:
//!
//! - Each read follows a write of the same bytes in the same iteration.
//! - The variable's lifetime starts and ends in the iteration.
//! - The only code that uses it is one `independent` loop, which runs once.

use super::{
    construct_around,
    survey::{Exposure, Local, Locals},
};
use crate::{
    Acc, Builder, Op, RecipeKind, Result, Value, Variable,
    dialect::{Kind, LoopMode, LoopOp, Mapping, is_compute},
    ffi::{Use, ValueExt},
    ir::{is_in_entry_block, pointers::holds_pointer},
};
use melior::ir::Type;
use rustc_hash::FxHashSet;

/// A larger variable does not move to a kernel's stack.
const MOST_BYTES_ON_STACK: u64 = 1024;

/// Returns whether a construct was given a new value from outside.
pub fn narrow<'a>(acc: Acc<'a>, locals: &Locals<'a>) -> Result<bool> {
    let mut has_new_inputs = false;
    for local in locals.all.iter().filter(|local| local.definition.name() == "llvm.alloca") {
        if let Some(pointee) = acc.pointee_for(&local.variable.into())? {
            has_new_inputs |= narrow_one(acc, locals, local, pointee)?;
        }
    }
    // LLVM takes a marker only for an alloca of the same function, which a kernel's variable is not.
    let is_in_construct = |&marker: &Op<'a>| construct_around(marker).is_some();
    let marked = locals.all.iter().filter(|local| local.markers.iter().any(is_in_construct));
    marked.flat_map(|local| &local.markers).for_each(|marker| marker.erase());
    Ok(has_new_inputs)
}

fn narrow_one<'a>(
    acc: Acc<'a>,
    locals: &Locals<'a>,
    local: &Local<'a>,
    pointee: Type<'a>,
) -> Result<bool> {
    let is_small = locals.layout.size_of(pointee).is_some_and(|it| it <= MOST_BYTES_ON_STACK);
    let Some(scopes) = narrowest_scopes(locals, local) else {
        if let Some(construct) =
            last_user(locals, local).filter(|_| is_small && holds_pointer(pointee))
        {
            // A device's pointers mean nothing to the host, so these had better not come back.
            let value = acc.before(construct).load_at(local.variable, 0, pointee)?;
            let (top, copy) = move_into(acc, local, construct)?;
            top.op("llvm.store").operands(&[value, copy]).build()?;
            return Ok(true);
        }
        return Ok(false);
    };
    for scope in scopes {
        match LoopOp::of(scope) {
            Some(r#loop) => {
                let name = acc.variable_name(local.variable);
                let variable = Variable { name, ..Variable::new(local.variable) };
                let mapping = Mapping { is_implicit: true, ..acc.mapping(&variable)? };
                let clause = mapping.privatize(&acc.before(scope), RecipeKind::Private)?;
                r#loop.directive().add_private_clauses(&[clause]);
            }
            None if is_small => _ = move_into(acc, local, scope)?,
            None => {}
        }
    }
    Ok(false)
}

/// The construct and the loops that are around `op` but not around the variable, outermost first.
fn scopes_around<'a>(op: Op<'a>, local: &Local<'a>) -> Vec<Op<'a>> {
    let is_scope =
        |&op: &Op| is_compute(op) || LoopOp::of(op).is_some_and(|it| !it.ranges().is_empty());
    let around =
        op.ancestors().take_while(|&outer| outer != local.definition.parent().unwrap_or(op));
    let mut scopes = Vec::from_iter(around.filter(is_scope));
    scopes.reverse();
    scopes
}

/// The innermost loops or constructs, all at one depth, that can each have a variable of their own.
fn narrowest_scopes<'a>(locals: &Locals<'a>, local: &Local<'a>) -> Option<Vec<Op<'a>>> {
    let nests = Vec::from_iter(local.accesses.iter().map(|it| scopes_around(it.op, local)));
    let deepest = nests.iter().map(Vec::len).min().filter(|_| local.exposure != Exposure::Named)?;
    (0..deepest).rev().find_map(|depth| {
        let mut seen = FxHashSet::default();
        let scopes =
            Vec::from_iter(nests.iter().map(|nest| nest[depth]).filter(|&it| seen.insert(it)));
        let is_set_first = || {
            let mut reads = local.accesses.iter().zip(&nests).filter(|(access, _)| access.is_read);
            local.exposure == Exposure::Plain
                && !reads.any(|(read, nest)| locals.is_exposed(local, read, nest[depth]))
        };
        let is_only_use = matches!(scopes[..], [only] if local.exposure <= Exposure::Lent
            && LoopOp::of(only).is_some_and(|it| it.mode() == LoopMode::Independent)
            && !locals.may_repeat(only));
        let lives_within = scopes.iter().all(|&scope| is_lifetime_within(locals, local, scope));
        (is_only_use || lives_within || is_set_first()).then_some(scopes)
    })
}

/// Whether the body of `scope` starts the variable's lifetime ahead of each use, and ends it too.
fn is_lifetime_within<'a>(locals: &Locals<'a>, local: &Local<'a>, scope: Op<'a>) -> bool {
    let is_inside = |op: &Op<'a>| op.ancestors().any(|outer| outer == scope);
    let markers = || local.markers.iter().copied().filter(is_inside);
    let users = local.accesses.iter().map(|access| access.op).filter(is_inside);
    let first = markers().chain(users).min_by_key(|&op| locals.position(op));
    first.is_some_and(|first| first.name() == "llvm.intr.lifetime.start")
        && markers().any(|marker| marker.name() == "llvm.intr.lifetime.end")
}

/// The construct that writes a plain local, if no code can read it afterwards.
fn last_user<'a>(locals: &Locals<'a>, local: &Local<'a>) -> Option<Op<'a>> {
    let construct = construct_around(local.accesses.last()?.op)?;
    let writes = local.accesses.iter().filter(|access| access.is_write);
    let first_writer = writes.filter_map(|access| construct_around(access.op)).next();
    (local.is_plain_alloca()
        && !construct.defines_inside(local.variable)
        && Kind::of(construct) == Some(Kind::Kernels)
        && first_writer == Some(construct)
        && local.accesses.iter().all(|it| !it.is_read || precedes_or_is_in(it.op, construct))
        && !locals.may_repeat(construct))
    .then_some(construct)
}

/// Makes `construct` use a new alloca at its top in place of `local`. Returns a builder for the place
/// past it, and the alloca. The construct must select its parts of the variable itself.
fn move_into<'a>(
    acc: Acc<'a>,
    local: &Local<'a>,
    construct: Op<'a>,
) -> Result<(Builder<'a>, Value<'a>)> {
    let entry = construct.region(0).entry().expect("it uses the variable");
    let top = acc.before(construct).moved_to(entry.start());
    let copy = top.insert(local.definition.copy())?;
    let variable = copy.result(0).expect("an alloca has a result");
    let is_inside = |r#use: &Use<'a>| r#use.user.ancestors().any(|outer| outer == construct);
    local.variable.uses().into_iter().filter(is_inside).for_each(|r#use| r#use.set(variable));
    Ok((top, variable))
}

/// Whether `op`, which is not past `construct` in the text, is certain not to run after it either.
fn precedes_or_is_in<'a>(op: Op<'a>, construct: Op<'a>) -> bool {
    let blocks = FxHashSet::from_iter(construct.ancestors().chain([construct]).map(Op::block));
    op.ancestors().chain([op]).filter(|it| !blocks.contains(&it.block())).all(is_in_entry_block)
}
