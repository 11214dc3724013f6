//! Any directive, read in the terms in which it is built.

use super::{
    AtomicOp, ComputeOp, ControlOp, DataClauseOp, DefaultClause, DeviceClauses, DeviceType,
    DirectiveOp, Group, Kind, LoopOp, PrivateClause, RoutineOp,
};
use crate::{Op, Value};
use std::borrow::Cow;

/// Which directive an operation is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DirectiveKind {
    /// `parallel`
    Parallel,
    /// `serial`
    Serial,
    /// `kernels`
    Kernels,
    /// `loop`
    Loop,
    /// `data`
    Data,
    /// `enter data`
    EnterData,
    /// `exit data`
    ExitData,
    /// `update`
    Update,
    /// `host_data`
    HostData,
    /// `declare`: with a region, or where its lifetime starts.
    Declare,
    /// `cache`, of one variable.
    Cache,
    /// `atomic`, in any form.
    Atomic,
    /// `routine`
    Routine,
    /// `wait`
    Wait,
    /// `init`
    Init,
    /// `shutdown`
    Shutdown,
    /// `set`
    Set,
}

/// Any directive. Asking for a clause that it does not have gives nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DirectiveView<'a> {
    op: Op<'a>,
    own: Kind,
    kind: DirectiveKind,
}

impl<'a> From<ComputeOp<'a>> for DirectiveView<'a> {
    fn from(construct: ComputeOp<'a>) -> Self {
        Self::of(construct.op()).expect("a construct is a directive")
    }
}

impl<'a> From<LoopOp<'a>> for DirectiveView<'a> {
    fn from(r#loop: LoopOp<'a>) -> Self {
        Self::of(r#loop.op()).expect("a loop is a directive")
    }
}

impl<'a> DirectiveView<'a> {
    /// Returns none for any other operation, a clause's and a recipe among them.
    pub fn of(op: Op<'a>) -> Option<Self> {
        let own = Kind::of(op)?;
        let kind = match own {
            Kind::Parallel => DirectiveKind::Parallel,
            Kind::Serial => DirectiveKind::Serial,
            Kind::Kernels => DirectiveKind::Kernels,
            Kind::Loop => DirectiveKind::Loop,
            Kind::Data => DirectiveKind::Data,
            Kind::EnterData => DirectiveKind::EnterData,
            Kind::ExitData => DirectiveKind::ExitData,
            Kind::Update => DirectiveKind::Update,
            Kind::HostData => DirectiveKind::HostData,
            Kind::Declare | Kind::DeclareEnter => DirectiveKind::Declare,
            Kind::Cache => DirectiveKind::Cache,
            Kind::Routine => DirectiveKind::Routine,
            Kind::Wait => DirectiveKind::Wait,
            Kind::Init => DirectiveKind::Init,
            Kind::Shutdown => DirectiveKind::Shutdown,
            Kind::Set => DirectiveKind::Set,
            // The two halves of a capture are not directives of their own.
            _ if own.is_atomic() && op.parent().and_then(Kind::of) != Some(Kind::AtomicCapture) => {
                DirectiveKind::Atomic
            }
            _ => return None,
        };
        Some(Self { op, own, kind })
    }

    /// The directives nested in a module or an operation, each ahead of those in it.
    pub fn all_in(root: impl Into<Op<'a>>) -> Vec<Self> {
        root.into().descendants().into_iter().filter_map(Self::of).collect()
    }

    /// The operation. [`ComputeOp::of`] and [`LoopOp::of`] tell more of theirs.
    pub fn op(self) -> Op<'a> {
        self.op
    }

    /// Which directive it is.
    pub fn kind(self) -> DirectiveKind {
        self.kind
    }

    /// The nearest directive around it.
    pub fn parent(self) -> Option<Self> {
        self.op.ancestors().find_map(Self::of)
    }

    /// Its data clauses, or the variable of a `cache`.
    pub fn data_clauses(self) -> Vec<DataClauseOp<'a>> {
        let entries = self.own.read(self.op, Group::Data).into_iter().filter_map(Op::defining);
        entries.chain([self.op]).filter_map(DataClauseOp::of).collect()
    }

    /// Its `private`, `firstprivate` and `reduction` clauses.
    pub fn private_clauses(self) -> Vec<PrivateClause<'a>> {
        self.with_clauses().map_or(Vec::new(), |_| PrivateClause::all_on(self.op))
    }

    /// The types that follow its `device_type`. [`DeviceType::None`] is not among them.
    pub fn device_types(self) -> Vec<DeviceType> {
        let mut named = ControlOp::of(self.op)
            .map_or_else(|| DeviceType::named_on(self.op), ControlOp::device_types);
        named.retain(|&device| device != DeviceType::None);
        named
    }

    /// The clauses that could follow a `device_type`, and do not.
    pub fn clauses(self) -> DeviceClauses<'a> {
        self.clauses_after(DeviceType::None)
    }

    /// The clauses that follow `device_type(device)`. On that device, each takes the place of its
    /// like among [`Self::clauses`].
    pub fn clauses_after(self, device: DeviceType) -> DeviceClauses<'a> {
        DeviceClauses::read(self.op, self.own, device)
    }

    /// The argument of `if`.
    pub fn condition(self) -> Option<Value<'a>> {
        self.get(Group::Condition)
    }

    /// `self`, with its condition if it has one.
    pub fn on_self(self) -> Option<Option<Value<'a>>> {
        let (construct, condition) = (ComputeOp::of(self.op)?, self.get(Group::SelfCondition));
        (construct.is_always_self() || condition.is_some()).then_some(condition)
    }

    /// The argument of `default`.
    pub fn default_clause(self) -> Option<DefaultClause> {
        self.with_clauses()?.default_clause()
    }

    /// Whether it says `finalize`.
    pub fn is_finalize(self) -> bool {
        self.with_clauses().is_some_and(DirectiveOp::is_finalize)
    }

    /// Whether it says `if_present`.
    pub fn is_if_present(self) -> bool {
        self.with_clauses().is_some_and(DirectiveOp::is_if_present)
    }

    /// The argument of `device_num`.
    pub fn device_number(self) -> Option<Value<'a>> {
        self.get(Group::DeviceNumber)
    }

    /// The argument of `default_async`.
    pub fn default_async(self) -> Option<Value<'a>> {
        self.get(Group::DefaultAsync)
    }

    /// The variable that an `atomic` reads or changes.
    pub fn atomic_variable(self) -> Option<Value<'a>> {
        AtomicOp::of(self.op).map(|atomic| atomic.target)
    }

    /// The name of the function that a `routine` is about.
    pub fn function_name(self) -> Option<Cow<'a, str>> {
        RoutineOp::of(self.op)?.function_name()
    }

    /// Whether it says `nohost`.
    pub fn is_no_host(self) -> bool {
        self.own == Kind::Routine && self.op.attribute("nohost").is_some()
    }

    fn get(self, group: Group) -> Option<Value<'a>> {
        self.own.read(self.op, group).pop()
    }

    fn with_clauses(self) -> Option<DirectiveOp<'a>> {
        DirectiveOp::of(self.op)
    }
}
