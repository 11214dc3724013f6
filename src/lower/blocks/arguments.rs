//! Turns the arguments of a region's blocks into variables.
//!
//! The arguments that hand a value on to each other share a variable, which is loaded where it is
//! used and stored only where it changes. A sum then reads as `s = s + x` again, whatever branches
//! are around that. Sharing is right if the variable still holds each argument wherever that is used.
//! Otherwise each argument gets a variable of its own, which if need be its block loads first of all.

use crate::{
    Acc, Builder, Op, Result, Value,
    ffi::{Block, Trait, Use, ValueExt, ValueKey, types::MemRef},
    ir::{Predecessors, is_integer, pointers::is_aggregate},
    lower::stack,
};
use melior::ir::{Type, TypeLike, ValueLike};
use rustc_hash::{FxHashMap, FxHashSet};
use std::{collections::hash_map::Entry, iter};

pub fn is_jump(op: Op<'_>) -> bool {
    matches!(op.name(), "cf.br" | "llvm.br")
}

pub fn is_choice(op: Op<'_>) -> bool {
    matches!(op.name(), "cf.cond_br" | "llvm.cond_br")
}

fn is_number(r#type: Type<'_>) -> bool {
    is_integer(r#type) || r#type.is_float()
}

/// Whether a variable can hold each argument, and only plain branches give any.
pub fn can_remove(owner: Op<'_>) -> bool {
    let fits = |it: Type| is_number(it) || it.is_llvm_pointer_type() || is_aggregate(it);
    owner.region(0).blocks().all(|block| {
        let mut given = block.successors().flat_map(Block::arguments).peekable();
        given.peek().is_none()
            || block.last().is_some_and(|it| is_jump(it) || is_choice(it))
                && given.all(|argument| fits(argument.r#type()))
    })
}

/// The operand group that holds the arguments for a branch's successor.
fn group_of(branch: Op<'_>, successor: usize) -> usize {
    usize::from(is_choice(branch)) + successor
}

/// Each argument of a branch's successors, with what the branch gives it.
fn given_by(branch: Op<'_>) -> Vec<(Value<'_>, Value<'_>)> {
    let arguments = branch.successors().flat_map(Block::arguments);
    arguments.zip(branch.operands().skip(is_choice(branch).into())).collect()
}

pub fn remove<'a>(acc: Acc<'a>, owner: Op<'a>) -> Result<()> {
    let region = owner.region(0);
    let branches =
        || region.blocks().filter_map(Block::last).filter(|&it| is_jump(it) || is_choice(it));
    Vec::from_iter(branches()).into_iter().try_for_each(|branch| separate_targets(acc, branch))?;
    let (branches, mut edges) = (Vec::from_iter(branches()), Edges::default());
    for &branch in &branches {
        for (argument, value) in given_by(branch) {
            edges.entry(argument.key()).or_default().push((branch, value));
        }
    }
    let predecessors = Predecessors::of(region.blocks().filter_map(Block::last));
    let top = acc.before(owner).moved_to(region.entry().expect("it has blocks").start());
    let (mut variables, mut pending) = (Vec::new(), webs(owner, &edges));
    while let Some(web) = pending.pop() {
        let is_shared = can_share(owner, &web, &edges, &predecessors);
        if is_shared || web.len() == 1 {
            let cell = Cell::new(&top, web[0].r#type())?;
            variables.extend(web.into_iter().map(|argument| (argument, cell, is_shared)));
        } else {
            pending.extend(web.into_iter().map(|argument| vec![argument]));
        }
    }
    let shared = variables.iter().filter(|it| it.2).map(|it| (it.0.key(), it.1.address));
    let (shared, mut stored) = (FxHashMap::from_iter(shared), FxHashSet::default());
    for &(argument, cell, _) in &variables {
        for &(branch, value) in edges.get(&argument.key()).into_iter().flatten() {
            if shared.get(&value.key()) != Some(&cell.address)
                && stored.insert((branch, cell.address.key()))
            {
                cell.store(&acc.before(branch), value)?;
            }
        }
    }
    for branch in branches {
        (0..branch.successors().count())
            .for_each(|it| branch.set_operand_group(group_of(branch, it), &[]));
    }
    variables.iter().try_for_each(|&(argument, cell, is_shared)| {
        cell.load_for(acc, owner, argument, is_shared)
    })?;
    for block in region.blocks().skip(1) {
        block.erase_leading_arguments(block.arguments().len());
    }
    Ok(())
}

/// For each argument, the branches that give it a value.
type Edges<'a> = FxHashMap<ValueKey, Vec<(Op<'a>, Value<'a>)>>;

/// Gives each way of a choice a block of its own, if both lead to one block.
fn separate_targets<'a>(acc: Acc<'a>, branch: Op<'a>) -> Result<()> {
    let [target, other] = Vec::from_iter(branch.successors())[..] else { return Ok(()) };
    for successor in (0..2).filter(|_| target == other) {
        let (way, _) = acc.before(branch).new_block(&[])?;
        let given = branch.operand_group(group_of(branch, successor));
        way.op("cf.br").operands(&given).successors(&[target]).build()?;
        branch.set_operand_group(group_of(branch, successor), &[]);
        branch.set_successor(successor, way.position().block());
    }
    Ok(())
}

/// Groups the arguments that are given to each other, and those to which one branch gives the same
/// result on both its ways, as the end of a loop does its sum.
fn webs<'a>(owner: Op<'a>, edges: &Edges<'a>) -> Vec<Vec<Value<'a>>> {
    let arguments = Vec::from_iter(owner.region(0).blocks().skip(1).flat_map(Block::arguments));
    let mut neighbours = FxHashMap::from_iter(arguments.iter().map(|it| (it.key(), Vec::new())));
    for &argument in &arguments {
        for &(_, value) in edges.get(&argument.key()).into_iter().flatten() {
            if let Some(others) = neighbours.get_mut(&value.key()) {
                others.push(argument);
                neighbours.entry(argument.key()).or_default().push(value);
            }
        }
    }
    let mut receivers = FxHashMap::default();
    for &argument in &arguments {
        let given = edges.get(&argument.key()).into_iter().flatten();
        for &(branch, value) in
            given.filter(|it| !Op::defining(it.1).is_some_and(|op| op.has_trait(Trait::Constant)))
        {
            let other = receivers.insert((branch, value.key()), argument);
            if let Some(other) = other.filter(|other| other.block() != argument.block()) {
                neighbours.entry(other.key()).or_default().push(argument);
                neighbours.entry(argument.key()).or_default().push(other);
            }
        }
    }
    let mut webs = Vec::new();
    for argument in arguments {
        let (mut web, mut pending) = (Vec::new(), vec![argument]);
        while let Some(member) = pending.pop() {
            if let Some(others) = neighbours.remove(&member.key()) {
                web.push(member);
                pending.extend(others);
            }
        }
        webs.extend((!web.is_empty()).then_some(web));
    }
    webs
}

/// The operation of the region of `owner` that is or holds `op`.
fn top_of<'a>(owner: Op<'a>, op: Op<'a>) -> Op<'a> {
    let mut around = iter::once(op).chain(op.ancestors());
    around.find(|it| it.parent() == Some(owner)).expect("an argument is used in its region")
}

/// Whether one variable, which each branch stores just ahead of itself, holds each argument of `web`
/// wherever that is used.
fn can_share<'a>(
    owner: Op<'a>,
    web: &[Value<'a>],
    edges: &Edges<'a>,
    predecessors: &Predecessors<'a>,
) -> bool {
    let homes = FxHashSet::from_iter(web.iter().map(|argument| argument.block()));
    let members = FxHashSet::from_iter(web.iter().map(|argument| argument.key()));
    let mut given = FxHashMap::default();
    for &(branch, value) in web.iter().filter_map(|it| edges.get(&it.key())).flatten() {
        if *given.entry(branch.block()).or_insert(value) != value {
            return false;
        }
    }
    let stores = |block| given.get(&Some(block)).is_some_and(|it| !members.contains(&it.key()));
    let is_kept = |argument: &Value<'a>| {
        let users = argument.uses().into_iter().filter_map(|it| top_of(owner, it.user).block());
        let (mut pending, mut seen) = (Vec::from_iter(users), FxHashSet::default());
        while let Some(block) = pending.pop() {
            if Some(block) == argument.block() || !seen.insert(block) {
                continue;
            }
            let earlier = predecessors.of_block(block);
            if homes.contains(&Some(block)) || earlier.iter().any(|&it| stores(it)) {
                return false;
            }
            pending.extend(earlier);
        }
        true
    };
    homes.len() == web.len() && web.iter().all(is_kept)
}

/// A variable on the stack of the region.
#[derive(Clone, Copy)]
struct Cell<'a> {
    address: Value<'a>,
    r#type: Type<'a>,
}

