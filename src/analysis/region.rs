//! Lists all that a region does to memory, in order, and finds the accesses that may overlap.
//!
//! Each operation in the region adds its effects, a callee's included, whether or not it is certain
//! to run. Positions give the order of the text, which is the order of execution only where no loop
//! or branch leads back, so `Extent::may_repeat` says where one may. The index merges accesses into
//! ranges of positions, which can only add overlaps.

use super::{
    Analysis,
    effects::{Callee, Effect},
    place::{Action, Class, Content, Footprint, Path, Root},
};
use crate::{
    Meaning, Op, RecipeKind, Result, Value,
    dialect::{DirectiveOp, LoopOp, PrivateClause, is_loop},
    ir::is_in_entry_block,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::ops::RangeInclusive;

/// An access in a region. Positions count its operations in pre-order, and its owner's is 0.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub footprint: Footprint<'a>,
    /// The operand that leads to the memory, if one does.
    pub value: Option<Value<'a>>,
    /// The clause of `op` that makes the access, if one does.
    pub clause: Option<PrivateClause<'a>>,
    pub op: Op<'a>,
    pub position: usize,
    /// The loop that the access is in, among those that are the gangs' shared work.
    pub common_loop: Option<Op<'a>>,
    pub(super) class: Class,
}

/// Where a loop is in its region.
#[derive(Clone)]
pub struct Extent {
    pub positions: RangeInclusive<usize>,
    /// Whether the region may run the loop more than once.
    pub may_repeat: bool,
}

pub struct RegionAccesses<'a> {
    pub accesses: Vec<Access<'a>>,
    /// What the owner's own clauses do to their originals.
    pub of_clauses: Vec<Access<'a>>,
    /// The calls outside the shared loops, which every gang makes, and whether each is indirect.
    pub redundant_calls: Vec<(Op<'a>, bool)>,
    pub index: Index<'a>,
    extents: FxHashMap<Op<'a>, Extent>,
    /// The position of each operation that makes an address. A clause has the position of its
    /// directive.
    origins: FxHashMap<Op<'a>, usize>,
}

impl<'a> Analysis<'a> {
    /// Lists the accesses in the regions of `owner`. `common` are the loops that gangs share. In
    /// those, whatever is done to the copy of one of the owner's reductions counts as a part of
    /// that reduction.
    pub fn region(
        &mut self,
        owner: Op<'a>,
        common: &FxHashSet<Op<'a>>,
    ) -> Result<RegionAccesses<'a>> {
        let mut region = RegionAccesses {
            accesses: Vec::new(),
            of_clauses: Vec::new(),
            redundant_calls: Vec::new(),
            index: Index::default(),
            extents: FxHashMap::default(),
            origins: FxHashMap::default(),
        };
        let mut effects = Vec::new();
        self.effects(owner, &mut effects)?;
        region
            .of_clauses
            .extend(effects.drain(..).map(|effect| Access::new(effect, owner, 0, None)));
        region.note_clauses(owner, 0);

        // For each depth, this says whether the operations there may run more than once.
        let mut repeats = vec![false];
        let mut open_loops: Vec<(Op, usize)> = Vec::new();
        let (mut position, mut common_loop) = (0, None);
        owner.try_walk(|op, depth| {
            region.close_loops(&mut open_loops, depth, position);
            position += 1;
            common_loop = common_loop.filter(|&(_, own)| own < depth);
            if op.regions().len() > 0 {
                let may_repeat = repeats[depth - 1] || !is_in_entry_block(op);
                repeats.truncate(depth);
                repeats.push(may_repeat || !matches!(self.acc.meaning(op)?, Some(Meaning::Branch)));
                if is_loop(op) {
                    region
                        .extents
                        .insert(op, Extent { positions: position..=position, may_repeat });
                    open_loops.push((op, depth));
                    common_loop = common_loop.or(common.contains(&op).then_some((op, depth)));
                }
                region.note_clauses(op, position);
            }
            if op.results().any(|result| self.may_hold_address(result)) {
                region.origins.entry(op).or_insert(position);
            }
            let callee = self.effects(op, &mut effects)?;
            if let Some(callee) = callee.filter(|_| common_loop.is_none()) {
                region.redundant_calls.push((op, matches!(callee, Callee::Indirect)));
            }
            let common_loop = common_loop.map(|(r#loop, _)| r#loop);
            region.accesses.extend(
                effects.drain(..).map(|effect| Access::new(effect, op, position, common_loop)),
            );
            Ok(())
        })?;
        region.close_loops(&mut open_loops, 0, position);
        region.join_versions();
        self.classify(&mut region)?;
        Ok(region)
    }

    /// The accesses by which `op` would read all of `variable`, with the data that it leads to.
    pub fn reads_of(&mut self, variable: Value<'a>, op: Op<'a>) -> Result<Vec<Access<'a>>> {
        let mut effects = Vec::new();
        self.reach(Action::Read, variable, &mut effects)?;
        Ok(effects.into_iter().map(|effect| Access::new(effect, op, 0, None)).collect())
    }

