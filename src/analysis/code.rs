//! Numbers a region's operations in pre-order, and looks up its accesses by those positions.
//!
//! This only indexes what `region` found. A lookup may return accesses that do not overlap, and
//! never leaves out one that may.

use super::{
    Access, Action, Analysis, Index, RegionAccesses, Root,
    place::{Class, Path},
};
use crate::{Acc, Meaning, Op, Result, Value, ffi::llvm, ir::pointers::plain_access};
use melior::ir::ValueLike;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::RangeInclusive;

/// The operations in the regions of `owner`, with their positions and their accesses.
pub struct Code<'a> {
    pub acc: Acc<'a>,
    pub owner: Op<'a>,
    pub region: RegionAccesses<'a>,
    /// The positions of each operation and of those in it, as [`Access`] counts them.
    spans: FxHashMap<Op<'a>, RangeInclusive<usize>>,
    /// The accesses that are not reads, by their index in `region`.
    changes: Lists<'a>,
}

impl<'a> Code<'a> {
    pub fn of(analysis: &mut Analysis<'a>, owner: Op<'a>) -> Result<Self> {
        let region = analysis.region(owner, &FxHashSet::default())?;
        let ops = [vec![owner], owner.descendants()].concat();
        let mut spans: FxHashMap<Op, RangeInclusive<usize>> = FxHashMap::default();
        for (position, &op) in ops.iter().enumerate().rev() {
            let last = op.children().last().map_or(position, |child| *spans[&child].end());
            spans.insert(op, position..=last);
        }
        let mut code =
            Self { acc: analysis.acc(), owner, region, spans, changes: Lists::default() };
        code.ignore_changes(&[]);
        Ok(code)
    }

    /// Makes [`Self::changes_around`] pass over the accesses at these positions, which are in order.
    /// The caller must know what those change.
    pub fn ignore_changes(&mut self, spans: &[RangeInclusive<usize>]) {
        self.changes = Lists::default();
        for (index, access) in self.region.accesses.iter().enumerate() {
            let next = spans.get(spans.partition_point(|it| *it.end() < access.position));
            if access.action() != Action::Read
                && !next.is_some_and(|it| it.contains(&access.position))
            {
                self.changes.insert(access, index);
            }
        }
    }

    /// The position of `op`, or none if it is outside the region.
    pub fn position(&self, op: Op<'a>) -> Option<usize> {
        self.spans.get(&op).map(|span| *span.start())
    }

    /// The positions of `op` and of the operations in it. `op` must be in the region.
    pub fn span(&self, op: Op<'a>) -> RangeInclusive<usize> {
        self.spans[&op].clone()
    }

    /// The accesses of `op` and of the operations in it.
    pub fn accesses_in(&self, op: Op<'a>) -> &[Access<'a>] {
        self.region.accesses_between(&self.span(op))
    }

    /// The accesses of `op` itself, without those of the operations in it.
    pub fn accesses_of(&self, op: Op<'a>) -> &[Access<'a>] {
        let position = *self.span(op).start();
        self.region.accesses_between(&(position..=position))
    }

    /// Of the accesses that may change what `load` reads, the last one ahead of it and the first
    /// one past it.
    pub fn changes_around(&self, load: Op<'a>) -> [Option<&Access<'a>>; 2] {
        let (position, accesses) = (*self.span(load).start(), &self.region.accesses);
        let (mut before, mut after) = (None, None);
        for list in self.accesses_in(load).iter().flat_map(|read| self.changes.overlapping(read)) {
            let split = list.partition_point(|&index| accesses[index].position < position);
            before = before.max(list[..split].last());
            after = after.into_iter().chain(list.get(split)).min();
        }
        [before, after].map(|index| index.map(|&index| &accesses[index]))
    }
}

/// Lists of numbers that stand for accesses, grouped by what those accesses may overlap.
#[derive(Default)]
pub struct Lists<'a> {
    by_root: FxHashMap<Root<'a>, Vec<(Path, Vec<usize>)>>,
    by_class: Vec<(Class, Vec<usize>)>,
}

impl<'a> Lists<'a> {
    pub fn insert(&mut self, access: &Access<'a>, number: usize) {
        if access.root().is_identified() {
            let paths = self.by_root.entry(access.root()).or_default();
            push(paths, Index::path_of(access, paths.len()), number);
        }
        push(&mut self.by_class, access.class, number);
    }

    /// The lists of the accesses that may overlap `access`. Each is in the order of insertion, and
    /// a number may be in two of them.
    pub fn overlapping(&self, access: &Access<'a>) -> impl Iterator<Item = &[usize]> {
        let paths = self.by_root.get(&access.root()).into_iter().flatten();
        let paths = paths.filter(|(path, _)| path.may_overlap(access.footprint.place.path));
        paths.map(|(_, list)| &list[..]).chain(self.under_other_names(access))
    }

    /// The lists of the accesses that may overlap `access` even if they have another root.
    pub fn under_other_names(&self, access: &Access<'a>) -> impl Iterator<Item = &[usize]> {
        let classes = self.by_class.iter().filter(|(class, _)| class.may_overlap(access.class));
        classes.map(|(_, list)| &list[..])
    }
}

fn push<Key: PartialEq>(lists: &mut Vec<(Key, Vec<usize>)>, key: Key, number: usize) {
    match lists.iter_mut().find(|(own, _)| *own == key) {
        Some((_, list)) => list.push(number),
        None => lists.push((key, vec![number])),
    }
}

/// A plain load or store.
pub struct Transfer<'a> {
    pub variable: Value<'a>,
    pub subscripts: Vec<Value<'a>>,
    /// The value that a store writes. A load has none.
    pub stored: Option<Value<'a>>,
}

impl<'a> Transfer<'a> {
    pub fn of(acc: Acc<'a>, op: Op<'a>) -> Result<Option<Self>> {
        let operands: Vec<Value> = op.operands().collect();
        let (variable, subscripts, stored) = match (op.name(), &operands[..]) {
            ("memref.load", &[variable, ref subscripts @ ..]) => (variable, subscripts, None),
            ("memref.store", &[value, variable, ref subscripts @ ..]) => {
                (variable, subscripts, Some(value))
            }
            (name, _) if let Some((address, value)) = plain_access(op) => {
                (address, &[][..], (name == "llvm.store").then_some(value))
            }
            _ => match acc.meaning(op)? {
                Some(Meaning::Load(variable)) => (variable, &[][..], None),
                Some(Meaning::Store { value, variable }) => (variable, &[][..], Some(value)),
                _ => return Ok(None),
            },
        };
        Ok(Some(Self { variable, subscripts: subscripts.to_vec(), stored }))
    }

    /// Whether `op`, a load or a store, moves all of its variable. One through an opaque pointer
    /// may move a part, or more, or take the bytes for another type.
    pub fn is_whole(acc: Acc<'a>, op: Op<'a>) -> Result<bool> {
        let Some((address, value)) = plain_access(op) else {
            return Ok(Self::of(acc, op)?.is_some_and(|it| it.subscripts.is_empty()));
        };
        let own = value.r#type();
        // A clause on a pointer gives a struct of that pointer as its type.
        let pointee = acc.pointee_for(&address.into())?;
        Ok(pointee.is_some_and(|it| it == own || llvm::fields(it) == Some(vec![own])))
    }
}
