//! Where intermediate files go.

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;
use std::{
    cell::RefCell,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};
use tempfile::TempDir;

pub struct Workspace {
    temporary: TempDir,
    keep: Option<PathBuf>,
    /// How many sources have had each stem.
    stems: RefCell<FxHashMap<OsString, usize>>,
}

/// The intermediate files of one source.
pub struct Files<'w> {
    workspace: &'w Workspace,
    stem: OsString,
}

impl Workspace {
    pub fn new(keep: Option<&Path>) -> Result<Self> {
        keep.map(create_directory).transpose()?;
        let temporary =
            TempDir::with_prefix("acc-build-").context("cannot make a temporary directory")?;
        Ok(Self { temporary, keep: keep.map(PathBuf::from), stems: RefCell::default() })
    }

    pub fn directory(&self) -> &Path {
        self.temporary.path()
    }

    /// An empty file of LLVM IR with the stem of `source`, after which the driver names its output.
    pub fn stand_in(&self, number: usize, source: &Path) -> Result<PathBuf> {
        let directory = self.directory().join(number.to_string());
        create_directory(&directory)?;
        let path = directory.join(source.file_name().unwrap_or_default()).with_extension("ll");
        write(&path, b"").map(|()| path)
    }

    pub fn files_of(&self, source: &Path) -> Files<'_> {
        let mut stem =
            source.file_stem().filter(|&stem| stem != "-").unwrap_or("stdin".as_ref()).to_owned();
        let count = *self
            .stems
            .borrow_mut()
            .entry(stem.clone())
            .and_modify(|count| *count += 1)
            .or_insert(1);
        if count > 1 {
            stem.push(format!("-{count}"));
        }
        Files { workspace: self, stem }
    }
}

impl Files<'_> {
    /// A file that `--acc-keep` leaves.
    pub fn kept(&self, extension: &str) -> PathBuf {
        let directory = self.workspace.keep.as_deref().unwrap_or(self.workspace.directory());
        directory.join(&self.stem).with_added_extension(extension)
    }

    pub fn temporary(&self, extension: &str) -> PathBuf {
        self.workspace.directory().join(&self.stem).with_added_extension(extension)
    }

    /// Writes a file that only people read, if `--acc-keep` asks for it.
    pub fn show<T: AsRef<[u8]>>(&self, extension: &str, text: impl FnOnce() -> T) -> Result<()> {
        self.workspace
            .keep
            .as_ref()
            .map_or(Ok(()), |_| write(&self.kept(extension), text().as_ref()))
    }
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}

fn create_directory(path: &Path) -> Result<()> {
    fs::create_dir_all(path)
        .with_context(|| format!("cannot make the directory {}", path.display()))
}
