//! Blocks, regions, and positions in them.

use super::{Op, Value, sys};
use melior::ir::{BlockRef, Location, Type, TypeLike};
use mlir_sys::*;
use std::{ffi::c_void, iter, marker::PhantomData, ptr};

/// A read-only handle to a block; see [`Op::blocks_in`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block<'a>(*mut c_void, PhantomData<&'a ()>);

impl<'a> Block<'a> {
    pub(super) fn wrap(raw: MlirBlock) -> Option<Self> {
        (!raw.ptr.is_null()).then_some(Self(raw.ptr, PhantomData))
    }

    pub(super) fn raw(self) -> MlirBlock {
        MlirBlock { ptr: self.0 }
    }

    pub(crate) fn of(block: &'a melior::ir::Block<'_>) -> Self {
        Self(block.to_raw().ptr, PhantomData)
    }

    pub(crate) fn from_ref(block: BlockRef<'_, 'a>) -> Self {
        Self(melior::ir::Block::to_raw(&block).ptr, PhantomData)
    }

    pub(crate) fn as_ref(self) -> BlockRef<'a, 'a> {
        // SAFETY: the block is live.
        unsafe { BlockRef::from_raw(self.raw()) }
    }

    /// Its arguments, in order.
    pub fn arguments(self) -> Vec<Value<'a>> {
        // SAFETY: the block is live and each index is in range.
        unsafe {
            (0..mlirBlockGetNumArguments(self.raw()))
                .map(|index| Value::from_raw(mlirBlockGetArgument(self.raw(), index)))
                .collect()
        }
    }

    pub(crate) fn add_argument(self, r#type: Type<'a>, location: Location<'a>) -> Value<'a> {
        // SAFETY: the handles are live.
        unsafe {
            Value::from_raw(mlirBlockAddArgument(self.raw(), r#type.to_raw(), location.to_raw()))
        }
    }

    /// Replaces the arguments by `values`, one each, and removes them.
    pub(crate) fn bind_arguments(self, values: &[Value<'a>]) {
        let arguments = self.arguments();
        assert_eq!(arguments.len(), values.len());
        for (index, &argument) in arguments.iter().enumerate().rev() {
            super::ValueExt::replace_with(argument, values[index]);
            // SAFETY: the index is in range and the argument has no uses left.
            unsafe { mlirBlockEraseArgument(self.raw(), index as u32) }
        }
    }

    /// Removes the first `count` arguments, which must be unused.
    pub(crate) fn erase_leading_arguments(self, count: usize) {
        assert!(
            !self.arguments()[..count].iter().any(|&argument| super::ValueExt::is_used(argument))
        );
        for index in (0..count).rev() {
            // SAFETY: the index is in range and the argument has no uses.
            unsafe { mlirBlockEraseArgument(self.raw(), index as u32) }
        }
    }

    /// Its first operation.
    pub fn first(self) -> Option<Op<'a>> {
        // SAFETY: the block is live.
        Op::wrap(unsafe { mlirBlockGetFirstOperation(self.raw()) })
    }

    /// Its last operation, which in valid IR is its terminator if it needs one.
    pub fn last(self) -> Option<Op<'a>> {
        // SAFETY: the block is live.
        Op::wrap(unsafe { sys::maccBlockLastOperation(self.raw()) })
    }

    /// Its operations, in order. The iterator stays one step ahead, so the current operation may be
    /// moved or erased.
    pub fn ops(self) -> impl Iterator<Item = Op<'a>> {
        iter::successors(self.first(), |op| op.next())
    }

    /// The block after it in its region.
    pub fn next(self) -> Option<Self> {
        // SAFETY: the block is live and in a region.
        self.region().and_then(|_| Self::wrap(unsafe { mlirBlockGetNextInRegion(self.raw()) }))
    }

    /// The blocks that it may branch to.
    pub fn successors(self) -> impl Iterator<Item = Self> {
        self.last().into_iter().flat_map(Op::successors)
    }

    /// Moves the block to the end of `region`, which must not be inside it.
    pub(crate) fn move_to_end_of(self, region: Region<'a>) {
        // SAFETY: the handles are live, and once detached the block has no other owner.
        unsafe {
            mlirBlockDetach(self.raw());
            mlirRegionAppendOwnedBlock(region.raw(), self.raw());
        }
    }

    /// Frees `blocks`, which nothing but they themselves may use.
    pub(crate) fn erase_all(blocks: &[Self]) {
        let owner = melior::ir::Region::new();
        let region = Region(melior::ir::RegionLike::to_raw(&owner).ptr, PhantomData);
        blocks.iter().for_each(|block| block.move_to_end_of(region));
        let own_branches = blocks.iter().flat_map(|block| block.successors());
        let own_branches = own_branches.filter(|target| target.region() == Some(region)).count();
        assert_eq!(
            blocks.iter().map(|block| block.predecessor_count()).sum::<usize>(),
            own_branches
        );
    }

    /// How many branches lead to it.
    pub(crate) fn predecessor_count(self) -> usize {
        // SAFETY: the block is live.
        unsafe { mlirBlockGetNumPredecessors(self.raw()) as usize }
    }

    pub(crate) fn region(self) -> Option<Region<'a>> {
        // SAFETY: the block is live.
        Region::wrap(unsafe { mlirBlockGetParentRegion(self.raw()) })
    }

    /// The operation whose region holds it.
    pub fn parent(self) -> Option<Op<'a>> {
        self.region()?.parent()
    }

    pub(crate) fn start(self) -> Position<'a> {
        Position { block: self, before: self.first() }
    }

    pub(crate) fn end(self) -> Position<'a> {
        Position { block: self, before: None }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Region<'a>(*mut c_void, PhantomData<&'a ()>);

