//! The crate's error type.

use crate::{
    abi,
    ffi::diagnostics::{self, Message, Severity},
};
use melior::{Context, ir::Location};
use melior_acc_recovery::Failure;
use std::{error, fmt};

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The arguments do not fit together, as with the wrong number of bounds.
    InvalidArgument,
    /// A handle belongs to another context.
    WrongContext,
    /// No loaded dialect defines the operation or type.
    NotLoaded,
    /// The type has no model, or its model lacks the method.
    NoModel,
    /// The type or operation already has such a model.
    AlreadyAttached,
    /// The input is valid, but no right code can be generated for it.
    Unsupported,
    /// The input is past a documented limit.
    LimitExceeded,
    /// MLIR rejects the IR; see [`Error::diagnostics`].
    InvalidIr,
    /// A model panicked, or produced a wrong type or invalid operations.
    Model,
    /// For your own errors, such as a front end's, that pass through a body. The crate makes none.
    Other,
    /// A file cannot be written, or a library cannot be loaded.
    Io,
    /// A `cf.assert` of compiled code failed. The message is the assertion's own.
    Assertion,
    /// Compiled code needed data on the device that is absent, or only partly there.
    NotPresent,
    /// The device has too little free memory.
    OutOfMemory,
    /// A GPU kernel's temporaries do not fit in its heap.
    HeapIsFull,
    /// A kernel on the `check` device accessed memory that is not its to use.
    InvalidAccess,
    /// A device is missing or has failed, or the run-time library refused anything else.
    Device,
}

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceLocation {
    /// The file's name.
    pub file: String,
    /// The line, counted from 1.
    pub line: usize,
    /// The column, counted from 1, or 0 if it is not known.
    pub column: usize,
}

impl SourceLocation {
    /// The first place in a file that a location holds, however it is named, fused or inlined.
    pub fn of(location: Location<'_>) -> Option<Self> {
        diagnostics::source_of(location).map(|(file, line, column)| Self { file, line, column })
    }

    /// Reads what `Display` wrote.
    fn parse(text: &str) -> Option<Self> {
        fn split(text: &str) -> Option<(&str, usize)> {
            text.rsplit_once(':').and_then(|(start, number)| Some((start, number.parse().ok()?)))
        }
        let (start, last) = split(text)?;
        let (file, line, column) =
            split(start).map_or((start, last, 0), |(file, line)| (file, line, last));
        Some(Self { file: file.into(), line, column })
    }
}

impl fmt::Display for SourceLocation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.file, self.line)?;
        if self.column == 0 { Ok(()) } else { write!(formatter, ":{}", self.column) }
    }
}

/// An error or note that MLIR reported.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// What MLIR said.
    pub message: String,
    /// Where, if the IR has a file location.
    pub location: Option<SourceLocation>,
}

/// A failure, with its location and MLIR's diagnostics. It borrows nothing from the context.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    location: Option<SourceLocation>,
    diagnostics: Vec<Diagnostic>,
}

