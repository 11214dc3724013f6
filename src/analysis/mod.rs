//! The one analysis of memory: what each operation may touch, and whether two touches may overlap.
//!
//! What it does not know, it assumes. It changes nothing, and remembers its answers, so nothing may
//! be erased while it is in use.

mod arguments;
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
pub use region::{Index, RegionAccesses, Touch};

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

pub struct Analysis<'a> {
    acc: Acc<'a>,
    symbols: Symbols<'a>,
    places: FxHashMap<ValueKey, Places<'a>>,
    escapes: FxHashMap<Op<'a>, bool>,
    summaries: FxHashMap<Op<'a>, Summary<'a>>,
    /// For each function, its variables that others know by name.
    shared_variables: FxHashMap<Op<'a>, FxHashMap<Attribute<'a>, Places<'a>>>,
    contents: FxHashMap<TypeKey, Content>,
    /// For each function, which of its scalars are live after its loops.
    liveness: dependence::Functions<'a>,
    /// A number for each record type, and for each of its fields.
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
