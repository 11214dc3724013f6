//! The names of symbols in a GPU's code.
//!
//! That code is linked with the prelude, and with other files' code, by name. All that the compiler
//! and the prelude keep to themselves there starts with `macc`. A user's symbol that does too is
//! escaped, so the two never meet, and messages take the escape off again.

use crate::Acc;
use std::borrow::Cow;

const RESERVED: &str = "macc";
const ESCAPE: &str = "macc.user.";
const ENTRY: &str = "macc.entry.";

/// A function that takes the address of a kernel's argument block, and calls the kernel.
pub struct Entry {
    pub symbol: String,
    /// The kernel's name on the host.
    pub kernel: String,
}

impl Entry {
    /// `file` keeps the symbol apart from those of other files, if there is to be a link.
    pub fn new(file: Option<&str>, kernel: &str) -> Self {
        let symbol = format!("{ENTRY}{}.{kernel}", file.unwrap_or_default());
        Self { symbol, kernel: kernel.into() }
    }

    /// The name of the host's global that describes the kernel.
    pub fn description(&self) -> String {
        format!("{}.description", self.symbol)
    }
}

pub fn is_entry(symbol: &str) -> bool {
    symbol.starts_with(ENTRY)
}

/// The name in a GPU's code of one of the user's symbols.
pub fn escape(symbol: &str) -> Cow<'_, str> {
    if symbol.starts_with(RESERVED) { escape_always(symbol).into() } else { symbol.into() }
}

/// A name for one of the user's symbols that no library of a GPU's has.
pub fn escape_always(symbol: &str) -> String {
    format!("{ESCAPE}{symbol}")
}

/// The host's name for a symbol of a GPU's code.
pub fn unescape(symbol: &str) -> &str {
    symbol.strip_prefix(ESCAPE).unwrap_or(symbol)
}

/// What a message calls a symbol of a GPU's code.
pub fn in_source<'s>(acc: Acc<'_>, symbol: &'s str) -> &'s str {
    acc.source_name(unescape(symbol)).unwrap_or(unescape(symbol))
}