    fn classify(&mut self, region: &mut RegionAccesses<'a>) -> Result<()> {
        let RegionAccesses { accesses, of_clauses, index, origins, .. } = region;
        // Escape analysis is only needed if some address is of unknown origin, since no other can
        // lead to a local variable under another root.
        let has_unidentified =
            accesses.iter().chain(&*of_clauses).any(|access| !access.root().is_identified());
        for access in accesses.iter_mut().chain(of_clauses) {
            let Root::Local(origin) = access.root() else { continue };
            let is_partial = || {
                origins.get(&origin) == Some(&0)
                    && PrivateClause::of(origin)
                        .is_some_and(|clause| clause.kind() == RecipeKind::Reduction)
            };
            if access.common_loop.is_some() && is_partial() {
                access.footprint.action = Action::Reduce;
            }
            access.class = Class::of(access.footprint, has_unidentified && self.escapes(origin)?);
        }
        accesses.iter().for_each(|access| index.insert(access));
        Ok(())
    }
}

impl<'a> RegionAccesses<'a> {
    fn note_clauses(&mut self, op: Op<'a>, position: usize) {
        let entries = DirectiveOp::of(op).into_iter().flat_map(DirectiveOp::entries);
        self.origins.extend(entries.map(|entry| (entry.op, position)));
    }

    fn close_loops(&mut self, open: &mut Vec<(Op<'a>, usize)>, depth: usize, last: usize) {
        while let Some((op, _)) = open.pop_if(|&mut (_, own)| own >= depth) {
            self.extents
                .entry(op)
                .and_modify(|extent| extent.positions = *extent.positions.start()..=last);
        }
    }

    /// Only one version of a loop runs, so the two count as one.
    fn join_versions(&mut self) {
        let fallbacks =
            self.extents.keys().filter(|&&op| LoopOp::of(op).is_some_and(LoopOp::is_fallback));
        for choice in Vec::from_iter(fallbacks.filter_map(|op| op.parent())) {
            let loops = Vec::from_iter(choice.children().filter(|&op| is_loop(op)));
            let [first, last] = loops[..] else { continue };
            let positions =
                *self.extents[&first].positions.start()..=*self.extents[&last].positions.end();
            for op in loops {
                self.extents.entry(op).and_modify(|extent| extent.positions = positions.clone());
            }
        }
    }

    pub fn accesses_between(&self, positions: &RangeInclusive<usize>) -> &[Access<'a>] {
        let start = self.accesses.partition_point(|access| access.position < *positions.start());
        let end = self.accesses.partition_point(|access| access.position <= *positions.end());
        &self.accesses[start..end]
    }

    /// The last access, if that comes after `positions`.
    pub fn last_past(&self, positions: &RangeInclusive<usize>) -> Option<&Access<'a>> {
        self.accesses.last().filter(|access| access.position > *positions.end())
    }

    pub fn extent(&self, r#loop: Op<'a>) -> &Extent {
        &self.extents[&r#loop]
    }

    /// The position at which the region, or a clause of its owner, allocates `root`. Returns none
    /// for memory from outside.
    pub fn origin(&self, root: Root<'a>) -> Option<usize> {
        let Root::Local(op) = root else { return None };
        self.origins.get(&op).copied()
    }
}

impl<'a> Access<'a> {
    fn new(effect: Effect<'a>, op: Op<'a>, position: usize, common_loop: Option<Op<'a>>) -> Self {
        let Effect { footprint, value, clause } = effect;
        Self {
            footprint,
            value,
            clause,
            op,
            position,
            common_loop,
            class: Class::of(footprint, true),
        }
    }

