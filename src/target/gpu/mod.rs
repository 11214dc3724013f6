//! GPUs, running each construct as one gang of one thread.

use super::{Host, device::queue_of};
use crate::{
    Acc, Builder, Result, Value,
    dialect::{ComputeOp, DeviceType, marks::Mark},
    ir::device_code::{NVIDIA_KERNEL_PREFIX, OPENCL_KERNEL_PREFIX},
    transform::{Gang, KernelSignature, Target},
};

pub struct Gpu {
    device_types: &'static [DeviceType],
    kernel_prefix: &'static str,
    one_gang: Host,
}

impl Gpu {
    pub fn opencl(stack_limit: u64) -> Self {
        Self {
            device_types: &[],
            kernel_prefix: OPENCL_KERNEL_PREFIX,
            one_gang: Host { stack_limit },
        }
    }

    pub fn nvidia(stack_limit: u64) -> Self {
        Self {
            device_types: &[DeviceType::Nvidia],
            kernel_prefix: NVIDIA_KERNEL_PREFIX,
            one_gang: Host { stack_limit },
        }
    }
}

impl Target for Gpu {
    fn device_types(&self) -> &'static [DeviceType] {
        self.device_types
    }

    fn stack_limit(&self) -> u64 {
        self.one_gang.stack_limit()
    }

    fn shares_memory(&self) -> bool {
        false
    }

    fn has_many_gangs(&self) -> bool {
        false
    }

    fn launch<'a>(&self, _: Acc<'a>, _: ComputeOp<'a>) -> Result<Option<Gang<'a>>> {
        Ok(None)
    }

    fn kernel_signature<'a>(
        &self,
        acc: Acc<'a>,
        construct: ComputeOp<'a>,
        gang: Option<Gang<'a>>,
    ) -> Result<KernelSignature<'a>> {
        if !Mark::Target.is_on(construct.op()) {
            return Ok(KernelSignature::called(gang));
        }
        let builder = acc.before(construct.op());
        let one = || builder.integer(builder.integer_type(64), 1);
        Ok(KernelSignature {
            prefix: self.kernel_prefix,
            leading: vec![queue_of(construct)?, one()?, one()?],
        })
    }

    fn in_gang_order<'a>(&self, builder: &Builder<'a>) -> Result<Builder<'a>> {
        Ok(*builder)
    }

    fn under_lock<'a>(&self, builder: &Builder<'a>, _: Option<Value<'a>>) -> Result<Builder<'a>> {
        Ok(*builder)
    }
}
