//! What the stages ask of the machine that they lower for.

use crate::{
    Acc, Builder, Op, Result, Value,
    dialect::{ComputeOp, DeviceType},
};

/// Two `index` values, which become a kernel's first arguments.
#[derive(Clone, Copy)]
pub struct Gang<'a> {
    pub number: Value<'a>,
    pub count: Value<'a>,
}

/// All that differs between targets.
pub trait Target {
    /// The names in `device_type` that it answers to, the most specific first.
    fn device_types(&self) -> &'static [DeviceType];

    /// The most bytes of private copies that one kernel keeps on the stack.
    fn stack_limit(&self) -> u64;

    /// Whether kernels use the host's own memory.
    fn shares_memory(&self) -> bool;

    /// Whether a construct can run as more than one gang.
    fn has_many_gangs(&self) -> bool;

    /// The data stage: removes all data clauses and directives, and those that wait or choose a device.
    fn lower_data<'a>(&self, acc: Acc<'a>, module: Op<'a>) -> Result<()>;

    /// Moves a construct to where each of its gangs runs it. Returns the gang, if kernels take one.
    fn launch<'a>(&self, acc: Acc<'a>, construct: ComputeOp<'a>) -> Result<Option<Gang<'a>>>;

    /// For code just past a launched construct: a builder for what the gangs run one by one, in order.
    fn in_gang_order<'a>(&self, builder: &Builder<'a>) -> Result<Builder<'a>>;

    /// A builder for code that excludes all other such code, on any of the program's threads.
    /// `address` is an `!llvm.ptr` to what it changes.
    fn under_lock<'a>(
        &self,
        builder: &Builder<'a>,
        address: Option<Value<'a>>,
    ) -> Result<Builder<'a>>;
}
