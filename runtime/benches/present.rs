//! Entering and leaving a region whose data is present, beside GCC's library.

#[path = "../tests/all/library.rs"]
mod library;

use library::{ROOT, STATIC_LIBRARY, SYSTEM_LIBRARIES, output_of};
use std::{env, path::Path, process::Command};

const ROUNDS: usize = 9;

fn main() {
    let groups = Vec::from_iter(env::args().skip(1).filter(|argument| !argument.starts_with('-')));
    if !groups.is_empty() && !groups.contains(&"present".into()) {
        return;
    }
    let directory = tempfile::tempdir().unwrap();
    let gcc = |source: &str, output: &str| {
        let mut command = Command::new("gcc");
        command.current_dir(&directory).arg(Path::new(ROOT).join("benches").join(source));
        command.args(["-O2", "-o", output]);
        command
    };
    let include = format!("-I{ROOT}/include");
    output_of(gcc("regions.c", "ours").arg(include).arg(&*STATIC_LIBRARY).args(SYSTEM_LIBRARIES));
    output_of(gcc("regions.c", "peer").args(["-fopenacc", "-foffload=disable"]));
    output_of(gcc("gcc_device.c", "libgomp-plugin-nvptx.so.1").args(["-shared", "-fPIC"]));

    println!(
        "| region with its data present | melior-acc | GCC's libgomp | ratio |\n|---|---|---|---|"
    );
    for mappings in ["10", "100000"] {
        for (arrays, order) in [("1", "same"), ("4", "same"), ("4", "random")] {
            let nanoseconds = |program: &str, device: &str| {
                let mut command = Command::new(directory.path().join(program));
                command.env("ACC_DEVICE_TYPE", device).env("LD_LIBRARY_PATH", directory.path());
                output_of(command.args([mappings, arrays, order])).trim().parse::<f64>().unwrap()
            };
            // A shared machine's speed drifts, but less so within a pair.
            let mut pairs = [(); ROUNDS]
                .map(|()| (nanoseconds("ours", "check"), nanoseconds("peer", "nvidia")));
            pairs.sort_by(|first, second| (first.0 / first.1).total_cmp(&(second.0 / second.1)));
            let (ours, peer) = pairs[ROUNDS / 2];
            let work = format!("{arrays} of {mappings} mappings, {order} each time");
            println!("| {work} | {ours:.0} ns | {peer:.0} ns | {:.2} |", ours / peer);
        }
    }
}
