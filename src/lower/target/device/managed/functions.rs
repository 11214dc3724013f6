//! Decides which functions announce their accesses, and which arrays they need to announce.

use super::cycles::{Cycle, cycles_in};
use crate::{
    Acc, Op, Value,
    analysis::arrays::{Arrays, is_allocation, is_array, is_directive, runs_once, viewed_array},
    dialect::{DataEntry, is_acc_op, marks::MANAGED},
    ffi::{Block, Region, ValueExt, op_interface},
};
use melior::ir::{TypeLike, ValueLike};
use rustc_hash::{FxHashMap, FxHashSet};
use std::iter;

pub struct Plan<'a> {
    pub arrays: Arrays<'a>,
    /// The functions that announce, in the module's order.
    pub announcing: Vec<Op<'a>>,
    is_announcing: FxHashSet<Op<'a>>,
    /// The operations that are or hold a directive, or a call that leads to one. Functions are
    /// among them.
    leads_to_directive: FxHashSet<Op<'a>>,
    pub has_managed_clauses: bool,
    /// Whether a function returns an array, which a call may then take as a device array.
    pub has_results: bool,
    is_managed: FxHashMap<Op<'a>, bool>,
}

impl<'a> Plan<'a> {
    /// Returns none for a module in which no memory can be managed.
    pub fn of(acc: Acc<'a>, module: Op<'a>) -> Option<Self> {
        let (ops, mut arrays) = (module.descendants(), Arrays::new(acc));
        let functions = Vec::from_iter(ops.iter().copied().filter(|&op| body_of(op).is_some()));
        let is_exported = |op: &&Op| op.attribute("llvm.emit_c_interface").is_some();
        let has_managed_clauses = ops.iter().any(|op| op.attribute(MANAGED).is_some());
        let takes_arrays = functions.iter().filter(is_exported).any(|&it| passes_arrays(it));
        let mut is_constant = |op: &Op<'a>| {
            op.results().any(|it| is_array(it) && arrays.is_constant(it) && travels(it))
        };
        if !has_managed_clauses && !takes_arrays && !ops.iter().any(&mut is_constant) {
            return None;
        }
        let mut plan = Self {
            leads_to_directive: leading_to_directives(&mut arrays, &ops),
            arrays,
            announcing: Vec::new(),
            is_announcing: FxHashSet::default(),
            has_managed_clauses,
            has_results: takes_arrays && functions.iter().any(|&it| returns_arrays(it)),
            is_managed: FxHashMap::default(),
        };
        let plain = plan.plain_functions(module, &ops);
        plan.announcing.extend(functions.into_iter().filter(|it| !plain.contains(it)));
        plan.is_announcing.extend(&plan.announcing);
        Some(plan)
    }

    /// The functions that device code may call, and those that lead to no directive and that a
    /// request would only slow down: one that a loop calls, or that has no array to ask for.
    fn plain_functions(&mut self, module: Op<'a>, ops: &[Op<'a>]) -> FxHashSet<Op<'a>> {
        let mut plain = self.arrays.device_functions(module);
        let is_root = |&op: &Op<'a>| {
            let is_idle = || body_of(op).is_some() && !passes_arrays(op);
            !self.leads_to_directive.contains(&op) && (is_idle() || repeats(op))
        };
        let (mut pending, mut seen) =
            (Vec::from_iter(ops.iter().copied().filter(is_root)), FxHashSet::default());
        let cycles = ops.iter().flat_map(|op| op.regions()).flat_map(|it| self.quiet_cycles(it));
        pending.extend(cycles.flat_map(|cycle| cycle.blocks).flat_map(Block::ops));
        while let Some(code) = pending.pop() {
            if seen.insert(code) {
                plain.extend(body_of(code).map(|_| code));
                pending.extend(code.children().chain(self.arrays.callee(code)));
            }
        }
        plain
    }

    /// The loops of blocks in `region` that lead to no directive.
    pub fn quiet_cycles(&self, region: Region<'a>) -> Vec<Cycle<'a>> {
        cycles_in(region, |block| block.ops().all(|op| !self.leads_to_directive.contains(&op)))
    }

    pub fn announces(&self, function: Op<'a>) -> bool {
        self.is_announcing.contains(&function)
    }

    /// Whether the operations in `op` make their own requests. If not, `op` makes them for all.
    pub fn is_transparent(&self, op: Op<'a>) -> bool {
        let is_sequential_loop = matches!(op.name(), "scf.for" | "scf.while" | "affine.for");
        runs_once(op) || is_sequential_loop && self.leads_to_directive.contains(&op)
    }

    /// Whether a device may have a later value of `array` than the host, or need one of the host's.
    pub fn may_be_managed(&mut self, array: Value<'a>) -> bool {
        let whole = whole_of(array);
        match Op::defining(whole) {
            Some(op) if is_allocation(op) => {
                let (has_clauses, has_results) = (self.has_managed_clauses, self.has_results);
                let find =
                    || has_clauses && travels(whole) || has_results && may_be_returned(whole);
                *self.is_managed.entry(op).or_insert_with(find)
            }
            Some(op) if op.name() == "memref.get_global" => {
                self.has_managed_clauses && !self.arrays.is_constant(whole)
            }
            _ => true,
        }
    }
}

