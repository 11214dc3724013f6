//! The data clauses, and the operations that each becomes.

use super::{ClauseKind, DataEntry, Kind, PrivateClause, clause::MODIFIERS};
use crate::{Acc, Op, Value, ffi::attribute};
use melior::ir::Attribute;
use std::{borrow::Cow, iter};

/// A clause that moves data or asserts where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DataClause {
    /// `copy`
    Copy,
    /// `copyin`
    CopyIn,
    /// `copyin(readonly:)`
    CopyInReadOnly,
    /// `copyout`
    CopyOut,
    /// `copyout(zero:)`
    CopyOutZero,
    /// `create`
    Create,
    /// `create(zero:)`
    CreateZero,
    /// `no_create`
    NoCreate,
    /// `present`
    Present,
    /// `deviceptr`
    DevicePointer,
    /// `attach`
    Attach,
    /// `detach`, on `exit data`
    Detach,
    /// `delete`, on `exit data`
    Delete,
    /// `host` or `self`, on `update`
    UpdateHost,
    /// `device`, on `update`
    UpdateDevice,
    /// `use_device`, on `host_data`
    UseDevice,
    /// `device_resident`, on `declare`
    DeviceResident,
    /// `link`, for a global
    Link,
}

use DataClause::*;

impl DataClause {
    /// The entry and exit operations on the given directive, or none if it takes no such clause.
    pub(crate) fn operations(self, directive: Kind) -> Option<(Kind, Option<Kind>)> {
        Some(match (directive, self) {
            (Kind::EnterData, CopyIn) => (Kind::CopyIn, None),
            (Kind::EnterData, Create | CreateZero) => (Kind::Create, None),
            (Kind::EnterData, Attach) => (Kind::Attach, None),
            (Kind::ExitData, CopyOut) => (Kind::FindOnDevice, Some(Kind::CopyOut)),
            (Kind::ExitData, Delete) => (Kind::FindOnDevice, Some(Kind::Delete)),
            (Kind::ExitData, Detach) => (Kind::FindOnDevice, Some(Kind::Detach)),
            (Kind::Update, UpdateHost) => (Kind::FindOnDevice, Some(Kind::UpdateHost)),
            (Kind::Update, UpdateDevice) => (Kind::UpdateDevice, None),
            (Kind::HostData, UseDevice) => (Kind::UseDevice, None),
            (Kind::Declare | Kind::DeclareEnter, DeviceResident) => {
                (Kind::DeviceResident, Some(Kind::Delete))
            }
            (Kind::DeclareEnter, Link) => (Kind::Link, None),
            (Kind::DeclareEnter, Copy | CopyOut | CopyOutZero | Present | DevicePointer)
            | (Kind::Declare | Kind::DeclareEnter, NoCreate | Attach) => return None,
            (Kind::Data | Kind::Declare | Kind::DeclareEnter, _) => self.on_region()?,
            _ => self.on_region().filter(|_| directive.is_compute())?,
        })
    }

    fn on_region(self) -> Option<(Kind, Option<Kind>)> {
        Some(match self {
            Copy => (Kind::CopyIn, Some(Kind::CopyOut)),
            CopyIn | CopyInReadOnly => (Kind::CopyIn, Some(Kind::Delete)),
            CopyOut | CopyOutZero => (Kind::Create, Some(Kind::CopyOut)),
            Create | CreateZero => (Kind::Create, Some(Kind::Delete)),
            NoCreate => (Kind::NoCreate, Some(Kind::Delete)),
            Present => (Kind::Present, Some(Kind::Delete)),
            DevicePointer => (Kind::DevicePointer, None),
            Attach => (Kind::Attach, Some(Kind::Detach)),
            _ => return None,
        })
    }

    pub(crate) fn kind(self) -> ClauseKind {
        match self {
            Copy => ClauseKind::Copy,
            CopyIn => ClauseKind::CopyIn,
            CopyInReadOnly => ClauseKind::CopyInReadOnly,
            CopyOut => ClauseKind::CopyOut,
            CopyOutZero => ClauseKind::CopyOutZero,
            Create => ClauseKind::Create,
            CreateZero => ClauseKind::CreateZero,
            NoCreate => ClauseKind::NoCreate,
            Present => ClauseKind::Present,
            DevicePointer => ClauseKind::DevicePointer,
            Attach => ClauseKind::Attach,
            Detach => ClauseKind::Detach,
            Delete => ClauseKind::Delete,
            UpdateHost => ClauseKind::UpdateHost,
            UpdateDevice => ClauseKind::UpdateDevice,
            UseDevice => ClauseKind::UseDevice,
            DeviceResident => ClauseKind::DeviceResident,
            Link => ClauseKind::Link,
        }
    }

    /// The modifiers that it may have on the given directive.
    pub(crate) fn modifiers(self, directive: Kind) -> Modifiers {
        let own = match self {
            Copy => Modifiers::ALWAYS,
            CopyIn | CopyInReadOnly => Modifiers::ALWAYS | Modifiers::READ_ONLY,
            CopyOut | CopyOutZero => Modifiers::ALWAYS | Modifiers::ZERO,
            Create | CreateZero => Modifiers::ZERO,
            _ => return Modifiers::empty(),
        };
        match directive {
            Kind::ExitData => own - Modifiers::ZERO,
            Kind::EnterData | Kind::Declare => own,
            _ => own | Modifiers::CAPTURE,
        }
    }
}

