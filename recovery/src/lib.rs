//! Returns a failure of compiled code to its caller.
//!
//! A call runs under a landing, and a failure jumps there with `longjmp`. So code that may fail has
//! no test after each call, and LLVM sees an assertion as a branch that never comes back.
//!
//! A jump skips only compiled code, and the frames of [`raise`] and its caller, which own nothing
//! by then. Three rules keep it so:
//! - Rust code that calls compiled code does so through [`catch`], which makes a new landing.
//! - Each thread of a team has a landing of its own, and the team's starter raises the failure again.
//! - Compiled code says when it calls out. A failure under a callee that is not compiled code too
//!   has no landing, and ends the process.
//!
//! This crate knows no device, so that the host's JIT has it without the run-time library. That
//! library adds what it must undo as a [`Ledger`].

pub mod c;
mod failure;
mod landing;
mod team;

pub use failure::Failure;
pub use landing::{Body, Land, Ledger, Release, catch, disown, ledger, ledger_or, own, raise};
