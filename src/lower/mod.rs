//! The stages of lowering. Each leaves its decisions in the IR, and can be run and printed alone.

mod atomics;
mod cleanup;
mod composite;
mod compute;
mod coverage;
mod cyclic;
mod implicit;
mod language;
mod loops;
mod options;
mod pipeline;
mod prepare;
mod privatize;
pub mod report;
mod resolve;
mod routines;
mod schedule;
mod stack;
mod stage;
pub mod target;
mod team;
mod vectors;
mod verify;
mod word;

pub use language::HostStage;
pub use options::{DeviceOptions, HostOptions};
pub use stack::{Frames, allocates_on_stack};
use stage::StageContext;
pub use target::{Gang, KernelSignature, Target};
