//! Makes host code announce its uses of managed memory, ahead of the rest of the data stage.
//!
//! The run-time library keeps managed data where it was last written, and copies it when the other
//! side asks. That serves the clauses that [`Acc::offload`] marks, and the device arrays of a call
//! from Rust. Here each such clause becomes a request for the data and a `deviceptr`, and each access
//! of the host's gets a request of its own. A loop that holds no directive makes its requests once,
//! ahead of it, so its code stays as it was.
//!
//! A function that is left *plain* makes no requests: its caller asks for all that it may use. This
//! folder changes nothing in a compute construct but the names of its arrays.

mod clauses;
mod cycles;
mod functions;
mod host;
mod requests;

use super::library::Library;
use crate::{
    Op, Result,
    dialect::{KernelOp, marks::ANNOUNCES},
};
use functions::Plan;
use melior::ir::Attribute;

pub fn announce<'a>(library: &mut Library<'a>, module: Op<'a>) -> Result<()> {
    // A module that is lowered for a second time has its requests already.
    if module.descendants_where(|&op| KernelOp::of(op).is_some() || announces(op)).len() > 0 {
        return Ok(());
    }
    let Some(mut plan) = Plan::of(library.acc, module) else { return Ok(()) };
    // All decisions come first, since a request takes an address, which looks like an escape.
    let functions = std::mem::take(&mut plan.announcing);
    let steps = Vec::from_iter(functions.iter().map(|&function| plan.steps_of(function)));
    for (function, steps) in functions.into_iter().zip(steps) {
        function.set_attribute(ANNOUNCES, Attribute::unit(library.acc.context()));
        for (op, step) in steps {
            requests::make(library, op, step).map_err(|error| error.at(op.location()))?;
        }
    }
    Ok(())
}

fn announces(op: Op<'_>) -> bool {
    op.attribute(ANNOUNCES).is_some()
}
