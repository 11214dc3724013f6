//! The one place where the lowering of OpenACC is chosen by target.

use crate::{Acc, Error, HostOptions, Op, Result};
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
/// [`check::finish`](crate::driver::check::finish) once the language has lowered that to LLVM.
pub fn lower_for_targets(acc: Acc<'_>, module: &mut Module<'_>, targets: &[Target]) -> Result<()> {
    let is_openacc = |op: &Op| crate::dialect::is_acc_op(*op);
    let Some(first) = Op::of_module(module).descendants_where(is_openacc).next() else {
        return Ok(());
    };
    if let Some(name) = targets.first().map(|target| target.name()) {
        let message =
            format!("OpenACC cannot be lowered for the `{name}` device: use --acc-targets=host");
        return Err(Error::unsupported(message).at(first.location()));
    }
    acc.lower_to_host(module, &HostOptions::new().threads(true))
}
