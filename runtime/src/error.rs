//! What can go wrong at run time.

use crate::site::{Origin, Site};
pub use melior_acc_abi::ErrorKind;
use melior_acc_recovery::Failure;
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

    #[cold]
    pub(crate) fn raised(Failure { kind, location, message }: Failure) -> Self {
        let origin = Origin { location, variable: String::new() };
        Self(Box::new(Details { kind, origin, message }))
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

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let Details { kind, origin, message } = *error.0;
        Self { kind, location: origin.location, message }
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
