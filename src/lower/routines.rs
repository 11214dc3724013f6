//! Inlines the routines that hold loops which a construct's target can divide. Those loops are then
//! scheduled as the construct's own are.

use super::{StageContext, stack};
use crate::{
    Acc, Op, Result,
    dialect::{DirectiveOp, InlinedRoutine, Kind, Level, LoopMode, LoopOp, RoutineOp},
    ffi::{ValueExt, debug_info::Subprogram},
    ir::symbols::Symbols,
};
use rustc_hash::FxHashMap;

/// A chain of routines that each call the next twice would otherwise grow without bound.
const MOST_CALLS_IN_A_CONSTRUCT: usize = 256;

pub fn inline(stage: &mut StageContext<'_, '_>) -> Result<()> {
    let (acc, target, all) = (stage.acc, stage.target, stage.acc_ops());
    let routines = all.iter().filter(|it| it.kind == Kind::Routine).map(|it| it.op);
    let mut symbols = Symbols::default();
    let parallel = routines.filter_map(|op| {
        let routine = RoutineOp::of(op).filter(|routine| routine.bound_name().is_none())?;
        let function = symbols.lookup(op, &routine.function_name()?)?;
        Some((function, routine.level().filter(|_| can_inline(function))?))
    });
    let levels: FxHashMap<Op, Level> = parallel.collect();
    if levels.is_empty() {
        return stage.keep_analyses();
    }
    let constructs = all.iter().filter(|it| it.kind.is_compute()).map(|it| it.op);
    for construct in constructs.filter(|&op| target.at(op).has_many_gangs()) {
        // Each operation comes with the routines that led to it, which shows recursion.
        let mut pending =
            Vec::from_iter(construct.descendants().into_iter().map(|op| (op, vec![])));
        let mut budget = MOST_CALLS_IN_A_CONSTRUCT;
        while let Some((call, mut callers)) = pending.pop().filter(|_| budget > 0) {
            let callee = symbols.resolve(call, "callee").filter(|callee| !callers.contains(callee));
            let Some((&function, &level)) = callee.and_then(|one| levels.get_key_value(&one))
            else {
                continue;
            };
            if level != Level::Gang && !target.at(construct).has_lanes() {
                continue;
            }
            if !target.at(construct).has_lanes() {
                InlinedRoutine::new(acc.context(), function);
            }
            let ops = inline_call(acc, call, function)?;
            ops.iter()
                .filter_map(|&op| LoopOp::of(op))
                .for_each(|r#loop| keep_to(acc, r#loop, level));
            callers.push(function);
            pending.extend(ops.into_iter().map(|op| (op, callers.clone())));
            budget -= 1;
        }
    }
    Ok(())
}

/// Whether a routine has a body whose only directives are loops. A data directive must be lowered
/// with the routine, and not inside a construct.
fn can_inline(function: Op<'_>) -> bool {
    let is_other_directive = |op: Op| DirectiveOp::of(op).is_some() && LoopOp::of(op).is_none();
    function.name() == "func.func"
        && function.region(0).entry().is_some()
        && !function.descendants().into_iter().any(is_other_directive)
}

/// Replaces `call` by the body of `function`, and returns all the new operations.
fn inline_call<'a>(acc: Acc<'a>, call: Op<'a>, function: Op<'a>) -> Result<Vec<Op<'a>>> {
    let (previous, caller) = (call.previous(), call.ancestors().find_map(Subprogram::of));
    let results = acc.before(call).inline_region(function, 0, &Vec::from_iter(call.operands()))?;
    call.results().zip(results).for_each(|(result, value)| result.replace_with(value));
    let ops = call.before().ops_after(previous);
    call.erase();
    // The routine's variables end with its call.
    stack::bound_added(acc, &ops)?;
    if let Some((own, caller)) = Subprogram::of(function).zip(caller) {
        ops.iter().for_each(|&op| own.replace_in(op, caller));
    }
    Ok(ops.into_iter().flat_map(|op| [op].into_iter().chain(op.descendants())).collect())
}

/// Gives an inlined loop that has no level the `level` of its routine, so that gangs do not divide
/// it. Each gang that calls a `worker` or `vector` routine runs all of its loops.
fn keep_to<'a>(acc: Acc<'a>, r#loop: LoopOp<'a>, level: Level) {
    let has_level = [Level::Gang, Level::Worker, Level::Vector].map(|own| r#loop.has_level(own));
    if level != Level::Gang && r#loop.mode() == LoopMode::Independent && !has_level.contains(&true)
    {
        r#loop.add_level(acc.context(), level);
    }
}
