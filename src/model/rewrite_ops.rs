//! Lets a lowering copy, move, replace and erase operations other than the one at hand.

use super::lowering::replace_results;
use crate::{Builder, Error, Op, Result, Rewriter, Value, ffi::ValueExt};
use std::iter;

impl<'a> Rewriter<'a> {
    /// Inserts a copy of `op`, regions included.
    pub fn copy(&self, op: Op<'a>) -> Result<Op<'a>> {
        self.copy_with(self, op)
    }

    /// Like [`Self::copy`], but where another builder inserts.
    pub fn copy_with(&self, builder: &Builder<'a>, op: Op<'a>) -> Result<Op<'a>> {
        self.acc().check_op(op)?;
        builder.insert(op.copy()).inspect(|&copy| self.note_branch(copy))
    }

    /// Moves `op`, regions included, to where `builder` inserts. That must not be inside `op`.
    pub fn move_op(&self, op: Op<'a>, builder: &Builder<'a>) -> Result<()> {
        self.check_inside(op)?;
        let owner = self.check_block(Some(builder.position().block()))?;
        self.acc().check_position(builder.position())?;
        if iter::once(owner).chain(owner.ancestors()).any(|around| around == op) {
            return Err(Error::invalid("an operation cannot move into itself").at(op.location()));
        }
        op.move_to(builder.position());
        self.note_branch(op);
        self.log.borrow_mut().changed.push(op);
        Ok(())
    }

    /// Has [`Self::finish`] check where `op` leads, if it is a branch.
    fn note_branch(&self, op: Op<'a>) {
        if op.successors().next().is_some() && self.check_inside(op).is_ok() {
            self.log.borrow_mut().rewired.extend(op.parent());
        }
    }

    /// Makes each user of `value` use `replacement` instead.
    pub fn replace_uses(&self, value: Value<'a>, replacement: Value<'a>) -> Result<()> {
        self.check_block(value.block())?;
        self.acc().check_value(replacement)?;
        // A detached user has an owner in Rust, which may drop it before the log is read.
        let users = value.uses().into_iter().map(|r#use| r#use.user);
        self.log.borrow_mut().changed.extend(users.filter(|&user| self.check_inside(user).is_ok()));
        value.replace_with(replacement);
        Ok(())
    }

    /// Erases an operation, with `values` for its results. Given none, it takes their users along.
    pub fn replace(&self, op: Op<'a>, values: &[Value<'a>]) -> Result<()> {
        self.check_inside(op)?;
        if !values.is_empty() {
            replace_results(&self.acc().builder_before(op)?, op, values)?;
        }
        self.log.borrow_mut().erased.insert(self.acc().undone().retire(op));
        Ok(())
    }

    /// Erases an operation, regions included. It is an error if another still uses one of its values.
    pub fn erase(&self, op: Op<'a>) -> Result<()> {
        self.check_inside(op)?;
        let user = op.results().flat_map(ValueExt::uses).map(|r#use| r#use.user).next();
        if let Some(user) = user.or_else(|| op.outside_user()) {
            let message = format!("`{}` is still used by `{}`", op.name(), user.name());
            return Err(Error::invalid(message).at(op.location()));
        }
        self.log.borrow_mut().erased.insert(self.acc().undone().retire(op));
        Ok(())
    }
}
