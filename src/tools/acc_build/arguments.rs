//! The command line: `acc-build`'s own flags, and the little that it must know of the driver's.

use super::lowering::Target;
use crate::lower::report::Detail;
use anyhow::{Context, Result, ensure};
use std::{
    ffi::{OsStr, OsString},
    fs,
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
};

pub const HELP: &str = "\
Compiles and links Fortran and MLIR with OpenACC.

Usage: acc-build [FLAGS] FILE...

  --acc-targets=LIST  The devices to generate code for: host, check, opencl, nvidia.
                      Host code is always included
  --acc-info          Say how each region and loop runs, and why
  --acc-keep=DIR      Leave the intermediate files in DIR
";

/// Flags whose value is the next word, which is then neither a flag nor an input.
const TAKE_A_VALUE: [&str; 24] = [
    "-o",
    "-I",
    "-J",
    "-D",
    "-U",
    "-L",
    "-l",
    "-x",
    "-B",
    "-T",
    "-u",
    "-z",
    "-MF",
    "-MT",
    "-module-dir",
    "-fintrinsic-modules-path",
    "-isysroot",
    "-target",
    "-rpath",
    "-mllvm",
    "-mmlir",
    "-Xflang",
    "-Xclang",
    "-Xlinker",
];

const SEARCH_FLAGS: [&str; 4] = ["-I", "-J", "-module-dir", "-fintrinsic-modules-path"];

/// In either case.
const FORTRAN_EXTENSIONS: [&str; 11] =
    ["f", "for", "ftn", "fpp", "f77", "f90", "f95", "f03", "f08", "f18", "cuf"];

/// Stops a response file that names itself.
const RESPONSE_FILE_DEPTH: usize = 16;

#[derive(Clone, Copy, PartialEq)]
enum Language {
    Fortran,
    Mlir,
    Other,
}

#[derive(Default)]
pub struct Arguments {
    /// The devices other than the host.
    pub targets: Vec<Target>,
    pub keep: Option<PathBuf>,
    wants_info: bool,
    /// The words for LLVM's driver.
    pub forwarded: Vec<OsString>,
    /// Where included files and modules are looked for.
    pub search_path: Vec<PathBuf>,
    /// Indices into `forwarded`.
    flags: Vec<usize>,
    inputs: Vec<(usize, Language)>,
}

impl Arguments {
    pub fn parse(words: impl IntoIterator<Item = OsString>) -> Result<Self> {
        let mut parsed = Self::default();
        let mut words = expand_response_files(words, RESPONSE_FILE_DEPTH)?.into_iter();
        let mut named_language = None;
        while let Some(word) = words.next() {
            let index = parsed.forwarded.len();
            if word == "--acc-info" {
                parsed.wants_info = true;
            } else if word.as_bytes().starts_with(b"--acc-") {
                parsed.take_own_flag(&word, &mut words)?;
            } else if word == "-fopenacc" {
                // It is implied.
            } else if word == "-" || !word.as_bytes().starts_with(b"-") {
                parsed.inputs.push((index, named_language.unwrap_or(language_of(word.as_ref()))));
                parsed.forwarded.push(word);
            } else {
                let mut next = None;
                if TAKE_A_VALUE.iter().any(|&flag| word == flag) {
                    let missing = || format!("{} needs a value", word.display());
                    next = Some(words.next().with_context(missing)?);
                }
                let value_of = |flag| after(&word, flag).map(|own| next.as_deref().unwrap_or(own));
                let directory = SEARCH_FLAGS.into_iter().find_map(value_of);
                parsed.search_path.extend(directory.map(PathBuf::from));
                if let Some(name) = value_of("-x") {
                    let is_fortran = name.as_bytes().starts_with(b"f");
                    let language = if is_fortran { Language::Fortran } else { Language::Other };
                    named_language = (name != "none").then_some(language);
                }
                parsed.flags.push(index);
                parsed.forwarded.extend([word].into_iter().chain(next));
            }
        }
        Ok(parsed)
    }

