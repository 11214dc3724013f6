//! Lets a lowering reshape control flow that is made of blocks.
//!
//! No call here removes an argument, since safe code may hold it. A lowering adds a block with the
//! arguments that it wants, moves the operations there, and erases the old block.

use crate::{
    Error, Op, Result, Rewriter, Value,
    ffi::{Block, ValueExt},
};
use melior::ir::{Location, Type};
use std::iter;

impl<'a> Rewriter<'a> {
    /// Gives `block` one more argument, after those that it has.
    pub fn add_argument(
        &self,
        block: Block<'a>,
        r#type: Type<'a>,
        location: Location<'a>,
    ) -> Result<Value<'a>> {
        self.check_inner_block(block)?;
        self.acc().check_type(r#type)?;
        self.acc().check_context(location.context(), "location")?;
        Ok(block.add_argument(r#type, location))
    }

    /// Moves `block` to the end of a region of `to`, which must not be inside the block. When the
    /// lowering is done with the operation at hand, each branch must be in one region with its target.
    pub fn move_block(&self, block: Block<'a>, to: Op<'a>, region: usize) -> Result<()> {
        let from = self.check_inner_block(block)?;
        self.check_inside(to)?;
        let region = self.region_of(to, region)?;
        if iter::once(to).chain(to.ancestors()).any(|op| op.block() == Some(block)) {
            return Err(Error::invalid("a block cannot move into itself").at(to.location()));
        }
        block.move_to_end_of(region);
        let mut log = self.log.borrow_mut();
        log.rewired.extend([from, to]);
        log.changed.push(to);
        Ok(())
    }

    /// Erases a block that is empty, that no branch leads to, and whose arguments are unused.
    pub fn erase_block(&self, block: Block<'a>) -> Result<()> {
        let owner = self.check_inner_block(block)?;
        if block.first().is_some()
            || block.predecessor_count() > 0
            || block.arguments().into_iter().any(ValueExt::is_used)
        {
            return Err(Error::invalid("the block is still in use").at(owner.location()));
        }
        self.log.borrow_mut().erased.insert(self.acc().undone().retire_block(block));
        Ok(())
    }

    /// Also refuses the module's own block, which must stay as it is. Returns the block's owner.
    fn check_inner_block(&self, block: Block<'a>) -> Result<Op<'a>> {
        let owner = self.check_block(Some(block))?;
        self.check_inside(owner).map(|()| owner)
    }
}
