//! The data clauses, and the operations that each becomes.

use crate::dialect::{ClauseKind, Kind};

/// A clause that moves data or asserts where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
            (Kind::EnterData | Kind::ExitData | Kind::Update | Kind::Loop, _) => return None,
            (_, Copy) => (Kind::CopyIn, Some(Kind::CopyOut)),
            (_, CopyIn | CopyInReadOnly) => (Kind::CopyIn, Some(Kind::Delete)),
            (_, CopyOut | CopyOutZero) => (Kind::Create, Some(Kind::CopyOut)),
            (_, Create | CreateZero) => (Kind::Create, Some(Kind::Delete)),
            (_, NoCreate) => (Kind::NoCreate, Some(Kind::Delete)),
            (_, Present) => (Kind::Present, Some(Kind::Delete)),
            (_, DevicePointer) => (Kind::DevicePointer, None),
            (_, Attach) => (Kind::Attach, Some(Kind::Detach)),
            (_, Detach | Delete | UpdateHost | UpdateDevice) => return None,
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
        }
    }
}
