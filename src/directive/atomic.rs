//! `acc.atomic`.

use crate::{Builder, Op, Result, Value, Variable};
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
    pub fn atomic_read(
        &self,
        source: impl Into<Variable<'a>>,
        destination: Value<'a>,
    ) -> Result<Op<'a>> {
        let source: Variable = source.into();
        self.verified(|| {
            let read = self.op("acc.atomic.read").operands(&[source.value, destination]);
            read.type_attribute("element_type", self.pointee(&source)?).build()
        })
    }

    /// Atomically stores `value` to the scalar `target`.
    pub fn atomic_write(
        &self,
        target: impl Into<Variable<'a>>,
        value: Value<'a>,
    ) -> Result<Op<'a>> {
        self.verified(|| {
            self.op("acc.atomic.write").operands(&[target.into().value, value]).build()
        })
    }

    /// Atomically replaces the scalar `target` by what `update` makes of its value.
    pub fn atomic_update(
        &self,
        target: impl Into<Variable<'a>>,
        update: impl FnOnce(&Self, Value<'a>) -> Result<Value<'a>>,
    ) -> Result<Op<'a>> {
        let target: Variable = target.into();
        self.verified(|| {
            let op = self.op("acc.atomic.update").operands(&[target.value]).regions(1).build()?;
            let (inside, old) = self.add_block(op, 0, &[self.pointee(&target)?])?;
            inside.op("acc.yield").operands(&[update(&inside, old[0])?]).build()?;
            Ok(op)
        })
    }

    /// Like [`Self::atomic_update`], but also stores the old or new value to `destination`.
    pub fn atomic_capture(
        &self,
        target: impl Into<Variable<'a>>,
        capture: Capture,
        destination: Value<'a>,
        update: impl FnOnce(&Self, Value<'a>) -> Result<Value<'a>>,
    ) -> Result<Op<'a>> {
        let target: Variable = target.into();
        self.verified(|| {
            let op = self.op("acc.atomic.capture").regions(1).build()?;
            let (inside, _) = self.open_block(op, &[], "acc.terminator")?;
            let update = inside.atomic_update(target.clone(), update)?;
            let reader =
                if capture == Capture::Old { inside.moved_to(update.before()) } else { inside };
            reader.atomic_read(target, destination)?;
            Ok(op)
        })
    }

    fn pointee(&self, variable: &Variable<'a>) -> Result<Type<'a>> {
        self.acc().pointer_like(variable.value.r#type())?.with_pointee(variable.pointee)?.pointee()
    }
}
