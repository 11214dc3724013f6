//! A cold build of this crate, shims included, against one of melior.

use crate::measure::{ROOT, output_of, report, time};
use anyhow::Result;
use std::process::Command;

pub fn run() -> Result<()> {
    for profile in ["dev", "release"] {
        let target = tempfile::tempdir()?;
        let cargo = |arguments: &[&str]| {
            let mut command = Command::new(env!("CARGO"));
            command.current_dir(ROOT).env("CARGO_TARGET_DIR", target.path());
            time(|| output_of(command.args(arguments).args(["--profile", profile])))
        };
        let melior = cargo(&["build", "-p", "melior"])?;
        // Checking compiles the shims as building does, but generates no code from Rust.
        for (command, what) in [("check", "the shims"), ("build", "the whole crate")] {
            cargo(&[command, "--lib"])?;
            cargo(&["clean", "-p", "melior-acc"])?;
            let work = format!("cold `{profile}` build of {what}, against melior's");
            report(&work, cargo(&[command, "--lib"])?, melior);
        }
    }
    Ok(())
}
