//! The primitives that each GPU's prelude gives to kernels.

use super::Builder;
use crate::{Comparison, Op, Result, Value};

/// The most threads that a gang has. Group memory is sized for them.
pub const MOST_THREADS: i64 = 256;

const BARRIER: &str = "acc_gpu_barrier";

/// A place in a row of gangs or of threads, as two `index` values.
#[derive(Clone, Copy)]
pub struct Rank<'a> {
    pub number: Value<'a>,
    pub count: Value<'a>,
}

impl<'a> Builder<'a> {
    pub(crate) fn gpu_gang(&self) -> Result<Rank<'a>> {
        Ok(Rank {
            number: self.ask("acc_gpu_gang_number")?,
            count: self.ask("acc_gpu_gang_count")?,
        })
    }

    /// The count is a power of two.
    pub(crate) fn gpu_thread(&self) -> Result<Rank<'a>> {
        let number = self.ask("acc_gpu_thread_number")?;
        Ok(Rank { number, count: self.ask("acc_gpu_thread_count")? })
    }

    /// The thread's place among its worker's, whose count is a power of two too.
    pub(crate) fn gpu_lane(&self) -> Result<Rank<'a>> {
        let number = self.ask("acc_gpu_lane_number")?;
        Ok(Rank { number, count: self.ask("acc_gpu_lane_count")? })
    }

    /// Makes each `lanes` threads in a row one worker. With 0, as at first, they all are one.
    pub(crate) fn form_workers(&self, lanes: Value<'a>) -> Result<()> {
        let lanes = self.index_cast(lanes, self.integer_type(64))?;
        self.call_libc("acc_gpu_form_workers", &[lanes], None).map(drop)
    }

    /// Returns a builder for what the first thread of each gang runs.
    pub(crate) fn on_first_thread(&self) -> Result<Self> {
        self.if_zero("acc_gpu_thread_number")
    }

    /// Returns a builder for what the first thread of each worker runs.
    pub(crate) fn on_first_lane(&self) -> Result<Self> {
        self.if_zero("acc_gpu_lane_number")
    }

    /// Waits for all the gang's threads, and makes what they wrote visible to each other.
    pub(crate) fn barrier(&self) -> Result<()> {
        let is_barrier = |op: Op| op.text("callee").as_deref() == Some(BARRIER);
        if !self.position().previous().is_some_and(is_barrier) {
            self.call_libc(BARRIER, &[], None)?;
        }
        Ok(())
    }

    /// Orders the thread's accesses for other gangs, which a GPU's atomics do not.
    pub(crate) fn fence(&self) -> Result<()> {
        self.call_libc("acc_gpu_fence", &[], None).map(drop)
    }

    /// Ends the kernel with an error, since it would have to allocate a variable anew.
    pub(crate) fn refuse_to_reallocate(&self) -> Result<()> {
        self.call_libc("acc_gpu_refuse_to_reallocate", &[], None).map(drop)
    }

    /// An `!llvm.ptr` to memory that the gang's threads share. Each place in the code has its own.
    pub(crate) fn group_memory(&self, bytes: u64) -> Result<Value<'a>> {
        let bytes = self.integer(self.integer_type(64), bytes as i64)?;
        let pointer = self.acc().llvm_pointer_type();
        let call = self.call_libc("acc_gpu_group_memory", &[bytes], Some(pointer))?;
        Ok(call.result(0).expect("the call was given a result"))
    }

    fn if_zero(&self, primitive: &str) -> Result<Self> {
        self.open_condition(self.compare(
            self.ask(primitive)?,
            Comparison::Equal,
            self.index(0)?,
        )?)
    }

    fn ask(&self, primitive: &str) -> Result<Value<'a>> {
        let call = self.call_libc(primitive, &[], Some(self.integer_type(64)))?;
        self.to_index(call.result(0).expect("the call was given a result"))
    }
}
