//! A cold build of this crate, shims included, against one of melior.

use crate::measure::{ROOT, output_of, report, time};
use anyhow::Result;
use std::{process::Command, time::Duration};

pub fn run() -> Result<()> {
    for profile in ["dev", "release"] {
        let target = tempfile::tempdir()?;
        let cargo = |arguments: &[&str]| {
            let mut command = Command::new(env!("CARGO"));
            command.current_dir(ROOT).env("CARGO_TARGET_DIR", target.path());
            time(|| output_of(command.args(arguments).args(["--profile", profile])))
        };
        let melior: Duration = cargo(&["build", "-p", "melior"])?;
        // Everything that this crate needs is then built, and the crate alone removed.
        cargo(&["build", "--lib"])?;
        cargo(&["clean", "-p", "melior-acc"])?;
        let work: String = format!("cold `{profile}` build: shims and Rust, against melior");
        report(&work, cargo(&["build", "--lib"])?, melior);
    }
    Ok(())
}
