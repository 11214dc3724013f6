//! The classes of what can go wrong at run time.

macro_rules! define_kinds {
    ($($(#[$doc:meta])* $kind:ident = $code:literal,)*) => {
        /// The class of a run-time error.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum ErrorKind {$($(#[$doc])* $kind = $code,)*}

        impl ErrorKind {
            /// The class with this number.
            pub fn from_code(code: i32) -> Option<Self> {
                [$(Self::$kind),*].into_iter().find(|&kind| kind as i32 == code)
            }
        }
    };
}

define_kinds! {
    /// Data that must be on the device is not.
    NotPresent = 1,
    /// A range crosses the edge of a mapping.
    PartlyPresent = 2,
    /// Data that must be absent is on the device.
    AlreadyPresent = 3,
    /// The device has too little free memory.
    OutOfMemory = 4,
    /// The device that was asked for is missing.
    NoSuchDevice = 5,
    /// The program holds no code for the device that was asked for.
    NoCode = 6,
    /// An argument or an environment variable makes no sense.
    InvalidArgument = 7,
    /// A kernel stopped or panicked, or a GPU's driver failed.
    Execution = 8,
    /// A part of the program was compiled for another version of the ABI.
    WrongVersion = 9,
    /// An assertion of the program's failed.
    Assertion = 10,
    /// A GPU kernel's temporaries do not fit in its heap.
    HeapIsFull = 11,
    /// A kernel on the `check` device accessed or freed memory that is not its to use.
    InvalidAccess = 12,
    /// Queued work would have waited for the queues, and so perhaps for itself.
    Deadlock = 13,
}
