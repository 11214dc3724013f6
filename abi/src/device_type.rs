//! The kinds of device, by name and by number.

use core::{ffi::CStr, fmt};

/// A kind of device. As an integer, it is the value of `acc_device_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(i32)]
pub enum DeviceType {
    /// The host's own processors and memory.
    Host = 2,
    /// An NVIDIA GPU, through CUDA's driver.
    Nvidia = 4,
    /// An AMD GPU. The library drives none.
    Radeon = 5,
    /// An OpenCL device that takes SPIR-V and has shared virtual memory.
    OpenCl = 6,
    /// The host's processors, with separate memory and each access checked.
    Check = 7,
}

impl DeviceType {
    /// Every type, in the order in which a default is looked for.
    pub const ALL: [Self; 5] = [Self::Host, Self::Nvidia, Self::Radeon, Self::OpenCl, Self::Check];

    /// The name that `ACC_DEVICE_TYPE` takes.
    pub fn name(self) -> &'static str {
        self.c_name().to_str().expect("the names are ASCII")
    }

    /// The name as a C string.
    pub fn c_name(self) -> &'static CStr {
        match self {
            Self::Host => c"host",
            Self::Nvidia => c"nvidia",
            Self::Radeon => c"radeon",
            Self::OpenCl => c"opencl",
            Self::Check => c"check",
        }
    }

    /// The type with this name, in either case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|device_type| device_type.name().eq_ignore_ascii_case(name))
    }

    /// The type with this value of `acc_device_t`. Those of [`device`](crate::device) name
    /// none.
    pub fn from_code(code: i32) -> Option<Self> {
        Self::ALL.into_iter().find(|&device_type| device_type as i32 == code)
    }
}

impl fmt::Display for DeviceType {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}