bitflags::bitflags! {
    /// The modifiers of a data clause, as in `copyout(always, zero: a)`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Modifiers: u8 {
        /// `zero`: new device memory is cleared. For `create` and `copyout`.
        const ZERO = 1;
        /// `readonly`: the region does not write the variable. For `copyin`.
        const READ_ONLY = 2;
        /// `alwaysin`: a clause that copies in does so even if the data is present.
        const ALWAYS_IN = 4;
        /// `alwaysout`: a clause that copies out does so even if the data stays present.
        const ALWAYS_OUT = 8;
        /// `always`: both of those.
        const ALWAYS = 12;
        /// `capture`: the region has a copy of its own, even on shared memory.
        const CAPTURE = 16;
    }
}

impl Modifiers {
    const KEYWORDS: [(Self, &str); 5] = [
        (Self::ZERO, "zero"),
        (Self::READ_ONLY, "readonly"),
        (Self::ALWAYS_IN, "alwaysin"),
        (Self::ALWAYS_OUT, "alwaysout"),
        (Self::CAPTURE, "capture"),
    ];

    /// How a program lists them.
    pub(crate) fn spelling(self) -> String {
        let given = Self::KEYWORDS.into_iter().filter(|&(modifier, _)| self.contains(modifier));
        given.map(|(_, keyword)| keyword).collect::<Vec<_>>().join(",")
    }

    fn on(op: Op<'_>) -> Self {
        let Some(given) = op.attribute(MODIFIERS) else { return Self::empty() };
        let is_given = |(_, keyword): &(Self, &str)| attribute::has_acc_modifier(given, keyword);
        Self::KEYWORDS.into_iter().filter(is_given).map(|(modifier, _)| modifier).collect()
    }

    pub(crate) fn set_on<'a>(self, acc: Acc<'a>, op: Op<'a>) {
        // `acc.getdeviceptr` takes none: they are its exit operation's.
        if !self.is_empty() && Kind::of(op) != Some(Kind::FindOnDevice) {
            let source = format!("#acc<data_clause_modifier {}>", self.spelling());
            let modifiers = Attribute::parse(acc.context(), &source);
            op.set_attribute(MODIFIERS, modifiers.expect("the dialect has these keywords"));
        }
    }
}

/// A data clause of a directive, with its entry and exit operations read as one.
#[derive(Clone, Copy)]
pub struct DataClauseOp<'a>(DataEntry<'a>);

impl<'a> DataClauseOp<'a> {
    /// Returns none unless `op` is the entry operation of a data clause, such as `acc.copyin`.
    pub fn of(op: Op<'a>) -> Option<Self> {
        let entry = DataEntry::of(op).filter(|_| PrivateClause::of(op).is_none())?;
        entry.given_variable().and(op.result(0)).map(|_| Self(entry))
    }

    /// The entry operation.
    pub fn op(self) -> Op<'a> {
        self.0.op
    }

    /// The operations that end the clause, such as `acc.copyout`.
    pub fn exits(self) -> Vec<Op<'a>> {
        self.0.exits().map(|exit| exit.op).collect()
    }

    /// Which clause it is, by what its operations do. `zero` and `readonly` are among
    /// [`Self::modifiers`], however they were given. None for the variable of a `cache`, and for
    /// an operation that stands for no clause in the source.
    pub fn clause(self) -> Option<DataClause> {
        let ends_with = |kind| self.0.exits().any(|exit| exit.kind == kind);
        Some(match self.0.kind {
            Kind::CopyIn if ends_with(Kind::CopyOut) => Copy,
            Kind::CopyIn => CopyIn,
            Kind::Create | Kind::FindOnDevice if ends_with(Kind::CopyOut) => CopyOut,
            Kind::Create => Create,
            Kind::FindOnDevice if ends_with(Kind::UpdateHost) => UpdateHost,
            Kind::FindOnDevice if ends_with(Kind::Detach) => Detach,
            Kind::FindOnDevice if ends_with(Kind::Delete) => Delete,
            Kind::Present => Present,
            Kind::NoCreate => NoCreate,
            Kind::Attach => Attach,
            Kind::DevicePointer => DevicePointer,
            Kind::UpdateDevice => UpdateDevice,
            Kind::UseDevice => UseDevice,
            Kind::DeviceResident => DeviceResident,
            Kind::Link => Link,
            _ => return None,
        })
    }

    /// Its modifiers.
    pub fn modifiers(self) -> Modifiers {
        let in_name = match self.0.clause() {
            Some(ClauseKind::CopyInReadOnly) => Modifiers::READ_ONLY,
            Some(ClauseKind::CopyOutZero | ClauseKind::CreateZero) => Modifiers::ZERO,
            _ => Modifiers::empty(),
        };
        in_name | iter::once(self.op()).chain(self.exits()).map(Modifiers::on).collect()
    }

    /// The variable that it names. In a nested directive, that is an outer clause's result.
    pub fn variable(self) -> Value<'a> {
        self.0.variable()
    }

    /// The variable as the directive's region sees it.
    pub fn result(self) -> Value<'a> {
        self.0.result()
    }

    /// Its section, innermost dimension first; empty for the whole variable.
    pub fn bounds(self) -> Vec<Value<'a>> {
        self.0.bounds()
    }

    /// The variable's name in the source, if the clause gives it.
    pub fn name(self) -> Option<Cow<'a, str>> {
        self.0.name()
    }

    /// Whether a compiler added it.
    pub fn is_implicit(self) -> bool {
        self.0.is_implicit()
    }
}
