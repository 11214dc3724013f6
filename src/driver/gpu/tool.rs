//! Runs LLVM's tools. A back end ends its process on what it cannot select, so none runs in ours.

use crate::driver::native::LLVM_PREFIX;
use std::{
    io::{self, Seek, Write},
    path::Path,
    process::Command,
};

/// What the tool writes when it reads `input`, or what it says of its failure.
pub fn run(name: &str, flags: &[&str], input: &[u8]) -> Result<Vec<u8>, String> {
    let program = Path::new(LLVM_PREFIX).join("bin").join(name);
    let attempt = || {
        let mut file = tempfile::tempfile()?;
        file.write_all(input)?;
        file.rewind()?;
        let mut command = Command::new(&program);
        command.args(flags).args(["-o", "-"]).env("LLVM_DISABLE_SYMBOLIZATION", "1");
        command.stdin(file).output()
    };
    let output = attempt()
        .map_err(|error: io::Error| format!("cannot run {}: {error}", program.display()))?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let said = String::from_utf8_lossy(&output.stderr);
    let before_dump = said.lines().take_while(|line| !line.starts_with("PLEASE submit"));
    let reason = Vec::from_iter(before_dump.take(3)).join(" ");
    Err(format!("{name} failed ({}): {reason}", output.status))
}
