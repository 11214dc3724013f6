//! Typed builders for OpenACC's directives.
//!
//! A directive starts from a method of [`Builder`](crate::Builder), such as
//! [`parallel`](crate::Builder::parallel), takes clauses, and is inserted by `build`, with its entry
//! and exit operations and its recipes. A body simply uses the original variables, and `build`
//! rebinds them to the clauses' results. If `build` fails, nothing has been inserted.
//!
//! These builders write only what a program says. They decide nothing about how it runs.
//!
//! # Errors
//!
//! Every `build` may fail with these, at the builder's location:
//!
//! | [`ErrorKind`](crate::ErrorKind) | when |
//! |---|---|
//! | `InvalidArgument` | the directive does not take a clause, bounds do not fit their variable, or a value was undone |
//! | `InvalidIr` | MLIR's verifier objects, as to `gang` with `seq`, or to a condition that is no `i1` |
//! | `NoModel` | a variable's type is neither mappable nor pointer-like |
//! | `Unsupported`, `Model` | the type's model cannot make the copy, or is faulty |
//! | `WrongContext` | a value belongs to another context |

mod atomic;
mod bounds;
mod clauses;
mod construct;
mod control;
mod declare;
mod device_type;
mod implicit;
mod r#loop;
mod routine;

pub use crate::dialect::{DataClause, DeviceType, Modifiers};
pub use atomic::Capture;
pub use bounds::Bounds;
pub use clauses::Directive;
pub use construct::{Construct, Standalone};
pub use control::Control;
pub use r#loop::{Loop, LoopRange};
pub use routine::Routine;
