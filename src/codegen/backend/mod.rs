//! The back ends, which each compile device code for one kind of device.
//!
//! A back end is given device code that has been found and extracted already. It may add to the
//! host's module, but may not change what the host's code, or the device code that it is lent,
//! computes. `check` comes first, and takes its marks out of both.

pub mod check;
#[cfg(feature = "gpu")]
pub mod gpu;
#[cfg(feature = "gpu")]
mod nvidia;
#[cfg(feature = "gpu")]
mod opencl;

use super::{
    Image, Pipeline,
    device::{DeviceCode, launch::Convention},
    host_module::HostModule,
};
use crate::{DeviceTarget, Error, Op, Result};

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

    /// Adds what the device needs of `functions`, the host's own, once all their launches are final.
    fn finish_host<'a>(
        &self,
        _: &mut HostModule<'a>,
        _: &DeviceCode<'a>,
        _functions: &[Op<'a>],
        _: &Pipeline,
    ) -> Result<()> {
        Ok(())
    }
}

#[derive(Default)]
pub struct Compiled {
    /// For each of the device's kernels in order, the host's global that describes it to
    /// [`Convention::launch`].
    pub descriptions: Vec<String>,
    /// The code, if it is not part of the host's and the link does not make it.
    pub image: Option<Image>,
}

/// The back end for a device, if this build has it.
pub fn of(device: DeviceTarget) -> Result<&'static dyn Backend> {
    match device {
        #[cfg(feature = "offload")]
        DeviceTarget::Check => Ok(&check::Check),
        #[cfg(feature = "gpu")]
        DeviceTarget::Nvidia => Ok(&nvidia::Nvidia),
        #[cfg(feature = "gpu")]
        DeviceTarget::OpenCl => Ok(&opencl::OpenCl),
        #[allow(unreachable_patterns)]
        _ => {
            let feature = if device == DeviceTarget::Check { "offload" } else { "gpu" };
            Err(Error::needs_feature(&format!("compiling for `{}`", device.name()), feature))
        }
    }
}

/// The back ends whose device code a link can finish.
#[cfg(feature = "gpu")]
const GPUS: [&dyn gpu::Gpu; 2] = [&opencl::OpenCl, &nvidia::Nvidia];
