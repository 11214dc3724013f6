//! The targets that OpenACC is lowered for: the host, its threads, and devices with memory of their
//! own.
//!
//! A target answers the stages' questions through the [`Target`] trait, and builds what is
//! particular to its machine: calls of the run-time library, launches and locks. It may not decide
//! how a loop runs, name a language, or generate machine code.

mod capture;
mod device;
mod gpu;
mod host;
mod interface;
mod lock;
mod shared_memory;
mod threads;
mod turn;

pub use device::{DeviceTarget, Offload};
pub use host::Host;
pub use interface::{Gang, KernelSignature, Target};
pub use threads::Threads;
