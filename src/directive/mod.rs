//! Typed builders for OpenACC's directives.
//!
//! A directive starts from a method of [`Builder`](crate::Builder), such as
//! [`parallel`](crate::Builder::parallel), takes clauses, and is inserted by `build`, with its entry
//! and exit operations and its recipes. A body simply uses the original variables, and `build`
//! rebinds them to the clauses' results. If `build` fails, nothing has been inserted.

mod atomic;
mod bounds;
mod clauses;
mod construct;
mod data_clause;
mod r#loop;

pub use atomic::Capture;
pub use bounds::Bounds;
pub use clauses::Directive;
pub use construct::{Construct, Standalone};
pub use data_clause::DataClause;
pub use r#loop::{Loop, LoopRange};
