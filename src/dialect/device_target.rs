//! The devices that a module can be lowered for. Options and reports name them in every build.

use super::KernelOp;
use crate::abi::DeviceType;

/// A kind of device to generate code for; see [`DeviceOptions`](crate::DeviceOptions).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceTarget {
    /// The host's processor with separate memory, and each access checked.
    Check,
    /// An OpenCL device that takes SPIR-V.
    OpenCl,
    /// An NVIDIA GPU.
    Nvidia,
}

impl DeviceTarget {
    pub(crate) const ALL: [Self; 3] = [Self::Check, Self::OpenCl, Self::Nvidia];

    /// The type by which the run-time library knows the device.
    pub(crate) fn runtime_type(self) -> DeviceType {
        match self {
            Self::Check => DeviceType::Check,
            Self::OpenCl => DeviceType::OpenCl,
            Self::Nvidia => DeviceType::Nvidia,
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|device| device.name() == name)
    }

    pub(crate) fn name(self) -> &'static str {
        self.runtime_type().name()
    }
}

impl KernelOp<'_> {
    /// The device that runs the kernel, or none for the host.
    pub fn device(self) -> Option<DeviceTarget> {
        DeviceTarget::named(&self.device_name()?)
    }
}