impl Error {
    /// An error without a location, which it gains on its way out of a model.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            location: None,
            diagnostics: Vec::new(),
        }))
    }

    /// An [`ErrorKind::Unsupported`] error.
    pub fn unsupported(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    /// An [`ErrorKind::InvalidArgument`] error.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    /// The error for work that this build of the crate has left out.
    pub(crate) fn needs_feature(work: &str, feature: &str) -> Self {
        Self::unsupported(format!("{work} needs melior-acc's `{feature}` feature"))
    }

    /// Sets the location unless the error has one.
    #[must_use]
    pub fn at(mut self, location: Location<'_>) -> Self {
        self.0.location = self.0.location.take().or_else(|| SourceLocation::of(location));
        self
    }

    /// Why the call failed.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What went wrong, without the location.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where, if the IR has a file location.
    pub fn location(&self) -> Option<&SourceLocation> {
        self.0.location.as_ref()
    }

    /// What MLIR reported, if it was MLIR that objected.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.0.diagnostics
    }

    pub(crate) fn within(mut self, what: impl fmt::Display) -> Self {
        self.0.message = format!("{what}: {}", self.0.message);
        self
    }

    /// Sets a better location than the one that the error has.
    pub(crate) fn moved_to(mut self, location: Location<'_>) -> Self {
        self.0.location = SourceLocation::of(location).or(self.0.location.take());
        self
    }

    /// Renames a file in its locations.
    pub(crate) fn in_file(mut self, old: &str, new: &str) -> Self {
        let Details { location, diagnostics, .. } = &mut *self.0;
        let others = diagnostics.iter_mut().map(|diagnostic| &mut diagnostic.location);
        for location in others.chain([location]).flatten().filter(|it| it.file == old) {
            location.file = new.to_owned();
        }
        self
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    /// Runs an MLIR call that explains a failure, shown by `None`, through diagnostics.
    pub(crate) fn capture<T>(
        context: &Context,
        what: &str,
        call: impl FnOnce() -> Option<T>,
    ) -> Result<T> {
        let (result, messages) = diagnostics::capture(context, call);
        result.ok_or_else(|| Self::from_messages(what, messages))
    }

    /// Runs an MLIR call that shows a failure through its diagnostics alone.
    pub(crate) fn forbid_diagnostics<T>(
        context: &Context,
        what: &str,
        call: impl FnOnce() -> T,
    ) -> Result<T> {
        let (result, messages) = diagnostics::capture(context, call);
        if messages.is_empty() { Ok(result) } else { Err(Self::from_messages(what, messages)) }
    }

    fn from_messages(what: &str, messages: Vec<Message<'_>>) -> Self {
        let mut error = match messages.first() {
            Some(first) => {
                Self::new(ErrorKind::InvalidIr, &first.text).within(what).at(first.location)
            }
            None => Self::new(ErrorKind::InvalidIr, what),
        };
        let describe = |message: Message| Diagnostic {
            location: SourceLocation::of(message.location),
            message: message.text,
        };
        error.0.diagnostics = messages.into_iter().map(describe).collect();
        error
    }

    /// Reports the error to the context's diagnostic handlers, for callers that are C++.
    pub(crate) fn emit(&self, context: &Context, fallback: Location<'_>) {
        let location = self
            .location()
            .map_or(fallback, |at| Location::new(context, &at.file, at.line, at.column));
        diagnostics::emit(location, Severity::Error, self.message());
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = self.location() {
            write!(formatter, "{location}: ")?;
        }
        formatter.write_str(self.message())
    }
}

impl error::Error for Error {}

impl From<melior::Error> for Error {
    fn from(error: melior::Error) -> Self {
        Self::invalid(error.to_string())
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let kind = match failure.kind {
            abi::ErrorKind::Assertion => ErrorKind::Assertion,
            abi::ErrorKind::NotPresent | abi::ErrorKind::PartlyPresent => ErrorKind::NotPresent,
            abi::ErrorKind::OutOfMemory => ErrorKind::OutOfMemory,
            abi::ErrorKind::HeapIsFull => ErrorKind::HeapIsFull,
            abi::ErrorKind::InvalidAccess => ErrorKind::InvalidAccess,
            abi::ErrorKind::InvalidArgument => ErrorKind::InvalidArgument,
            _ => ErrorKind::Device,
        };
        // The library's routines have their names in place of a location.
        let location = SourceLocation::parse(&failure.location);
        let message = if location.is_some() { failure.message } else { failure.to_string() };
        Self(Box::new(Details { kind, message, location, diagnostics: Vec::new() }))
    }
}

#[cfg(feature = "offload")]
impl From<melior_acc_runtime::Error> for Error {
    fn from(error: melior_acc_runtime::Error) -> Self {
        Failure::from(error).into()
    }
}
