//! A cold build of this crate, its build script included, against one of melior.

use crate::measure::{ROOT, output_of, report, time};
use anyhow::Result;
use std::process::Command;

const FEATURES: [(&str, &[&str]); 2] =
    [("no features", &["--no-default-features"]), ("the default features", &[])];

pub fn run() -> Result<()> {
    for profile in ["dev", "release"] {
        let target = tempfile::tempdir()?;
        let cargo = |arguments: &[&str], features: &[&str]| {
            let mut command = Command::new(env!("CARGO"));
            command.current_dir(ROOT).env("CARGO_TARGET_DIR", target.path());
            command.args(arguments).args(features).args(["--profile", profile]);
            time(|| output_of(&mut command))
        };
        let melior = cargo(&["build", "-p", "melior"], &[])?;
        for (name, features) in FEATURES {
            // The first build is for the dependencies, which the second then leaves as they are.
            cargo(&["build", "--lib"], features)?;
            let own = ["-p", "melior-acc", "-p", "melior-acc-abi", "-p", "melior-acc-runtime"];
            cargo(&["clean"], &own)?;
            let work = format!("cold `{profile}` build with {name}, against melior's");
            report(&work, cargo(&["build", "--lib"], features)?, melior);
        }
    }
    Ok(())
}
