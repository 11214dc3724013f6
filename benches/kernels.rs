//! Generated code, against the same loops from clang and gfortran.

use crate::measure::{LLVM, ROOT, compare, output_of, report, seconds};
use anyhow::{Result, bail, ensure};
use melior_acc::{Acc, HostOptions, Op, melior::Context};
use std::{fs, path::Path, process::Command, time::Duration};

const WITH_OPENMP: &str = concat!("-fopenmp -Wl,-rpath,", env!("MELIOR_ACC_LLVM_PREFIX"), "/lib");

pub fn run() -> Result<()> {
    let directory = tempfile::tempdir()?;
    against_c(directory.path(), false)?;
    against_c(directory.path(), true)?;
    against_gfortran(directory.path())?;
    check_against_host(directory.path())
}

/// Runs a tool in `directory` on a file of `benches/programs`, if one is given.
fn tool(directory: &Path, program: &str, arguments: &str, source: Option<&str>) -> Result<String> {
    let mut command = Command::new(program);
    command.current_dir(directory).args(arguments.split_whitespace());
    command.args(source.map(|name| format!("{ROOT}/benches/programs/{name}")));
    output_of(command.env("OMP_NUM_THREADS", "2"))
}

fn against_c(directory: &Path, threads: bool) -> Result<()> {
    let context = Context::new();
    let acc = Acc::new(&context)?;
    let mut module = acc.parse(include_str!("programs/kernels.mlir"))?;
    acc.lower_to_host(&mut module, &HostOptions::new().threads(threads))?;
    acc.lower_to_llvm(&mut module)?;
    fs::write(directory.join("ours.mlir"), Op::from(&module).to_string())?;

    let translate = format!("{LLVM}/bin/mlir-translate");
    tool(directory, &translate, "--mlir-to-llvmir ours.mlir -o ours.ll", None)?;
    // Where a short loop happens to start can change its time by more than the target allows.
    let arguments =
        format!("-O3 -falign-loops=64 {} ours.ll -o c", if threads { WITH_OPENMP } else { "" });
    tool(directory, &format!("{LLVM}/bin/clang"), &arguments, Some("kernels.c"))?;

    let peer = if threads { "two threads, against OpenMP" } else { "one gang, against C" };
    for line in tool(directory, "./c", "", None)?.lines() {
        let [name, ours, theirs] = line.split(' ').collect::<Vec<&str>>()[..] else {
            bail!("{line}")
        };
        report(&format!("{name}: {peer}"), seconds(ours)?, seconds(theirs)?);
    }
    Ok(())
}

fn against_gfortran(directory: &Path) -> Result<()> {
    let flang = format!("{LLVM}/bin/flang");
    let steps = [
        ("gfortran", "-O3 -fopenacc -o theirs", Some("jacobi.f90")),
        (&flang, "-fc1 -fopenacc -emit-hlfir -o acc.mlir", Some("jacobi.f90")),
        (
            env!("CARGO_BIN_EXE_acc-opt"),
            "--acc-lower-to-host=threads=true acc.mlir -o host.mlir",
            None,
        ),
        (
            &flang,
            "-fc1 -O3 -fopenmp -emit-obj -mrelocation-model pic -pic-level 2 -pic-is-pie host.mlir -o host.o",
            None,
        ),
        (&flang, &format!("{WITH_OPENMP} host.o -o ours"), None),
    ];
    for (program, arguments, source) in steps {
        tool(directory, program, arguments, source)?;
    }
    let run = |program: &str| -> Result<(Duration, String)> {
        let output = tool(directory, program, "", None)?;
        let Some((time, checksum)) = output.split_once('\n') else { bail!("{output}") };
        Ok((seconds(time)?, checksum.to_owned()))
    };
    ensure!(run("./ours")?.1 == run("./theirs")?.1, "the two Jacobi programs disagree");
    compare(
        "Fortran Jacobi: two threads, against `gfortran -fopenacc`",
        7,
        || Ok(run("./ours")?.0),
        || Ok(run("./theirs")?.0),
    )
}

/// One executable runs on both devices.
fn check_against_host(directory: &Path) -> Result<()> {
    let arguments = "-O3 --acc-targets=check -o checked";
    tool(directory, env!("CARGO_BIN_EXE_acc-build"), arguments, Some("jacobi.f90"))?;
    let run = |device: &str| -> Result<(Duration, String)> {
        let mut command = Command::new(directory.join("checked"));
        let output = output_of(command.env("ACC_DEVICE_TYPE", device).env("OMP_NUM_THREADS", "1"))?;
        let Some((time, checksum)) = output.split_once('\n') else { bail!("{output}") };
        Ok((seconds(time)?, checksum.to_owned()))
    };
    ensure!(run("check")?.1 == run("host")?.1, "the two devices disagree");
    compare(
        "Jacobi on `check` against one gang on the host",
        5,
        || Ok(run("check")?.0),
        || Ok(run("host")?.0),
    )
}
