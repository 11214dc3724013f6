//! A region's operations and accesses in order, with ways to look them up.

use super::{
    Action, Analysis, Index, RegionAccesses, Root, Touch,
    place::{Class, Path},
};
use crate::{Acc, Meaning, Op, Result, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::RangeInclusive;

pub struct Code<'a> {
    pub acc: Acc<'a>,
    pub owner: Op<'a>,
    pub region: RegionAccesses<'a>,
    /// The positions of each operation and of those in it, as [`Touch`] counts them.
    spans: FxHashMap<Op<'a>, RangeInclusive<usize>>,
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
        let mut changes = Lists::default();
        for (index, touch) in region.touches.iter().enumerate() {
            if touch.action() != Action::Read {
                changes.insert(touch, index);
            }
        }
        Ok(Self { acc: analysis.acc(), owner, region, spans, changes })
    }

    /// None for an operation outside.
    pub fn position(&self, op: Op<'a>) -> Option<usize> {
        self.spans.get(&op).map(|span| *span.start())
    }

    pub fn span(&self, op: Op<'a>) -> RangeInclusive<usize> {
        self.spans[&op].clone()
    }

    /// Those of `op` and of the operations in it.
    pub fn touches_in(&self, op: Op<'a>) -> &[Touch<'a>] {
        self.region.touches_between(&self.span(op))
    }

    /// Those of `op` alone.
    pub fn touches_of(&self, op: Op<'a>) -> &[Touch<'a>] {
        let position = *self.span(op).start();
        self.region.touches_between(&(position..=position))
    }

    /// The last change ahead of `load` of what it may read, and the first past it.
    pub fn changes_around(&self, load: Op<'a>) -> [Option<&Touch<'a>>; 2] {
        let (position, touches) = (*self.span(load).start(), &self.region.touches);
        let (mut before, mut after) = (None, None);
        for list in self.touches_in(load).iter().flat_map(|read| self.changes.overlapping(read)) {
            let split = list.partition_point(|&index| touches[index].position < position);
            before = before.max(list[..split].last());
            after = after.into_iter().chain(list.get(split)).min();
        }
        [before, after].map(|index| index.map(|&index| &touches[index]))
    }
}

/// Numbers that stand for touches, sorted by what those may overlap.
#[derive(Default)]
pub struct Lists<'a> {
    by_root: FxHashMap<Root<'a>, Vec<(Path, Vec<usize>)>>,
    by_class: Vec<(Class, Vec<usize>)>,
}

impl<'a> Lists<'a> {
    pub fn insert(&mut self, touch: &Touch<'a>, number: usize) {
        if touch.root().is_identified() {
            let paths = self.by_root.entry(touch.root()).or_default();
            push(paths, Index::path_of(touch, paths.len()), number);
        }
        push(&mut self.by_class, touch.class, number);
    }

    /// Each list is in the order of insertion. A number may be in two.
    pub fn overlapping(&self, touch: &Touch<'a>) -> impl Iterator<Item = &[usize]> {
        let paths = self.by_root.get(&touch.root()).into_iter().flatten();
        let paths = paths.filter(|(path, _)| path.may_overlap(touch.access.place.path));
        paths.map(|(_, list)| &list[..]).chain(self.under_other_names(touch))
    }

    /// Those that may overlap even if they have another root.
    pub fn under_other_names(&self, touch: &Touch<'a>) -> impl Iterator<Item = &[usize]> {
        let classes = self.by_class.iter().filter(|(class, _)| class.may_overlap(touch.class));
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
    /// None for a load.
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
            _ => match acc.meaning(op)? {
                Some(Meaning::Load(variable)) => (variable, &[][..], None),
                Some(Meaning::Store { value, variable }) => (variable, &[][..], Some(value)),
                _ => return Ok(None),
            },
        };
        Ok(Some(Self { variable, subscripts: subscripts.to_vec(), stored }))
    }
}
