//! The one place where the lowering of OpenACC is chosen by target.

use crate::{
    Acc, DeviceOptions, DeviceTarget, HostOptions, Op, Remark, Result,
    dialect::{DeclareActions, Progress, is_acc_op},
    lower::report::{self, Detail},
};
use melior::ir::Module;

/// A device other than the host, for which code is always generated.
#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Check,
    OpenCl,
    Nvidia,
}

impl Target {
    pub const ALL: [Self; 3] = [Self::Check, Self::OpenCl, Self::Nvidia];

    pub fn name(self) -> &'static str {
        match self {
            Self::Check => "check",
            Self::OpenCl => "opencl",
            Self::Nvidia => "nvidia",
        }
    }

    pub fn is_gpu(self) -> bool {
        self != Self::Check
    }
}

/// Replaces all of OpenACC, in the language's own dialect. For [`Target::Check`], the caller runs
/// [`check::finish`](crate::codegen::check::finish) once the language has lowered that to LLVM.
pub fn lower_for_targets(
    acc: Acc<'_>,
    module: &mut Module<'_>,
    targets: &[Target],
    detail: Option<Detail>,
) -> Result<Vec<Remark>> {
    let devices = targets.iter().map(|target| match target {
        Target::Check => DeviceTarget::Check,
        Target::OpenCl => DeviceTarget::OpenCl,
        Target::Nvidia => DeviceTarget::Nvidia,
    });
    let options = DeviceOptions::new().host(HostOptions::new().threads(true));
    let targets = devices.fold(options, DeviceOptions::device).targets();
    let module = Op::of_module(module);
    let progress = Progress::for_devices(module, &targets.devices)?;
    let is_openacc =
        |&op: &Op| is_acc_op(op) || !targets.devices.is_empty() && DeclareActions::on(op).is_some();
    if progress.is_none_or(|progress| progress.is_complete())
        && module.descendants_where(is_openacc).len() == 0
    {
        return Ok(Vec::new());
    }
    acc.lower(module, &targets, detail).map(report::without_locations)
}
