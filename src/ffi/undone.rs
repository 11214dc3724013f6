//! IR that a failed call took back, or that a lowering erased. Safe code may still hold its handles,
//! so the context keeps it: the first kind for good, and the second until that lowering is over.

use super::{Block, Op, Region, Slots, Use, Value, ValueExt, context, sys};
use melior::ir::ValueLike;
use mlir_sys::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::{
    iter,
    sync::{
        PoisonError, RwLock,
        atomic::{AtomicBool, Ordering},
    },
};

/// The IR that the context keeps. It uses nothing outside itself, so modules may be freed in any
/// order.
#[derive(Default)]
pub struct Undone {
    /// Whether anything is kept. This spares the lock in the usual case.
    is_in_use: AtomicBool,
    kept: RwLock<Kept>,
}

/// The kept regions and their blocks, by address, since threads can share addresses.
#[derive(Default)]
struct Kept {
    regions: FxHashSet<usize>,
    blocks: FxHashSet<usize>,
}

impl Undone {
    /// Whether the block that `find` gives was undone, or holds operations that were.
    #[inline]
    pub fn holds<'a>(&self, find: impl FnOnce() -> Option<Block<'a>>) -> bool {
        self.is_in_use.load(Ordering::Relaxed) && find().is_some_and(|block| self.has_block(block))
    }

    fn has_block(&self, block: Block<'_>) -> bool {
        let kept = self.kept.read().unwrap_or_else(PoisonError::into_inner);
        kept.blocks.contains(&(block.raw().ptr as usize))
    }

    /// Moves `pending` and the users of their values to a new region, and returns that.
    fn take<'a>(&self, mut pending: Vec<Op<'a>>) -> Region<'a> {
        let owner = new_region();
        let home = owner.add_block();
        let (mut blocks, mut ops) = (FxHashSet::from_iter([home]), Vec::new());
        pending.reverse();
        while let Some(root) = pending.pop() {
            // An operation in no block has an owner in Rust. A builder will refuse to insert it.
            if root.block().is_none_or(|block| blocks.contains(&block) || self.has_block(block)) {
                continue;
            }
            root.move_to(home.end());
            for op in iter::once(root).chain(root.descendants()) {
                blocks.extend(blocks_of(op));
                pending.extend(values_of(op).flat_map(ValueExt::uses).map(|r#use| r#use.user));
                ops.push(op);
            }
        }
        cut_loose(&ops, &blocks, home);
        self.keep(owner, blocks)
    }

    fn keep<'a>(
        &self,
        owner: Region<'a>,
        blocks: impl IntoIterator<Item = Block<'a>>,
    ) -> Region<'a> {
        let mut kept = self.kept.write().unwrap_or_else(PoisonError::into_inner);
        kept.regions.insert(owner.raw().ptr as usize);
        kept.blocks.extend(blocks.into_iter().map(|block| block.raw().ptr as usize));
        self.is_in_use.store(true, Ordering::Relaxed);
        owner
    }

    /// Takes `op` and its users out of their blocks. Returns the region that keeps them.
    pub fn retire<'a>(&self, op: Op<'a>) -> Region<'a> {
        self.take(vec![op])
    }

    /// Takes an empty block out of its region. Returns the region that keeps it.
    pub fn retire_block<'a>(&self, block: Block<'a>) -> Region<'a> {
        assert!(block.first().is_none());
        let owner = new_region();
        block.move_to_end_of(owner);
        self.keep(owner, [block])
    }

    /// Frees a region that [`Self::retire`] or [`Self::retire_block`] gave, which leaves every handle
    /// into it dangling. It stays if code that went around the builder made something else use it.
    pub fn free(&self, owner: Region<'_>) {
        let tops = owner.blocks().flat_map(Block::ops);
        let ops = FxHashSet::from_iter(tops.flat_map(|op| iter::once(op).chain(op.descendants())));
        let blocks = Vec::from_iter(owner.blocks().chain(ops.iter().copied().flat_map(blocks_of)));
        if is_used_elsewhere(&ops, &blocks) {
            return;
        }
        let mut kept = self.kept.write().unwrap_or_else(PoisonError::into_inner);
        assert!(kept.regions.remove(&(owner.raw().ptr as usize)));
        blocks.iter().for_each(|block| _ = kept.blocks.remove(&(block.raw().ptr as usize)));
        self.is_in_use.store(!kept.regions.is_empty(), Ordering::Relaxed);
        // SAFETY: the region was kept here, so it has no other owner, and nothing outside uses it.
        unsafe { mlirRegionDestroy(owner.raw()) }
    }
}

