//! The run-time library, its headers and its Fortran module, which the tool carries inside itself.

use super::{arguments::Arguments, workspace};
use crate::driver::native::LLVM_PREFIX;
use anyhow::{Context, Result};
use std::{
    env,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};
use tempfile::TempDir;

pub enum Support {
    /// CMake remembers the directories that it sees in a link, so they should last.
    Cached(PathBuf),
    Temporary(TempDir),
}

impl Support {
    pub fn install(files: &[(&str, &[u8])], digest: &str) -> Result<Self> {
        if let Some(cached) = cache().and_then(|cache| fill(cache.join(digest), files).ok()) {
            return Ok(Self::Cached(cached));
        }
        let temporary =
            TempDir::with_prefix("acc-build-").context("cannot make a temporary directory")?;
        fill(temporary.path().into(), files).map(|_| Self::Temporary(temporary))
    }

    pub fn directory(&self) -> &Path {
        match self {
            Self::Cached(path) => path,
            Self::Temporary(directory) => directory.path(),
        }
    }

    /// What follows the user's flags.
    pub fn flags(&self, arguments: &Arguments) -> Vec<OsString> {
        let mut flags = Vec::new();
        if arguments.has_sources() {
            flags.extend(["-I".into(), self.directory().into()]);
        }
        if !arguments.links() {
            return flags;
        }
        // A program that only calls `acc_*` routines has no other constructor for the device.
        for target in &arguments.targets {
            let object = self.directory().join(format!("{}_target.o", target.name()));
            flags.extend(["-Xlinker".into(), object.into()]);
        }
        flags.extend(["-L".into(), self.directory().into(), "-lmelior_acc_runtime".into()]);
        // LLVM has no static libomp.
        if !arguments.has(&["-static", "-static-pie"]) {
            let directory = format!("{LLVM_PREFIX}/lib");
            let openmp = ["-L", &directory, "-Xlinker", "-rpath", "-Xlinker", &directory];
            let if_used = ["-Wl,--push-state,--as-needed", "-lomp", "-Wl,--pop-state"];
            flags.extend(openmp.into_iter().chain(if_used).map(OsString::from));
        }
        // Flang adds this itself, and Clang does not.
        flags.push("-lm".into());
        flags
    }
}

fn cache() -> Option<PathBuf> {
    let directory = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let root = directory("XDG_CACHE_HOME").or_else(|| Some(directory("HOME")?.join(".cache")))?;
    Some(root.join("melior-acc"))
}

/// Each file appears whole or not at all, since `make -j` runs many of us at once.
fn fill(directory: PathBuf, files: &[(&str, &[u8])]) -> Result<PathBuf> {
    for (name, bytes) in files {
        let path = directory.join(name);
        if path.metadata().is_ok_and(|file| file.len() == bytes.len() as u64) {
            continue;
        }
        fs::create_dir_all(&directory)?;
        let staging = TempDir::new_in(&directory)?;
        workspace::write(&staging.path().join(name), bytes)?;
        fs::rename(staging.path().join(name), path)?;
    }
    Ok(directory)
}
