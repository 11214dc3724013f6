//! The stages of lowering. Each leaves its decisions in the IR, and can be run and printed alone.

mod atomics;
mod cleanup;
mod composite;
mod compute;
mod coverage;
mod cycles;
mod implicit;
mod language;
mod loops;
mod pipeline;
mod prepare;
mod privatize;
pub mod report;
mod resolve;
mod routines;
mod schedule;
mod stack;
pub mod target;
mod team;
mod vectors;
mod word;

pub use language::HostStage;
pub use pipeline::{DeviceOptions, HostOptions};
pub use stack::{Frames, allocates_on_stack};
pub use target::{Gang, KernelSignature, Target};

use crate::{Acc, Op, Result};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Prepare,
    Resolve,
    Schedule,
    Data,
    Compute,
}

impl Stage {
    pub const ALL: [Self; 5] =
        [Self::Prepare, Self::Resolve, Self::Schedule, Self::Data, Self::Compute];

    /// The name of its pass.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Prepare => "acc-prepare",
            Self::Resolve => "acc-resolve",
            Self::Schedule => "acc-schedule",
            Self::Data => "acc-lower-data",
            Self::Compute => "acc-lower-compute",
        }
    }

    /// The caller must restore the module if this fails. Unless the stage `is_last` to run, it may
    /// leave out what the next ones would only replace.
    pub fn run<'a>(
        self,
        acc: Acc<'a>,
        module: Op<'a>,
        target: &dyn Target,
        is_last: bool,
    ) -> Result<()> {
        match self {
            Self::Prepare => prepare::run(acc, module, target, is_last),
            Self::Resolve => resolve::run(acc, module, target),
            Self::Schedule => {
                schedule::run(acc, module, target).and_then(|()| vectors::run(acc, module, target))
            }
            Self::Data => target.lower_data(acc, module),
            Self::Compute => compute::run(acc, module, target),
        }
    }
}
