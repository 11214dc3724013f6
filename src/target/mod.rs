//! The targets that OpenACC is lowered for.

mod capture;
mod host;
mod lock;
mod shared_memory;
mod threads;

pub use host::Host;
pub use threads::Threads;
