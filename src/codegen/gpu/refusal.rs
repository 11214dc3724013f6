//! Why device code cannot be compiled.

use super::ENTRY_PREFIX;
use crate::{
    Acc, Error,
    codegen::emit::user_name,
    ffi::bitcode::{Frame, Value},
};
use melior::ir::Location;

pub struct Refusal {
    message: String,
    /// From the cause outward to the kernel.
    frames: Vec<Frame>,
    /// Whether linking with other files may yet define what is missing.
    pub may_be_linked: bool,
}

impl Refusal {
    pub fn at(instruction: Value<'_>, message: String) -> Self {
        let mut frames = instruction.frames();
        frames.retain(|frame| !frame.function.starts_with(ENTRY_PREFIX));
        Self { message, frames, may_be_linked: false }
    }

    pub fn into_error(self, acc: Acc<'_>) -> Error {
        let describe = |frame: &Frame| {
            let name = user_name(&frame.function).unwrap_or(&frame.function);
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
        Self { message, frames: Vec::new(), may_be_linked: false }
    }
}
