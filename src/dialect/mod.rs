//! Typed views of the `acc` dialect's operations, for a language's own steps of lowering.
//!
//! Each view wraps an [`Op`](crate::Op) that its `of` has recognized.

mod atomic;
mod bounds;
mod clause;
mod construct;
mod control;
mod description;
mod device_type;
mod enums;
mod iterations;
mod kernel;
mod r#loop;
pub(crate) mod marks;
pub(crate) mod module;
mod recipe;
mod routine;

pub(crate) use atomic::{AtomicOp, Change};
pub use bounds::{BoundsOp, BoundsPart};
pub use clause::PrivateClause;
pub(crate) use clause::{DataEntry, Mapping};
pub use construct::ComputeOp;
pub(crate) use construct::{DirectiveOp, Queues};
pub(crate) use control::{ControlOp, DeclareActions};
pub(crate) use description::{Group, Kind, is_acc_op, is_compute, is_loop};
pub(crate) use device_type::DeviceType;
pub(crate) use enums::{ClauseKind, DefaultClause, Modifier, Spelled};
pub(crate) use iterations::Iterations;
pub use kernel::KernelOp;
pub use r#loop::{Level, LoopMode, LoopOp, LoopRangeValues};
pub use marks::{KEEPS_TO_ARGUMENTS, MAY_BE_DECLARED, MAY_HOLD_GANG_LOOP};
pub(crate) use recipe::RecipeRegion;
pub use recipe::{Recipe, RecipeKind};
pub(crate) use routine::RoutineOp;
