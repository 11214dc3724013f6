//! Lets a lowering copy and replace operations other than the one at hand.

use super::lowering::replace_results;
use crate::{Builder, Op, Result, Rewriter, Value};

impl<'a> Rewriter<'a> {
    /// Like [`Self::copy`], but where another builder inserts.
    pub fn copy_with(&self, builder: &Builder<'a>, op: Op<'a>) -> Result<Op<'a>> {
        self.acc().check_op(op)?;
        builder.insert(op.copy())
    }

    /// Takes out an operation that the lowering is done with, with `values` for its results. Given
    /// none, it takes their users along. Handles to it can still be read, as to what was undone.
    pub fn replace(&self, op: Op<'a>, values: &[Value<'a>]) -> Result<()> {
        self.check_inside(op)?;
        if !values.is_empty() {
            replace_results(&self.acc().builder_before(op)?, op, values)?;
        }
        Op::undo_all(vec![op]);
        Ok(())
    }
}
