//! The targets that OpenACC is lowered for.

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
