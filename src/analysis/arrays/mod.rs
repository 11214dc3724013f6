//! Finds how a piece of code uses the memrefs that it is given, as whole arrays.
//!
//! # The model
//!
//! An *array* is a memref whose bytes can be computed from its value: it is ranked and strided, and
//! lies in the default memory space. The code's use of each array from outside is a [`Usage`]: it
//! reads it, writes a part of it, or lets it escape. A use of a view counts for what it is a view of,
//! and a call for what its callee does.
//!
//! # Why it is sound
//!
//! An array is followed only through the views in `VIEWS`, which stay within their source. Any other
//! use that is no read or write, such as passing it on in a branch or taking its address, counts as an
//! escape. An access through anything but a followed array or the code's own allocation, and an
//! operation with unknown effects, may then reach all memory that has escaped, and is reported.

mod addresses;
mod survey;

use crate::{
    Acc, DataLayout, Op, Value,
    abi::Usage,
    dialect::{DataEntry, Kind, Recipe, RoutineOp, is_compute, marks::ROUTINE_INFO},
    ffi::{Block, ValueExt, types::MemRef},
    ir::{device_code::ROUTINE, symbols::Symbols},
};
use melior::ir::{TypeLike, ValueLike};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::hash_map::Entry;
use std::iter;

const VIEWS: [&str; 7] = [
    "memref.assume_alignment",
    "memref.cast",
    "memref.collapse_shape",
    "memref.expand_shape",
    "memref.subview",
    "memref.transpose",
    "memref.view",
];

/// The operations that may name a function, each with the attribute that does.
const FUNCTION_REFERENCES: [(&str, &str); 4] = [
    ("func.call", "callee"),
    ("func.constant", "value"),
    ("llvm.call", "callee"),
    ("llvm.mlir.addressof", "global_name"),
];

/// What a piece of code does with memory from outside.
#[derive(Clone, Default)]
pub struct ArrayUses<'a> {
    /// The arrays, in the order of their first uses.
    pub arrays: Vec<(Value<'a>, Usage)>,
    /// The first operation that may reach any memory that has escaped.
    pub opaque: Option<Op<'a>>,
    /// The first operation that lets an array escape.
    pub leak: Option<Op<'a>>,
    /// The first directive in the code, other than a loop or an atomic.
    pub directive: Option<Op<'a>>,
}

/// Remembers what each function of a module does.
pub struct Arrays<'a> {
    acc: Acc<'a>,
    symbols: Symbols<'a>,
    /// A function that is being summarized has none yet, which makes a recursive call opaque.
    summaries: FxHashMap<Op<'a>, Option<ArrayUses<'a>>>,
    /// For each `llvm.alloca`, whether it is only loaded from and stored to.
    slots: FxHashMap<Op<'a>, bool>,
}

pub fn is_array(value: Value<'_>) -> bool {
    MemRef::of(value.r#type()).is_some_and(|r#type| {
        let place = || value.block().and_then(|block| block.parent());
        r#type.space().is_none()
            && r#type.strides_and_offset().is_some()
            && !r#type.element().is_mem_ref()
            && DataLayout::at(place()).size_of(r#type.element()).is_some()
    })
}

