//! The back ends, which each compile device code for one kind of device.
//!
//! A back end is given device code that has been found and extracted already. It may add to the
//! host's module, but may not change the host's code or the device code that it is lent.

pub mod check;
pub mod gpu;
mod nvidia;
mod opencl;

use super::{
    Image, Pipeline,
    device::{DeviceCode, launch::Convention},
    host_module::HostModule,
};
use crate::{DeviceTarget, Result};

pub trait Backend {
    /// How the host launches this device's kernels.
    fn convention(&self) -> Convention;

    /// Compiles the device's kernels, and the routines that other files may call.
    fn compile<'a>(
        &self,
        host: &mut HostModule<'a>,
        code: &DeviceCode<'a>,
        options: &Pipeline,
    ) -> Result<Compiled>;
}

#[derive(Default)]
pub struct Compiled {
    /// For each of the device's kernels in order, the host's global that describes it to
    /// [`Convention::launch`].
    pub descriptions: Vec<String>,
    /// The code, if it is not part of the host's and the link does not make it.
    pub image: Option<Image>,
}

/// The back end for a device.
pub fn of(device: DeviceTarget) -> Result<&'static dyn Backend> {
    Ok(match device {
        DeviceTarget::Check => &check::Check,
        DeviceTarget::Nvidia => &nvidia::Nvidia,
        DeviceTarget::OpenCl => &opencl::OpenCl,
    })
}

/// The back ends whose device code a link can finish.
const GPUS: [&dyn gpu::Gpu; 2] = [&opencl::OpenCl, &nvidia::Nvidia];
