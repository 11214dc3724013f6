//! Tells, without starting Flang, which Fortran files need no lowering. When in doubt, one does.

use crate::tools::{Invocation, without_byte_order_mark};
use rustc_hash::FxHashSet;
use std::{
    ffi::OsStr,
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

pub struct Scanner {
    search_path: Vec<PathBuf>,
    /// On a device, allocating a variable that a module declares is OpenACC too.
    follows_modules: bool,
    macros_hold_directives: bool,
}

/// Another file that a line brings in.
enum Dependency {
    Include(PathBuf),
    Module(PathBuf),
    Unknown,
}

impl Scanner {
    pub fn new(invocation: &Invocation<'_>) -> Self {
        let implied = [".".into(), invocation.llvm.join("include/flang")];
        Self {
            search_path: invocation.search_path.iter().cloned().chain(implied).collect(),
            follows_modules: invocation.has_devices,
            macros_hold_directives: invocation
                .words
                .iter()
                .any(|word| has_sentinel(word.as_bytes())),
        }
    }

    pub fn needs_openacc(&self, source: &Path) -> bool {
        // A pipe can be read only once.
        if self.macros_hold_directives || !source.is_file() {
            return true;
        }
        let (mut pending, mut seen) = (vec![source.to_owned()], FxHashSet::default());
        while let Some(file) = pending.pop() {
            if !seen.insert(file.canonicalize().ok()) {
                continue;
            }
            let Ok(text) = fs::read(&file) else { return true };
            if has_sentinel(&text) {
                return true;
            }
            let lines = without_byte_order_mark(&text).split(|&byte| byte == b'\n');
            for dependency in lines.flat_map(|line| self.dependencies(line)) {
                let found = |name: &Path| -> Vec<_> {
                    let own = file.parent().into_iter().chain(source.parent());
                    let directories = own.chain(self.search_path.iter().map(PathBuf::as_path));
                    directories.map(|path| path.join(name)).filter(|path| path.is_file()).collect()
                };
                match dependency {
                    Dependency::Module(name) => pending.extend(found(&name)),
                    Dependency::Include(name) if !found(&name).is_empty() => {
                        pending.extend(found(&name))
                    }
                    _ => return true,
                }
            }
        }
        false
    }

    fn dependencies(&self, line: &[u8]) -> Vec<Dependency> {
        let statements = line.split(|&byte| byte == b';').filter(|_| self.follows_modules);
        included(line).into_iter().chain(statements.filter_map(used)).collect()
    }
}

/// Whether the text has `!$acc`, `C$ACC` or the like, or the `!@acc` of a conditional line, anywhere.
fn has_sentinel(text: &[u8]) -> bool {
    let mut rests = text.split(|byte| b"$@".contains(byte)).skip(1);
    rests.any(|rest| rest.get(..3).is_some_and(|word| word.eq_ignore_ascii_case(b"acc")))
}

/// What follows `keyword`, in which fixed form allows blanks.
fn after_keyword<'t>(text: &'t [u8], keyword: &str) -> Option<&'t [u8]> {
    let rest = keyword.bytes().try_fold(text, |rest, letter| {
        let (first, rest) = rest.trim_ascii_start().split_first()?;
        first.eq_ignore_ascii_case(&letter).then_some(rest)
    });
    rest.map(<[u8]>::trim_ascii_start)
}

fn included(line: &[u8]) -> Option<Dependency> {
    let directive = after_keyword(line, "#include");
    // OpenMP's conditional lines may include files too.
    let keywords = ["include", "!$include", "c$include", "*$include", "0include"];
    let rest = directive.or_else(|| keywords.iter().find_map(|word| after_keyword(line, word)))?;
    let closing = match rest.first()? {
        b'<' => b'>',
        &quote @ (b'"' | b'\'') => quote,
        first => {
            return (directive.is_some() || first.is_ascii_digit()).then_some(Dependency::Unknown);
        }
    };
    let name = rest[1..].split(|&byte| byte == closing).next()?;
    Some(Dependency::Include(OsStr::from_bytes(name).into()))
}

fn used(statement: &[u8]) -> Option<Dependency> {
    if after_keyword(statement, "submodule(").is_some() {
        return Some(Dependency::Unknown);
    }
    let rest = after_keyword(statement, "use")?;
    let rest = ["::", ",non_intrinsic::"]
        .iter()
        .find_map(|word| after_keyword(rest, word))
        .unwrap_or(rest);
    if rest.starts_with(b"&") {
        return Some(Dependency::Unknown);
    }
    let name = rest.split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_').next()?;
    Some(Dependency::Module(
        Path::new(OsStr::from_bytes(&name.to_ascii_lowercase())).with_extension("mod"),
    ))
}