/// The array that `value` is a view of, or that a data clause gives it for.
pub fn viewed_array(value: Value<'_>) -> Option<Value<'_>> {
    let op = Op::defining(value)?;
    let source = match DataEntry::of(op) {
        Some(entry) => Some(entry.variable()).filter(|_| entry.kind != Kind::UseDevice),
        None => op.operand(0).filter(|_| VIEWS.contains(&op.name())),
    };
    source.filter(|&source| is_array(source) && is_array(value))
}

/// Whether `op` is a branch or a scope, which enters a region at most once, on the same thread.
pub fn runs_once(op: Op<'_>) -> bool {
    let is_branch = matches!(op.name(), "scf.if" | "scf.index_switch" | "affine.if");
    is_branch || matches!(op.name(), "scf.execute_region" | "memref.alloca_scope")
}

pub fn is_allocation(op: Op<'_>) -> bool {
    matches!(op.name(), "memref.alloc" | "memref.alloca")
}

/// Whether `op` is an `acc` operation that acts on the host: a construct, or one that moves data,
/// waits or chooses a device.
pub fn is_directive(op: Op<'_>) -> bool {
    let is_control = |kind| matches!(kind, Kind::Wait | Kind::Init | Kind::Set | Kind::Shutdown);
    Kind::of(op).is_some_and(|kind| kind != Kind::Loop && kind.takes_clauses() || is_control(kind))
}

impl<'a> Arrays<'a> {
    pub fn new(acc: Acc<'a>) -> Self {
        Self {
            acc,
            symbols: Symbols::default(),
            summaries: FxHashMap::default(),
            slots: FxHashMap::default(),
        }
    }

    /// What `op` and all in it do.
    pub fn used_by(&mut self, op: Op<'a>) -> ArrayUses<'a> {
        self.summarize_callees(op);
        self.survey(&[op], &[], false)
    }

    /// What the code in some blocks of one region does.
    pub fn used_in(&mut self, blocks: &[Block<'a>]) -> ArrayUses<'a> {
        let ops = Vec::from_iter(blocks.iter().copied().flat_map(Block::ops));
        ops.iter().for_each(|&op| self.summarize_callees(op));
        self.survey(&ops, blocks, false)
    }

    /// Like [`Self::used_by`], as if `op` took the addresses of its globals from outside.
    pub fn used_with_globals(&mut self, op: Op<'a>) -> ArrayUses<'a> {
        self.summarize_callees(op);
        self.survey(&[op], &[], true)
    }

    /// The functions that `roots` and the code in them call or name, also through others.
    pub fn called_by(&mut self, roots: impl IntoIterator<Item = Op<'a>>) -> Vec<Op<'a>> {
        let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
        let mut pending = Vec::from_iter(roots);
        while let Some(code) = pending.pop() {
            for op in iter::once(code).chain(code.descendants()) {
                let names = FUNCTION_REFERENCES.iter().filter(|&&(name, _)| name == op.name());
                let named = names.filter_map(|&(_, attribute)| self.symbols.resolve(op, attribute));
                let first = found.len();
                found.extend(named.filter(|&function| seen.insert(function)));
                pending.extend(&found[first..]);
            }
        }
        found
    }

    /// The functions that may run on a device: routines, and all that constructs and recipes call.
    pub fn device_functions(&mut self, module: Op<'a>) -> FxHashSet<Op<'a>> {
        let is_routine = |op: Op| op.attribute(ROUTINE_INFO).or(op.attribute(ROUTINE)).is_some();
        let is_root = |&op: &Op| is_compute(op) || is_routine(op) || Recipe::of(op).is_some();
        let mut roots = Vec::from_iter(module.descendants_where(is_root));
        for routine in module.descendants_where(|&op| RoutineOp::of(op).is_some()) {
            let names = RoutineOp::of(routine)
                .into_iter()
                .flat_map(|it| [it.function_name(), it.bound_name()]);
            roots.extend(names.flatten().filter_map(|name| self.symbols.lookup(routine, &name)));
        }
        let called = self.called_by(roots.iter().copied());
        roots.into_iter().chain(called).collect()
    }

    /// The function with a body that `op` calls by name.
    pub fn callee(&mut self, op: Op<'a>) -> Option<Op<'a>> {
        let function = self.symbols.resolve(Some(op).filter(|&op| is_call(op))?, "callee")?;
        Some(function).filter(|it| it.regions().next().is_some_and(|body| body.entry().is_some()))
    }

    /// Whether `value` is the address of a constant global.
    pub fn is_constant(&mut self, value: Value<'a>) -> bool {
        let global = Op::defining(value).and_then(|op| match op.name() {
            "memref.get_global" => self.symbols.resolve(op, "name"),
            "llvm.mlir.addressof" => self.symbols.resolve(op, "global_name"),
            _ => None,
        });
        global.is_some_and(|global| global.attribute("constant").is_some())
    }

    /// Whether `value` is an `llvm.alloca`, or a part of one, that no array can lie in.
    pub fn is_private_slot(&mut self, value: Value<'a>) -> bool {
        addresses::slot_of(value).is_some_and(|slot| {
            *self.slots.entry(slot).or_insert_with(|| addresses::stays_put(slot))
        })
    }

    fn callees(&mut self, code: Op<'a>) -> Vec<Op<'a>> {
        iter::once(code).chain(code.descendants()).filter_map(|op| self.callee(op)).collect()
    }

    /// This does not recurse, since a chain of calls can be longer than the stack is deep.
    fn summarize_callees(&mut self, code: Op<'a>) {
        let mut pending = Vec::from_iter(self.callees(code).into_iter().map(|it| (it, false)));
        while let Some((function, is_ready)) = pending.pop() {
            if is_ready {
                let summary = self.survey(&[function], &[], false);
                self.summaries.insert(function, Some(summary));
            } else if let Entry::Vacant(slot) = self.summaries.entry(function) {
                slot.insert(None);
                pending.push((function, true));
                pending.extend(self.callees(function).into_iter().map(|it| (it, false)));
            }
        }
    }
}

fn is_call(op: Op<'_>) -> bool {
    matches!(op.name(), "func.call" | "llvm.call")
}
