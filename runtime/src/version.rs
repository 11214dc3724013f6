//! Stops a program whose parts were compiled for different versions of the ABI.
//!
//! Code calls the library by symbols that have its version, so it never reaches a function of
//! another. But each executable and shared library holds a copy of the library, and only copies of
//! one version can [act as one](crate::copies). With two versions in a process, there would be two
//! present tables.

use crate::{Error, ErrorKind, Result, Site, copies, fatal, loader};
use melior_acc_abi::VERSION;
use std::{env, ffi::CStr, mem};

/// The version whose symbols had no number, and which could not be asked for its own.
const UNNUMBERED_VERSION: u32 = 1;

/// Stops code that has called a function by its name alone.
#[cold]
pub fn refuse_call(name: &str) -> ! {
    fatal::stop(mismatch(&format!("the code that calls `{name}`"), UNNUMBERED_VERSION))
}

/// Fails if a loaded file holds a copy of the library that has another version than this one. The
/// first version has no note, and is known by its symbols.
pub fn check_process() -> Result<()> {
    // SAFETY: the function has this signature in every version that has it.
    let ask = |address| unsafe { mem::transmute::<usize, extern "C" fn() -> u32>(address)() };
    for object in loader::objects(copies::NOTE_NAME) {
        let version = object.note.and_then(|note| {
            object.while_loaded(|| {
                // SAFETY: it is a copy's note, in a file that is loaded.
                unsafe { copies::version_at(note) }
            })
        });
        let exported = || {
            object.with_symbol(c"macc_register_target", drop)?;
            Some(object.with_symbol(c"macc_abi_version", ask).unwrap_or(UNNUMBERED_VERSION))
        };
        if let Some(version) = version.or_else(exported).filter(|&version| version != VERSION) {
            return Err(mismatch_with(&object.path, version));
        }
    }
    Ok(())
}

/// The error for the file at `path`, which is empty for the executable.
pub fn mismatch_with(path: &CStr, version: u32) -> Error {
    let executable = env::current_exe().ok().filter(|_| path.is_empty());
    let file =
        executable.map_or_else(|| path.to_string_lossy().into(), |it| it.display().to_string());
    mismatch(&format!("`{file}`"), version)
}

fn mismatch(part: &str, version: u32) -> Error {
    Error::new(ErrorKind::WrongVersion, Site::new("", ""), |_| {
        format!(
            "{part} was compiled for version {version} of melior-acc's ABI, and another part of \
             the program for version {VERSION}; compile all its objects and shared libraries with \
             one release"
        )
    })
}
