//! The directives that are about queues and devices, and `cache`.

use super::{DeviceType, Directive, Modifiers};
use crate::{
    Builder, Error, Op, Result, Value, Variable,
    dialect::{ControlOp, DeviceClauses, Group, Kind},
};

/// The kind of a [`Directive`] that is `wait`, `init`, `shutdown` or `set`.
#[derive(Default)]
pub struct Control<'a> {
    device_number: Option<Value<'a>>,
    default_async: Option<Value<'a>>,
}

impl<'a> Builder<'a> {
    /// Starts `acc.wait`, for the given queues or else for all.
    pub fn wait(&self, queues: &[Value<'a>]) -> Directive<'a, Control<'a>> {
        Directive::new(self, Kind::Wait, Control::default()).wait(queues)
    }

    /// Starts `acc.init`.
    pub fn init(&self) -> Directive<'a, Control<'a>> {
        Directive::new(self, Kind::Init, Control::default())
    }

    /// Starts `acc.shutdown`.
    pub fn shutdown(&self) -> Directive<'a, Control<'a>> {
        Directive::new(self, Kind::Shutdown, Control::default())
    }

    /// Starts `acc.set`, which chooses the current device or the default queue.
    #[doc(alias = "set")]
    pub fn set_directive(&self) -> Directive<'a, Control<'a>> {
        Directive::new(self, Kind::Set, Control::default())
    }

    /// Inserts `acc.cache`, a hint that the loop around it reuses a variable or a section. The one
    /// modifier that it takes is [`Modifiers::READ_ONLY`].
    ///
    /// # Errors
    /// [Those of every directive](super#errors).
    pub fn cache(&self, modifiers: Modifiers, variable: impl Into<Variable<'a>>) -> Result<Op<'a>> {
        let variable = variable.into();
        self.verified(|| {
            if !Modifiers::READ_ONLY.contains(modifiers) {
                return Err(Error::invalid("`acc.cache` takes no modifier but `readonly`"));
            }
            self.acc().check_section(&variable)?;
            let op = self.acc().mapping(&variable)?.enter(self, Kind::Cache)?.op;
            modifiers.set_on(self.acc(), op);
            Ok(op)
        })
    }
}

impl<'a> Directive<'a, Control<'a>> {
    /// Adds `device_num` to `init`, `shutdown` or `set`.
    pub fn device_number(mut self, number: Value<'a>) -> Self {
        self.kind.device_number = Some(number);
        self
    }

    /// Adds `default_async` to `set`.
    pub fn default_async(mut self, queue: Value<'a>) -> Self {
        self.kind.default_async = Some(queue);
        self
    }

    /// Inserts the directive.
    ///
    /// # Errors
    /// [Those of every directive](super#errors).
    pub fn build(self) -> Result<Op<'a>> {
        let Control { device_number, default_async } = &self.kind;
        let devices: Vec<DeviceType> = self.by_device[1..].iter().map(|pair| pair.0).collect();
        self.builder.verified(|| {
            self.check_clauses()?;
            if device_number.is_some() && self.op == Kind::Wait {
                return self.refuse("device_num");
            }
            if default_async.is_some() && self.op != Kind::Set {
                return self.refuse("default_async");
            }
            if devices.len() > 1 && self.op == Kind::Set {
                return Err(Error::invalid("`acc.set` takes one type of device"));
            }
            let groups = [
                (Group::DeviceNumber, device_number.as_slice()),
                (Group::DefaultAsync, default_async.as_slice()),
                (Group::Condition, self.condition.as_slice()),
            ];
            let op = ControlOp::build(&self.builder, self.op, &groups, &devices)?.op;
            DeviceClauses::write(self.builder.acc(), op, &self.by_device).map(|()| op)
        })
    }
}
