//! Builds a program with `acc-build`, unoptimized and optimized, and runs it on a device.

use crate::{commands::*, program::Program};
use std::{
    process::Output,
    sync::{Arc, OnceLock},
};

const LEVELS: [&str; 2] = ["-O0", "-O2"];

/// A directory with the executable in it, or the output of a build that failed.
type Build = Result<Project, Output>;

/// The executables of a program, which its tests for all devices share.
pub struct Builds {
    program: Arc<Program>,
    by_level: [OnceLock<Build>; LEVELS.len()],
}

impl Builds {
    pub fn new(program: Arc<Program>) -> Self {
        Self { program, by_level: Default::default() }
    }

    pub fn check(&self, device: &str) {
        let program = &*self.program;
        let mut levels = Vec::from_iter(LEVELS.iter().zip(&self.by_level));
        // Tests that start together then each make one of the builds, and none waits.
        levels.rotate_left(DEVICES.iter().position(|&it| it == device).unwrap() % LEVELS.len());
        for (level, shared) in levels {
            if program.is_preprocessed() {
                let flags = format!("{level} -DON_{}", device.to_uppercase());
                run(program, &build(program, &[device], &flags), device, level);
            } else {
                let devices = Vec::from_iter(DEVICES.into_iter().filter(|it| program.runs_on(it)));
                run(program, shared.get_or_init(|| build(program, &devices, level)), device, level);
            }
        }
    }
}

fn build(program: &Program, devices: &[&str], flags: &str) -> Build {
    let names = program.files.iter().map(|(name, _)| name.as_str());
    let mut arguments =
        Vec::from_iter([flags].into_iter().chain(program.lines("FLANG")).chain(names));
    if !program.is_fortran() {
        arguments.push(RUNNER_LIBRARY);
    }
    let project = program.project();
    project.try_build_for(&devices.join(","), &arguments.join(" "))?;
    Ok(project)
}

fn run(program: &Program, build: &Build, device: &str, level: &str) {
    let project = match build {
        Ok(project) => project,
        Err(output) => {
            return program.check_failure(&format!("building at {level}"), output.clone());
        }
    };
    let step = format!("running at {level}");
    // Three threads divide few loops evenly.
    let output = project.program(device).env("OMP_NUM_THREADS", "3").feed("");
    match output.status.success() {
        true => program.check_success(&step, &String::from_utf8(output.stdout).unwrap()),
        false => program.check_failure(&step, output),
    }
}
