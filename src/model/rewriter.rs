//! The changes in place that a lowering may make to an operation.

use crate::{
    Builder, Error, ErrorKind, Op, Result, Value,
    ffi::{Block, Region, Use},
};
use melior::ir::{Attribute, AttributeLike};
use rustc_hash::FxHashSet;
use std::{cell::RefCell, iter, ops::Deref};

/// A [`Builder`] that can also change, move and erase the operations in a module; see
/// [`Lowering::rewrite_op`](crate::Lowering::rewrite_op).
///
/// The IR may be invalid between two calls: the module is verified once the whole lowering is done,
/// and is restored if that fails. What is erased is kept until then, so its handles can still be
/// read, but every call that would build on them fails.
///
/// # Errors
///
/// Each method gives [`ErrorKind::InvalidArgument`] for an operation that is erased or outside the
/// module, or for an operand, group or region that it lacks, and [`ErrorKind::WrongContext`] for
/// another context's handle.
pub struct Rewriter<'a> {
    builder: Builder<'a>,
    module: Op<'a>,
    pub(super) log: RefCell<Log<'a>>,
}

/// What one call of a lowering did, for the checks that follow it.
#[derive(Default)]
pub(super) struct Log<'a> {
    /// The operations that were moved, or given an operand or a region.
    pub changed: Vec<Op<'a>>,
    /// The operations in whose regions a branch may now lead to another region.
    pub rewired: FxHashSet<Op<'a>>,
    /// The regions that keep what was erased.
    pub erased: FxHashSet<Region<'a>>,
}

impl<'a> Deref for Rewriter<'a> {
    type Target = Builder<'a>;

    fn deref(&self) -> &Builder<'a> {
        &self.builder
    }
}

impl<'a> Rewriter<'a> {
    pub(super) fn new(builder: Builder<'a>, module: Op<'a>) -> Self {
        Self { builder, module, log: RefCell::default() }
    }

    /// Checks what cannot wait for the verifier. Returns the regions that keep what was erased, which
    /// the caller frees once it holds no handle into them.
    pub(super) fn finish(self) -> Result<FxHashSet<Region<'a>>> {
        let (acc, Log { changed, rewired, erased }) = (self.acc(), self.log.take());
        // A failed build takes the users of its values along, and cannot give back what they were.
        let is_erased = |op| outermost_region(op).is_some_and(|region| erased.contains(&region));
        if let Some(op) = changed.into_iter().find(|&op| acc.is_undone(op) && !is_erased(op)) {
            let message =
                format!("`{}` was changed in place by a build that then failed", op.name());
            return Err(Error::new(ErrorKind::Model, message));
        }
        // The next step may free either region, and the branch would then dangle.
        let owners = rewired.into_iter().filter(|&owner| !acc.is_undone(owner));
        if let Some(branch) = owners.flat_map(Op::children).find(|&op| leaves_its_region(op)) {
            let message = format!("`{}` was left with a branch to another region", branch.name());
            return Err(Error::new(ErrorKind::Model, message).at(branch.location()));
        }
        Ok(erased)
    }

    /// Refuses an operation outside the module, since only the module is restored on failure.
    pub(crate) fn check_inside(&self, op: Op<'a>) -> Result<()> {
        self.acc().check_op(op)?;
        if op.ancestors().any(|ancestor| ancestor == self.module) {
            return Ok(());
        }
        Err(Error::invalid(format!("`{}` is not inside the module", op.name())).at(op.location()))
    }

    /// Like [`Self::check_inside`], for a block, which may be the module's own. Returns its owner.
    pub(super) fn check_block(&self, block: Option<Block<'a>>) -> Result<Op<'a>> {
        let outside = || Error::invalid("the block is erased, or is not inside the module");
        let owner = block.and_then(Block::parent).ok_or_else(outside)?;
        if owner != self.module {
            self.check_inside(owner)?;
        }
        Ok(owner)
    }

    /// Sets an inherent or discardable attribute.
    pub fn set_attribute(
        &self,
        op: Op<'a>,
        name: &str,
        value: impl Into<Attribute<'a>>,
    ) -> Result<()> {
        let value = value.into();
        self.check_inside(op)?;
        self.acc().check_context(value.context(), "attribute")?;
        op.set_attribute(name, value);
        Ok(())
    }

    /// Removes an attribute, if `op` has it.
    pub fn remove_attribute(&self, op: Op<'a>, name: &str) -> Result<()> {
        self.check_inside(op).map(|()| op.remove_attribute(name))
    }

    /// Replaces one operand.
    pub fn set_operand(&self, op: Op<'a>, index: usize, value: Value<'a>) -> Result<()> {
        self.check_inside(op)?;
        self.acc().check_value(value)?;
        op.operand(index).ok_or_else(|| missing(op, "operand", index))?;
        Use { user: op, index }.set(value);
        self.log.borrow_mut().changed.push(op);
        Ok(())
    }

    /// Replaces one group of operands of an operation that has `operandSegmentSizes`.
    pub fn set_operand_group(&self, op: Op<'a>, group: usize, values: &[Value<'a>]) -> Result<()> {
        self.check_inside(op)?;
        values.iter().try_for_each(|&value| self.acc().check_value(value))?;
        let sizes = op.group_sizes();
        if group >= sizes.len() || !op.fits_groups(&sizes) {
            return Err(missing(op, "operand group", group));
        }
        op.set_operand_group(group, values);
        self.log.borrow_mut().changed.push(op);
        Ok(())
    }

    /// Moves the blocks of a region of `from` to an empty region of `to`, which is not in `from`.
    pub fn move_region(
        &self,
        from: Op<'a>,
        source: usize,
        to: Op<'a>,
        target: usize,
    ) -> Result<()> {
        self.check_inside(from)?;
        self.check_inside(to)?;
        let (source, target) = (self.region_of(from, source)?, self.region_of(to, target)?);
        if target.entry().is_some() || to == from || to.ancestors().any(|op| op == from) {
            let message = "a region moves only to an empty one outside its own operation";
            return Err(Error::invalid(message).at(to.location()));
        }
        target.take_body(source);
        self.log.borrow_mut().changed.push(to);
        Ok(())
    }
}

fn missing(op: Op<'_>, part: &str, index: usize) -> Error {
    Error::invalid(format!("`{}` has no {part} {index}", op.name())).at(op.location())
}

fn outermost_region(op: Op<'_>) -> Option<Region<'_>> {
    iter::once(op).chain(op.ancestors()).last()?.block()?.region()
}

fn leaves_its_region(branch: Op<'_>) -> bool {
    branch.successors().any(|target| target.region() != branch.block().and_then(Block::region))
}
