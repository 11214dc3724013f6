//! Three-dimensional kernels as PTX, in the interpreter's counts, against CUDA C.

use crate::measure::{LLVM, ROOT, output_of, report_counts};
use anyhow::Result;
use ptx_interpreter::{Counts, Device, Log, Settings, Shape, Stream};
use std::{path::Path, process::Command};

const SIDE: u32 = 192;
const BLOCK: [u32; 3] = [32, 4, 1];

/// Each subroutine of `stencils.f90`, its peer in `stencils.cu`, and the peer's threads along x, y and z.
const KERNELS: [(&str, &str, [u32; 3]); 12] = [
    ("module", "stencil", [SIDE; 3]),
    ("shape", "stencil", [SIDE; 3]),
    ("record", "stencil", [SIDE; 3]),
    ("kernels", "stencil", [SIDE; 3]),
    ("plain", "stencil", [SIDE; 3]),
    ("nested", "stencil", [SIDE; 3]),
    ("syntax", "scale", [SIDE + 2; 3]),
    ("sum", "sum", [SIDE + 2, SIDE + 2, 1]),
    ("norm", "norm", [SIDE, SIDE, 1]),
    ("private", "weno", [SIDE - 2, SIDE, SIDE]),
    ("column", "column", [SIDE, SIDE, 1]),
    ("column200", "column", [SIDE, SIDE, 1]),
];

type Measure = (&'static str, fn(&Counts) -> u64);
const MEASURES: [Measure; 2] = [
    ("instructions", |it| it.instructions),
    ("requests to global and local memory", |it| it.global_requests + it.local_requests),
];

pub fn run() -> Result<()> {
    let directory = tempfile::tempdir()?;
    let (ours, peer) = (run_ours(directory.path())?, run_peer(directory.path())?);
    for (name, peer_name, _) in KERNELS {
        let is_own = |symbol: &str| symbol.contains(&format!("Ps_{name}_"));
        let own = Vec::from_iter(ours.launches.iter().filter(|(symbol, _)| is_own(symbol)));
        let (_, peer) = peer.launches.iter().find(|(it, _)| it == peer_name).expect("it was run");
        let total = |measure: fn(&Counts) -> u64| own.iter().map(|(_, it)| measure(it)).sum();
        for (what, measure) in MEASURES {
            report_counts(
                &format!("PTX {what}: `{name}`, against CUDA C"),
                total(measure),
                measure(peer),
            );
        }
        if name.starts_with("column") {
            let work = format!("PTX bytes used: `{name}`, against the bytes of its sectors");
            report_counts(&work, total(|it| it.global_bytes), 32 * total(|it| it.sectors));
        }
    }
    let copies = ours.calls.iter().filter(|call| call.starts_with("cuMemcpy")).count();
    println!("| copies in all of `stencils.f90`, with its strided face | {copies} | | |");
    Ok(())
}

fn run_ours(directory: &Path) -> Result<Log> {
    let mut build = Command::new(env!("CARGO_BIN_EXE_acc-build"));
    build.current_dir(directory).args(["-O2", "--acc-targets=nvidia", "-o", "ours"]);
    output_of(build.arg(format!("{ROOT}/benches/programs/gpu/stencils.f90")))?;
    let (mut program, log) = (Command::new(directory.join("ours")), directory.join("ours.log"));
    program.arg(SIDE.to_string()).env("LD_LIBRARY_PATH", ptx_interpreter::directory());
    output_of(program.env("ACC_DEVICE_TYPE", "nvidia").env("PTX_RACES", "0").env("PTX_LOG", &log))?;
    Ok(Log::read(log)?)
}

fn run_peer(directory: &Path) -> Result<Log> {
    let mut build = Command::new(format!("{LLVM}/bin/clang++"));
    build.args(["-O2", "-S", "-o", "-", "--cuda-device-only", "--cuda-gpu-arch=sm_70"]);
    build.args(["-nocudainc", "-nocudalib", "--cuda-feature=+ptx70"]);
    let ptx = output_of(build.arg(format!("{ROOT}/benches/programs/gpu/stencils.cu")))?;

    let log = directory.join("peer.log");
    let mut device = Device::new(Settings {
        log: Some(log.clone()),
        finds_races: false,
        ..Settings::default()
    })?;
    let (module, bytes) = (device.load(&ptx)?, 8 * (SIDE as usize + 2).pow(3));
    let [u, v] = [device.allocate(bytes)?, device.allocate(bytes)?];
    let parameters = [&u.to_le_bytes()[..], &v.to_le_bytes(), &SIDE.to_le_bytes()].concat();
    let mut peers = KERNELS.map(|(_, name, threads)| (name, threads)).to_vec();
    peers.dedup();
    for (name, threads) in peers {
        let grid = [0, 1, 2].map(|axis| threads[axis].div_ceil(BLOCK[axis]));
        let shape = Shape { grid, block: BLOCK, shared_bytes: 0 };
        device.launch(Stream::DEFAULT, device.function(module, name)?, shape, &parameters)?;
    }
    device.synchronize_all()?;
    Ok(Log::read(log)?)
}
