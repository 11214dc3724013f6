//! Why device code cannot be compiled.

use super::names;
use crate::{
    Acc, Error,
    ffi::bitcode::{Frame, Value},
};
use melior::ir::Location;

pub struct Refusal {
    message: String,
    /// The calls that lead to the cause, from there outward to the kernel.
    frames: Vec<Frame>,
    /// If nothing else is wrong, the host's names for the functions that have no device version. A
    /// link with other files may yet define them.
    pub missing: Vec<String>,
}

impl Refusal {
    pub fn at(instruction: Value<'_>, message: String) -> Self {
        let mut frames = instruction.frames();
        frames.retain(|frame| !names::is_entry(&frame.function));
        Self { message, frames, missing: Vec::new() }
    }

    pub fn into_error(self, acc: Acc<'_>) -> Error {
        let describe = |frame: &Frame| {
            let name = names::in_source(acc, &frame.function);
            match frame.line {
                0 => format!("`{name}`"),
                line => format!("`{name}` at {}:{line}", frame.file),
            }
        };
        let chain = Vec::from_iter(self.frames.iter().map(describe)).join(", called from ");
        let chain = if chain.is_empty() { chain } else { format!(" (in {chain})") };
        let error = Error::unsupported(self.message + &chain);
        match self.frames.iter().find(|frame| frame.line != 0) {
            Some(at) => error.at(Location::new(acc.context(), &at.file, at.line, at.column)),
            None => error,
        }
    }
}

/// A failure of LLVM or of a tool.
impl From<String> for Refusal {
    fn from(reason: String) -> Self {
        let message = format!("cannot compile device code: {}", reason.trim_end());
        Self { message, frames: Vec::new(), missing: Vec::new() }
    }
}
