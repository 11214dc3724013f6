//! The analysis of memory: what each operation may access, and whether two accesses may overlap.
//!
//! This folder only answers questions. It changes no IR, knows no target, and learns about a
//! language only through its models.
//!
//! # The model
//!
//! An access has an action (read, write, atomic or reduce) and a place. A place is a root, such as
//! an allocation, an argument or a global, and a path of fields from there. Subscripts are left
//! out, and [`dependence`] compares those.
//!
//! | module | finds |
//! |---|---|
//! | `origins` | the places that a value may refer to |
//! | `effects`, `summaries` | the accesses of one operation, and of a call |
//! | `escape` | whether an unknown address can lead to a local variable |
//! | `place` | whether two places may overlap |
//! | `arrays` | how code uses whole memrefs, for managed memory; it has a model of its own |
//! | `region`, `code` | all accesses of a region, in order and indexed |
//!
//! # Why it is sound
//!
//! Each answer is an over-approximation. An address of unknown origin gets a root that overlaps
//! whatever any address can reach, an operation with unknown effects reads and writes all that it
//! can reach, and each limit on detail makes an answer coarser. Two accesses are distinct only if a
//! rule in `place` says why.
//!
//! The analysis remembers its answers by operation and by value, so nothing may be erased while it
//! is alive. During lowering, the stage owns it and drops it after an edit.

mod arguments;
pub mod arrays;
mod code;
pub mod dependence;
mod describe;
mod effects;
mod escape;
mod gang_routines;
mod origins;
mod place;
mod region;
mod summaries;

pub use code::{Code, Transfer};
pub use describe::line_of;
pub use gang_routines::GangRoutines;
pub use place::{Action, Root};
pub use region::{Access, Index, RegionAccesses};

use crate::{
    Acc, Op, Recipe,
    dialect::PrivateClause,
    ffi::{ValueKey, types::TypeKey},
    ir::symbols::Symbols,
};
use melior::ir::{Attribute, Type};
use place::{Content, Places};
use rustc_hash::FxHashMap;
use summaries::Summary;

/// The answers that have been found so far for one module.
pub struct Analysis<'a> {
    acc: Acc<'a>,
    symbols: Symbols<'a>,
    places: FxHashMap<ValueKey, Places<'a>>,
    escapes: FxHashMap<Op<'a>, bool>,
    summaries: FxHashMap<Op<'a>, Summary<'a>>,
    /// For each function, those of its variables that its nested procedures refer to by name.
    shared_variables: FxHashMap<Op<'a>, FxHashMap<Attribute<'a>, Places<'a>>>,
    contents: FxHashMap<TypeKey, Content>,
    /// For each function, which of its scalars are live after its loops.
    liveness: dependence::Functions<'a>,
    /// A number for each record type and for each of its fields, which keeps a path small.
    records: FxHashMap<Type<'a>, (u32, FxHashMap<String, u32>)>,
}

impl<'a> Analysis<'a> {
    pub fn new(acc: Acc<'a>) -> Self {
        Self {
            acc,
            symbols: Symbols::default(),
            places: FxHashMap::default(),
            escapes: FxHashMap::default(),
            summaries: FxHashMap::default(),
            shared_variables: FxHashMap::default(),
            contents: FxHashMap::default(),
            liveness: Default::default(),
            records: FxHashMap::default(),
        }
    }

    pub fn acc(&self) -> Acc<'a> {
        self.acc
    }

    pub fn recipe_of(&mut self, clause: PrivateClause<'a>) -> Option<Recipe<'a>> {
        Recipe::of(self.symbols.lookup(clause.op(), &clause.recipe_name()?)?)
    }
}
