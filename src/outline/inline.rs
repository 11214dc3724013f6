//! Undoes outlining, since data attributes and gangs depend on the loops in a construct.

use super::debug_info;
use crate::{
    Acc, Op, Provenance, RecipeKind, Result, Value,
    dialect::{ComputeOp, DataEntry, OutlinedBody},
    ffi::ValueExt,
    ir::{exits_of, symbols::Symbols},
};
use rustc_hash::FxHashSet;

/// The kernel that is all of a construct's body.
pub fn kernel_of<'a>(construct: Op<'a>, symbols: &mut Symbols<'a>) -> Option<Op<'a>> {
    called_kernel(only_op_in(construct)?, symbols)
}

fn only_op_in(construct: Op<'_>) -> Option<Op<'_>> {
    let entry = construct.region(0).entry().filter(|entry| entry.next().is_none())?;
    entry.first().filter(|op| op.next().is_some() && op.next() == entry.last())
}

fn called_kernel<'a>(call: Op<'a>, symbols: &mut Symbols<'a>) -> Option<Op<'a>> {
    let is_call = call.name() == "func.call" && call.results().len() == 0;
    let kernel = is_call.then(|| symbols.resolve(call, "callee"))??;
    (OutlinedBody::of(kernel).is_some() && kernel.region(0).entry().is_some()).then_some(kernel)
}

/// Inlines each call of `kernels` that is in a construct, and erases the kernels if none is called
/// any more. Other passes may have copied a construct or its call, or have added to its body.
pub fn inline_kernels<'a>(acc: Acc<'a>, module: Op<'a>, kernels: &[Op<'a>]) -> Result<()> {
    let kernels: FxHashSet<Op> = kernels.iter().copied().collect();
    let is_in_kernel = |op: Op<'a>| op.ancestors().any(|ancestor| kernels.contains(&ancestor));
    let is_call = |op: &Op| op.name() == "func.call";
    let mut symbols = Symbols::default();
    // Each call comes with the kernels that led to it, which shows recursion.
    let calls = module.descendants_where(is_call).filter(|&call| !is_in_kernel(call));
    let mut pending: Vec<(Op, Vec<Op>)> = calls.map(|call| (call, Vec::new())).collect();
    let (mut inlined, mut is_still_called) = (FxHashSet::default(), false);
    while let Some((call, mut callers)) = pending.pop() {
        let Some(kernel) = called_kernel(call, &mut symbols) else { continue };
        let construct = call.ancestors().find_map(ComputeOp::of);
        let Some(construct) = construct.filter(|_| !callers.contains(&kernel)) else {
            is_still_called = true;
            continue;
        };
        let ops = inline(acc, construct, call, kernel)?;
        forget_implicit_clauses(construct);
        debug_info::return_to_host_scope(kernel, construct.op());
        restore_declarations(acc, construct)?;
        inlined.insert(kernel);
        callers.push(kernel);
        pending.extend(ops.into_iter().filter(is_call).map(|call| (call, callers.clone())));
    }
    if !is_still_called && inlined.len() == kernels.len() {
        inlined.into_iter().for_each(Op::erase);
    }
    Ok(())
}

/// Replaces `call` by the body of `kernel`, and returns all the new operations.
fn inline<'a>(
    acc: Acc<'a>,
    construct: ComputeOp<'a>,
    call: Op<'a>,
    kernel: Op<'a>,
) -> Result<Vec<Op<'a>>> {
    let arguments: Vec<Value> = call.operands().collect();
    if only_op_in(construct.op()) != Some(call) {
        let previous = call.previous();
        acc.before(call).inline_region(kernel, 0, &arguments)?;
        let ops = call.before().ops_after(previous);
        call.erase();
        return Ok(ops
            .into_iter()
            .flat_map(|op| [op].into_iter().chain(op.descendants()))
            .collect());
    }
    let body = construct.op().region(0);
    kernel.region(0).with_copy(|copy| body.take_body(copy));
    body.entry().inspect(|entry| entry.bind_arguments(&arguments));
    for exit in exits_of(body) {
        construct.kind().terminator().start(&acc.before(exit), &[]).build()?;
        exit.erase();
    }
    Ok(construct.op().descendants())
}

/// Moves the declarations of the host's variables, which the kernel had rebuilt, back ahead of the
/// construct. An implicit clause names a value from outside, and only the declaration may say, for
/// example, that the variable can be absent and must not be read.
fn restore_declarations<'a>(acc: Acc<'a>, construct: ComputeOp<'a>) -> Result<()> {
    let Some(body) = construct.op().region(0).entry() else { return Ok(()) };
    let (mut movable, ops) = (FxHashSet::default(), Vec::from_iter(body.ops()));
    for &op in &ops {
        let is_from_host = |value: Value<'a>| match value.block() == Some(body) {
            true => Op::defining(value).is_some_and(|op| movable.contains(&op)),
            false => DataEntry::defining(value).is_none(),
        };
        let is_part = acc.view(op).is_some_and(|view| !view.is_whole);
        if op.regions().len() == 0
            && !is_part
            && op.operands().all(is_from_host)
            && acc.is_rematerializable(op)?
        {
            movable.insert(op);
        }
    }
    let mut wanted = FxHashSet::default();
    for &op in ops.iter().rev().filter(|op| movable.contains(op)) {
        if wanted.contains(&op) || matches!(acc.provenance(op)?, Some(Provenance::Variable { .. }))
        {
            wanted.insert(op);
            wanted.extend(op.operands().filter_map(Op::defining));
        }
    }
    let moved = ops.into_iter().filter(|op| wanted.contains(op));
    moved.for_each(|op| op.move_to(construct.op().before()));
    Ok(())
}

/// Removes the construct's implicit `firstprivate` clauses, so that they are worked out again. A
/// pass that saw only the call has made a scalar firstprivate even if a loop reduces into it.
fn forget_implicit_clauses(construct: ComputeOp<'_>) {
    let (implicit, explicit): (Vec<_>, Vec<_>) = construct
        .private_clauses()
        .into_iter()
        .filter(|clause| clause.kind() == RecipeKind::Firstprivate)
        .partition(|clause| clause.is_implicit());
    let kept: Vec<Value> = explicit.iter().map(|clause| clause.private()).collect();
    construct.directive().set(RecipeKind::Firstprivate.group(), &kept);
    for clause in implicit {
        let is_inside = |user: Op| user.ancestors().any(|op| op == construct.op());
        let uses = clause.private().uses().into_iter().filter(|r#use| is_inside(r#use.user));
        uses.for_each(|r#use| r#use.set(clause.original()));
        if !clause.private().is_used() {
            clause.op().erase();
        }
    }
}
