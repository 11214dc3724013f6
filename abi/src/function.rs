//! The rows of the table as values.

/// How a parameter, a result or a field of a record is passed. Addresses have 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// `int32_t`, `int` or one of OpenACC's enumerations.
    I32,
    /// `uint32_t`.
    U32,
    /// `int64_t`.
    I64,
    /// `size_t`.
    Size,
    /// A pointer to anything.
    Pointer,
    /// A [`Record::Range`](crate::Record::Range), as a result. It comes back in two registers.
    Range,
}

impl Type {
    /// The size of a value.
    pub const fn bytes(self) -> usize {
        match self {
            Self::I32 | Self::U32 => 4,
            Self::I64 | Self::Size | Self::Pointer => 8,
            Self::Range => 16,
        }
    }
}

/// What a call may do, as far as an analysis of the calling code can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effects {
    /// It touches no memory, and no other call changes its result on the same thread.
    None,
    /// It may read or change state outside the calling code, such as the present table, but it does
    /// not touch what its arguments point to.
    State,
    /// It may also read and write what its arguments lead to. That covers waiting too, since the
    /// work that is awaited may write anything.
    Any,
}

/// Who defines a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// The run-time library, for generated code. The function's symbol has the ABI's version.
    Library,
    /// The run-time library, for programs in any language. The function never changes.
    Routine,
    /// The run-time library, for the `openacc` module, where a routine takes a Fortran descriptor
    /// or counts from 1. The function never changes.
    FortranRoutine,
    /// Each GPU's back end, which inlines the function into kernels.
    Primitive,
    /// The compiler, as a weak definition in each module that calls the function.
    Support,
    /// Only a link that finishes device code, so that any other link fails with the function's name.
    LinkGuard,
}

/// The linker's name for a function of some [`Kind`], as a literal.
#[doc(hidden)]
#[macro_export]
macro_rules! symbol {
    (Library $name:ident) => {
        concat!(stringify!($name), "_abi", $crate::version!())
    };
    ($kind:ident $name:ident) => {
        stringify!($name)
    };
}

struct Row {
    name: &'static str,
    symbol: &'static str,
    kind: Kind,
    parameters: &'static [Type],
    result: Option<Type>,
    effects: Effects,
}

macro_rules! optional {
    () => {
        None
    };
    ($value:expr) => {
        Some($value)
    };
}

macro_rules! define_runtime {
    ($($kind:ident {$(
        $(#[$doc:meta])*
        $variant:ident = $name:ident($($parameter:ident: $type:ident),*) $(-> $result:ident)?,
        $effects:ident;
    )*})*) => {
        /// A function of the run-time library, a GPU primitive, or a helper that the compiler adds.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Runtime {$($(
            #[doc = concat!("`", stringify!($name($($parameter),*)), "`.")]
            $(#[$doc])*
            $variant,
        )*)*}

        /// In the order of the variants.
        const ROWS: &[Row] = &[$($(Row {
            name: stringify!($name),
            symbol: symbol!($kind $name),
            kind: Kind::$kind,
            parameters: &[$(Type::$type),*],
            result: optional!($(Type::$result)?),
            effects: Effects::$effects,
        },)*)*];

        impl Runtime {
            /// Every function of the table.
            pub const ALL: &[Self] = &[$($(Self::$variant,)*)*];

            /// The function that has this [name](Self::name) or this [symbol](Self::symbol).
            pub fn named(name: &str) -> Option<Self> {
                // Most functions have one text for both.
                #[allow(unreachable_patterns)]
                match name {
                    $($(stringify!($name) | symbol!($kind $name) => Some(Self::$variant),)*)*
                    _ => None,
                }
            }
        }
    };
}
crate::with_table!(define_runtime);

impl Runtime {
    const fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// The name that source code calls it by, such as `macc_wait`.
    pub const fn name(self) -> &'static str {
        self.row().name
    }

    /// The name that compiled code calls it by. That of a [`Kind::Library`] function ends in the
    /// ABI's [version](crate::VERSION), as `macc_wait_abi2` does. Any other is the
    /// [name](Self::name).
    pub const fn symbol(self) -> &'static str {
        self.row().symbol
    }

    /// Who defines it.
    pub const fn kind(self) -> Kind {
        self.row().kind
    }

    /// The types of its parameters.
    pub const fn parameters(self) -> &'static [Type] {
        self.row().parameters
    }

    /// The type of its result, if it has one.
    pub const fn result(self) -> Option<Type> {
        self.row().result
    }

    /// What a call of it may do.
    pub const fn effects(self) -> Effects {
        self.row().effects
    }

    /// Whether the run-time library exports it.
    pub const fn is_in_library(self) -> bool {
        matches!(self.kind(), Kind::Library | Kind::Routine | Kind::FortranRoutine)
    }

    /// Whether each GPU's back end defines it, in place of whatever the host has.
    pub const fn is_on_gpus(self) -> bool {
        matches!(self.kind(), Kind::Primitive)
            || matches!(self, Self::AccOnDevice | Self::Lock | Self::Unlock | Self::Fail)
    }

    /// What takes the place of one of C's heap functions, such as `malloc`, on the `check` device.
    pub fn checked_heap_function(name: &str) -> Option<Self> {
        match name {
            "malloc" => Some(Self::CheckMalloc),
            "calloc" => Some(Self::CheckCalloc),
            "realloc" => Some(Self::CheckRealloc),
            "aligned_alloc" => Some(Self::CheckAlignedAlloc),
            "free" => Some(Self::CheckFree),
            _ => None,
        }
    }
}
