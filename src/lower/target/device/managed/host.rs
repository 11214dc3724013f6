//! Lists the requests that one function needs, without changing it.

use super::{
    cycles::Cycle,
    functions::{Plan, may_be_returned, travels},
};
use crate::{
    Op, RecipeKind, Value,
    abi::Usage,
    analysis::arrays::{ArrayUses, is_allocation, is_array, is_directive},
    dialect::{ComputeOp, DirectiveOp, Kind, PrivateClause, is_acc_op, is_compute, marks::MANAGED},
    ffi::{Block, Trait, types::MemRef},
};
use melior::ir::{TypeLike, ValueLike};
use rustc_hash::FxHashSet;

/// What to add for an operation. It goes ahead of the operation, but for `Manage`.
pub enum Step<'a> {
    BeginFrame,
    EndFrame,
    /// The next frame belongs to the same scope.
    AnnounceCall,
    /// The operation's result is a new array or a constant.
    Manage(Usage),
    Use(Value<'a>, Usage),
    /// The operation is a load or a store, and uses one element.
    UseElement(Usage),
    UseEscaped,
    /// The operation is a directive whose clauses are not managed, or the end of one.
    HandOver,
    /// The operation is a device's directive whose clauses are managed.
    UseOnDevice,
}

/// These give an array that makes its own requests, and access nothing.
const FORWARDERS: [&str; 5] = [
    "arith.select",
    "memref.extract_strided_metadata",
    "memref.get_global",
    "memref.reinterpret_cast",
    "memref.reshape",
];

struct Lister<'r, 'a> {
    plan: &'r mut Plan<'a>,
    steps: Vec<(Op<'a>, Step<'a>)>,
    /// The operations at which a frame ends.
    exits: Vec<Op<'a>>,
}

impl<'a> Plan<'a> {
    pub fn steps_of(&mut self, function: Op<'a>) -> Vec<(Op<'a>, Step<'a>)> {
        let mut lister = Lister { plan: self, steps: Vec::new(), exits: Vec::new() };
        lister.steps.extend(first_in(function).map(|first| (first, Step::BeginFrame)));
        lister.list_inside(function);
        let has_unknown_stack = lister.has_unknown_stack(function);
        let Lister { mut steps, exits, .. } = lister;
        for exit in exits {
            if has_unknown_stack {
                steps.push((exit, Step::UseEscaped));
            }
            steps.push((exit, Step::EndFrame));
        }
        steps
    }
}