    pub fn root(&self) -> Root<'a> {
        self.footprint.place.root
    }

    pub fn action(&self) -> Action {
        self.footprint.action
    }

    /// Whether this is an assertion, or a call that may make one. No later access may overtake it.
    pub fn is_assertion(&self) -> bool {
        self.root() == Root::Output && self.action() == Action::Read
    }

    /// Whether the memory is known to hold numbers, and so no address.
    pub fn is_of_numbers(&self) -> bool {
        matches!(self.footprint.content, Content::Number(_) | Content::Numbers)
    }

    /// The access by which the same memory would be read.
    pub fn as_read(self) -> Self {
        Self { footprint: Footprint { action: Action::Read, ..self.footprint }, ..self }
    }

    /// The same access, as if it were at another position.
    pub fn moved_to(self, position: usize) -> Self {
        Self { position, ..self }
    }
}

/// The first and the last position of some accesses.
#[derive(Clone, Copy)]
pub struct Span {
    first: usize,
    last: usize,
}

impl Span {
    const EMPTY: Self = Self { first: usize::MAX, last: 0 };

    fn join(self, other: Self) -> Self {
        Self { first: self.first.min(other.first), last: self.last.max(other.last) }
    }

    pub fn is_empty(self) -> bool {
        self.first > self.last
    }

    pub fn goes_past(self, positions: &RangeInclusive<usize>) -> bool {
        self.last > *positions.end()
    }

    pub fn leaves(self, positions: &RangeInclusive<usize>) -> bool {
        self.first < *positions.start() || self.goes_past(positions)
    }
}

type Entry<Key> = (Key, Action, Span);

/// Finds the accesses that may overlap a given one, in time that does not grow with their number.
#[derive(Default)]
pub struct Index<'a> {
    by_root: FxHashMap<Root<'a>, SmallVec<[Entry<Path>; 2]>>,
    by_class: Vec<Entry<Class>>,
}

impl<'a> Index<'a> {
    /// Past this many, the parts of a variable are not told apart.
    const PATH_LIMIT: usize = 64;

    /// The path to file an access under, given that its variable has `known` entries already.
    pub(super) fn path_of(access: &Access<'a>, known: usize) -> Path {
        if known < Self::PATH_LIMIT { access.footprint.place.path } else { Path::ANYWHERE }
    }

    pub fn insert(&mut self, access: &Access<'a>) {
        let (action, span) =
            (access.action(), Span { first: access.position, last: access.position });
        if access.root().is_identified() {
            let paths = self.by_root.entry(access.root()).or_default();
            let path = Self::path_of(access, paths.len());
            if !widen(paths, path, action, span) {
                paths.push((path, action, span));
            }
        }
        if !widen(&mut self.by_class, access.class, action, span) {
            self.by_class.push((access.class, action, span));
        }
    }

    /// The positions of the overlapping accesses that have the same root as `access`, among those
    /// whose action `counts`.
    pub fn in_same_variable(&self, access: &Access<'a>, counts: impl Fn(Action) -> bool) -> Span {
        let paths = self.by_root.get(&access.root()).map_or(&[][..], |paths| paths);
        span_of(paths, |path, action| {
            counts(action) && path.may_overlap(access.footprint.place.path)
        })
    }

    /// The positions of all accesses that may overlap `access`, among those whose action `counts`.
    pub fn overlapping(&self, access: &Access<'a>, counts: impl Fn(Action) -> bool) -> Span {
        span_of(&self.by_class, |class, action| counts(action) && class.may_overlap(access.class))
            .join(self.in_same_variable(access, counts))
    }
}

/// Returns whether there was an entry to widen.
fn widen<Key: PartialEq>(entries: &mut [Entry<Key>], key: Key, action: Action, span: Span) -> bool {
    let entry = entries.iter_mut().find(|entry| entry.0 == key && entry.1 == action);
    entry.map(|entry| entry.2 = entry.2.join(span)).is_some()
}

fn span_of<Key: Copy>(entries: &[Entry<Key>], counts: impl Fn(Key, Action) -> bool) -> Span {
    let counted = entries.iter().filter(|&&(key, action, _)| counts(key, action));
    counted.fold(Span::EMPTY, |all, &(_, _, span)| all.join(span))
}
