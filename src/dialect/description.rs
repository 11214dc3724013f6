//! The name and the operand groups of each operation. Reading and building both go through them.

use crate::{Builder, Op, OpBuilder, Value};

/// What a group of operands is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    Async,
    Bounds,
    Cache,
    Condition,
    Data,
    DefaultAsync,
    Destination,
    DeviceNumber,
    End,
    Extent,
    Firstprivate,
    Gang,
    /// The pointer that holds a variable's address.
    Holder,
    /// The result of an entry operation.
    Mapped,
    NumGangs,
    NumWorkers,
    Private,
    Reduction,
    SelfCondition,
    Start,
    StartIndex,
    Step,
    Stored,
    Tile,
    Token,
    Variable,
    Vector,
    VectorLength,
    Wait,
    WaitDevice,
    Worker,
}

use Group::*;

macro_rules! operations {
    ($($($kind:ident = $name:literal),+ : $groups:expr;)*) => {
        /// Every operation of the dialect.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind { $($($kind,)+)* }

        impl Kind {
            pub fn of(op: Op<'_>) -> Option<Self> {
                match op.name().strip_prefix("acc.")? {
                    $($($name => Some(Self::$kind),)+)*
                    _ => None,
                }
            }

            pub fn name(self) -> &'static str {
                match self { $($(Self::$kind => concat!("acc.", $name),)+)* }
            }

            fn groups(self) -> &'static [Group] {
                match self { $($(Self::$kind)|+ => &$groups,)* }
            }
        }
    };
}

operations! {
    Parallel = "parallel", Kernels = "kernels": [
        Async, Wait, NumGangs, NumWorkers, VectorLength, Condition, SelfCondition,
        Reduction, Private, Firstprivate, Data,
    ];
    Serial = "serial": [
        Async, Wait, Condition, SelfCondition, Reduction, Private, Firstprivate, Data,
    ];
    Loop = "loop": [
        Start, End, Step, Gang, Worker, Vector, Tile, Cache, Private, Firstprivate, Reduction,
    ];
    Data = "data", Update = "update": [Condition, Async, Wait, Data];
    EnterData = "enter_data", ExitData = "exit_data": [Condition, Async, WaitDevice, Wait, Data];
    HostData = "host_data": [Condition, Data];
    KernelEnvironment = "kernel_environment": [Data, Async, Wait];
    Declare = "declare", DeclareEnter = "declare_enter": [Data];
    DeclareExit = "declare_exit": [Token, Data];
    Init = "init", Shutdown = "shutdown": [DeviceNumber, Condition];
    Set = "set": [DefaultAsync, DeviceNumber, Condition];
    Wait = "wait": [Wait, Async, WaitDevice, Condition];

    Private = "private", Firstprivate = "firstprivate", Reduction = "reduction",
    FirstprivateMap = "firstprivate_map", CopyIn = "copyin", Create = "create",
    Present = "present", NoCreate = "nocreate", Attach = "attach", DevicePointer = "deviceptr",
    FindOnDevice = "getdeviceptr", UpdateDevice = "update_device", UseDevice = "use_device",
    DeviceResident = "declare_device_resident", Link = "declare_link", Cache = "cache":
        [Variable, Holder, Bounds, Async];
    CopyOut = "copyout", UpdateHost = "update_host": [Mapped, Variable, Bounds, Async];
    Delete = "delete", Detach = "detach": [Mapped, Bounds, Async];

    Bounds = "bounds": [Start, End, Extent, Step, StartIndex];
    GetLower = "get_lowerbound", GetUpper = "get_upperbound", GetExtent = "get_extent",
    GetStride = "get_stride": [Bounds];

    AtomicRead = "atomic.read": [Variable, Destination, Condition];
    AtomicWrite = "atomic.write": [Variable, Stored, Condition];
    AtomicUpdate = "atomic.update": [Variable, Condition];
    AtomicCapture = "atomic.capture": [Condition];

    Yield = "yield": [Stored];
    Terminator = "terminator", Routine = "routine", PrivateRecipe = "private.recipe",
    FirstprivateRecipe = "firstprivate.recipe", ReductionRecipe = "reduction.recipe",
    GlobalConstructor = "global_ctor", GlobalDestructor = "global_dtor": [];
}

