//! The changes in place that a lowering may make.

use crate::{Builder, Error, ErrorKind, Op, Result, Value, ffi::Use};
use melior::ir::{Attribute, AttributeLike};
use std::{cell::RefCell, ops::Deref};

/// A [`Builder`] that can also change the operations in a module; see
/// [`Lowering::rewrite_op`](crate::Lowering::rewrite_op). The module is verified once the whole
/// lowering is done.
///
/// # Errors
///
/// Each method gives [`ErrorKind::InvalidArgument`] for an operation outside the module, or for an
/// operand, group or region that it lacks, and [`ErrorKind::WrongContext`] for another context's handle.
pub struct Rewriter<'a> {
    builder: Builder<'a>,
    module: Op<'a>,
    /// The operations that were given an operand or a region.
    changed: RefCell<Vec<Op<'a>>>,
}

impl<'a> Deref for Rewriter<'a> {
    type Target = Builder<'a>;

    fn deref(&self) -> &Builder<'a> {
        &self.builder
    }
}

impl<'a> Rewriter<'a> {
    pub(super) fn new(builder: Builder<'a>, module: Op<'a>) -> Self {
        Self { builder, module, changed: RefCell::default() }
    }

    /// A failed build takes the users of its values along, and cannot give back what they were.
    pub(super) fn finish(self) -> Result<()> {
        let Some(op) = self.changed.take().into_iter().find(|&op| self.acc().is_undone(op)) else {
            return Ok(());
        };
        let message = format!("`{}` was changed in place by a build that then failed", op.name());
        Err(Error::new(ErrorKind::Model, message))
    }

    /// Only what is inside the module is restored if the lowering fails.
    pub(crate) fn check_inside(&self, op: Op<'a>) -> Result<()> {
        self.acc().check_op(op)?;
        if op.ancestors().any(|ancestor| ancestor == self.module) {
            return Ok(());
        }
        Err(Error::invalid(format!("`{}` is not inside the module", op.name())).at(op.location()))
    }

    /// Inserts a copy of `op`, regions included.
    pub fn copy(&self, op: Op<'a>) -> Result<Op<'a>> {
        self.acc().check_op(op)?;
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
        self.changed.borrow_mut().push(op);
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
        self.changed.borrow_mut().push(op);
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
        self.changed.borrow_mut().push(to);
        Ok(())
    }
}

fn missing(op: Op<'_>, part: &str, index: usize) -> Error {
    Error::invalid(format!("`{}` has no {part} {index}", op.name())).at(op.location())
}
