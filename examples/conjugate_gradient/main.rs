//! Compiles a conjugate-gradient solver for a sparse matrix into an executable, runs that on the
//! host and on two devices, and compares it with plain Rust.
//!
//! `cargo run --example conjugate_gradient [DIRECTORY]` keeps the executable in the directory.
//! `scripts/ensure-devices` installs an OpenCL device.

mod problem;
mod program;
mod solver;

use anyhow::{Context as _, ensure};
use melior_acc::{
    Acc, DeviceOptions, DeviceTarget, HostOptions, ObjectOptions, Op,
    dialect::{DirectiveKind, DirectiveView, KernelOp},
    link_arguments,
    melior::{
        Context,
        ir::{Location, Module},
    },
};
use problem::{Problem, Solution};
use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

const DEVICES: [&str; 3] = ["host", "check", "opencl"];

/// All of the language's own run-time library.
const PRINT: &str = r#"#include <stdio.h>
void print(double value) { printf("%.17g\n", value); }
"#;

fn main() -> anyhow::Result<()> {
    let temporary = tempfile::tempdir()?;
    let directory = env::args_os().nth(1).map_or(temporary.path().into(), PathBuf::from);
    compile_and_compare(&directory)
}

fn compile_and_compare(directory: &Path) -> anyhow::Result<()> {
    let problem = Problem::heat_on_grid(24, 17);
    let (executable, expected) = (compile(&problem, directory)?, problem.solve());
    println!("{:>6}: {expected}", "Rust");
    for device in DEVICES {
        let solution = run(&executable, device)?;
        println!("{device:>6}: {solution}");
        ensure!(solution.agrees_with(&expected), "{device} and Rust disagree");
    }
    Ok(())
}

fn compile(problem: &Problem, directory: &Path) -> anyhow::Result<PathBuf> {
    let context = Context::new();
    let acc = Acc::new(&context)?;
    let location = Location::new(&context, "conjugate_gradient", 1, 1);
    let mut module = Module::new(location);
    program::define(&acc.module_builder(&module, location)?, problem)?;

    let options = DeviceOptions::new()
        .host(HostOptions::new().threads(true))
        .device(DeviceTarget::Check)
        .device(DeviceTarget::OpenCl);
    let is_construct = |view: &DirectiveView| view.kind() == DirectiveKind::Parallel;
    let constructs = DirectiveView::all_in(&module).into_iter().filter(is_construct).count();
    acc.lower_to_device(&mut module, &options)?;
    let (kernels, on_threads) = (KernelOp::all_in(&module).len(), launches_on_threads(&module));
    println!("{constructs} constructs became {kernels} kernels, {on_threads} of them for threads");
    ensure!(on_threads == constructs, "a construct runs as one gang");

    fs::create_dir_all(directory)?;
    let [object, library, executable] =
        ["solver.o", "print.c", "conjugate_gradient"].map(|name| directory.join(name));
    acc.write_object(&module, &object, &ObjectOptions::new().optimization_level(2))?;
    fs::write(&library, PRINT)?;
    let mut linker = Command::new("cc");
    linker.args([&object, &library]).args(link_arguments(directory, &options)?);
    ensure!(linker.arg("-o").arg(&executable).status()?.success(), "cannot link");
    Ok(executable)
}

fn launches_on_threads(module: &Module<'_>) -> usize {
    let teams = Op::from(module).descendants().into_iter().filter(|op| op.name() == "omp.parallel");
    teams.flat_map(Op::descendants).filter_map(KernelOp::launched_by).count()
}

fn run(executable: &Path, device: &str) -> anyhow::Result<Solution> {
    let output = Command::new(executable).env("ACC_DEVICE_TYPE", device).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let text = String::from_utf8(output.stdout)?;
    let numbers: Vec<f64> = text.lines().map(str::parse).collect::<Result<_, _>>()?;
    let ([iterations, peak], x) = numbers.split_first_chunk().context("the output is short")?;
    Ok(Solution { iterations: *iterations as usize, peak: *peak as usize, x: x.to_vec() })
}

#[test]
fn the_executable_agrees_with_rust_on_each_device() {
    compile_and_compare(tempfile::tempdir().unwrap().path()).unwrap();
}
