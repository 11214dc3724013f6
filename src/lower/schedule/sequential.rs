//! Makes sequential each loop that no step has divided, and finds the reason.

use super::StageContext;
use crate::{
    Acc, Result,
    dialect::{
        ComputeOp, Level, LoopMode, LoopOp,
        schedule::{Gangs, LoopSchedule, Reason, Threads},
    },
};

pub fn explain_other_loops(stage: &mut StageContext<'_, '_>) -> Result<()> {
    stage.loops().into_iter().for_each(|r#loop| explain(stage.acc, r#loop));
    Ok(())
}

/// Leaves a loop that has a schedule as it is, since an earlier step knew a better reason.
pub fn explain<'a>(acc: Acc<'a>, r#loop: LoopOp<'a>) {
    if r#loop.schedule().is_none() {
        r#loop.set_schedule(acc.context(), LoopSchedule::Sequential(reason_for(r#loop)));
    }
}

fn reason_for(r#loop: LoopOp<'_>) -> Reason {
    let asks_for_threads = r#loop.has_level(Level::Worker) || r#loop.has_level(Level::Vector);
    match (r#loop.mode(), r#loop.op().ancestors().find_map(ComputeOp::of)) {
        (LoopMode::Sequential, _) => Reason::Seq,
        (_, None) => Reason::Orphaned,
        (LoopMode::Auto, Some(construct)) if construct.is_serial() => Reason::InSerial,
        (LoopMode::Auto, _) => Reason::NoLevel,
        _ if r#loop.ranges().is_empty() => Reason::NotCountable,
        (_, Some(construct)) => match (construct.threads(), construct.gangs()) {
            (Some(Threads::One(reason)), _) if asks_for_threads => Reason::OneThread(reason),
            (_, Some(Gangs::One(reason))) => reason,
            _ => Reason::NestIsDivided,
        },
    }
}
