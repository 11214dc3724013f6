//! Finds the loops that are the common work of a construct's gangs.

use crate::{
    Op,
    dialect::{
        ComputeOp, Level, LoopMode, LoopOp, is_compute,
        schedule::{LoopSchedule, Reason},
    },
};
use melior::Context;
use rustc_hash::FxHashSet;

/// Which gangs run the iterations of a loop that is their shared work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Share {
    /// Each gang runs a part.
    Divided,
    /// The loop cannot be divided, so the first gang runs all of it.
    FirstGang,
}

impl Share {
    pub fn of(r#loop: LoopOp<'_>) -> Self {
        if r#loop.can_be_divided() { Self::Divided } else { Self::FirstGang }
    }

    pub fn record<'a>(self, context: &'a Context, r#loop: LoopOp<'a>) {
        let schedule = match self {
            Self::Divided => LoopSchedule::Gangs,
            Self::FirstGang => LoopSchedule::FirstGang(why_undivided(r#loop)),
        };
        r#loop.set_schedule(context, schedule);
    }
}

/// The dependence test may have left a more precise reason than the loop's clauses give.
fn why_undivided(r#loop: LoopOp<'_>) -> Reason {
    r#loop.schedule().and_then(LoopSchedule::into_reason).unwrap_or(match r#loop.mode() {
        LoopMode::Independent => Reason::NotCountable,
        LoopMode::Auto | LoopMode::Sequential => Reason::NotIndependent,
    })
}

/// Finds the gangs' shared work: the outermost loops that say `gang`, or that are parallel and hold
/// no loop which says `gang`.
pub fn find(construct: ComputeOp<'_>) -> Vec<(LoopOp<'_>, Share)> {
    let mut around_gang_loops = FxHashSet::default();
    let is_gang = |op: &Op| LoopOp::of(*op).is_some_and(|r#loop| r#loop.has_level(Level::Gang));
    for op in construct.op().descendants_where(is_gang) {
        let mut outer = op.ancestors().take_while(|&outer| outer != construct.op());
        outer.all(|outer| around_gang_loops.insert(outer));
    }
    let mut shares = Vec::new();
    visit_outside_in(construct.op(), |r#loop| {
        let is_gang = r#loop.has_level(Level::Gang);
        let is_parallel = match r#loop.mode() {
            LoopMode::Sequential => false,
            LoopMode::Auto => {
                is_gang
                    || r#loop.is_combined()
                    || r#loop.is_fallback()
                    || is_undivided_operation(r#loop)
            }
            LoopMode::Independent => true,
        };
        let is_shared = is_parallel && (is_gang || !around_gang_loops.contains(&r#loop.op()));
        if is_shared {
            shares.push((r#loop, Share::of(r#loop)));
        }
        is_shared
    });
    shares
}

/// Whether a loop stands for a structured operation of which no part can be divided. That must still
/// run once, and not once for each gang.
fn is_undivided_operation(r#loop: LoopOp<'_>) -> bool {
    let is_free = |op: &Op| LoopOp::of(*op).is_some_and(LoopOp::can_be_divided);
    r#loop.is_structured() && r#loop.op().descendants_where(is_free).len() == 0
}

/// The loops that a construct's gangs are scheduled to divide.
pub fn divided_loops(construct: ComputeOp<'_>) -> Vec<LoopOp<'_>> {
    let mut loops = Vec::new();
    visit_outside_in(construct.op(), |r#loop| {
        let is_divided = r#loop.is_divided_among_gangs();
        if is_divided {
            loops.push(r#loop);
        }
        is_divided
    });
    loops
}

/// Offers `takes` the loops of a construct in order, but none inside one that it has taken.
pub fn visit_outside_in<'a>(construct: Op<'a>, mut takes: impl FnMut(LoopOp<'a>) -> bool) {
    let mut pending = vec![construct];
    while let Some(op) = pending.pop() {
        if op == construct || !is_compute(op) && !LoopOp::of(op).is_some_and(&mut takes) {
            let start = pending.len();
            pending.extend(op.children().filter(|child| child.regions().len() > 0));
            pending[start..].reverse();
        }
    }
}
