//! The driver's error codes, and the explanation that goes with one.

use std::{error::Error, ffi::CStr, fmt};

/// The result of a call of the device.
pub type Result<T = ()> = std::result::Result<T, Failure>;

macro_rules! statuses {
    ($($variant:ident = $code:literal, $name:literal, $text:literal;)*) => {
        /// A `CUresult`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u32)]
        pub enum Status {
            $(#[doc = concat!("`", stringify!($name), "`")] $variant = $code,)*
        }

        impl Status {
            /// The name and the description of a code.
            pub(crate) fn describe(code: u32) -> Option<(&'static CStr, &'static CStr)> {
                match code {
                    $($code => Some(($name, $text)),)*
                    _ => None,
                }
            }
        }
    };
}

statuses! {
    Success = 0, c"CUDA_SUCCESS", c"no error";
    InvalidValue = 1, c"CUDA_ERROR_INVALID_VALUE", c"an argument is invalid";
    OutOfMemory = 2, c"CUDA_ERROR_OUT_OF_MEMORY", c"out of memory";
    NotInitialized = 3, c"CUDA_ERROR_NOT_INITIALIZED", c"the driver is not initialized";
    NoDevice = 100, c"CUDA_ERROR_NO_DEVICE", c"no device was found";
    InvalidDevice = 101, c"CUDA_ERROR_INVALID_DEVICE", c"no device has that number";
    InvalidContext = 201, c"CUDA_ERROR_INVALID_CONTEXT", c"the context is invalid";
    InvalidPtx = 218, c"CUDA_ERROR_INVALID_PTX", c"the PTX is invalid";
    InvalidHandle = 400, c"CUDA_ERROR_INVALID_HANDLE", c"a handle is invalid";
    NotFound = 500, c"CUDA_ERROR_NOT_FOUND", c"the symbol was not found";
    NotReady = 600, c"CUDA_ERROR_NOT_READY", c"the work is not finished";
    IllegalAddress = 700, c"CUDA_ERROR_ILLEGAL_ADDRESS", c"a kernel used an illegal address";
    OutOfResources = 701, c"CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", c"the launch is too large";
    Timeout = 702, c"CUDA_ERROR_LAUNCH_TIMEOUT", c"a kernel would never end";
    StackError = 714, c"CUDA_ERROR_HARDWARE_STACK_ERROR", c"a kernel overflowed its stack";
    IllegalInstruction = 715, c"CUDA_ERROR_ILLEGAL_INSTRUCTION", c"a kernel misused an instruction";
    MisalignedAddress = 716, c"CUDA_ERROR_MISALIGNED_ADDRESS", c"an address was misaligned";
    InvalidAddressSpace = 717, c"CUDA_ERROR_INVALID_ADDRESS_SPACE", c"the wrong address space";
    InvalidPc = 718, c"CUDA_ERROR_INVALID_PC", c"a kernel jumped to no code";
    LaunchFailed = 719, c"CUDA_ERROR_LAUNCH_FAILED", c"a kernel trapped or has a race";
    NotSupported = 801, c"CUDA_ERROR_NOT_SUPPORTED", c"the PTX interpreter lacks this";
    Unknown = 999, c"CUDA_ERROR_UNKNOWN", c"the call failed";
}

/// An error code, and what caused it.
#[derive(Clone, Debug)]
pub struct Failure {
    /// What the driver would return.
    pub status: Status,
    /// The explanation. It is empty for an answer that correct programs get, such as "not ready".
    pub text: String,
}

impl Status {
    #[cold]
    pub(crate) fn because(self, text: impl fmt::Display) -> Failure {
        Failure { status: self, text: text.to_string() }
    }
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        status.because("")
    }
}

impl Failure {
    /// Puts the place where it happened in front of the explanation.
    #[cold]
    pub(crate) fn at(self, place: impl fmt::Display) -> Self {
        self.status.because(format_args!("{place}: {}", self.text))
    }
}

/// The failure for PTX that NVIDIA's driver refuses too.
pub(crate) fn invalid(text: impl fmt::Display) -> Failure {
    Status::InvalidPtx.because(text)
}

/// The failure for something that may be valid, and that is not implemented here.
pub(crate) fn lacking(what: impl fmt::Display) -> Failure {
    Status::NotSupported.because(format_args!("the interpreter lacks {what}"))
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:?}: {}", self.status, self.text)
    }
}

impl Error for Failure {}
