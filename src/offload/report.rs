//! What [`Acc::offload`](crate::Acc::offload) tells of each operation.

use crate::SourceLocation;
use std::fmt;

/// Where one parallel operation or loop runs. It prints as a compiler's remark does.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Offloaded {
    /// Where the operation is, if the IR says.
    pub location: Option<SourceLocation>,
    /// Its name, such as `linalg.generic`.
    pub operation: String,
    /// What was decided.
    pub placement: Placement,
}

/// Whether an operation was offloaded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Placement {
    /// It is a compute construct now, with all that is in it.
    Device,
    /// It is left as it was. Operations in it have entries of their own.
    Host(HostReason),
}

/// Why an operation was not offloaded.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HostReason {
    /// It works on tensors, which have no memory yet.
    Tensors,
    /// It is a loop that the dependence test does not pass, or has no loops, as `linalg.softmax`.
    #[non_exhaustive]
    Sequential {
        /// The reason, in words that may change.
        reason: String,
    },
    /// It holds an operation that needs the host, such as a directive or a call of an external
    /// function, or one whose memory cannot be traced to a memref from outside.
    #[non_exhaustive]
    Holds {
        /// The name of that operation, which may be in a function that is called.
        operation: String,
        /// Where that is, if the IR says.
        location: Option<SourceLocation>,
    },
    /// It takes, gives or computes with a value of a type that not every device can have.
    #[non_exhaustive]
    Type {
        /// The type, as MLIR prints it.
        name: String,
    },
    /// It is in a region that the host may run on other threads, or whose meaning is unknown.
    #[non_exhaustive]
    Inside {
        /// The name of the operation that has the region.
        operation: String,
    },
    /// Device code calls its function, and cannot launch a kernel. It runs wherever its caller does.
    InDeviceFunction,
}

impl Offloaded {
    /// The remark's text, without its place.
    pub(crate) fn message(&self) -> String {
        match &self.placement {
            Placement::Device => format!("`{}` is offloaded", self.operation),
            Placement::Host(reason) => format!("`{}` is not offloaded: {reason}", self.operation),
        }
    }
}

impl fmt::Display for Offloaded {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.location.iter().try_for_each(|location| write!(formatter, "{location}: "))?;
        write!(formatter, "remark: {}", self.message())
    }
}

impl fmt::Display for HostReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tensors => write!(f, "it works on tensors; run `one-shot-bufferize` first"),
            Self::Sequential { reason } => write!(f, "{reason}"),
            Self::Holds { operation, location } => {
                write!(f, "`{operation}`")?;
                location.iter().try_for_each(|at| write!(f, " at line {}", at.line))?;
                write!(f, " needs the host, or uses memory that cannot be traced to a memref")
            }
            Self::Type { name } => write!(f, "a `{name}` cannot be used on a device"),
            Self::Inside { operation } => write!(f, "it is inside `{operation}`"),
            Self::InDeviceFunction => write!(f, "device code calls its function"),
        }
    }
}
