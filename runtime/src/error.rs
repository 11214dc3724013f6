//! What can go wrong at run time.

use crate::site::{Origin, Site};
use std::fmt;

/// The result of a call to the library.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A run-time error. It prints as one line that starts with the source location.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    origin: Origin,
    message: String,
}

/// The class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Data that must be on the device is not.
    NotPresent,
    /// A range crosses the edge of a mapping.
    PartlyPresent,
    /// Data that must be absent is on the device.
    AlreadyPresent,
    /// The device has too little free memory.
    OutOfMemory,
    /// The device that was asked for is missing.
    NoSuchDevice,
    /// The program holds no code for the device that was asked for.
    NoCode,
    /// An argument or an environment variable makes no sense.
    InvalidArgument,
    /// A kernel made an invalid access or panicked, or a GPU's driver failed.
    Execution,
    /// A part of the program was compiled for another version of the ABI.
    WrongVersion,
}

impl Error {
    /// `message` is given the variable as a sentence names it.
    #[cold]
    pub(crate) fn new(kind: ErrorKind, site: Site, message: impl FnOnce(&str) -> String) -> Self {
        let origin = site.origin();
        Self(Box::new(Details { kind, message: message(&origin.subject()), origin }))
    }

    #[cold]
    pub(crate) fn invalid(site: Site, message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::InvalidArgument, site, |_| message.to_string())
    }

    /// The class of the error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The failing call's location, or an empty string.
    pub fn location(&self) -> &str {
        &self.0.origin.location
    }

    /// The failing call's variable, or an empty string.
    pub fn variable(&self) -> &str {
        &self.0.origin.variable
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if !self.location().is_empty() {
            write!(formatter, "{}: ", self.location())?;
        }
        formatter.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}
