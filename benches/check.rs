//! The `check` device with all findings on, against one gang and against ThreadSanitizer.

use crate::measure::{ROOT, compare, output_of, seconds};
use anyhow::{Context, Result, ensure};
use std::{path::Path, process::Command, time::Duration};

const ROUNDS: usize = 5;
/// Each kernel with its usual size and repeats, and with ten times as many elements.
const KERNELS: [(&str, [&str; 2], [&str; 2]); 2] =
    [("jacobi", ["1024", "20"], ["3238", "2"]), ("csr", ["200000", "10"], ["2000000", "1"])];

struct Run {
    time: Duration,
    peak_kilobytes: f64,
    checksum: String,
}

pub fn run() -> Result<()> {
    let (directory, sources) = (tempfile::tempdir()?, format!("{ROOT}/benches/programs/check"));
    for (program, targets) in [("both", "check"), ("host", "host")] {
        let mut build = Command::new(env!("CARGO_BIN_EXE_acc-build"));
        build.current_dir(&directory).args(["-O2", &format!("--acc-targets={targets}")]);
        output_of(build.args(["-o", program, &format!("{sources}/kernels.f90")]))?;
    }
    let mut build = Command::new("gcc");
    build.current_dir(&directory).args(["-O2", "-fopenmp", "-fsanitize=thread", "-o", "sanitized"]);
    output_of(build.args([&format!("{sources}/kernels.c"), "-lm"]))?;

    for (kernel, usual, large) in KERNELS {
        let run =
            |program, device, size| measure(&directory.path().join(program), device, kernel, size);
        let time = |program, device| move || Ok(run(program, device, usual)?.time);
        let rows = [
            ("on `check`, against one gang", time("both", "check"), time("host", "host")),
            (
                "on `check`, against ThreadSanitizer",
                time("both", "check"),
                time("sanitized", "host"),
            ),
            ("on the host, built for `check` too", time("both", "host"), time("host", "host")),
        ];
        for (work, ours, peer) in rows {
            compare(&format!("{kernel}: {work}"), ROUNDS, ours, peer)?;
        }
        for (name, size) in [("the usual size", usual), ("ten times that", large)] {
            let (ours, peer) = (run("both", "check", size)?, run("host", "host", size)?);
            ensure!(ours.checksum == peer.checksum, "{kernel}: the results differ");
            let [ours, peer] = [ours, peer].map(|run| run.peak_kilobytes / 1024.0);
            let work = format!("{kernel}: peak memory on `check` at {name}, against the host");
            println!("| {work} | {ours:.0} MiB | {peer:.0} MiB | {:.3} |", ours / peer);
        }
    }
    Ok(())
}

/// Runs on one thread. A finding fails the run, since it would be a false alarm.
fn measure(program: &Path, device: &str, kernel: &str, size: [&str; 2]) -> Result<Run> {
    let mut command = Command::new(program);
    command.arg(kernel).args(size).env("ACC_DEVICE_TYPE", device).env("OMP_NUM_THREADS", "1");
    let output = output_of(command.env("MELIOR_ACC_CHECK_FAIL", "1"))?;
    let mut words = output.split_whitespace();
    let mut next = || words.next().context("the program printed too little");
    let (time, checksum) = (seconds(next()?)?, next()?.into());
    Ok(Run { time, checksum, peak_kilobytes: next().and_then(|it| Ok(it.parse()?)).unwrap_or(0.0) })
}
