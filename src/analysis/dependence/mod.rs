//! The dependence test: whether the iterations of a loop can run in any order, and at once.
//!
//! The analysis of memory says which accesses may overlap. Of those, two that start from one base are
//! told apart by their subscripts, and two with different bases are left to a test at run time.

mod address;
mod flow;
mod overlap;
mod polynomial;
mod scalars;
mod solver;
mod terms;
mod updates;

pub use overlap::Measured;
pub use scalars::{Role, Scalar};

use super::{Action, Analysis, Code, Touch, Transfer, code::Lists, place::Content};
use crate::{
    Op, Result, TypeCategory,
    dialect::{Kind, LoopMode, LoopOp, schedule::Reason},
    ffi::ValueExt,
};
use address::{Located, Step};
use flow::Liveness;
use melior::ir::ValueLike;
use polynomial::Symbol;
use rustc_hash::{FxHashMap, FxHashSet};
use solver::Solver;
use std::mem;
use terms::Terms;

/// Past this many pairs of accesses for each access, a loop is given up.
const MOST_PAIRS: usize = 256;

/// What it takes for a loop's iterations to be independent.
#[derive(Default)]
pub struct Proof<'a> {
    /// Each iteration needs a copy of these.
    pub scalars: Vec<Scalar<'a>>,
    /// These must not overlap.
    pub doubts: Vec<[Measured<'a>; 2]>,
}

/// A proof, or the reason that there is none.
pub type Verdict<'a> = Result<Proof<'a>, Reason>;

/// What is known of the functions around the constructs.
#[derive(Default)]
pub(super) struct Functions<'a>(FxHashMap<Op<'a>, Liveness<'a>>);

impl<'a> Analysis<'a> {
    /// One verdict for each of `loops`, which are in `construct`. One that says `independent` is
    /// believed, but for its scalars, and in `parallel` for what is a gang's own.
    pub fn prove(&mut self, construct: Op<'a>, loops: &[LoopOp<'a>]) -> Result<Vec<Verdict<'a>>> {
        let code = Code::of(self, construct)?;
        let mut functions = mem::take(&mut self.liveness);
        let mut prover = Prover { terms: Terms::new(self, &code), functions: &mut functions };
        let verdicts = loops.iter().map(|&r#loop| prover.prove(r#loop)).collect();
        self.liveness = functions;
        verdicts
    }
}

struct Prover<'r, 'a> {
    terms: Terms<'r, 'a>,
    functions: &'r mut Functions<'a>,
}

/// A touch of memory that the iterations have in common.
struct Reference<'r, 'a> {
    touch: &'r Touch<'a>,
    /// What it keeps within, if that is known and its base does not change during the loop.
    located: Option<Located<'a>>,
    /// Whether it lies in its base's own data.
    is_in_base: bool,
}

