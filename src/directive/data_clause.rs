//! The data clauses, and the operations that each becomes.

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
    pub(super) fn operations(
        self,
        directive: &str,
    ) -> Option<(&'static str, Option<&'static str>)> {
        const FIND: &str = "acc.getdeviceptr";
        Some(match (directive, self) {
            ("acc.enter_data", CopyIn) => ("acc.copyin", None),
            ("acc.enter_data", Create | CreateZero) => ("acc.create", None),
            ("acc.enter_data", Attach) => ("acc.attach", None),
            ("acc.exit_data", CopyOut) => (FIND, Some("acc.copyout")),
            ("acc.exit_data", Delete) => (FIND, Some("acc.delete")),
            ("acc.exit_data", Detach) => (FIND, Some("acc.detach")),
            ("acc.update", UpdateHost) => (FIND, Some("acc.update_host")),
            ("acc.update", UpdateDevice) => ("acc.update_device", None),
            ("acc.enter_data" | "acc.exit_data" | "acc.update" | "acc.loop", _) => return None,
            (_, Copy) => ("acc.copyin", Some("acc.copyout")),
            (_, CopyIn | CopyInReadOnly) => ("acc.copyin", Some("acc.delete")),
            (_, CopyOut | CopyOutZero) => ("acc.create", Some("acc.copyout")),
            (_, Create | CreateZero) => ("acc.create", Some("acc.delete")),
            (_, NoCreate) => ("acc.nocreate", Some("acc.delete")),
            (_, Present) => ("acc.present", Some("acc.delete")),
            (_, DevicePointer) => ("acc.deviceptr", None),
            (_, Attach) => ("acc.attach", Some("acc.detach")),
            (_, Detach | Delete | UpdateHost | UpdateDevice) => return None,
        })
    }

    pub(super) fn attribute_source(self) -> &'static str {
        match self {
            Copy => "#acc<data_clause acc_copy>",
            CopyIn => "#acc<data_clause acc_copyin>",
            CopyInReadOnly => "#acc<data_clause acc_copyin_readonly>",
            CopyOut => "#acc<data_clause acc_copyout>",
            CopyOutZero => "#acc<data_clause acc_copyout_zero>",
            Create => "#acc<data_clause acc_create>",
            CreateZero => "#acc<data_clause acc_create_zero>",
            NoCreate => "#acc<data_clause acc_no_create>",
            Present => "#acc<data_clause acc_present>",
            DevicePointer => "#acc<data_clause acc_deviceptr>",
            Attach => "#acc<data_clause acc_attach>",
            Detach => "#acc<data_clause acc_detach>",
            Delete => "#acc<data_clause acc_delete>",
            UpdateHost => "#acc<data_clause acc_update_host>",
            UpdateDevice => "#acc<data_clause acc_update_device>",
        }
    }
}