impl<'a> Cell<'a> {
    fn new(top: &Builder<'a>, r#type: Type<'a>) -> Result<Self> {
        let address = match is_number(r#type) {
            true => top.alloca(MemRef::contiguous(r#type, &[], None).r#type(), &[])?,
            false => top.allocate(r#type)?,
        };
        stack::bound_added(top.acc(), Op::defining(address).as_slice())?;
        Ok(Self { address, r#type })
    }

    fn store(self, builder: &Builder<'a>, value: Value<'a>) -> Result<()> {
        builder.store_scalar(value, self.address).map(drop)
    }

    /// Replaces each use of `argument` by a load, in the block of the use or else in its own.
    fn load_for(
        self,
        acc: Acc<'a>,
        owner: Op<'a>,
        argument: Value<'a>,
        is_at_use: bool,
    ) -> Result<()> {
        let mut loads = FxHashMap::default();
        for r#use @ Use { user, .. } in argument.uses() {
            let block = if is_at_use { top_of(owner, user).block() } else { argument.block() };
            let block = block.expect("both are in the region");
            if let Entry::Vacant(slot) = loads.entry(block) {
                let builder = acc.before(user).moved_to(block.start());
                slot.insert(builder.load_scalar(self.address, self.r#type)?);
            }
            r#use.set(loads[&block]);
        }
        Ok(())
    }
}
