//! Places in memory, and the rules by which two are told apart.
//!
//! Two places with the same root overlap unless their paths part at different fields of one record,
//! at disjoint bytes, or between a descriptor and its data. Two places with different roots are
//! compared by `Class::may_overlap`. Each rule there rests on a fact, such as that two allocations
//! are distinct, or on a promise of the language's, such as that no pointer leads to an exclusive
//! variable.

use crate::{
    Op,
    ffi::{ValueKey, types::TypeKey},
};
use melior::ir::Attribute;
use smallvec::SmallVec;

pub use crate::dialect::schedule::Action;

/// Where memory comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Root<'a> {
    /// An operation that allocates, or a clause that makes a private copy.
    Local(Op<'a>),
    Argument(ValueKey),
    Global(Attribute<'a>),
    /// A variable of the enclosing procedure, by its shared name.
    Named(Attribute<'a>),
    /// Whatever a pointer may reach, in a language that says which variables no pointer does.
    Target,
    /// Whatever code that we cannot see may reach without being given it.
    External,
    /// Whatever any address may reach.
    Unknown,
    /// Too many places to list, some of which no address leads to.
    Anything,
    /// The world outside memory. Output writes it. An assertion reads it, and so keeps its order with
    /// output and makes no iteration depend on another.
    Output,
}

impl Root<'_> {
    /// Whether the root stands for one variable, and not for any of many.
    pub fn is_identified(self) -> bool {
        matches!(self, Self::Local(_) | Self::Argument(_) | Self::Global(_) | Self::Named(_))
    }
}

/// One step of a [`Path`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Step {
    Field {
        record: u32,
        field: u32,
    },
    Bytes {
        start: u32,
        end: u32,
    },
    /// The step from a descriptor to the memory that it owns.
    Owned,
}

/// The way from a root to a part. Subscripts are left out.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Path {
    steps: [Option<Step>; 4],
    /// Whether the path may go on past its steps, to any part and to any data that is owned.
    is_open: bool,
}

impl Path {
    pub const ANYWHERE: Self = Self { steps: [None; 4], is_open: true };

    pub fn then(mut self, step: Step) -> Self {
        match self.steps.iter_mut().find(|slot| slot.is_none()) {
            Some(slot) if !self.is_open => *slot = Some(step),
            _ => self.is_open = true,
        }
        self
    }

    pub fn opened(self) -> Self {
        Self { is_open: true, ..self }
    }

    pub fn is_open(self) -> bool {
        self.is_open
    }

    pub fn steps(self) -> impl Iterator<Item = Step> {
        self.steps.into_iter().flatten()
    }

    /// Whether two paths from the same root may lead to overlapping memory.
    pub fn may_overlap(self, other: Self) -> bool {
        let common =
            self.steps().zip(other.steps()).take_while(|(own, other)| own == other).count();
        // A record holds its fields, but a descriptor does not hold its data.
        let holds = |outer: Self, inner: Self| {
            outer.is_open || inner.steps().skip(common).all(|step| step != Step::Owned)
        };
        match (self.steps().nth(common), other.steps().nth(common)) {
            (Some(Step::Field { record, .. }), Some(Step::Field { record: other, .. })) => {
                record != other
            }
            (Some(Step::Bytes { start, end }), Some(Step::Bytes { start: from, end: to })) => {
                start < to && from < end
            }
            (Some(_), Some(_)) => true,
            (None, _) => holds(self, other),
            (_, None) => holds(other, self),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place<'a> {
    pub root: Root<'a>,
    pub path: Path,
    pub rules: Rules,
}

/// What a language promises of a variable; see [`Provenance::Variable`](crate::Provenance).
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Rules {
    pub is_declared: bool,
    pub is_exclusive: bool,
    pub is_read_only: bool,
    /// Whether other functions refer to the variable by name.
    pub is_shared: bool,
}

/// The places that a value may refer to. At run time it refers to one of them.
pub type Places<'a> = SmallVec<[Place<'a>; 1]>;

impl<'a> Place<'a> {
    pub fn new(root: Root<'a>) -> Self {
        Self { root, path: Path::default(), rules: Rules::default() }
    }

    /// The place that `step` leads to from here. Only a declared variable owns its data, since a
    /// temporary descriptor may describe anything.
    pub fn then(self, step: Step) -> Self {
        match step {
            Step::Owned if !self.rules.is_declared => Self::new(Root::Unknown),
            _ if !self.root.is_identified() => self,
            _ => Self { path: self.path.then(step), ..self },
        }
    }

    /// Where a pointer that is held here may lead.
    pub fn pointee(self) -> Self {
        match self.rules.is_declared {
            true => Self {
                rules: Rules { is_declared: true, ..Rules::default() },
                ..Self::new(Root::Target)
            },
            false => Self::new(Root::Unknown),
        }
    }
}

/// What an access finds in memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Content {
    Any,
    Address,
    Number(TypeKey),
    /// Numbers whose type is not known.
    Numbers,
}

/// What an access does, and to which memory, apart from where in the code it is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Footprint<'a> {
    pub action: Action,
    pub place: Place<'a>,
    pub content: Content,
}

/// The alias class of an access: all that decides whether it may overlap one with another root.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Class {
    kind: RootKind,
    /// Whether an address of unknown origin may lead to the memory. Only a local variable that does
    /// not escape is safe from that.
    is_exposed: bool,
    rules: Rules,
    content: Content,
}

/// The kinds of roots, from the least precise to the most. `Class::may_overlap` relies on the
/// order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum RootKind {
    Anything,
    Output,
    Unknown,
    External,
    Target,
    Argument,
    Global,
    Local,
}

impl Class {
    pub fn of(footprint: Footprint<'_>, is_exposed: bool) -> Self {
        let kind = match footprint.place.root {
            Root::Anything => RootKind::Anything,
            Root::Output => RootKind::Output,
            Root::Unknown => RootKind::Unknown,
            Root::External => RootKind::External,
            Root::Target => RootKind::Target,
            Root::Argument(_) => RootKind::Argument,
            Root::Global(_) | Root::Named(_) => RootKind::Global,
            Root::Local(_) => RootKind::Local,
        };
        Self { kind, is_exposed, rules: footprint.place.rules, content: footprint.content }
    }

    pub fn may_overlap(self, other: Self) -> bool {
        use RootKind::*;
        let (coarser, other) = if self.kind <= other.kind { (self, other) } else { (other, self) };
        let is_pointed_to = other.is_exposed && !other.rules.is_exclusive;
        match (coarser.kind, other.kind) {
            (Anything, _) | (Output, Output | External) => true,
            (Output, _) => false,
            _ if coarser.differs_in_content(other) => false,
            (Unknown, _) => other.is_exposed,
            (External, _) => is_pointed_to || other.kind == Global || other.rules.is_shared,
            (Target, _) => is_pointed_to,
            (Argument, Argument | Global) => is_pointed_to && !coarser.rules.is_exclusive,
            _ => false,
        }
    }

    fn differs_in_content(self, other: Self) -> bool {
        match (self.content, other.content) {
            (Content::Address, Content::Number(_) | Content::Numbers)
            | (Content::Number(_) | Content::Numbers, Content::Address) => true,
            (Content::Number(own), Content::Number(others)) => {
                own != others && self.rules.is_declared && other.rules.is_declared
            }
            _ => false,
        }
    }
}
