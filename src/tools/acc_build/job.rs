//! One run of one of LLVM's programs, or of the linker.

use anyhow::{Context, Result, bail};
use std::{
    error,
    ffi::OsString,
    fmt,
    fs::{self, File},
    io::{self, IsTerminal, Write},
    os::unix::ffi::OsStringExt,
    path::{Path, PathBuf},
    process::{Command, ExitStatus, Stdio},
};

/// What Flang defines under `-fopenacc`, for files that are compiled without it.
pub const DEFINE_VERSION: &str = "-D_OPENACC=202211";

/// The flags by which a compilation says what code to write.
const CODE_ACTIONS: [&str; 4] = ["-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc"];

/// Where LLVM's own report of a crash begins.
const CRASH_MARKERS: [&str; 3] =
    ["LLVM ERROR: aborting", "PLEASE submit a bug report", "Stack dump:"];

/// A failure that has been explained already.
#[derive(Debug)]
pub struct Reported;

impl fmt::Display for Reported {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a command failed")
    }
}

impl error::Error for Reported {}

#[derive(Clone)]
pub struct Job {
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
    standard_input: Option<PathBuf>,
    is_verbose: bool,
}

impl Job {
    pub fn new(program: PathBuf) -> Self {
        Self { program, arguments: Vec::new(), standard_input: None, is_verbose: false }
    }

    pub fn with(mut self, words: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.arguments.extend(words.into_iter().map(Into::into));
        self
    }

    pub fn has(&self, flag: &str) -> bool {
        self.arguments.iter().any(|word| word == flag)
    }

    /// The jobs that this run of the driver stands for. Their temporary files go in `directory`.
    pub fn plan(&self, directory: &Path) -> Result<Vec<Self>> {
        let is_verbose = self.has("-v");
        let mut command = Command::new(&self.program);
        command.args(io::stderr().is_terminal().then_some("-fcolor-diagnostics"));
        command.arg("-###").args(&self.arguments).env("TMPDIR", directory).stdout(Stdio::inherit());
        let output = command.output().with_context(|| self.cannot_run())?;
        let (mut jobs, mut rest) = (Vec::new(), &output.stderr[..]);
        while !rest.is_empty() {
            if let Some(program) = take_quoted(&mut rest) {
                let job = Self { is_verbose, ..Self::new(program.into()) };
                jobs.push(job.with(std::iter::from_fn(|| take_quoted(&mut rest))));
            }
            let (line, after) =
                rest.split_at(rest.iter().take_while(|&&byte| byte != b'\n').count());
            let line = String::from_utf8_lossy(line);
            let is_message =
                ["error: ", "warning: ", "note: "].iter().any(|word| line.contains(word));
            if is_message || is_verbose && !line.is_empty() {
                eprintln!("{line}");
            }
            rest = after.get(1..).unwrap_or_default();
        }
        self.check(output.status).map(|()| jobs)
    }

    pub fn is_compilation(&self) -> bool {
        self.arguments.first().is_some_and(|word| word == "-fc1" || word == "-cc1")
    }

    pub fn generates_code(&self) -> bool {
        CODE_ACTIONS.iter().any(|action| self.has(action))
    }

    pub fn has_debug_information(&self) -> bool {
        self.arguments.iter().any(|word| word.as_encoded_bytes().starts_with(b"-debug-info-kind="))
    }

    /// From 0 to 3.
    pub fn optimization_level(&self) -> u8 {
        let mut levels = self.arguments.iter().filter_map(|word| word.to_str()?.strip_prefix("-O"));
        match levels.next_back() {
            None | Some("0") => 0,
            Some("" | "1" | "g") => 1,
            Some("2" | "s" | "z") => 2,
            Some(_) => 3,
        }
    }

    /// The source of a compilation of Fortran. The driver puts it last.
    pub fn fortran_input(&self) -> Option<&Path> {
        let [first, .., flag, language, source] = &self.arguments[..] else { return None };
        let is_fortran = flag == "-x" && language.as_encoded_bytes().starts_with(b"f");
        (first == "-fc1" && is_fortran).then(|| source.as_ref())
    }

