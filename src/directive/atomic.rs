//! `acc.atomic`.

use crate::{
    Builder, Op, Result, Value, Variable,
    dialect::{AtomicOp, Group, Kind},
};
use melior::ir::{Type, ValueLike};

/// Which value [`Builder::atomic_capture`] keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Capture {
    /// The one before the update.
    Old,
    /// The one after it.
    New,
}

impl<'a> Builder<'a> {
    /// Atomically reads the scalar `source`, and stores it to `destination`.
    ///
    /// # Errors
    /// [`NoModel`](crate::ErrorKind::NoModel) unless the variable is pointer-like, or
    /// [`InvalidIr`](crate::ErrorKind::InvalidIr) if the types do not agree.
    pub fn atomic_read(
        &self,
        source: impl Into<Variable<'a>>,
        destination: Value<'a>,
    ) -> Result<Op<'a>> {
        let source: Variable = source.into();
        self.verified(|| {
            AtomicOp::build_read(self, source.value, destination, self.pointee(&source)?)
        })
    }

    /// Atomically stores `value` to the scalar `target`.
    ///
    /// # Errors
    /// [`NoModel`](crate::ErrorKind::NoModel) unless the variable is pointer-like, or
    /// [`InvalidIr`](crate::ErrorKind::InvalidIr) if the types do not agree.
    pub fn atomic_write(
        &self,
        target: impl Into<Variable<'a>>,
        value: Value<'a>,
    ) -> Result<Op<'a>> {
        self.verified(|| {
            let target = [target.into().value];
            Kind::AtomicWrite
                .start(self, &[(Group::Variable, &target), (Group::Stored, &[value])])
                .build()
        })
    }

    /// Atomically replaces the scalar `target` by what `update` makes of its value.
    ///
    /// # Errors
    /// Those of `update`, [`NoModel`](crate::ErrorKind::NoModel) unless the variable is
    /// pointer-like, and [`InvalidIr`](crate::ErrorKind::InvalidIr) if the types do not agree.
    pub fn atomic_update(
        &self,
        target: impl Into<Variable<'a>>,
        update: impl FnOnce(&Self, Value<'a>) -> Result<Value<'a>>,
    ) -> Result<Op<'a>> {
        let target: Variable = target.into();
        self.verified(|| {
            let op = Kind::AtomicUpdate
                .start(self, &[(Group::Variable, &[target.value])])
                .regions(1)
                .build()?;
            let (inside, old) = self.add_block(op, 0, &[self.pointee(&target)?])?;
            let new = update(&inside, old[0])?;
            self.close_body(op.region(0), Kind::Yield.name(), &[new])?;
            Ok(op)
        })
    }

    /// Like [`Self::atomic_update`], but also stores the old or new value to `destination`.
    ///
    /// # Errors
    /// Those of `update`, [`NoModel`](crate::ErrorKind::NoModel) unless the variable is
    /// pointer-like, and [`InvalidIr`](crate::ErrorKind::InvalidIr) if the types do not agree.
    pub fn atomic_capture(
        &self,
        target: impl Into<Variable<'a>>,
        capture: Capture,
        destination: Value<'a>,
        update: impl FnOnce(&Self, Value<'a>) -> Result<Value<'a>>,
    ) -> Result<Op<'a>> {
        let target: Variable = target.into();
        self.verified(|| {
            let op = Kind::AtomicCapture.start(self, &[]).regions(1).build()?;
            let (inside, _) = self.open_block(op, &[], Kind::Terminator.name())?;
            let update = inside.atomic_update(target.clone(), update)?;
            let reader =
                if capture == Capture::Old { inside.moved_to(update.before()) } else { inside };
            reader.atomic_read(target, destination)?;
            Ok(op)
        })
    }

    fn pointee(&self, variable: &Variable<'a>) -> Result<Type<'a>> {
        self.acc()
            .pointer_like(variable.value.r#type())?
            .with_pointee(self.acc().pointee_for(variable)?)?
            .pointee()
    }
}