impl<'a> Region<'a> {
    pub(super) fn wrap(raw: MlirRegion) -> Option<Self> {
        (!raw.ptr.is_null()).then_some(Self(raw.ptr, PhantomData))
    }

    pub(super) fn raw(self) -> MlirRegion {
        MlirRegion { ptr: self.0 }
    }

    pub fn entry(self) -> Option<Block<'a>> {
        // SAFETY: the region is live.
        Block::wrap(unsafe { mlirRegionGetFirstBlock(self.raw()) })
    }

    pub fn blocks(self) -> impl Iterator<Item = Block<'a>> {
        iter::successors(self.entry(), |block| block.next())
    }

    pub fn parent(self) -> Option<Op<'a>> {
        // SAFETY: the region is live.
        Op::wrap(unsafe { sys::maccRegionParentOperation(self.raw()) })
    }

    pub fn add_block(self) -> Block<'a> {
        // SAFETY: the region is live and takes ownership of a new block.
        unsafe {
            let block = mlirBlockCreate(0, ptr::null(), ptr::null());
            mlirRegionAppendOwnedBlock(self.raw(), block);
            Block(block.ptr, PhantomData)
        }
    }

    /// Erases this region's blocks and moves those of `source` in.
    pub fn take_body(self, source: Self) {
        assert!(self != source);
        // SAFETY: the regions are live and distinct.
        unsafe { mlirRegionTakeBody(self.raw(), source.raw()) }
    }

    /// Erases all that it holds, whose values nothing outside may use.
    pub fn clear(self) {
        let empty = melior::ir::Region::new();
        self.take_body(Self(melior::ir::RegionLike::to_raw(&empty).ptr, PhantomData));
    }

    /// Lends `use_copy` a copy of this region that no operation owns. Blocks and operations that
    /// are still in the copy afterwards are erased.
    pub fn with_copy<T>(self, use_copy: impl FnOnce(Self) -> T) -> T {
        let owner = melior::ir::Region::new();
        let copy = Self(melior::ir::RegionLike::to_raw(&owner).ptr, PhantomData);
        // SAFETY: both regions are live and the target is empty.
        unsafe { sys::maccRegionClone(self.raw(), copy.raw()) };
        use_copy(copy)
    }

    /// Whether two regions that use nothing from outside differ in locations at most.
    pub fn is_equivalent_to(self, other: Self) -> bool {
        let ops = |region: Self| {
            region
                .blocks()
                .flat_map(Block::ops)
                .flat_map(|op| iter::once(op).chain(op.descendants()))
        };
        // SAFETY: both regions are live, and in equivalent ones the operations' names match in order.
        unsafe {
            // MLIR takes the properties of run-time operations, which have none, as always unequal.
            sys::maccRegionsAreEquivalent(self.raw(), other.raw())
                && iter::zip(ops(self), ops(other)).all(|(first, second)| {
                    sys::maccOperationsHaveEqualProperties(first.raw(), second.raw())
                })
        }
    }
}

/// Ahead of `before`, or the end of `block`.
#[derive(Clone, Copy)]
pub struct Position<'a> {
    pub(super) block: Block<'a>,
    pub(super) before: Option<Op<'a>>,
}

impl<'a> Position<'a> {
    pub fn block(self) -> Block<'a> {
        self.block
    }

    /// False once the operation that the position hangs on has left the block.
    pub fn exists(self) -> bool {
        self.before.is_none_or(|op| op.block() == Some(self.block))
    }

    pub fn previous(self) -> Option<Op<'a>> {
        self.before.map_or_else(|| self.block.last(), Op::previous)
    }

    /// The operations between `previous`, an earlier result of [`Self::previous`], and here.
    pub fn ops_after(self, previous: Option<Op<'a>>) -> Vec<Op<'a>> {
        if !self.exists() || previous.is_some_and(|op| op.block() != Some(self.block)) {
            return Vec::new();
        }
        iter::successors(previous.map_or_else(|| self.block.first(), Op::next), |op| op.next())
            .take_while(|&op| Some(op) != self.before)
            .collect()
    }

    /// Undoes what [`Self::ops_after`] finds; see [`Op::undo_all`].
    pub fn erase_after(self, previous: Option<Op<'a>>) {
        Op::undo_all(self.ops_after(previous));
    }

    pub(super) fn raw(self, location: Location<'a>) -> sys::MaccPosition {
        sys::MaccPosition {
            block: self.block.raw(),
            before: self.before.map_or(MlirOperation { ptr: ptr::null_mut() }, Op::raw),
            location: location.to_raw(),
        }
    }
}
