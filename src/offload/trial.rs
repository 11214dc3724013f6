//! Finds which sequential loops are parallel, by scheduling them in a copy of the module.
//!
//! So the verdict is the one that lowering will come to. A wrong one would cost only time, since
//! lowering tests each loop again.

use super::{HostReason, construct};
use crate::{
    Acc, Finding, HostOptions, Op, Result, SourceLocation, ffi::llvm::set_location,
    lower::report::without_locations,
};
use melior::ir::Location;
use rustc_hash::FxHashMap;

/// In the copy, each loop is in this file, on its own line, with its number as the column.
const FILE: &str = "<loops to offload>";

/// Those of `loops` that gangs cannot divide, each with the reason. Nothing else keeps any of them
/// on the host.
pub fn sequential_among<'a>(
    acc: Acc<'a>,
    module: Op<'a>,
    loops: &[Op<'a>],
) -> Result<Vec<(Op<'a>, HostReason)>> {
    if loops.is_empty() {
        return Ok(Vec::new());
    }
    let numbers = FxHashMap::from_iter(loops.iter().copied().zip(1..));
    let owner = module.copy();
    let (copy, mut outermost) = (Op::borrow(&owner), Vec::new());
    for (original, op) in module.descendants().into_iter().zip(copy.descendants()) {
        let Some(&number) = numbers.get(&original) else { continue };
        let line = SourceLocation::of(op.location()).map_or(0, |at| at.line);
        set_location(op, Location::new(acc.context(), FILE, line, number));
        if !original.ancestors().any(|outer| numbers.contains_key(&outer)) {
            outermost.push(op);
        }
    }
    construct::make_all(acc, &outermost)?;
    let targets = HostOptions::new().threads(true).targets();
    let mut reasons = vec![Some("it is not a counted loop over numbers".to_owned()); loops.len()];
    for remark in acc.report_on(copy, &targets, without_locations)? {
        let place = remark.location.filter(|at| at.file == FILE);
        let Some(reason) = place.and_then(|at| reasons.get_mut(at.column.checked_sub(1)?)) else {
            continue;
        };
        match remark.finding {
            Finding::Parallel { .. } => *reason = None,
            Finding::Sequential { reason: own } if reason.is_some() => *reason = Some(own),
            _ => {}
        }
    }
    let verdicts = loops.iter().zip(reasons);
    Ok(verdicts
        .filter_map(|(&op, reason)| Some((op, HostReason::Sequential { reason: reason? })))
        .collect())
}
