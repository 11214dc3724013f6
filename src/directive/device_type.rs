//! `device_type`, and the clauses of every kind of directive that may follow it.

use super::{DeviceType, Directive};
use crate::{
    Error, Result, Value, constant_integer,
    dialect::{self, DeviceClauses},
};

impl<'a, Kind> Directive<'a, Kind> {
    /// Adds `device_type`. The clauses up to the next one are for these devices alone, where they
    /// take the place of their like. As in a program, a clause that is the same for all devices,
    /// such as a data clause, must come first, or after `device_type([DeviceType::None])`.
    ///
    /// On `init`, `shutdown` and `set`, it says which devices the directive is about.
    pub fn device_type(mut self, devices: impl IntoIterator<Item = DeviceType>) -> Self {
        self.devices = devices.into_iter().collect();
        for &device in &self.devices {
            if self.by_device.iter().all(|&(known, _)| known != device) {
                self.by_device.push((device, DeviceClauses::default()));
            }
        }
        self
    }

    /// Adds `async`, on the given queue or the default one.
    pub fn asynchronous(self, queue: Option<Value<'a>>) -> Self {
        self.for_devices(|clauses| clauses.asynchronous = Some(queue))
    }

    /// Adds `wait`, for the given queues or else for all.
    pub fn wait(self, queues: &[Value<'a>]) -> Self {
        self.for_devices(|clauses| clauses.wait = Some(queues.to_vec()))
    }

    /// Gives `wait` a `devnum`. It must name some queues then.
    pub fn wait_device(self, number: Value<'a>) -> Self {
        self.for_devices(|clauses| {
            clauses.wait.get_or_insert_default();
            clauses.wait_device = Some(number);
        })
    }

    pub(super) fn for_devices(mut self, change: impl Fn(&mut DeviceClauses<'a>)) -> Self {
        let current = self.by_device.iter_mut().filter(|(device, _)| self.devices.contains(device));
        current.for_each(|(_, clauses)| change(clauses));
        self
    }

    /// Notes that a clause was added which cannot differ by device.
    pub(super) fn for_every_device(mut self, clause: &'static str) -> Self {
        if self.devices != [DeviceType::None] && self.op.takes_clauses() {
            self.misplaced.get_or_insert(clause);
        }
        self
    }

    pub(super) fn check_device_clauses(&self) -> Result<()> {
        use dialect::Kind::*;
        if self.by_device.len() > 1
            && matches!(self.op, EnterData | ExitData | HostData | Declare | Wait)
        {
            return self.refuse("device_type");
        }
        if let Some(clause) = self.misplaced {
            return Err(Error::invalid(format!("{clause} cannot follow `device_type`")));
        }
        for (_, clauses) in &self.by_device {
            clauses.stray_on(self.op).map_or(Ok(()), |clause| self.refuse(clause))?;
            clauses.values().try_for_each(|value| self.builder.acc().check_value(value))?;
            complaint_about(clauses, self.op).map_or(Ok(()), |text| Err(Error::invalid(text)))?;
        }
        Ok(())
    }
}

/// What is wrong with `clauses`, among the rules that MLIR's verifier does not check.
fn complaint_about(clauses: &DeviceClauses<'_>, kind: dialect::Kind) -> Option<&'static str> {
    let gang = clauses.gang.unwrap_or_default();
    let mut sizes = clauses.tile.iter().copied().chain(gang.chunk).flatten();
    if gang.dimension.is_some_and(|dimension| !(1..=3).contains(&dimension)) {
        Some("the dimension of `gang` is 1, 2 or 3")
    } else if sizes.any(|size| constant_integer(size).is_some_and(|size| size < 1)) {
        Some("the size of a tile or of a gang's chunk is positive")
    } else if clauses.num_gangs.len() > if kind == dialect::Kind::Parallel { 3 } else { 1 } {
        Some("`num_gangs` has up to three dimensions on `parallel`, and one on `kernels`")
    } else if clauses.wait_device.is_some() && clauses.wait.as_ref().is_none_or(Vec::is_empty) {
        Some("a `wait` with a `devnum` must name its queues")
    } else {
        None
    }
}
