//! Brings the input into the one form that the later steps expect.

use crate::{
    Acc, Op, Result, Value,
    dialect::{self, is_compute, is_loop},
    ffi::Region,
    ir::{exits_of, symbols::Symbols},
    outline::OUTLINED,
    recipe::{bring_clauses_near, rebind},
};
use rustc_hash::FxHashSet;

/// Undoes earlier outlining: data attributes and gangs depend on the loops in a construct.
pub fn inline_kernels<'a>(acc: Acc<'a>, module: Op<'a>) -> Result<()> {
    let mut symbols = Symbols::default();
    let mut inlined = FxHashSet::default();
    let mut pending: Vec<Op> = module.descendants_where(|&op| is_compute(op)).collect();
    while let Some(construct) = pending.pop() {
        let Some(call) = only_call_in(construct) else { continue };
        let kernel = symbols
            .resolve(call, "callee")
            .filter(|function| function.attribute(OUTLINED).is_some());
        // A kernel has one call, so a second can only be recursion or a copy; it stays a call.
        let Some(kernel) =
            kernel.filter(|&kernel| kernel.region(0).entry().is_some() && inlined.insert(kernel))
        else {
            continue;
        };
        let (body, arguments): (Region, Vec<Value>) =
            (construct.region(0), call.operands().collect());
        kernel.region(0).with_copy(|copy| body.take_body(copy));
        body.entry().inspect(|entry| entry.bind_arguments(&arguments));
        for exit in exits_of(body) {
            acc.before(exit).op(dialect::terminator_of(construct.name())).build()?;
            exit.erase();
        }
        pending.extend(construct.descendants_where(|&op| is_compute(op)));
    }
    if !inlined.is_empty() {
        let is_live = |op: &Op<'a>| !op.ancestors().any(|ancestor| inlined.contains(&ancestor));
        let called: Vec<Op> = module
            .descendants_where(is_live)
            .filter_map(|op| symbols.resolve(op, "callee"))
            .collect();
        if !called.iter().any(|function| inlined.contains(function)) {
            inlined.into_iter().for_each(Op::erase);
        }
    }
    Ok(())
}

fn only_call_in(construct: Op<'_>) -> Option<Op<'_>> {
    let entry = construct.region(0).entry()?;
    let call = entry.first().filter(|op| op.name() == "func.call" && op.results().len() == 0)?;
    (entry.next().is_none() && call.next() == entry.last()).then_some(call)
}

/// Makes every body use the results of its clauses, from the outside in.
pub fn rebind_clauses<'a>(acc: Acc<'a>, module: Op<'a>) -> Result<()> {
    let owners: Vec<Op> = module.descendants_where(|&op| is_compute(op) || is_loop(op)).collect();
    owners.iter().filter(|&&op| is_loop(op)).try_for_each(|&op| bring_clauses_near(op))?;
    owners.into_iter().try_for_each(|op| rebind(acc, op))
}
