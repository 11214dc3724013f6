//! Lists what a function does to each of its locals, and finds the writes that reach a read.
//!
//! A local is plain if its address is used only to load and store, perhaps through
//! `getelementptr`. No other code can then reach it, so the list is complete.

use crate::{
    DataLayout, Op, Value,
    dialect::{DataEntry, DefaultClause, DirectiveOp, Kind, PrivateClause},
    ffi::{Block, Use, ValueExt},
    ir::{
        Predecessors, is_in_entry_block,
        pointers::{Displacement, Leaf, accessed_bytes, leaves_of, plain_access},
    },
};
use melior::ir::{TypeLike, ValueLike};
use rustc_hash::{FxHashMap, FxHashSet};
use std::{iter, ops::Range};

/// A search for the writes that reach a read gives up after so many blocks, or writes in a block.
const MOST_STEPS: usize = 256;

/// How far the address of a local gets, from the least to the most.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Exposure {
    Plain,
    /// A callee is given the address.
    Lent,
    /// Any other code is.
    Captured,
    /// A clause names the variable, or `default(none)` asks for one.
    Named,
}

pub struct Access<'a> {
    pub op: Op<'a>,
    /// The bytes, if they are always the same.
    pub bytes: Option<Range<i64>>,
    pub is_read: bool,
    pub is_write: bool,
}

impl Access<'_> {
    fn may_overlap(&self, bytes: &Range<i64>) -> bool {
        self.bytes.as_ref().is_none_or(|own| own.start < bytes.end && bytes.start < own.end)
    }

    fn covers(&self, bytes: &Range<i64>) -> bool {
        self.bytes.as_ref().is_some_and(|own| own.start <= bytes.start && bytes.end <= own.end)
    }
}

/// An alloca, or a clause's private copy.
pub struct Local<'a> {
    pub variable: Value<'a>,
    pub definition: Op<'a>,
    pub exposure: Exposure,
    /// In the order of the text.
    pub accesses: Vec<Access<'a>>,
    /// The operations that start and end its lifetime.
    pub markers: Vec<Op<'a>>,
    pub has_debug_info: bool,
    /// For each block, its operations that are or hold a write, each with the number of that.
    writes: FxHashMap<Block<'a>, Vec<(Op<'a>, usize)>>,
}

impl Local<'_> {
    pub fn is_plain_alloca(&self) -> bool {
        self.exposure == Exposure::Plain && self.definition.name() == "llvm.alloca"
    }
}

pub struct Locals<'a> {
    pub all: Vec<Local<'a>>,
    pub layout: DataLayout<'a>,
    function: Op<'a>,
    positions: FxHashMap<Op<'a>, usize>,
    predecessors: Predecessors<'a>,
}

impl<'a> Locals<'a> {
    pub fn of(function: Op<'a>) -> Self {
        let ops = function.descendants();
        let mut locals = Self {
            all: Vec::new(),
            layout: DataLayout::at(Some(function)),
            function,
            positions: ops.iter().copied().zip(0..).collect(),
            predecessors: Predecessors::of(ops.iter().copied()),
        };
        for &op in
            ops.iter().filter(|&&it| it.name() == "llvm.alloca" || PrivateClause::of(it).is_some())
        {
            if let Some(variable) = op.result(0).filter(|it| it.r#type().is_llvm_pointer_type()) {
                let local = locals.survey(op, variable);
                locals.all.push(local);
            }
        }
        locals
    }

    pub fn position(&self, op: Op<'a>) -> usize {
        self.positions[&op]
    }

