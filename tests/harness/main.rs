//! Makes tests of the programs in `tests/programs`. `docs/testing.md` says how to write one.
//!
//! `atomics/forms.f90` becomes `atomics/forms::host`, `::check`, `::opencl` and `::nvidia`, which
//! build it with `acc-build`, and `::stock`, which lowers it with `acc-opt` for LLVM's own tools.

#[path = "../commands/mod.rs"]
mod commands;
mod on_device;
mod program;
mod stock;

use commands::DEVICES;
use libtest_mimic::{Arguments, Trial};
use on_device::Builds;
use program::Program;
use std::{process::ExitCode, sync::Arc};

fn main() -> ExitCode {
    let programs = Program::all().into_iter();
    let programs = programs.filter(|program| cfg!(feature = "flang") || !program.is_fortran());
    libtest_mimic::run(&Arguments::from_args(), programs.flat_map(trials).collect()).exit_code()
}

fn trials(program: Program) -> Vec<Trial> {
    let program = Arc::new(program);
    let builds = Arc::new(Builds::new(program.clone()));
    let mut trials = Vec::new();
    for device in DEVICES.into_iter().filter(|device| program.runs_on(device)) {
        let builds = builds.clone();
        trials.push(trial(format!("{}::{device}", program.name), move || builds.check(device)));
    }
    if program.runs_on("stock") {
        trials.push(trial(format!("{}::stock", program.name), move || stock::check(&program)));
    }
    assert!(!trials.is_empty(), "a program runs nowhere");
    trials
}

/// A check fails by panicking, as in any other test.
fn trial(name: String, check: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        check();
        Ok(())
    })
}
