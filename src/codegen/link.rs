//! Gives a linker the run-time library, which this crate holds.

use super::toolchain;
use crate::{DeviceOptions, Error, ErrorKind, Result};
use std::{
    ffi::OsString,
    fs, io,
    path::{self, Path, PathBuf},
};
use tempfile::TempDir;

/// The run-time library, and what programs include to call it. The linker leaves these files out
/// of a program that calls nothing here.
static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/support_files.rs"));
/// This tells these files from another build's.
const DIGEST: &str = env!("MELIOR_ACC_SUPPORT_DIGEST");

/// What `cc` or `clang` needs, after the objects, to link what
/// [`Acc::write_object`](crate::Acc::write_object) wrote of modules that were lowered with `options`.
/// For [`Acc::lower_to_host`](crate::Acc::lower_to_host), give options with no device.
///
/// This crate holds the run-time library, and writes it into a folder inside `directory`. It is
/// linked statically, so the directory is not needed after the link. Code on threads needs `libomp`
/// when it runs.
///
/// # Errors
///
/// [`ErrorKind::Io`] if the directory cannot be made or written.
pub fn link_arguments(
    directory: impl AsRef<Path>,
    options: &DeviceOptions,
) -> Result<Vec<OsString>> {
    let devices = options.devices.iter().map(|device| device.name());
    Ok(arguments(&unpack(directory.as_ref())?, devices, options.host.threads))
}

/// `folder` is what [`unpack`] gave.
pub fn arguments<'d>(
    folder: &Path,
    devices: impl Iterator<Item = &'d str>,
    may_use_threads: bool,
) -> Vec<OsString> {
    let mut words = Vec::new();
    // A program that only calls `acc_*` routines has no other constructor for the device.
    for device in devices {
        words.extend(["-Xlinker".into(), folder.join(format!("{device}_target.o")).into()]);
    }
    words.extend(["-L".into(), folder.into(), "-lmelior_acc_runtime".into()]);
    if may_use_threads {
        let libomp = toolchain::libraries_named("libomp.so").next();
        if let Some(directory) = libomp.as_deref().and_then(Path::parent) {
            words.extend(["-L".into(), directory.into()]);
            words.extend(["-Xlinker".into(), "-rpath".into(), "-Xlinker".into(), directory.into()]);
        }
        words.extend(["-Wl,--push-state,--as-needed", "-lomp", "-Wl,--pop-state"].map(Into::into));
    }
    // A C compiler's driver does not add libm itself.
    words.push("-lm".into());
    words
}

/// Writes the files into a folder of `directory`, unless they are there, and returns that folder.
pub fn unpack(directory: &Path) -> Result<PathBuf> {
    path::absolute(directory.join(DIGEST)).and_then(fill).map_err(|error| {
        let message = format!("cannot write the run-time library in {}", directory.display());
        Error::new(ErrorKind::Io, format!("{message}: {error}"))
    })
}

/// Each file appears whole or not at all, since `make -j` runs many compilers at once.
fn fill(folder: PathBuf) -> io::Result<PathBuf> {
    for (name, bytes) in FILES {
        let path = folder.join(name);
        if path.metadata().is_ok_and(|file| file.len() == bytes.len() as u64) {
            continue;
        }
        fs::create_dir_all(&folder)?;
        let staging = TempDir::new_in(&folder)?;
        fs::write(staging.path().join(name), bytes)?;
        fs::rename(staging.path().join(name), path)?;
    }
    Ok(folder)
}
