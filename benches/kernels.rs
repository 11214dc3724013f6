//! Generated code, against the same loops from clang and gfortran.

use crate::measure::{LLVM, ROOT, compare, output_of, report, seconds};
use anyhow::{Result, bail, ensure};
use std::{path::Path, process::Command, time::Duration};

const WITH_OPENMP: &str = concat!("-fopenmp -Wl,-rpath,", env!("MELIOR_ACC_LLVM_PREFIX"), "/lib");

pub fn run() -> Result<()> {
    let directory = tempfile::tempdir()?;
    against_c(directory.path())?;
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

/// One program holds each kernel in all its forms, and compares them.
fn against_c(directory: &Path) -> Result<()> {
    // Where a short loop happens to start can change its time by a tenth.
    let alignment = match cfg!(target_arch = "x86_64") {
        true => "-mllvm -x86-experimental-pref-innermost-loop-alignment=6",
        false => "",
    };
    let flags = format!("-O3 -march=native {alignment} -c");
    let (acc_build, clang) = (env!("CARGO_BIN_EXE_acc-build"), format!("{LLVM}/bin/clang"));
    // Without the last two, clang does not vectorize a `max` reduction.
    let c_flags = "-fopenmp -ffinite-math-only -fno-signed-zeros";
    tool(directory, &clang, &format!("{flags} {c_flags} -o c.o"), Some("kernels.c"))?;
    tool(directory, acc_build, &format!("{flags} -o mlir.o"), Some("kernels.mlir"))?;
    tool(directory, acc_build, &format!("{flags} -o fortran.o"), Some("kernels.f90"))?;
    tool(directory, &clang, &format!("{WITH_OPENMP} c.o mlir.o fortran.o -lm -o kernels"), None)?;

    for (threads, words) in [("1", "one thread"), ("2", "two threads")] {
        let mut command = Command::new(directory.join("kernels"));
        for line in output_of(command.env("OMP_NUM_THREADS", threads))?.lines() {
            let [work, ours, theirs] = Vec::from_iter(line.split(';'))[..] else { bail!("{line}") };
            report(&format!("{words}: {work}"), seconds(ours)?, seconds(theirs)?);
        }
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