impl<'r, 'a> Prover<'r, 'a> {
    fn prove(&mut self, r#loop: LoopOp<'a>) -> Result<Verdict<'a>> {
        let (ranges, inductions) = (r#loop.ranges(), r#loop.inductions());
        if ranges.is_empty() || ranges.len() != inductions.len() || r#loop.op().results().len() > 0
        {
            return Ok(Err(Reason::NotCountable));
        }
        // A narrower variable could come to one value twice.
        if ranges.iter().zip(&inductions).any(|(range, induction)| {
            [range.start, range.end].iter().any(|bound| bound.r#type() != induction.r#type())
        }) {
            return Ok(Err(Reason::MixedTypes));
        }
        let references = self.references(r#loop)?;
        let (mut proof, mut copied) = (Proof::default(), FxHashSet::default());
        for (base, members) in self.written_scalars(r#loop, &references)? {
            let touches = Vec::from_iter(members.iter().map(|member| member.touch));
            match self.scalar(r#loop, base.base, &touches)? {
                Ok(scalar) => proof.scalars.push(scalar),
                Err(reason) => return Ok(Err(reason)),
            }
            copied.insert(base.address.base);
        }
        let is_left = |it: &&Reference| {
            it.touch.action() != Action::Read
                && it.located.as_ref().is_none_or(|it| !copied.contains(&it.address.base))
        };
        let acc = self.terms.analysis.acc();
        for Reference { touch, .. } in references.iter().filter(is_left) {
            if r#loop.mode() == LoopMode::Independent
                && let Some(value) = touch.value.filter(|it| acc.is_variable_type(it.r#type()))
                && !acc.category(value)?.intersects(TypeCategory::AGGREGATE)
            {
                return Ok(Err(Reason::Dependence(touch.dependence_with(acc, touch))));
            }
        }
        let doubts = self.compare_all(r#loop, &references, &copied)?;
        Ok(doubts.map(|doubts| Proof { doubts, ..proof }))
    }

    fn references(&mut self, r#loop: LoopOp<'a>) -> Result<Vec<Reference<'r, 'a>>> {
        let (code, acc) = (self.terms.code, self.terms.analysis.acc());
        let (span, mut references) = (code.span(r#loop.op()), Vec::new());
        for touch in code.touches_in(r#loop.op()) {
            let is_own = code.region.origin(touch.root()).is_some_and(|it| span.contains(&it));
            if is_own || touch.op == r#loop.op() {
                continue;
            }
            let transfer =
                Transfer::of(acc, touch.op)?.filter(|it| Some(it.variable) == touch.value);
            let located = match (&transfer, touch.value) {
                (Some(transfer), _) => Some(self.terms.address_of_transfer(transfer)?),
                // Any other operation may go on through the pointers that it finds.
                (None, Some(value)) if touch.root().is_identified() => {
                    Some(self.terms.address_of(value)?)
                }
                _ => None,
            };
            let located =
                located.filter(|it| self.terms.facts[it.address.base].home < *span.start());
            let is_in_base = match touch.access.content {
                Content::Address | Content::Numbers => false,
                Content::Any => transfer.is_some(),
                Content::Number(_) => true,
            };
            let is_owned =
                |it: &Located| it.address.steps.iter().any(|it| matches!(it, Step::Owned(_)));
            let is_in_base = is_in_base && located.as_ref().is_some_and(|it| !is_owned(it));
            references.push(Reference { touch, located, is_in_base });
        }
        Ok(references)
    }

    /// Those that the loop names by one value from outside, each with its references.
    fn written_scalars<'s>(
        &self,
        r#loop: LoopOp<'a>,
        references: &'s [Reference<'r, 'a>],
    ) -> Result<Vec<(&'s Located<'a>, Vec<&'s Reference<'r, 'a>>)>> {
        let (mut numbers, mut groups) = (FxHashMap::default(), Vec::new());
        for reference in references {
            let Some(located) = &reference.located else { continue };
            let number = *numbers.entry(located.address.base).or_insert(groups.len());
            groups.extend((number == groups.len()).then(|| (located, Vec::new())));
            groups[number].1.push(reference);
        }
        let (acc, mut scalars) = (self.terms.analysis.acc(), Vec::new());
        for (located, members) in groups {
            let variable = located.base;
            if members.iter().any(|member| member.touch.action() != Action::Read)
                && members.iter().all(|member| member.touch.value == Some(variable))
                && !r#loop.op().defines_inside(variable)
                && acc.is_variable_type(variable.r#type())
                && acc.category(variable)? == TypeCategory::SCALAR
            {
                scalars.push((located, members));
            }
        }
        Ok(scalars)
    }

    /// Compares each change with all that it may overlap. Returns the doubts that are left.
    fn compare_all(
        &mut self,
        r#loop: LoopOp<'a>,
        references: &[Reference<'r, 'a>],
        copied: &FxHashSet<Symbol>,
    ) -> Result<Result<Vec<[Measured<'a>; 2]>, Reason>> {
        let (mut seen, mut lists) = (FxHashSet::default(), Lists::default());
        let distinct = Vec::from_iter(references.iter().filter(|it| {
            let address = it.located.as_ref().map(|located| &located.address);
            seen.insert((it.touch.access, address, it.is_in_base))
        }));
        distinct.iter().enumerate().for_each(|(number, it)| lists.insert(it.touch, number));
        let mut inductions = Vec::new();
        for induction in r#loop.inductions() {
            self.terms.of(induction)?;
            inductions.push(self.terms.unknown(induction));
        }
        let (acc, start) = (self.terms.analysis.acc(), *self.terms.code.span(r#loop.op()).start());
        let mut solver = Solver::new(&self.terms.facts, start, inductions);
        let is_copied = |it: &Reference| {
            it.located.as_ref().is_some_and(|it| copied.contains(&it.address.base))
        };
        let code = self.terms.code;
        let is_believed = |it: &Reference<'r, 'a>| {
            let is_of_gang = code.region.origin(it.touch.root()).is_some()
                && Kind::of(code.owner) == Some(Kind::Parallel);
            r#loop.mode() == LoopMode::Independent && !is_of_gang
        };
        let (mut doubts, mut pairs) = (Vec::new(), 0);
        for &change in distinct.iter().filter(|it| it.touch.action() != Action::Read) {
            for other in lists.overlapping(change.touch).flatten().map(|&number| distinct[number]) {
                pairs += 1;
                if pairs > MOST_PAIRS * distinct.len() {
                    return Ok(Err(Reason::TooManyAccesses));
                }
                let both = change.located.as_ref().zip(other.located.as_ref());
                let is_apart = match both {
                    Some((own, others))
                        if own.address.base == others.address.base && is_copied(change) =>
                    {
                        true
                    }
                    _ if is_believed(change) => {
                        !is_copied(change) && !is_copied(other)
                            || change.touch.root() != other.touch.root()
                    }
                    Some((own, others)) if own.address.base == others.address.base => {
                        !solver.may_meet(&own.address, &others.address)
                    }
                    Some((own, others)) if change.is_in_base && other.is_in_base => {
                        self.add_doubt(r#loop.op(), [own, others], &mut doubts)?
                    }
                    _ => false,
                };
                if !is_apart {
                    return Ok(Err(Reason::Dependence(
                        change.touch.dependence_with(acc, other.touch),
                    )));
                }
            }
        }
        Ok(Ok(doubts))
    }

    /// Returns whether a test at run time can settle it.
    fn add_doubt(
        &self,
        r#loop: Op<'a>,
        mut both: [&Located<'a>; 2],
        doubts: &mut Vec<[Measured<'a>; 2]>,
    ) -> Result<bool> {
        both.sort_by_key(|located| located.address.base);
        let identities = both.map(|located| located.address.base);
        if doubts.iter().any(|[first, second]| [first.identity, second.identity] == identities) {
            return Ok(true);
        }
        let acc = self.terms.analysis.acc();
        let [first, second] =
            both.map(|it| acc.views(it.base).last().map_or(it.base, |view| view.base));
        let is_whole = |it: &&Located<'a>| acc.views(it.base).all(|view| view.is_whole);
        let is_certain = first.key() == second.key() && both.iter().any(is_whole);
        let [first, second] = both.map(|it| self.measured(r#loop, it.address.base, it.base));
        let doubt =
            first?.zip(second?).filter(|_| !is_certain && doubts.len() < overlap::MOST_DOUBTS);
        Ok(doubt.map(|(first, second)| doubts.push([first, second])).is_some())
    }
}
