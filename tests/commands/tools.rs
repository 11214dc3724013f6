//! Runs `acc-opt` and LLVM's own tools.

use std::{
    ffi::OsString,
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
};

pub const LLVM: &str = env!("MELIOR_ACC_LLVM_PREFIX");

pub fn llvm_tool(name: &str) -> Command {
    Command::new(format!("{LLVM}/bin/{name}"))
}

pub fn acc_opt() -> Command {
    Command::new(env!("CARGO_BIN_EXE_acc-opt"))
}

/// The flags that link the library which `vector.print` calls.
pub const RUNNER_LIBRARY: &str =
    concat!("-lmlir_c_runner_utils -Wl,-rpath,", env!("MELIOR_ACC_LLVM_PREFIX"), "/lib");

pub fn programs_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs")
}

/// What a folder holds, in order.
pub fn entries_of(folder: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()));
    paths.sort();
    assert!(!paths.is_empty(), "{folder:?} is empty");
    paths
}

/// The path and text of each test program that is one file of MLIR, and that the host runs as it is.
pub fn mlir_programs() -> Vec<(String, String)> {
    let topics = entries_of(&programs_folder()).into_iter().filter(|path| path.is_dir());
    let paths = topics.flat_map(|topic| entries_of(&topic));
    let paths = paths.filter(|path| path.extension().is_some_and(|it| it == "mlir"));
    let programs = paths.map(|it| (it.display().to_string(), fs::read_to_string(it).unwrap()));
    let is_plain = |source: &str| {
        let skips_host = |line: &&str| line.starts_with("host") || line.starts_with("stock");
        lines_of(source, "ERROR").is_empty() && !lines_of(source, "SKIP").iter().any(skips_host)
    };
    programs.filter(|(_, source)| is_plain(source)).collect()
}

pub trait Piped {
    fn feed(&mut self, input: impl AsRef<[u8]>) -> Output;
    /// The output of a command that must succeed.
    fn pipe(&mut self, input: impl AsRef<[u8]>) -> String;
}

impl Piped for Command {
    fn feed(&mut self, input: impl AsRef<[u8]>) -> Output {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_ref()).unwrap();
        std::io::Seek::rewind(&mut file).unwrap();
        self.stdin(Stdio::from(file)).output().unwrap()
    }

    #[track_caller]
    fn pipe(&mut self, input: impl AsRef<[u8]>) -> String {
        let output = self.feed(input);
        assert!(
            output.status.success(),
            "{self:?}: {}\n{}",
            output.status,
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }
}

#[track_caller]
pub fn file_check(input: &str, checks: &str) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, checks).unwrap();
    llvm_tool("FileCheck").arg(file.path()).pipe(input);
}

pub fn flang_to_mlir(source: &str) -> Output {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("test.f90"), source).unwrap();
    llvm_tool("flang")
        .current_dir(&directory)
        .args(["-fc1", "-fopenacc", "-emit-hlfir", "test.f90", "-o", "-"])
        .args(lines_of(source, "FLANG").iter().flat_map(|flags| flags.split(' ')))
        .feed("")
}

/// Builds lowered FIR, with more code in C, and returns what the program prints.
#[track_caller]
pub fn run_fir(lowered: &str, c_source: &str) -> String {
    link_and_run_fir(lowered, c_source, "")
}

/// Each of `flags` follows a space.
#[track_caller]
pub fn link_and_run_fir(lowered: &str, c_source: &str, flags: &str) -> String {
    let directory = tempfile::tempdir().unwrap();
    let tool = |name: &str, arguments: &str, input: &str| {
        llvm_tool(name).current_dir(&directory).args(arguments.split(' ')).pipe(input)
    };
    fs::write(directory.path().join("host.mlir"), lowered).unwrap();
    tool(
        "flang",
        "-fc1 -fopenmp -emit-obj -mrelocation-model pic -pic-level 2 -pic-is-pie host.mlir -o host.o",
        "",
    );
    tool("clang", "-c -xc - -o support.o", c_source);
    tool("flang", &format!("-fopenmp host.o support.o -Wl,-rpath,{LLVM}/lib -o main{flags}"), "");
    Command::new("env").args(memory_checker()).arg(directory.path().join("main")).pipe("")
}

/// `make sanitize` names a program here, under which unoptimized Fortran runs.
fn memory_checker() -> Option<OsString> {
    std::env::var_os("MELIOR_ACC_TEST_RUNNER")
}

/// The values of a program's `KEY:` comment lines.
pub fn lines_of<'s>(source: &'s str, key: &str) -> Vec<&'s str> {
    let value = |line: &'s str| {
        line.strip_prefix("// ").or(line.strip_prefix("! "))?.strip_prefix(key)?.strip_prefix(": ")
    };
    source.lines().filter_map(value).collect()
}

pub fn expected_output(source: &str) -> String {
    lines_of(source, "EXPECT").iter().flat_map(|line| [line, "\n"]).collect()
}

/// Converts lowered MLIR to the `llvm` dialect with stock passes.
pub fn stock_to_llvm(lowered: &str) -> String {
    let passes = "--mlir-print-debuginfo --convert-linalg-to-loops --canonicalize --expand-strided-metadata --lower-affine \
                  --finalize-memref-to-llvm --convert-scf-to-cf --convert-vector-to-llvm \
                  --convert-to-llvm --convert-openmp-to-llvm --reconcile-unrealized-casts";
    llvm_tool("mlir-opt").args(passes.split(' ')).pipe(lowered)
}

/// Runs the result of [`stock_to_llvm`] on four threads, and returns what it prints.
#[track_caller]
pub fn run_with_stock_runner(converted: &str, level: u8) -> String {
    let libraries =
        format!("--shared-libs={LLVM}/lib/libmlir_c_runner_utils.so,{LLVM}/lib/libomp.so");
    on_four_threads(format!("{LLVM}/bin/mlir-runner"))
        .args(["--entry-point-result=void", &libraries, &format!("-O{level}")])
        .pipe(converted)
}

/// A program that hangs is ended.
fn on_four_threads(program: impl AsRef<Path>) -> Command {
    let mut command = Command::new("timeout");
    command.arg("300").arg(program.as_ref()).env("OMP_NUM_THREADS", "4");
    command
}

/// Builds lowered FIR, runs it on four threads, and returns what it prints.
#[track_caller]
pub fn run_fir_at(lowered: &str, level: u8) -> String {
    let directory = tempfile::tempdir().unwrap();
    let flang = |arguments: String| {
        llvm_tool("flang").current_dir(&directory).args(arguments.split(' ')).pipe("")
    };
    fs::write(directory.path().join("host.mlir"), lowered).unwrap();
    flang(format!(
        "-fc1 -O{level} -fopenmp -emit-obj -mrelocation-model pic -pic-level 2 -pic-is-pie host.mlir -o host.o"
    ));
    flang(format!("-fopenmp host.o -Wl,-rpath,{LLVM}/lib -o main"));
    let program = directory.path().join("main");
    match memory_checker().filter(|_| level == 0) {
        Some(checker) => Command::new(checker).arg(program).pipe(""),
        None => on_four_threads(program).pipe(""),
    }
}