pub fn whole_of(array: Value<'_>) -> Value<'_> {
    // Unreachable code may hold a cycle of views.
    let mut seen = FxHashSet::default();
    let views = iter::successors(Some(array), |&view| viewed_array(view));
    views.take_while(|view| seen.insert(view.key())).last().unwrap_or(array)
}

fn body_of(op: Op<'_>) -> Option<Block<'_>> {
    (op.name() == "func.func").then(|| op.region(0).entry())?
}

fn passes_arrays(function: Op<'_>) -> bool {
    let arguments = body_of(function).map(Block::arguments).unwrap_or_default();
    arguments.into_iter().any(is_array) || returns_arrays(function)
}

fn returns_arrays(function: Op<'_>) -> bool {
    function.exits_of(0).into_iter().flat_map(Op::operands).any(is_array)
}

/// Whether the code in `op` may run more than once.
fn repeats(op: Op<'_>) -> bool {
    op.region_count() > 0 && !runs_once(op) && !op.is_symbol_table() && body_of(op).is_none()
}

fn leading_to_directives<'a>(arrays: &mut Arrays<'a>, ops: &[Op<'a>]) -> FxHashSet<Op<'a>> {
    let mut calls: FxHashMap<Op, Vec<Op>> = FxHashMap::default();
    for &op in ops {
        arrays.callee(op).inspect(|&callee| calls.entry(callee).or_default().push(op));
    }
    let (mut found, mut pending) = (FxHashSet::default(), ops.to_vec());
    pending.retain(|&op| is_directive(op));
    while let Some(op) = pending.pop() {
        if found.insert(op) {
            pending.extend(op.parent().into_iter().chain(calls.remove(&op).unwrap_or_default()));
        }
    }
    found
}

/// The operations other than views that use `array` or a view of it.
fn users_of(array: Value<'_>) -> Vec<Op<'_>> {
    let (mut users, mut pending, mut seen) = (Vec::new(), vec![array], FxHashSet::default());
    while let Some(value) = pending.pop() {
        for user in value.uses().into_iter().map(|it| it.user).filter(|&user| seen.insert(user)) {
            let view = user.result(0).filter(|&result| viewed_array(result).is_some());
            pending.extend(view);
            if view.is_none() || DataEntry::of(user).is_some() {
                users.push(user);
            }
        }
    }
    users
}

/// Whether `user` may give its operands to other code, and does not just access them.
fn passes_on(user: Op<'_>) -> bool {
    let is_access = || op_interface::effects(user).is_some_and(|effects| !effects.is_empty());
    let gives_memref =
        user.results().any(|it| it.r#type().is_mem_ref() || it.r#type().is_unranked_mem_ref());
    let stores_memref = user.name().ends_with(".store")
        && user.operand(0).is_some_and(|it| it.r#type().is_mem_ref());
    gives_memref || stores_memref || !is_access() && user.name() != "memref.dim"
}

/// Whether `array` may get to a clause.
pub fn travels(array: Value<'_>) -> bool {
    users_of(array).into_iter().any(passes_on)
}

/// Whether a new allocation may get to a `return`.
pub fn may_be_returned(array: Value<'_>) -> bool {
    let is_on_heap = Op::defining(array).is_some_and(|op| op.name() == "memref.alloc");
    let leaves = |user: Op| {
        let is_silent_call = user.name() == "func.call" && !user.results().any(is_array);
        passes_on(user)
            && !is_acc_op(user)
            && !is_silent_call
            && user.name() != "memref.extract_aligned_pointer_as_index"
            && user.name() != "memref.extract_strided_metadata"
    };
    is_on_heap && users_of(array).into_iter().any(leaves)
}
