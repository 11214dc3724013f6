//! The changes in place that a lowering may make.

use crate::{Builder, Error, Op, Result, Value, ffi::Use};
use melior::ir::{Attribute, AttributeLike};
use std::ops::Deref;

/// A [`Builder`] that can also change operations; see
/// [`Lowering::rewrite_op`](crate::Lowering::rewrite_op). The module is verified once the whole
/// lowering is done.
pub struct Rewriter<'a>(Builder<'a>);

impl<'a> Deref for Rewriter<'a> {
    type Target = Builder<'a>;

    fn deref(&self) -> &Builder<'a> {
        &self.0
    }
}

impl<'a> Rewriter<'a> {
    pub(super) fn new(builder: Builder<'a>) -> Self {
        Self(builder)
    }

    /// Inserts a copy of `op`, regions included.
    pub fn copy(&self, op: Op<'a>) -> Result<Op<'a>> {
        self.insert(op.copy())
    }

    /// Sets an inherent or discardable attribute.
    pub fn set_attribute(
        &self,
        op: Op<'a>,
        name: &str,
        value: impl Into<Attribute<'a>>,
    ) -> Result<()> {
        let value = value.into();
        self.acc().check_op(op)?;
        self.acc().check_context(value.context(), "attribute")?;
        op.set_attribute(name, value);
        Ok(())
    }

    /// Removes an attribute, if `op` has it.
    pub fn remove_attribute(&self, op: Op<'a>, name: &str) -> Result<()> {
        self.acc().check_op(op).map(|()| op.remove_attribute(name))
    }

    /// Replaces one operand.
    pub fn set_operand(&self, op: Op<'a>, index: usize, value: Value<'a>) -> Result<()> {
        self.acc().check_op(op)?;
        self.acc().check_value(value)?;
        op.operand(index).ok_or_else(|| missing(op, "operand", index))?;
        Use { user: op, index }.set(value);
        Ok(())
    }

    /// Replaces one group of operands of an operation that has `operandSegmentSizes`.
    pub fn set_operand_group(&self, op: Op<'a>, group: usize, values: &[Value<'a>]) -> Result<()> {
        self.acc().check_op(op)?;
        values.iter().try_for_each(|&value| self.acc().check_value(value))?;
        op.group_sizes().get(group).ok_or_else(|| missing(op, "operand group", group))?;
        op.set_operand_group(group, values);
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
        self.acc().check_op(from)?;
        self.acc().check_op(to)?;
        let (source, target) = (self.region_of(from, source)?, self.region_of(to, target)?);
        if target.entry().is_some() || to == from || to.ancestors().any(|op| op == from) {
            let message = "a region moves only to an empty one outside its own operation";
            return Err(Error::invalid(message).at(to.location()));
        }
        target.take_body(source);
        Ok(())
    }
}

fn missing(op: Op<'_>, part: &str, index: usize) -> Error {
    Error::invalid(format!("`{}` has no {part} {index}", op.name())).at(op.location())
}