    /// Flang cannot compile even the `routine` that a file only sees in a module.
    pub fn without_openacc(&self) -> Self {
        let mut job = self.clone();
        let flags = job.arguments.iter_mut().filter(|word| *word == "-fopenacc");
        flags.for_each(|flag| *flag = DEFINE_VERSION.into());
        job
    }

    /// The same compilation, but of intermediate code.
    pub fn reading(&self, language: &str, file: &Path) -> Self {
        let mut job = self.clone();
        job.arguments.truncate(job.arguments.len().saturating_sub(3));
        job.arguments.retain(|word| word != "-fopenacc");
        // As standard input, the file leaves no temporary name in the output.
        Self { standard_input: Some(file.into()), ..job.with(["-x", language, "-"]) }
    }

    /// The same compilation, but of other code to another file.
    pub fn writing(&self, action: &str, file: &Path, flags: &[&str]) -> Self {
        let mut job = self.clone();
        if let Some(index) = job.output_index() {
            job.arguments.drain(index - 1..=index);
        }
        job.arguments.retain(|word| !CODE_ACTIONS.iter().any(|action| word == action));
        let start = job.arguments.len().saturating_sub(3);
        let words = flags.iter().chain([&action, &"-o"]).map(OsString::from).chain([file.into()]);
        job.arguments.splice(start..start, words);
        job
    }

    fn output_index(&self) -> Option<usize> {
        self.arguments.windows(2).position(|pair| pair[0] == "-o").map(|index| index + 1)
    }

    pub fn output(&self) -> Option<&Path> {
        self.output_index().map(|index| Path::new(&self.arguments[index]))
    }

    pub fn remove_output(&self) {
        let output = self.output();
        if let Some(output) =
            output.filter(|path| path.symlink_metadata().is_ok_and(|file| file.is_file()))
        {
            // The failure that led here is the one to report.
            let _ = fs::remove_file(output);
        }
    }

    pub fn run(&self) -> Result<()> {
        self.check(self.command()?.status().with_context(|| self.cannot_run())?)
    }

    /// Runs a compilation, and says in place of a stack dump what it crashed on.
    pub fn run_on(&self, source: &Path) -> Result<()> {
        let mut command = self.command()?;
        command.env("LLVM_DISABLE_SYMBOLIZATION", "1").stdout(Stdio::inherit());
        let output = command.output().with_context(|| self.cannot_run())?;
        let text = String::from_utf8_lossy(&output.stderr);
        let dump = CRASH_MARKERS.iter().filter_map(|marker| text.find(marker)).min();
        if output.status.success() || output.status.code().is_some() && dump.is_none() {
            io::stderr().write_all(&output.stderr)?;
            return self.check(output.status);
        }
        eprint!("{}", &text[..dump.unwrap_or(text.len())]);
        let part = if self.fortran_input().is_some() {
            "Flang's front end"
        } else {
            "LLVM's code generator"
        };
        bail!("{part} crashed on {} ({})", source.display(), output.status)
    }

    fn command(&self) -> Result<Command> {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).stdin(Stdio::inherit());
        if let Some(file) = &self.standard_input {
            command.stdin(
                File::open(file).with_context(|| format!("cannot read {}", file.display()))?,
            );
        }
        if self.is_verbose {
            eprintln!(" {command:?}");
        }
        Ok(command)
    }

    fn check(&self, status: ExitStatus) -> Result<()> {
        match status.code() {
            Some(0) => Ok(()),
            Some(_) => Err(Reported.into()),
            None => bail!("{} was stopped ({status})", self.program.display()),
        }
    }

    fn cannot_run(&self) -> String {
        format!("cannot run {}", self.program.display())
    }
}

/// Takes one word as `-###` prints it: after a blank, in quotes, and with backslashes.
fn take_quoted(text: &mut &[u8]) -> Option<OsString> {
    let (mut bytes, mut word) = (text.strip_prefix(b" \"")?.iter(), Vec::new());
    loop {
        match *bytes.next()? {
            b'"' => break,
            b'\\' => word.push(*bytes.next()?),
            byte => word.push(byte),
        }
    }
    *text = bytes.as_slice();
    Some(OsString::from_vec(word))
}
