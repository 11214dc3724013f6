//! Typed views of the `acc` dialect's operations, for your own passes and steps of lowering.
//!
//! Each view wraps an [`Op`](crate::Op) that its `of` has recognized. [`DirectiveView`] reads any
//! directive and its clauses, and [`KernelOp`] the functions that lowering makes of constructs.
//!
//! This module knows how operations store their clauses, and how lowering stores its decisions. It
//! makes no decision itself, and knows no analysis and no language.

mod atomic;
mod bounds;
mod clause;
mod construct;
mod control;
mod data_clause;
mod description;
mod device_clauses;
pub(crate) mod device_target;
mod device_type;
mod enums;
mod iterations;
mod kernel;
mod r#loop;
pub(crate) mod marks;
pub(crate) mod module;
mod progress;
mod recipe;
mod roles;
mod routine;
pub(crate) mod schedule;
pub(crate) mod stub;
mod version;
mod view;

pub(crate) use atomic::{AtomicOp, Change};
pub use bounds::{BoundsOp, BoundsPart};
pub use clause::PrivateClause;
pub(crate) use clause::{DataEntry, DataExit, Mapping};
pub use construct::ComputeOp;
pub(crate) use construct::{DirectiveOp, Queues};
pub(crate) use control::{ControlOp, DeclareActions};
pub use data_clause::{DataClause, DataClauseOp, Modifiers};
pub(crate) use description::{Group, Kind, is_acc_op, is_compute, is_loop};
pub use device_clauses::{DeviceClauses, GangArguments};
pub use device_type::DeviceType;
pub use enums::DefaultClause;
pub(crate) use enums::{ClauseKind, Modifier, Spelled};
pub(crate) use iterations::Iterations;
pub use kernel::KernelOp;
pub use r#loop::{Level, LoopMode, LoopOp, LoopRangeValues};
pub use marks::{
    ELSE_REALLOCATES, KEEPS_TO_ARGUMENTS, MAY_BE_DECLARED, MAY_HOLD_GANG_LOOP, NEEDS_HOST, PROVED,
    READ_ONLY_ARGUMENTS, RUNS_IN_ORDER,
};
pub(crate) use progress::{Progress, Stage, Targets};
pub(crate) use recipe::RecipeRegion;
pub use recipe::{Recipe, RecipeKind};
pub(crate) use roles::{InlinedRoutine, OutlinedBody, RebuiltRegion, Redirection};
pub(crate) use routine::RoutineOp;
pub(crate) use version::device_around;
pub use view::{DirectiveKind, DirectiveView};