impl Kind {
    pub fn is_compute(self) -> bool {
        matches!(self, Self::Parallel | Self::Serial | Self::Kernels)
    }

    pub fn is_atomic(self) -> bool {
        matches!(
            self,
            Self::AtomicRead | Self::AtomicWrite | Self::AtomicUpdate | Self::AtomicCapture
        )
    }

    /// Whether it stands for a clause, and gives the variable as a region sees it.
    pub fn is_entry(self) -> bool {
        self.groups().get(1) == Some(&Holder)
    }

    /// Whether it ends what an entry operation began.
    pub fn is_exit(self) -> bool {
        self.groups().first() == Some(&Mapped)
    }

    /// Whether it takes the results of entry operations, which its verifier traces.
    pub fn takes_clauses(self) -> bool {
        self == Self::Loop || self.has(Data)
    }

    /// Whether an operation that takes clauses has a body.
    pub fn has_region(self) -> bool {
        !matches!(
            self,
            Self::EnterData
                | Self::ExitData
                | Self::Update
                | Self::DeclareEnter
                | Self::DeclareExit
        )
    }

    pub fn has(self, group: Group) -> bool {
        self.groups().contains(&group)
    }

    /// What ends the blocks of its region.
    pub fn terminator(self) -> Self {
        match self {
            Self::Kernels | Self::Data | Self::HostData | Self::Declare | Self::AtomicCapture => {
                Self::Terminator
            }
            _ => Self::Yield,
        }
    }

    /// Whether the operation stores the size of each group. If not, each group is one operand, and
    /// the last takes the rest.
    fn has_group_sizes(self) -> bool {
        self.groups().len() > 1 && !self.is_atomic()
    }

    fn index_of(self, group: Group) -> Option<usize> {
        self.groups().iter().position(|&own| own == group)
    }

    /// Starts an operation. Groups that are left out are empty, and so must be those that it lacks.
    pub fn start<'a>(
        self,
        builder: &Builder<'a>,
        given: &[(Group, &[Value<'a>])],
    ) -> OpBuilder<'a, 'static> {
        debug_assert!(given.iter().all(|&(group, values)| values.is_empty() || self.has(group)));
        self.groups().iter().fold(builder.op(self.name()), |op, group| {
            let values = given.iter().find(|(own, _)| own == group).map_or(&[][..], |pair| pair.1);
            if self.has_group_sizes() { op.operand_groups(&[values]) } else { op.operands(values) }
        })
    }

    /// One group of `op`, which is of this kind. It is empty if the kind has none.
    pub(super) fn read(self, op: Op<'_>, group: Group) -> Vec<Value<'_>> {
        match self.index_of(group) {
            Some(index) if self.has_group_sizes() => op.operand_group(index),
            Some(index) if index + 1 == self.groups().len() => op.operands().skip(index).collect(),
            Some(index) => op.operand(index).into_iter().collect(),
            None => Vec::new(),
        }
    }

    pub(super) fn write<'a>(self, op: Op<'a>, group: Group, values: &[Value<'a>]) {
        if self.read(op, group) != values {
            op.set_operand_group(self.index_of(group).expect("the kind has the group"), values);
        }
    }
}

pub fn is_acc_op(op: Op<'_>) -> bool {
    op.name().starts_with("acc.")
}

pub fn is_compute(op: Op<'_>) -> bool {
    Kind::of(op).is_some_and(Kind::is_compute)
}

pub fn is_loop(op: Op<'_>) -> bool {
    Kind::of(op) == Some(Kind::Loop)
}