fn new_region<'a>() -> Region<'a> {
    Region::wrap(melior::ir::Region::new().into_raw()).expect("a region was created")
}

/// Whether an operation other than `ops` uses one of their values, or one of `blocks`.
fn is_used_elsewhere<'a>(ops: &FxHashSet<Op<'a>>, blocks: &[Block<'a>]) -> bool {
    let arguments = blocks.iter().flat_map(|block| block.arguments());
    let values = ops.iter().flat_map(|op| op.results()).chain(arguments);
    let own_branches = ops.iter().flat_map(|op| op.successors()).count();
    values.flat_map(ValueExt::uses).any(|r#use| !ops.contains(&r#use.user))
        || blocks.iter().map(|block| block.predecessor_count()).sum::<usize>() != own_branches
}

/// Gives `ops` an argument of `home` for each value, and `home` for each block, outside `blocks`.
fn cut_loose<'a>(ops: &[Op<'a>], blocks: &FxHashSet<Block<'a>>, home: Block<'a>) {
    let mut stand_ins = FxHashMap::default();
    for &user in ops {
        for index in 0..user.operand_count() {
            let is_outside =
                |value: &Value<'a>| value.block().is_none_or(|at| !blocks.contains(&at));
            let Some(value) = user.operand(index).filter(is_outside) else { continue };
            let add = || home.add_argument(value.r#type(), value.location());
            Use { user, index }.set(*stand_ins.entry(value.key()).or_insert_with(add));
        }
        // SAFETY: the handles are live and each index is in range.
        unsafe {
            for index in 0..mlirOperationGetNumSuccessors(user.raw()) {
                let target = Block::wrap(mlirOperationGetSuccessor(user.raw(), index));
                if target.is_none_or(|target| !blocks.contains(&target)) {
                    mlirOperationSetSuccessor(user.raw(), index, home.raw());
                }
            }
        }
    }
}

impl Drop for Undone {
    fn drop(&mut self) {
        let kept = self.kept.get_mut().unwrap_or_else(PoisonError::into_inner);
        let regions = || kept.regions.iter().map(|&address| MlirRegion { ptr: address as *mut _ });
        // SAFETY: these regions have no other owner, and no handle outlives their context. One may
        // use another's values, so all let go before any is freed.
        unsafe {
            regions().for_each(|region| sys::maccRegionDropReferences(region));
            regions().for_each(|region| mlirRegionDestroy(region));
        }
    }
}

fn blocks_of(op: Op<'_>) -> impl Iterator<Item = Block<'_>> {
    op.regions().flat_map(Region::blocks)
}

fn values_of(op: Op<'_>) -> impl Iterator<Item = Value<'_>> {
    op.results().chain(blocks_of(op).flat_map(Block::arguments))
}

impl<'a> Op<'a> {
    /// Takes `ops` out of their blocks, along with whatever uses their values. Handles stay live.
    pub(crate) fn undo_all(ops: Vec<Self>) {
        let Some(first) = ops.first() else { return };
        // SAFETY: the operation is live, so its context is.
        unsafe {
            context::with_raw(mlirOperationGetContext(first.raw()), |context| {
                let slots = context::installed::<Slots>(context);
                slots.expect("only an `Acc` changes IR").undone().take(ops);
            })
        }
    }

    /// An operation outside this one that uses a value from one of its regions.
    pub(crate) fn outside_user(self) -> Option<Self> {
        blocks_of(self).next()?;
        let nested = self.descendants();
        let inside = FxHashSet::from_iter(nested.iter().copied().chain([self]));
        let values = blocks_of(self).flat_map(Block::arguments);
        let uses = values.chain(nested.into_iter().flat_map(values_of)).flat_map(ValueExt::uses);
        uses.map(|r#use| r#use.user).find(|user| !inside.contains(user))
    }
}
