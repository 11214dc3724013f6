//! Time and memory at ten times the input. Each run is a process, so that it has its own peak.

use crate::{
    inputs,
    measure::{compare, output_of, seconds, time},
    passes::time_pass,
};
use anyhow::{Context as _, Result, bail};
use melior_acc::{Acc, OpModel, melior::Context};
use std::{env, fs, process::Command, time::Duration};

pub const CHILD: &str = "--scaling-child";

const PARSER: &str = "parser";

type Shape = (&'static str, fn(usize) -> String, usize);

const SHAPES: [Shape; 4] = [
    ("functions", inputs::functions, 1000),
    ("regions in one function", inputs::regions, 1000),
    ("live-ins", inputs::live_ins, 10_000),
    ("links of a rebuilt chain", inputs::chain, 10_000),
];

pub fn run() -> Result<()> {
    // With no pass, the child times MLIR's parser, which shows what the caches alone do.
    for pass in [PARSER, "acc-outline", "acc-lower-to-host", "acc-lower-to-host{threads=true}"] {
        for (shape, _, size) in SHAPES {
            let (large, small) =
                (|| measure(pass, shape, 10 * size), || measure(pass, shape, size));
            let memory = large()?.1 / small()?.1;
            let work = format!(
                "`{pass}`: {} {shape}, against {size} ({memory:.1}x the memory)",
                10 * size
            );
            compare(&work, 9, || Ok(large()?.0), || Ok(small()?.0))?;
        }
    }
    Ok(())
}

fn measure(pass: &str, shape: &str, size: usize) -> Result<(Duration, f64)> {
    let output =
        output_of(Command::new(env::current_exe()?).args([CHILD, pass, shape, &size.to_string()]))?;
    let (time, peak) = output.split_once(' ').context("the child printed no figures")?;
    Ok((seconds(time)?, peak.parse()?))
}

/// Prints the seconds that a pass takes, and how many KiB parsing and the pass add to the peak.
pub fn run_child(arguments: &[String]) -> Result<()> {
    let [pass, shape, size] = arguments else { bail!("expected a pass, a shape and a size") };
    let (_, generate, _) =
        SHAPES.into_iter().find(|(name, ..)| name == shape).context("no such shape")?;
    let context = Context::new();
    let acc = Acc::new(&context)?;
    acc.describe_op("arith.addi", OpModel::new().rematerialize())?;
    let before = peak_memory()?;
    let source: String = generate(size.parse()?);
    let time = if pass == PARSER {
        time(|| Ok(acc.parse(&source)?))?
    } else {
        time_pass(acc, &source, pass)?
    };
    print!("{} {}", time.as_secs_f64(), peak_memory()? - before);
    Ok(())
}

fn peak_memory() -> Result<u64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    Ok(line.context("the kernel reports no peak")?.trim_end_matches("kB").trim().parse()?)
}
