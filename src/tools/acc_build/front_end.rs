//! All that `acc-build` knows of a source language.

use super::unit::Unit;
use crate::Acc;
use anyhow::Result;
use melior::ir::Module;
use std::{
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

/// A compiler that is built on LLVM's driver, and for which [`acc_build`](super::acc_build) stands in.
///
/// The tool asks the driver for its jobs. In place of each that compiles a source with OpenACC, it
/// calls [`Self::to_mlir`], lowers the result, and calls [`Self::compile`].
#[allow(unused_variables)]
pub trait FrontEnd: Sync {
    /// The program that knows what a command line means.
    fn driver(&self) -> Driver;

    /// Whether an input is in the front end's language. `language` is the value of the `-x` flag that
    /// holds for it. An error refuses the input.
    fn is_source(&self, path: &Path, language: Option<&OsStr>) -> Result<bool>;

    /// Whether a source may hold OpenACC. One that surely does not is left to the driver alone, which
    /// is faster.
    fn needs_lowering(&self, source: &Path, invocation: &Invocation<'_>) -> bool {
        true
    }

    /// Adds the front end's [`Language`](crate::Language) to a context.
    fn load(&self, acc: Acc<'_>) -> crate::Result<()> {
        Ok(())
    }

    /// Writes the module of the unit's source, with its directives, to `output` as text or bytecode.
    fn to_mlir(&self, unit: &Unit<'_>, output: &Path) -> Result<()>;

    /// Takes a lowered module to the output of the unit's job. A front end whose dialects only its
    /// own back end can lower runs that here. This is called for an input of MLIR too.
    fn compile<'u>(&self, unit: &Unit<'u>, module: Module<'u>) -> Result<()> {
        unit.compile(module)
    }
}

/// The facts about a [`FrontEnd`]'s driver.
#[derive(Clone, Copy, Debug)]
pub struct Driver {
    /// The program, as a path from the directory of LLVM's programs.
    pub program: &'static str,
    /// What `--help` calls the language.
    pub language: &'static str,
    /// What a message calls the front end if it crashes.
    pub front_end: &'static str,
    /// The first word of a job that runs the front end, as `-cc1` is for Clang.
    pub compilation_flag: &'static str,
    /// The flags that take the next word as their value, besides those of Clang.
    pub flags_with_value: &'static [&'static str],
    /// The flags whose value is a directory in which to look for files, besides `-I`.
    pub search_flags: &'static [&'static str],
}

/// What a command line says about all of its sources; see [`FrontEnd::needs_lowering`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Invocation<'i> {
    /// The words that go to the driver.
    pub words: &'i [OsString],
    /// The directories that flags name for included files, and that of the run-time library's files.
    pub search_path: Vec<PathBuf>,
    /// The prefix of the LLVM that the tool runs.
    pub llvm: &'i Path,
    /// Whether a device is among the targets.
    pub has_devices: bool,
}

/// The text of a file without the mark that some editors put first.
pub fn without_byte_order_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text)
}
