//! The host, running each construct as one gang on the thread that meets it.

use super::{lock, shared_memory};
use crate::{
    Acc, Builder, Op, Result, Value,
    dialect::{ComputeOp, DeviceType},
    lower::{Gang, Target},
};

pub struct Host {
    pub stack_limit: u64,
}

impl Target for Host {
    fn device_types(&self) -> &'static [DeviceType] {
        &[DeviceType::Multicore, DeviceType::Host]
    }

    fn stack_limit(&self) -> u64 {
        self.stack_limit
    }

    fn has_many_gangs(&self) -> bool {
        false
    }

    fn lower_data<'a>(&self, acc: Acc<'a>, module: Op<'a>) -> Result<()> {
        shared_memory::erase_data_directives(acc, module)
    }

    fn launch<'a>(&self, _: Acc<'a>, _: ComputeOp<'a>) -> Result<Option<Gang<'a>>> {
        Ok(None)
    }

    fn in_gang_order<'a>(&self, builder: &Builder<'a>) -> Result<Builder<'a>> {
        Ok(*builder)
    }

    fn under_lock<'a>(
        &self,
        builder: &Builder<'a>,
        address: Option<Value<'a>>,
    ) -> Result<Builder<'a>> {
        lock::hold(builder, address)
    }
}
