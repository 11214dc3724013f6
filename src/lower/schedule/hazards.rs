//! Whether many gangs could change a construct's result.
//!
//! Gangs do not wait for each other, and each runs all the code outside their common loops. A
//! program that says `gang` or `num_gangs` answers for that. Where gangs are our idea, the result
//! must be that of one gang.

use super::shares::Share;
use crate::{
    Acc, Op, RecipeKind, Value,
    analysis::{Action, Index, RegionAccesses, Root, Touch, line_of},
    constant_integer,
    dialect::{ComputeOp, Kind, Level, LoopOp, PrivateClause, schedule::Reason},
};
use rustc_hash::FxHashSet;

/// Fails with the reason if the construct must run as one gang. `shares` are its shared loops.
pub fn check<'a>(
    acc: Acc<'a>,
    construct: ComputeOp<'a>,
    shares: &[(LoopOp<'a>, Share)],
    region: &RegionAccesses<'a>,
) -> Result<(), Reason> {
    let loops = || shares.iter().map(|&(r#loop, _)| r#loop);
    if shares.iter().any(|&(_, share)| share != Share::Divided)
        && loops().any(|r#loop| r#loop.gang_chunk().is_some())
    {
        return Err(Reason::UnevenStatic);
    }
    let is_isolated = |touch: &&Touch| touch.clause.is_some_and(PrivateClause::is_isolated);
    if let Some(touch) = region.touches.iter().find(is_isolated) {
        return Err(Reason::WritesFirstprivate(touch.subject(acc), touch.line()));
    }
    // Our gangs form one row, so what is divided along one of several dimensions is our idea too.
    let is_beyond_one = |value: &Value| constant_integer(*value) != Some(1);
    let has_dimensions = construct.num_gangs().iter().skip(1).any(is_beyond_one)
        || loops().filter_map(LoopOp::gang_dimension).any(|dimension| is_beyond_one(&dimension));
    // The nests of `kernels` wait for each other, whatever they say.
    let is_our_idea = has_dimensions || construct.kind() == Kind::Kernels;
    let is_implied = |&&(r#loop, share): &&(LoopOp, Share)| {
        is_our_idea || share != Share::Divided || !r#loop.has_level(Level::Gang)
    };
    let implied: Vec<LoopOp> =
        shares.iter().filter(is_implied).map(|&(r#loop, _)| r#loop).collect();
    if implied.is_empty() {
        return Ok(());
    }
    let hazards = Hazards { region, implied: implied.iter().map(|r#loop| r#loop.op()).collect() };
    let has_inner_level =
        |r#loop: &LoopOp| r#loop.has_level(Level::Worker) || r#loop.has_level(Level::Vector);
    let is_asked_for = (!construct.num_gangs().is_empty()
        || loops().any(|r#loop| r#loop.has_level(Level::Gang)))
        && !is_our_idea
        && !implied.iter().any(has_inner_level);
    if let Some((write, read)) = hazards.splits_own_data() {
        Err(Reason::SplitsPrivateData(write.subject(acc), write.line(), read.line()))
    } else if is_asked_for {
        Ok(())
    } else if let Some(r#loop) = implied.iter().find(|it| region.extent(it.op()).may_repeat) {
        Err(Reason::LoopRepeats(line_of(r#loop.op())))
    } else if let Some(touch) = hazards.repeated_effect() {
        Err(Reason::RepeatedEffect(touch.effect(acc)))
    } else if let Some((inside, outside)) = hazards.race() {
        Err(Reason::Race(inside.effect(acc), outside.effect(acc)))
    } else {
        Ok(())
    }
}

struct Hazards<'r, 'a> {
    region: &'r RegionAccesses<'a>,
    /// The common loops for which the program does not answer.
    implied: FxHashSet<Op<'a>>,
}

impl<'a> Hazards<'_, 'a> {
    fn in_implied_loops(&self) -> impl Iterator<Item = (&Touch<'a>, Op<'a>)> {
        let touches = self.region.touches.iter();
        touches.filter_map(|touch| {
            Some((touch, touch.common_loop.filter(|op| self.implied.contains(op))?))
        })
    }

    fn is_own(&self, touch: &Touch<'a>) -> bool {
        self.region.origin(touch.root()).is_some()
    }

    /// One of the touches that overlap `touch` and are `wanted`.
    fn partner(
        &self,
        touch: &Touch<'a>,
        wanted: impl Fn(&Touch<'a>) -> bool,
    ) -> Option<&Touch<'a>> {
        let mut one = Index::default();
        one.insert(touch);
        let overlaps = |other: &Touch<'a>| !one.overlapping(other, |_| true).is_empty();
        self.region.touches.iter().find(|other| wanted(other) && overlaps(other))
    }

    /// A write and a later read. Each gang would have computed only its share of that variable.
    fn splits_own_data(&self) -> Option<(&Touch<'a>, &Touch<'a>)> {
        let mut own = Index::default();
        self.region
            .touches
            .iter()
            .filter(|touch| self.is_own(touch))
            .for_each(|touch| own.insert(touch));
        let is_read = |action| matches!(action, Action::Read | Action::Atomic);
        let mut writes =
            self.in_implied_loops().filter(|(touch, _)| touch.action() != Action::Read);
        let (write, r#loop) = writes.find(|&(touch, r#loop)| {
            let extent = self.region.extent(r#loop);
            let others = match self.region.origin(touch.root()) {
                Some(origin) if extent.positions.contains(&origin) => return false,
                Some(_) => &self.region.index,
                None => &own,
            };
            let reads = others.overlapping(touch, is_read);
            if extent.may_repeat {
                reads.leaves(&extent.positions)
            } else {
                reads.goes_past(&extent.positions)
            }
        })?;
        let extent = self.region.extent(r#loop);
        let is_past = |other: &Touch<'a>| {
            other.position > *extent.positions.end()
                || extent.may_repeat && other.position < *extent.positions.start()
        };
        let read = self.partner(write, |other| is_read(other.action()) && is_past(other));
        Some((write, read.unwrap_or(write)))
    }

    /// A touch in a loop, and one outside it.
    fn race(&self) -> Option<(&Touch<'a>, &Touch<'a>)> {
        let clash =
            |own: Action, other| other != own || !matches!(own, Action::Read | Action::Reduce);
        let (touch, r#loop) = self.in_implied_loops().find(|&(touch, r#loop)| {
            let others = || self.region.index.overlapping(touch, |it| clash(touch.action(), it));
            !self.is_own(touch) && others().leaves(&self.region.extent(r#loop).positions)
        })?;
        let positions = &self.region.extent(r#loop).positions;
        let other = self.partner(touch, |other| {
            clash(touch.action(), other.action()) && !positions.contains(&other.position)
        });
        Some((touch, other.unwrap_or(touch)))
    }

    /// What a gang does to its copy of one of the construct's reductions reaches the original.
    fn repeated_effect(&self) -> Option<&Touch<'a>> {
        let is_partial = |touch: &Touch<'a>| {
            let Root::Local(op) = touch.root() else { return false };
            self.region.origin(touch.root()) == Some(0)
                && PrivateClause::of(op)
                    .is_some_and(|clause| clause.kind() == RecipeKind::Reduction)
        };
        let mut outside = self.region.touches.iter().filter(|touch| touch.common_loop.is_none());
        outside.find(|touch| {
            touch.action() != Action::Read && (!self.is_own(touch) || is_partial(touch))
        })
    }
}
