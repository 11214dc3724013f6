//! The `check` device, which runs each construct as one gang on one of the host's threads.
//!
//! It judges that run by what the program promises, so its code gets marks that say which
//! iterations are unordered, and names for its reports. Neither may change what the code computes.

mod marks;
mod names;
mod privates;

pub use marks::Marks;

use super::queue_of;
use crate::{
    Acc, Builder, Result, Value,
    dialect::{ComputeOp, DeviceType},
    ir::device_code::KERNEL_PREFIX,
    lower::target::Host,
    lower::{Gang, KernelSignature, Target},
};

pub struct Check(pub Host);

impl Target for Check {
    fn device_types(&self) -> &'static [DeviceType] {
        &[]
    }

    fn stack_limit(&self) -> u64 {
        self.0.stack_limit()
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
        _: Acc<'a>,
        construct: ComputeOp<'a>,
        gang: Option<Gang<'a>>,
    ) -> Result<KernelSignature<'a>> {
        Ok(match construct.device().is_some() {
            true => KernelSignature { prefix: KERNEL_PREFIX, leading: vec![queue_of(construct)?] },
            false => KernelSignature::called(gang),
        })
    }

    fn in_gang_order<'a>(&self, builder: &Builder<'a>) -> Result<Builder<'a>> {
        Ok(*builder)
    }

    /// One gang still needs the lock, since kernels on different queues run at the same time.
    fn under_lock<'a>(
        &self,
        builder: &Builder<'a>,
        address: Option<Value<'a>>,
    ) -> Result<Builder<'a>> {
        self.0.under_lock(builder, address)
    }
}
