//! Finds the loops that are the common work of a construct's gangs.

use crate::{
    Op,
    dialect::{ComputeOp, Level, LoopMode, LoopOp, is_compute, marks::Mark},
};
use melior::Context;
use rustc_hash::FxHashSet;

/// Which gangs run a loop's iterations.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Share {
    /// Each runs a part.
    Divided,
    /// The first runs them all, for this reason.
    FirstGang(&'static str),
}

impl Share {
    pub fn of(r#loop: LoopOp<'_>) -> Self {
        if r#loop.mode() != LoopMode::Independent {
            Self::FirstGang("it is not known to be independent")
        } else if r#loop.ranges().is_empty() || r#loop.op().results().len() > 0 {
            Self::FirstGang("its iterations cannot be counted")
        } else {
            Self::Divided
        }
    }

    pub fn mark<'a>(self, context: &'a Context, r#loop: LoopOp<'a>) {
        match self {
            Self::Divided => Mark::Divided.set(context, r#loop.op()),
            Self::FirstGang(reason) => {
                let found = Mark::Sequential.text_on(r#loop.op());
                Mark::FirstGang.set_text(context, r#loop.op(), found.as_deref().unwrap_or(reason));
                Mark::Sequential.remove(r#loop.op());
            }
        }
    }
}

/// The outermost loops that say `gang`, or that are parallel and hold none that does.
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
            LoopMode::Auto => is_gang || r#loop.is_combined() || Mark::Fallback.is_on(r#loop.op()),
            LoopMode::Independent => true,
        };
        let is_shared = is_parallel && (is_gang || !around_gang_loops.contains(&r#loop.op()));
        shares.extend(is_shared.then(|| (r#loop, Share::of(r#loop))));
        is_shared
    });
    shares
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
