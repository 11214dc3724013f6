//! A failure, and the bytes that stand for one in compiled code.

use melior_acc_abi::ErrorKind;
use std::{fmt, slice};

/// What comes between a location and its message.
const SEPARATOR: &str = ": ";

/// Why a call of compiled code ended early.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// The class of the failure.
    pub kind: ErrorKind,
    /// A place in the source, the name of a routine, or nothing.
    pub location: String,
    /// What went wrong.
    pub message: String,
}

impl Failure {
    /// A `macc_message` of the location and the message. It holds their lengths, so they may be any
    /// text.
    pub fn encode(&self) -> Vec<u8> {
        let line = self.to_string();
        let lengths = [self.location.len(), line.len()].map(|it| (it as u32).to_ne_bytes());
        [lengths.as_flattened(), line.as_bytes()].concat()
    }

    /// Reads what [`Self::encode`] gave.
    ///
    /// # Safety
    /// Those bytes are readable at `encoded`.
    pub unsafe fn decode(kind: ErrorKind, encoded: *const u8) -> Self {
        let lengths = encoded.cast::<[u32; 2]>();
        // SAFETY: the caller's promise.
        let (location, rest) = unsafe {
            let [location, line] = lengths.read_unaligned().map(|length| length as usize);
            slice::from_raw_parts(lengths.add(1).cast(), line).split_at(location)
        };
        let message = if location.is_empty() { rest } else { &rest[SEPARATOR.len()..] };
        let [location, message] = [location, message].map(|it| String::from_utf8_lossy(it).into());
        Self { kind, location, message }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let separator = if self.location.is_empty() { "" } else { SEPARATOR };
        write!(formatter, "{}{separator}{}", self.location, self.message)
    }
}
