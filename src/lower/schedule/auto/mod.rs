//! Makes `independent` each `auto` loop that can be proved so, and leaves the reason on the others.

mod copies;
mod counted;
mod independence;
mod versions;

use crate::{
    Acc, Op, Result,
    analysis::{
        Analysis,
        dependence::{Functions, Proof, Role, Verdict},
    },
    dialect::{ComputeOp, Kind, Level, LoopMode, LoopOp, is_compute, marks::Mark},
};
use copies::Copier;
use melior::ir::{TypeLike, ValueLike};
use rustc_hash::FxHashMap;

/// Returns whether there was any loop to test.
pub fn run<'a>(acc: Acc<'a>, constructs: Vec<ComputeOp<'a>>) -> Result<bool> {
    for construct in constructs.iter().filter(|construct| construct.is_kernels()) {
        counted::convert_all(acc, *construct)?;
    }
    prove_all(acc, constructs.into_iter().map(|construct| (construct, candidates(construct))))
}

/// The gangs of a stepwise `parallel` construct share the variables that each was to have. Gives its
/// `independent` loops the copies that they then need, or the reason that there are none.
pub fn settle_scalars<'a>(acc: Acc<'a>, constructs: &[ComputeOp<'a>]) -> Result<()> {
    let is_unsettled =
        |it: &LoopOp| it.mode() == LoopMode::Independent && !Mark::ScalarsSettled.is_on(it.op());
    let unsettled = |&it: &ComputeOp<'a>| (it, Vec::from_iter(loops_of(it).filter(is_unsettled)));
    prove_all(acc, constructs.iter().filter(|it| !it.is_kernels()).map(unsettled)).map(drop)
}

fn prove_all<'a>(
    acc: Acc<'a>,
    tests: impl Iterator<Item = (ComputeOp<'a>, Vec<LoopOp<'a>>)>,
) -> Result<bool> {
    // The analysis must not see what follows from its own verdicts.
    let (mut analysis, mut functions, mut all) =
        (Analysis::new(acc), Functions::default(), Vec::new());
    for (construct, loops) in tests {
        if !loops.is_empty() {
            all.push((construct, analysis.prove(&mut functions, construct.op(), &loops)?, loops));
        }
    }
    let (mut copier, is_any) = (Copier::new(acc), !all.is_empty());
    for (construct, verdicts, loops) in all {
        let mut nest = Nest { acc, construct, copier: &mut copier, tested: FxHashMap::default() };
        for (r#loop, verdict) in loops.into_iter().zip(verdicts) {
            if let Err(reason) = nest.apply(r#loop, verdict)?
                && (r#loop.mode() == LoopMode::Auto || !construct.is_kernels())
            {
                Mark::Sequential.set_text(acc.context(), r#loop.op(), &reason);
            }
        }
    }
    Ok(is_any)
}

/// The outer ones first.
fn loops_of(construct: ComputeOp<'_>) -> impl Iterator<Item = LoopOp<'_>> {
    let is_own = move |op: &Op| op.ancestors().find(|&it| is_compute(it)) == Some(construct.op());
    let ops = construct.op().descendants_where(move |&op| LoopOp::of(op).is_some() && is_own(&op));
    ops.filter_map(LoopOp::of)
}

fn candidates(construct: ComputeOp<'_>) -> Vec<LoopOp<'_>> {
    let mut loops =
        Vec::from_iter(loops_of(construct).filter(|it| it.mode() != LoopMode::Sequential));
    match construct.kind() {
        Kind::Kernels => {}
        Kind::Parallel => {
            // Beside the loops that the program shares out, each gang runs a loop in full.
            let is_shared =
                |it: &LoopOp| it.mode() == LoopMode::Independent || asks_to_be_shared(*it);
            let has_gangs = construct.asks_for_gangs() || loops.iter().any(is_shared);
            loops.retain(|&r#loop| {
                r#loop.mode() == LoopMode::Auto
                    && (!has_gangs || is_shared(&r#loop) || around(r#loop).any(|it| is_shared(&it)))
            });
        }
        _ => loops.clear(),
    }
    loops
}

fn asks_to_be_shared(r#loop: LoopOp<'_>) -> bool {
    r#loop.is_combined()
        || [Level::Gang, Level::Worker, Level::Vector].into_iter().any(|it| r#loop.has_level(it))
}

/// The loops around it in its construct.
fn around(r#loop: LoopOp<'_>) -> impl Iterator<Item = LoopOp<'_>> {
    r#loop.op().ancestors().take_while(|&op| !is_compute(op)).filter_map(LoopOp::of)
}

struct Nest<'r, 'a> {
    acc: Acc<'a>,
    construct: ComputeOp<'a>,
    copier: &'r mut Copier<'a>,
    /// What was found not to overlap ahead of each loop.
    tested: FxHashMap<Op<'a>, Vec<[usize; 2]>>,
}

impl<'a> Nest<'_, 'a> {
    fn apply(&mut self, r#loop: LoopOp<'a>, verdict: Verdict<'a>) -> Result<Result<(), String>> {
        let Proof { scalars, mut doubts } = match verdict {
            Ok(proof) => proof,
            Err(reason) => return Ok(Err(reason)),
        };
        doubts.retain(|both| {
            let mut tested = around(r#loop).filter_map(|outer| self.tested.get(&outer.op()));
            !tested.any(|tested| tested.contains(&both.each_ref().map(|it| it.identity)))
        });
        let is_inner = around(r#loop).any(|outer| outer.mode() == LoopMode::Independent);
        if is_inner && !doubts.is_empty() {
            return Ok(Err("its variables may overlap, and a loop around it is parallel".into()));
        }
        for scalar in scalars.iter().filter(|_| is_inner && !r#loop.has_directive_clause()) {
            let name = copies::name_of(self.acc, scalar.variable()).unwrap_or("a scalar".into());
            let rounds = |op: &Op| {
                op.results().any(|it| !it.r#type().is_integer() && !it.r#type().is_index())
            };
            let loss = match &scalar.role {
                Role::LastValue { .. } => "keeps its last value",
                // In `parallel`, this is most likely a plain loop that has no directive.
                Role::Reduction(updates)
                    if !self.construct.is_kernels() && updates.steps.iter().any(rounds) =>
                {
                    "would round differently as a reduction"
                }
                _ => continue,
            };
            return Ok(Err(format!("`{name}` {loss}, and a loop around it is parallel")));
        }
        let recipes = match self.copier.recipes(r#loop, &scalars) {
            Ok(recipes) => recipes,
            Err(error) => return Ok(Err(error.message().into())),
        };
        if !doubts.is_empty() {
            if let Err(error) = versions::test_overlap(self.acc, r#loop, &doubts) {
                return Ok(Err(format!("its variables may overlap: {}", error.message())));
            }
            let identities = doubts.iter().map(|both| both.each_ref().map(|it| it.identity));
            self.tested.insert(r#loop.op(), identities.collect());
        }
        for (scalar, recipe) in scalars.iter().zip(recipes) {
            self.copier.give_copy(r#loop, scalar, recipe)?;
        }
        if r#loop.mode() == LoopMode::Auto {
            r#loop.set_mode(self.acc.context(), LoopMode::Independent);
            Mark::Proved.set(self.acc.context(), r#loop.op());
        }
        Mark::ScalarsSettled.set(self.acc.context(), r#loop.op());
        Ok(Ok(()))
    }
}