fn first_in(op: Op<'_>) -> Option<Op<'_>> {
    op.region(0).entry().and_then(Block::first)
}

impl<'a> Lister<'_, 'a> {
    /// Whether a kernel may use stack memory that the library was not told of. Nothing may be copied
    /// to that once its frame has ended.
    fn has_unknown_stack(&mut self, function: Op<'a>) -> bool {
        let told = self.steps.iter().filter(|(_, step)| matches!(step, Step::Manage(_)));
        let told = FxHashSet::from_iter(told.map(|&(op, _)| op));
        let is_unknown = |op: &Op<'a>| {
            matches!(op.name(), "llvm.alloca" | "memref.alloca")
                && !told.contains(op)
                && !op.ancestors().any(is_compute)
        };
        function.descendants_where(is_unknown).flat_map(Op::results).any(|slot| {
            match is_array(slot) {
                true => self.plan.may_be_managed(slot),
                false => !self.plan.arrays.is_private_slot(slot),
            }
        })
    }

    fn list_inside(&mut self, owner: Op<'a>) {
        for region in owner.regions() {
            let cycles = self.plan.quiet_cycles(region);
            let covered = FxHashSet::from_iter(cycles.iter().flat_map(|cycle| &cycle.blocks));
            let others = region.blocks().filter(|block| !covered.contains(block));
            others.flat_map(Block::ops).for_each(|op| self.list(op));
            cycles.iter().for_each(|cycle| self.list_cycle(cycle));
        }
    }

    /// Asks for all that a loop of blocks uses, at each branch that enters it.
    fn list_cycle(&mut self, cycle: &Cycle<'a>) {
        let uses = self.plan.arrays.used_in(&cycle.blocks);
        for &branch in &cycle.entries {
            branch.operands().for_each(|passed| self.add_use(branch, passed, Usage::ESCAPE));
            let mut uses = uses.clone();
            // The loop cannot come from here to a use of an array that is not defined here.
            uses.arrays.retain(|&(array, _)| branch.is_dominated_by(array));
            self.add_uses(branch, uses);
        }
    }

    fn add(&mut self, op: Op<'a>, step: Step<'a>) {
        self.steps.push((op, step));
    }

    fn add_use(&mut self, op: Op<'a>, array: Value<'a>, usage: Usage) {
        if usage != Usage::NONE && is_array(array) && self.plan.may_be_managed(array) {
            self.add(op, Step::Use(array, usage));
        }
    }

    fn list(&mut self, op: Op<'a>) {
        let is_followed = |it: Value| {
            is_array(it) || !it.r#type().is_mem_ref() && !it.r#type().is_unranked_mem_ref()
        };
        match op.name() {
            _ if is_directive(op) => self.list_directive(op),
            _ if is_acc_op(op) && op.region_count() == 0 => {}
            "func.return" => self.list_return(op),
            "memref.alloca_scope" => self.list_stack_scope(op),
            _ if self.plan.is_transparent(op) => self.list_inside(op),
            _ if op.has_trait(Trait::Terminator) => {}
            _ if is_allocation(op) || op.name() == "memref.get_global" => self.list_origin(op),
            "memref.reshape" => {
                op.operand(1).into_iter().for_each(|shape| self.add_use(op, shape, Usage::READ))
            }
            name if FORWARDERS.contains(&name) && op.results().all(is_followed) => {}
            "memref.load" | "affine.load" if op.operand(0).is_some_and(is_array) => {
                self.list_element(op, 0, Usage::READ)
            }
            "memref.store" | "affine.store" if op.operand(1).is_some_and(is_array) => {
                self.list_element(op, 1, Usage::WRITE)
            }
            "memref.dealloc" if let Some(array) = op.operand(0).filter(|&it| is_array(it)) => {
                self.add_use(op, array, Usage::FREE | doubt_about_extent(array));
            }
            "func.call"
                if self.plan.arrays.callee(op).is_some_and(|it| self.plan.announces(it)) =>
            {
                self.add(op, Step::AnnounceCall)
            }
            _ => self.list_whole(op),
        }
    }

    /// Asks for all that `op` and the code in it use.
    fn list_whole(&mut self, op: Op<'a>) {
        let uses = self.plan.arrays.used_by(op);
        self.add_uses(op, uses);
    }

    fn add_uses(&mut self, op: Op<'a>, uses: ArrayUses<'a>) {
        for (array, usage) in uses.arrays {
            // What the code writes may be a part, and the rest must keep its values.
            let kept = if usage.contains(Usage::WRITE) { Usage::READ } else { Usage::NONE };
            // A private copy does not exist yet, and is made from its original.
            let original = PrivateClause::defining(array).map(PrivateClause::original);
            self.add_use(op, original.unwrap_or(array), usage | kept);
        }
        if uses.opaque.is_some() {
            self.add(op, Step::UseEscaped);
        }
    }

    fn list_element(&mut self, op: Op<'a>, position: usize, usage: Usage) {
        if op.operand(position).is_some_and(|array| self.plan.may_be_managed(array)) {
            self.add(op, Step::UseElement(usage));
        }
    }

    fn list_origin(&mut self, op: Op<'a>) {
        let Some(array) = op.result(0).filter(|&array| is_array(array)) else { return };
        if self.plan.arrays.is_constant(array) && travels(array) {
            self.add(op, Step::Manage(Usage::CONSTANT));
        } else if is_allocation(op) && self.plan.may_be_managed(array) {
            let place = match op.name() {
                "memref.alloca" => Usage::STACK,
                _ if self.plan.has_results && may_be_returned(array) => Usage::RETURN,
                _ => Usage::NONE,
            };
            self.add(op, Step::Manage(Usage::NEW | place));
        }
    }

    fn list_return(&mut self, op: Op<'a>) {
        op.operands().for_each(|result| self.add_use(op, result, Usage::RETURN));
        self.exits.push(op);
    }

    /// The stack memory of a `memref.alloca_scope` ends with it, so it gets a frame.
    fn list_stack_scope(&mut self, op: Op<'a>) {
        let (Some(first), Some(last)) = (first_in(op), op.region(0).entry().and_then(Block::last))
        else {
            return;
        };
        self.add(first, Step::AnnounceCall);
        self.add(first, Step::BeginFrame);
        self.list_inside(op);
        self.exits.push(last);
    }

    fn list_directive(&mut self, op: Op<'a>) {
        let entries =
            Vec::from_iter(DirectiveOp::of(op).into_iter().flat_map(|it| it.ended().entries()));
        let is_for_host = |op: Op| ComputeOp::of(op).is_some_and(|it| it.device().is_none());
        if is_for_host(op) {
            return self.list_whole(op);
        } else if entries.iter().any(|entry| entry.op.attribute(MANAGED).is_some()) {
            let launches_on_host = op.descendants_where(|&inner| is_for_host(inner)).len() > 0;
            return if launches_on_host {
                self.list_whole(op)
            } else {
                self.add(op, Step::UseOnDevice)
            };
        }
        for entry in entries {
            let usage = match PrivateClause::of(entry.op).map(PrivateClause::kind) {
                // The host takes the first value.
                Some(RecipeKind::Firstprivate) => Usage::READ,
                Some(RecipeKind::Private) => Usage::NONE,
                _ if self.plan.has_managed_clauses || self.plan.has_results => Usage::CLAUSE,
                _ => Usage::NONE,
            };
            self.add_use(op, entry.variable(), usage);
        }
        self.add(op, Step::HandOver);
        if Kind::of(op).is_some_and(|kind| kind.has_region() && !kind.is_compute()) {
            self.list_inside(op);
            op.exits_of(0).into_iter().for_each(|exit| self.add(exit, Step::HandOver));
        }
    }
}

/// MLIR's own deallocation frees a base buffer, which is only the first element of its allocation.
fn doubt_about_extent(freed: Value<'_>) -> Usage {
    let is_scalar = MemRef::of(freed.r#type()).is_some_and(|it| it.rank() == 0);
    if is_scalar { Usage::ESCAPE } else { Usage::NONE }
}
