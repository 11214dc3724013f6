//! Which device a version of a compute construct is for.
//!
//! The resolve stage copies each construct once for each device, and the original stays the host's.

use super::ComputeOp;
use crate::{DeviceTarget, Error, Op, Result, ffi::attribute};
use melior::{
    Context,
    ir::{Attribute, attribute::StringAttribute},
};
use std::iter;

const DEVICE: &str = "acc.target";
const BORROWS: &str = "acc.borrows";

impl<'a> ComputeOp<'a> {
    /// The device that this construct is the version for. The host's version has none, and so has
    /// a construct that is nested in another; see [`device_around`].
    pub(crate) fn device(self) -> Option<DeviceTarget> {
        device_named(self.op().attribute(DEVICE)?)
    }

    /// Like [`Self::device`], but fails if the construct names a device that does not exist.
    pub(crate) fn checked_device(self) -> Result<Option<DeviceTarget>> {
        let unknown = || Error::invalid(format!("`{DEVICE}` names no known device"));
        self.op().attribute(DEVICE).map(|name| device_named(name).ok_or_else(unknown)).transpose()
    }

    /// Whether the host runs this in place of the current device, on the device's data.
    pub(crate) fn borrows(self) -> bool {
        self.op().attribute(BORROWS).is_some()
    }

    pub(crate) fn borrow_from_device(self, context: &'a Context) {
        self.op().remove_attribute(DEVICE);
        self.op().set_attribute(BORROWS, Attribute::unit(context));
    }

    pub(crate) fn set_device(self, context: &'a Context, device: DeviceTarget) {
        self.op().set_attribute(DEVICE, StringAttribute::new(context, device.name()).into());
    }
}

/// The device that runs `op`, if `op` is a device's version of a construct or is inside one.
pub fn device_around(op: Op<'_>) -> Option<DeviceTarget> {
    iter::once(op).chain(op.ancestors()).filter_map(ComputeOp::of).find_map(ComputeOp::device)
}

pub(super) fn device_named(name: Attribute<'_>) -> Option<DeviceTarget> {
    DeviceTarget::named(&attribute::text(name)?)
}
