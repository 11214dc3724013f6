//! Building and running programs for a named device.
//!
//! `scripts/ensure-devices` installs what these need, and `.cargo/config.toml` points at it.

use super::{Piped, Project};
use ptx_interpreter::Log;
use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};

const PTXAS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/devices/cuda/bin/ptxas");

pub const DEVICES: [&str; 4] = ["host", "check", "opencl", "nvidia"];

impl Project {
    /// Builds `a.out` for a device. PTX must assemble, and what `ptxas -v` says of it is returned.
    #[track_caller]
    pub fn build_for(&self, device: &str, arguments: &str) -> String {
        self.build(&keeping(device, arguments));
        self.assemble_all()
    }

    /// Like [`Self::build_for`], for a build that may warn, or fail and give its output.
    #[track_caller]
    pub fn try_build_for(&self, device: &str, arguments: &str) -> Result<String, Output> {
        let output = self.acc_build(&keeping(device, arguments)).feed("");
        if output.status.success() { Ok(self.assemble_all()) } else { Err(output) }
    }

    /// Whether a build has made kernels for `nvidia`.
    pub fn has_ptx(&self) -> bool {
        self.ptx_files().next().is_some()
    }

    #[track_caller]
    fn assemble_all(&self) -> String {
        self.ptx_files().map(|ptx| assemble(&ptx)).collect()
    }

    fn ptx_files(&self) -> impl Iterator<Item = PathBuf> {
        let kept = fs::read_dir(self.path("kept")).into_iter().flatten().flatten();
        let is_ptx = |path: &Path| path.extension().is_some_and(|extension| extension == "ptx");
        kept.map(|file| file.path()).filter(move |path| is_ptx(path))
    }

    /// Runs `a.out` on the interpreter with more of its variables, and reads what that counted.
    pub fn interpret(&self, variables: &[(&str, &str)]) -> (Output, Log) {
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut program = self.program("nvidia");
        let output = program.envs(variables.iter().copied()).env("PTX_LOG", log.path()).feed("");
        (output, Log::read(log).unwrap())
    }

    /// What `a.out` prints on a device. It must succeed, so a missing device fails the test.
    #[track_caller]
    pub fn run_on(&self, device: &str) -> String {
        self.program(device).pipe("")
    }
}

fn keeping(device: &str, arguments: &str) -> String {
    format!("--acc-targets={device} --acc-keep=kept {arguments}")
}

/// Without `-c`, an undefined symbol is an error.
#[track_caller]
fn assemble(ptx: &Path) -> String {
    assert!(Path::new(PTXAS).exists(), "{PTXAS} is missing: run scripts/ensure-devices");
    let mut command = Command::new(PTXAS);
    let output =
        command.args(["-v", "-arch=sm_90", "-o"]).arg(ptx.with_extension("cubin")).arg(ptx);
    let output = output.feed("");
    let report = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{report}");
    assert!(
        !fs::read_to_string(ptx).unwrap().contains(".extern"),
        "{} is not whole",
        ptx.display()
    );
    report
}
