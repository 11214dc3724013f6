//! Whether many gangs could change a construct's result.
//!
//! Gangs do not wait for each other, and each runs all the code outside their common loops. A
//! program that says `gang` or `num_gangs` answers for that. Where gangs are our idea, the result
//! must be that of one gang.

use super::{Reason, shares::Share};
use crate::{
    Op, RecipeKind, Value,
    analysis::{Action, Index, RegionAccesses, Root, Touch},
    constant_integer,
    dialect::{ComputeOp, Kind, Level, LoopOp, PrivateClause, marks::Mark},
};
use rustc_hash::FxHashSet;

pub const RACE: Reason = "a loop and other code may touch the same shared memory";

pub fn check<'a>(
    construct: ComputeOp<'a>,
    shares: &[(LoopOp<'a>, Share)],
    region: &RegionAccesses<'a>,
) -> Result<(), Reason> {
    let loops = || shares.iter().map(|&(r#loop, _)| r#loop);
    if shares.iter().any(|&(_, share)| share != Share::Divided)
        && loops().any(|r#loop| r#loop.gang_chunk().is_some())
    {
        return Err("`static` needs all its loops dealt out alike, and one cannot be divided");
    }
    if region
        .touches
        .iter()
        .filter_map(|touch| touch.clause)
        .any(|clause| Mark::Isolated.is_on(clause.op()))
    {
        return Err("a loop may write the original of its own `firstprivate`");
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
    if hazards.splits_own_data() {
        Err("later code reads what a loop leaves in a gang's own variable")
    } else if is_asked_for {
        Ok(())
    } else if implied.iter().any(|r#loop| region.extent(r#loop.op()).may_repeat) {
        Err("a loop may start again before all gangs have finished it")
    } else if hazards.repeats_an_effect() {
        Err("each gang would repeat an effect outside the loops")
    } else if hazards.races() {
        Err(RACE)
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

    /// Each gang would have computed only its share of that variable.
    fn splits_own_data(&self) -> bool {
        let mut own = Index::default();
        self.region
            .touches
            .iter()
            .filter(|touch| self.is_own(touch))
            .for_each(|touch| own.insert(touch));
        self.in_implied_loops().filter(|(touch, _)| touch.action() != Action::Read).any(
            |(touch, r#loop)| {
                let extent = self.region.extent(r#loop);
                let others = match self.region.origin(touch.root()) {
                    Some(origin) if extent.positions.contains(&origin) => return false,
                    Some(_) => &self.region.index,
                    None => &own,
                };
                let reads = others
                    .overlapping(touch, |action| matches!(action, Action::Read | Action::Atomic));
                if extent.may_repeat {
                    reads.leaves(&extent.positions)
                } else {
                    reads.goes_past(&extent.positions)
                }
            },
        )
    }

    fn races(&self) -> bool {
        self.in_implied_loops().filter(|(touch, _)| !self.is_own(touch)).any(|(touch, r#loop)| {
            let clashes = |other: Action| {
                other != touch.action() || !matches!(other, Action::Read | Action::Reduce)
            };
            self.region
                .index
                .overlapping(touch, clashes)
                .leaves(&self.region.extent(r#loop).positions)
        })
    }

    /// What a gang does to its copy of one of the construct's reductions reaches the original.
    fn repeats_an_effect(&self) -> bool {
        let is_partial = |touch: &Touch<'a>| {
            let Root::Local(op) = touch.root() else { return false };
            self.region.origin(touch.root()) == Some(0)
                && PrivateClause::of(op)
                    .is_some_and(|clause| clause.kind() == RecipeKind::Reduction)
        };
        let mut outside = self.region.touches.iter().filter(|touch| touch.common_loop.is_none());
        outside.any(|touch| {
            touch.action() != Action::Read && (!self.is_own(touch) || is_partial(touch))
        })
    }
}
