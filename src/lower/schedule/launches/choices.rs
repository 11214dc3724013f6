//! The branches that allocate a variable anew, as a plan sees them.
//!
//! Such a branch writes what the one beside it does, and the variable's descriptor. The analysis
//! takes it to write far more, after which no load could be repeated in a later launch. So the plan
//! passes over its accesses, and asks here about the descriptor.

use super::allocation::choice_of;
use crate::{
    Op,
    analysis::Code,
    ffi::{Block, ValueExt},
    ir::has_many_blocks,
    lower::holders::Change,
    model::{Identity, ViewRoots},
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::{cell::RefCell, iter};

pub struct Choices<'a> {
    branches: FxHashSet<Block<'a>>,
    /// The choices that may allocate each variable or a part of it, in order.
    by_variable: FxHashMap<Identity<'a>, Vec<Op<'a>>>,
    roots: RefCell<ViewRoots<'a>>,
}

impl<'a> Choices<'a> {
    pub fn of(code: &mut Code<'a>, changes: &[Change<'a>]) -> Self {
        let (mut roots, mut spans) = (ViewRoots::of_parts(code.acc), Vec::new());
        let (mut branches, mut by_variable) =
            (FxHashSet::default(), FxHashMap::<_, Vec<_>>::default());
        for &change in changes {
            let Some(choice) = choice_of(change) else { continue };
            by_variable.entry(roots.identity(change.holder)).or_default().push(choice);
            if let Some(branch) = choice.region(1).entry().filter(|&it| branches.insert(it)) {
                let first = branch.first().expect("it has the change");
                spans.push(*code.span(first).start()..=*code.span(choice).end());
            }
        }
        if !spans.is_empty() {
            code.ignore_changes(&spans);
        }
        Self { branches, by_variable, roots: RefCell::new(roots) }
    }

    pub fn allocates_in(&self, block: Block<'a>) -> bool {
        self.branches.contains(&block)
    }

    /// Whether what `load` reads of a descriptor is still used once a choice may have changed it,
    /// as the bound of `do i = 1, size(a)` is if the loop assigns to `a`.
    pub fn outdate(&self, code: &Code<'a>, load: Op<'a>) -> bool {
        let holder = load.operand(0).filter(|&it| code.acc.holds_address(it));
        let choices =
            holder.and_then(|it| self.by_variable.get(&self.roots.borrow_mut().identity(it)));
        let Some(choices) = choices else { return false };
        let start = |op| *code.span(op).start();
        let Some(&next) = choices.get(choices.partition_point(|&it| start(it) < start(load)))
        else {
            return load.parent().is_some_and(has_many_blocks)
                && self.is_used_past(code, load, None);
        };
        self.is_used_past(code, load, Some(next))
    }

    /// Whether a value that comes from `load` is used in another block, or in its own by anything
    /// that ends after `next` starts, but for `next` itself.
    fn is_used_past(&self, code: &Code<'a>, load: Op<'a>, next: Option<Op<'a>>) -> bool {
        let (mut pending, mut seen) = (vec![load], FxHashSet::default());
        while let Some(op) = pending.pop() {
            for user in op.results().flat_map(ValueExt::uses).map(|it| it.user) {
                let mut around = iter::once(user).chain(user.ancestors());
                let Some(statement) = around.find(|it| it.block() == load.block()) else {
                    return true;
                };
                if next.is_some_and(|it| {
                    it != statement && code.span(statement).end() >= code.span(it).start()
                }) {
                    return true;
                } else if statement == user && code.acc.can_repeat(user) && seen.insert(user) {
                    pending.push(user);
                }
            }
        }
        false
    }
}
