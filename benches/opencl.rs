//! GPU kernels on OpenCL, against OpenCL C.

use crate::measure::{LLVM, ROOT, output_of, report, seconds};
use anyhow::{Result, bail, ensure};
use std::{env, path::Path, process::Command, time::Duration};

const PAIRS: usize = 5;
/// The side of the grid, and the rounds.
const ARGUMENTS: [&str; 2] = ["2048", "9"];

struct Row {
    name: String,
    time: Duration,
    checksum: String,
}

pub fn run() -> Result<()> {
    let (directory, sources) = (tempfile::tempdir()?, format!("{ROOT}/benches/programs/gpu"));
    let [ours, peer] = ["ours", "peer"].map(|name| directory.path().join(name));
    let mut build = Command::new(env!("CARGO_BIN_EXE_acc-build"));
    build.current_dir(&directory).args(["-O3", "--acc-targets=opencl", "-o", "ours"]);
    output_of(build.arg(format!("{sources}/kernels.f90")))?;
    let mut build = Command::new(format!("{LLVM}/bin/clang++"));
    build.current_dir(&directory).args(["-O2", "-o", "peer", &format!("{sources}/peer.cpp")]);
    let installed = env::var("OPENCL_DYLIB_PATH").ok();
    match installed.as_deref().map(Path::new).filter(|library| library.exists()) {
        Some(library) => {
            build.arg(library).args(["-Xlinker", "-rpath", "-Xlinker"]).args(library.parent())
        }
        None => build.arg("-l:libOpenCL.so.1"),
    };
    output_of(&mut build)?;

    let rows = |program: &Path| -> Result<Vec<Row>> {
        let mut command = Command::new(program);
        command.current_dir(&sources).args(ARGUMENTS).env("ACC_DEVICE_TYPE", "opencl");
        output_of(&mut command)?.lines().map(row).collect()
    };
    let runs = (0..PAIRS).map(|_| Ok((rows(&ours)?, rows(&peer)?))).collect::<Result<Vec<_>>>()?;
    for index in 0..runs[0].0.len() {
        let mut pairs =
            Vec::from_iter(runs.iter().map(|(ours, peer)| (&ours[index], &peer[index])));
        let ratio = |(ours, peer): &(&Row, &Row)| ours.time.div_duration_f64(peer.time);
        pairs.sort_by(|first, second| ratio(first).total_cmp(&ratio(second)));
        let (ours, peer) = pairs[PAIRS / 2];
        ensure!(ours.checksum == peer.checksum, "{}: the results differ", ours.name);
        report(&format!("{}: on OpenCL, against OpenCL C", ours.name), ours.time, peer.time);
    }
    Ok(())
}

fn row(line: &str) -> Result<Row> {
    let [name, time, checksum] = line.split(' ').collect::<Vec<_>>()[..] else { bail!("{line}") };
    Ok(Row { name: name.into(), time: seconds(time)?, checksum: checksum.into() })
}