    fn take_own_flag(
        &mut self,
        word: &OsStr,
        rest: &mut impl Iterator<Item = OsString>,
    ) -> Result<()> {
        let mut parts = word.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
        let name = parts.next().unwrap_or_default().to_string_lossy();
        let is_known = matches!(&*name, "--acc-targets" | "--acc-keep");
        ensure!(name != "--acc-info", "--acc-info takes no value");
        ensure!(
            is_known,
            "unknown flag {name}: there are --acc-targets=LIST, --acc-info and --acc-keep=DIR"
        );
        let value = parts.next().map(OsString::from).or_else(|| rest.next());
        let value = value.filter(|value| !value.is_empty());
        let value = value.with_context(|| format!("{name} needs a value"))?;
        if name == "--acc-keep" {
            self.keep = Some(value.into());
            return Ok(());
        }
        self.targets.clear();
        for name in value.to_string_lossy().split(',').filter(|&name| name != "host") {
            let target = Target::ALL.into_iter().find(|target| target.name() == name);
            let unknown =
                || format!("unknown target `{name}`: there are host, check, opencl and nvidia");
            let target = target.with_context(unknown)?;
            if !self.targets.contains(&target) {
                self.targets.push(target);
            }
        }
        Ok(())
    }

    /// Which remarks to print.
    pub fn detail(&self) -> Option<Detail> {
        match self.wants_info {
            true => Some(Detail::Everything),
            false => (!self.has(&["-w"])).then_some(Detail::Warnings),
        }
    }

    /// Whether any of these flags was given.
    pub fn has(&self, flags: &[&str]) -> bool {
        self.flags.iter().any(|&index| flags.iter().any(|&flag| self.forwarded[index] == flag))
    }

    /// Whether the driver makes a program or a shared library.
    pub fn links(&self) -> bool {
        self.has_inputs() && !self.has(&["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "-r"])
    }

    pub fn has_inputs(&self) -> bool {
        !self.inputs.is_empty()
    }

    /// Whether any input is preprocessed or reads modules. The driver warns of `-I` otherwise.
    pub fn has_sources(&self) -> bool {
        let is_c =
            |(_, path): (usize, &Path)| path.extension().is_some_and(|extension| extension == "c");
        self.fortran_sources().next().is_some() || self.sources(Language::Other).any(is_c)
    }

    pub fn fortran_sources(&self) -> impl Iterator<Item = &Path> {
        self.sources(Language::Fortran).map(|(_, path)| path)
    }

    /// Each with its index in `forwarded`.
    pub fn mlir_sources(&self) -> impl Iterator<Item = (usize, &Path)> {
        self.sources(Language::Mlir)
    }

    fn sources(&self, wanted: Language) -> impl Iterator<Item = (usize, &Path)> {
        let inputs = self.inputs.iter().filter(move |&&(_, language)| language == wanted);
        inputs.map(|&(index, _)| (index, self.forwarded[index].as_ref()))
    }
}

fn after<'w>(word: &'w OsStr, prefix: &str) -> Option<&'w OsStr> {
    word.as_bytes().strip_prefix(prefix.as_bytes()).map(OsStr::from_bytes)
}

fn language_of(path: &Path) -> Language {
    let extension = path.extension().unwrap_or_default();
    // Flang takes standard input and preprocessed files as Fortran too.
    let is_implied = path == Path::new("-") || extension == "i";
    if FORTRAN_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
        || is_implied && cfg!(feature = "flang")
    {
        Language::Fortran
    } else if extension == "mlir" || extension == "mlirbc" {
        Language::Mlir
    } else {
        Language::Other
    }
}

/// Replaces each `@FILE` by the words in it. As in other compilers, one that cannot be read stays.
fn expand_response_files(
    words: impl IntoIterator<Item = OsString>,
    depth: usize,
) -> Result<Vec<OsString>> {
    let mut expanded = Vec::new();
    for word in words {
        let Some(text) = after(&word, "@").and_then(|path| fs::read(path).ok()) else {
            expanded.push(word);
            continue;
        };
        ensure!(depth > 0, "response files are nested too deeply at {}", word.display());
        let mut text = super::scan::without_byte_order_mark(&text).to_vec();
        text.retain(|&byte| byte != b'\r');
        let inner = shlex::bytes::split(&text);
        let inner = inner.with_context(|| format!("{} ends inside a quotation", word.display()))?;
        expanded
            .extend(expand_response_files(inner.into_iter().map(OsString::from_vec), depth - 1)?);
    }
    Ok(expanded)
}
