//! The option `--device` of the examples.

use anyhow::{Context, Result, bail};
use melior_acc::DeviceTarget;
use melior_acc_runtime::DeviceType;
use std::{env, ffi::OsStr};

/// What to generate code for, and what to run it on.
pub type Choice = (DeviceTarget, DeviceType);

pub const DEVICES: [Choice; 3] = [
    (DeviceTarget::Check, DeviceType::Check),
    (DeviceTarget::OpenCl, DeviceType::OpenCl),
    (DeviceTarget::Nvidia, DeviceType::Nvidia),
];

pub fn named(name: &OsStr) -> Result<Choice> {
    let device = DEVICES.into_iter().find(|(_, r#type)| name == r#type.name());
    device.context("the devices are check, opencl and nvidia")
}

/// The default is `check`.
pub fn from_arguments() -> Result<Choice> {
    match &Vec::from_iter(env::args_os().skip(1))[..] {
        [] => Ok(DEVICES[0]),
        [flag, name] if flag == "--device" => named(name),
        _ => bail!("the only option is `--device NAME`"),
    }
}