    fn survey(&self, definition: Op<'a>, variable: Value<'a>) -> Local<'a> {
        let mut local = Local {
            variable,
            definition,
            exposure: Exposure::Plain,
            accesses: Vec::new(),
            markers: Vec::new(),
            has_debug_info: false,
            writes: FxHashMap::default(),
        };
        let mut pending = vec![(variable, Some(0_i64))];
        while let Some((address, offset)) = pending.pop() {
            for r#use in address.uses() {
                let part = r#use.user.result(0).filter(|_| r#use.index == 0);
                match part.and_then(|part| Some((part, Displacement::of(part, &self.layout)?))) {
                    Some((part, step)) => {
                        let offset = offset.filter(|_| step.subscripts.is_empty());
                        pending.push((part, offset.and_then(|it| it.checked_add(step.constant))))
                    }
                    None => self.note_use(&mut local, r#use, offset),
                }
            }
        }
        local.accesses.sort_by_key(|access| self.position(access.op));
        for (number, access) in local.accesses.iter().enumerate().filter(|it| it.1.is_write) {
            let around = iter::once(access.op).chain(access.op.ancestors());
            for op in around.take_while(|&op| op != self.function) {
                let block = op.block().expect("it is in the function");
                local.writes.entry(block).or_default().push((op, number));
            }
        }
        local
    }

    fn note_use(&self, local: &mut Local<'a>, Use { user, index }: Use<'a>, offset: Option<i64>) {
        let is_plain = plain_access(user).is_some();
        let (is_read, is_write, mut exposure) = match (user.name(), index) {
            ("llvm.intr.lifetime.start" | "llvm.intr.lifetime.end", _) => {
                return local.markers.push(user);
            }
            ("llvm.intr.dbg.declare" | "llvm.intr.dbg.value", _) => {
                return local.has_debug_info = true;
            }
            _ if DirectiveOp::of(user).is_some() => return,
            ("llvm.load", _) if is_plain => (true, false, Exposure::Plain),
            ("llvm.store", 1) if is_plain => (false, true, Exposure::Plain),
            ("llvm.intr.memcpy" | "llvm.intr.memmove" | "llvm.intr.memset", _) => {
                (index == 1, index == 0, Exposure::Plain)
            }
            ("llvm.call" | "func.call", _) => (true, true, Exposure::Lent),
            _ if DataEntry::of(user).is_some() => (true, true, Exposure::Named),
            _ => (true, true, Exposure::Captured),
        };
        let mut around = user.ancestors().filter_map(DirectiveOp::of);
        if around.any(|directive| directive.default_clause() == Some(DefaultClause::None)) {
            exposure = Exposure::Named;
        }
        if exposure > local.exposure {
            local.exposure = exposure;
        }
        let size = accessed_bytes(user, &self.layout).filter(|_| is_read != is_write);
        let end = offset.zip(size).and_then(|(offset, size)| offset.checked_add_unsigned(size));
        let bytes = offset.zip(end).map(|(start, end)| start..end);
        local.accesses.push(Access { op: user, bytes, is_read, is_write });
    }

    /// The writes of `block` that come ahead of the position `before`, the last one first.
    fn writes_in<'l>(
        &self,
        local: &'l Local<'a>,
        block: Block<'a>,
        before: usize,
    ) -> impl Iterator<Item = (Op<'a>, &'l Access<'a>)> {
        let all = local.writes.get(&block).map_or(&[][..], |writes| writes);
        let earlier = &all[..all.partition_point(|&(op, _)| self.position(op) < before)];
        earlier.iter().rev().map(|&(op, number)| (op, &local.accesses[number]))
    }

    /// The write that gives `read` all its bytes on every path to it. It then dominates the read.
    pub fn only_source<'l>(
        &self,
        local: &'l Local<'a>,
        read: &Access<'a>,
    ) -> Option<&'l Access<'a>> {
        let (bytes, mut source) = (read.bytes.as_ref()?, None::<&Access>);
        let (mut pending, mut seen) = (vec![self.place_of(read.op)], FxHashSet::default());
        let mut steps = 0..MOST_STEPS;
        while let Some((block, before)) = pending.pop() {
            let mut writes = self.writes_in(local, block, before);
            let last = writes.find(|(_, write)| write.may_overlap(bytes) || steps.next().is_none());
            if let Some((op, write)) = last {
                let is_only = source.replace(write).is_none_or(|other| other.op == op);
                (is_only && op == write.op && write.covers(bytes)).then_some(())?;
            } else if let Some(owner) = owner_of_entry(block) {
                let (outer, position) =
                    Some(owner).filter(|&it| it != self.function).map(|it| self.place_of(it))?;
                let mut own =
                    self.writes_in(local, outer, position + 1).take_while(|it| it.0 == owner);
                (runs_once(owner) || !own.any(|(_, write)| write.may_overlap(bytes)))
                    .then_some(())?;
                pending.push((outer, position));
            } else {
                steps.next()?;
                let earlier =
                    self.predecessors.of_block(block).iter().filter(|&&it| seen.insert(it));
                pending.extend(earlier.map(|&block| (block, usize::MAX)));
            }
        }
        source
    }

    /// Whether `read` may get a byte that the present run of the region of `scope` has not written.
    pub fn is_exposed(&self, local: &Local<'a>, read: &Access<'a>, scope: Op<'a>) -> bool {
        let Some(bytes) = read.bytes.clone() else { return true };
        // A struct may be written field by field, and its padding never.
        let fields = || {
            let leaves = leaves_of(plain_access(read.op)?.1.r#type(), &self.layout, |_| true)?;
            let range = |leaf: Leaf<'a>| {
                let start = bytes.start + leaf.offset;
                Some(start..start + self.layout.size_of(leaf.r#type)? as i64)
            };
            leaves.into_iter().map(range).collect::<Option<Vec<_>>>()
        };
        let fields = fields().unwrap_or_else(|| Vec::from([bytes.clone()]));
        fields.iter().any(|bytes| self.are_exposed(local, bytes, read.op, scope))
    }

    fn are_exposed(
        &self,
        local: &Local<'a>,
        bytes: &Range<i64>,
        read: Op<'a>,
        scope: Op<'a>,
    ) -> bool {
        let (mut pending, mut seen) = (vec![self.place_of(read)], FxHashSet::default());
        while let Some((block, before)) = pending.pop() {
            if self.is_set_in(local, bytes, block, before) {
                continue;
            }
            match owner_of_entry(block) {
                Some(owner) if owner == scope => return true,
                Some(owner) => pending.push(self.place_of(owner)),
                None if seen.len() > MOST_STEPS => return true,
                None => {
                    let earlier = self.predecessors.of_block(block).iter();
                    let earlier = earlier.filter(|&&it| seen.insert(it));
                    pending.extend(earlier.map(|&block| (block, usize::MAX)));
                }
            }
        }
        false
    }

    /// Whether `block` is certain to write all of `bytes` ahead of the position `before`.
    fn is_set_in(
        &self,
        local: &Local<'a>,
        bytes: &Range<i64>,
        block: Block<'a>,
        before: usize,
    ) -> bool {
        let mut tried = None;
        self.writes_in(local, block, before).take(MOST_STEPS).any(|(op, write)| {
            let sets = |region| {
                let arm = op.region(region).entry();
                arm.is_some_and(|arm| self.is_set_in(local, bytes, arm, usize::MAX))
            };
            match op.name() {
                "scf.if" => tried.replace(op) != Some(op) && sets(0) && sets(1),
                _ => op == write.op && !write.is_read && write.covers(bytes),
            }
        })
    }

    /// Whether one call of the function may run `op` more than once.
    pub fn may_repeat(&self, op: Op<'a>) -> bool {
        let mut around = iter::once(op).chain(op.ancestors()).take_while(|&it| it != self.function);
        around.any(|inner| {
            let runs_once = |owner| {
                owner == self.function
                    || runs_once(owner)
                    || Kind::of(owner) == Some(Kind::Parallel)
            };
            !inner.parent().is_some_and(runs_once)
                || !is_in_entry_block(inner)
                    && inner.block().is_some_and(|block| self.predecessors.is_on_cycle(block))
        })
    }

    fn place_of(&self, op: Op<'a>) -> (Block<'a>, usize) {
        (op.block().expect("it is in the function"), self.position(op))
    }
}

/// The operation whose region starts with `block`.
fn owner_of_entry(block: Block<'_>) -> Option<Op<'_>> {
    block.parent().filter(|_| block.first().is_some_and(is_in_entry_block))
}

/// Whether a region of `op` runs at most once each time that `op` does.
fn runs_once(op: Op<'_>) -> bool {
    matches!(op.name(), "scf.if" | "scf.execute_region")
        || matches!(Kind::of(op), Some(Kind::Data | Kind::HostData | Kind::Kernels | Kind::Serial))
}
