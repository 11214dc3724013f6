//! Time and memory at ten times the input. Each run is a process, so that it has its own peak.

use crate::{
    inputs,
    measure::{LLVM, compare, output_of, seconds, time},
    passes::time_pass,
};
use anyhow::{Context as _, Result, bail};
use melior_acc::{Acc, OpModel, firlike, flang, melior::Context};
use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

pub const CHILD: &str = "--scaling-child";

const PARSER: &str = "parser";

type Shape = (&'static str, fn(usize) -> String, usize);

const SHAPES: [Shape; 4] = [
    ("functions", inputs::functions, 1000),
    ("regions in one function", inputs::regions, 1000),
    ("live-ins", inputs::live_ins, 10_000),
    ("links of a rebuilt chain", inputs::chain, 10_000),
];

/// Shapes that invite quadratic time. They are many, so they get fewer rounds.
const HARD_SHAPES: [Shape; 7] = [
    ("nested loops with a private each", inputs::nested_privates, 90),
    ("links of a chain of views", inputs::view_chain, 2000),
    ("fields of a record", inputs::wide_record, 1000),
    ("reductions of one loop", inputs::reductions, 500),
    ("loops with a reduction each", inputs::reduction_loops, 200),
    ("clauses outside their construct", inputs::far_privates, 500),
    ("types with long names", inputs::long_type_names, 200),
];

const FORTRAN_SHAPES: [Shape; 2] = [
    ("Fortran privates set from a component", inputs::components, 200),
    ("Fortran DO loops", inputs::do_loops, 200),
];

pub fn run() -> Result<()> {
    let directory = tempfile::tempdir()?;
    for (shapes, extension, rounds) in
        [(&SHAPES[..], "mlir", 9), (&HARD_SHAPES, "mlir", 3), (&FORTRAN_SHAPES, "f90", 3)]
    {
        for &(shape, generate, size) in shapes {
            let input = |size: usize| {
                store(&directory.path().join(format!("{size}.{extension}")), &generate(size))
            };
            let (large, small) = (input(10 * size)?, input(size)?);
            // With no pass, the child times MLIR's parser, which shows what the caches alone do.
            for pass in
                [PARSER, "acc-outline", "acc-lower-to-host", "acc-lower-to-host{threads=true}"]
            {
                let (large, small) = (|| measure(pass, &large), || measure(pass, &small));
                let memory = large()?.1 / small()?.1;
                let work = format!(
                    "`{pass}`: {} {shape}, against {size} ({memory:.1}x the memory)",
                    10 * size
                );
                compare(&work, rounds, || Ok(large()?.0), || Ok(small()?.0))?;
            }
        }
    }
    Ok(())
}

/// Returns a file of MLIR, which Flang makes of Fortran.
fn store(path: &Path, source: &str) -> Result<PathBuf> {
    fs::write(path, source)?;
    let mlir = path.with_extension("mlir");
    if mlir != path {
        let mut flang = Command::new(format!("{LLVM}/bin/flang"));
        output_of(flang.args(["-fc1", "-fopenacc", "-emit-hlfir"]).arg(path).arg("-o").arg(&mlir))?;
    }
    Ok(mlir)
}

fn measure(pass: &str, input: &Path) -> Result<(Duration, f64)> {
    let output = output_of(Command::new(env::current_exe()?).args([CHILD, pass]).arg(input))?;
    let (time, peak) = output.split_once(' ').context("the child printed no figures")?;
    Ok((seconds(time)?, peak.parse()?))
}

/// Prints the seconds that a pass takes, and how many KiB parsing and the pass add to the peak.
pub fn run_child(arguments: &[String]) -> Result<()> {
    let [pass, input] = arguments else { bail!("expected a pass and a file") };
    let source = fs::read_to_string(input)?;
    let context = Context::new();
    let acc = Acc::new(&context)?;
    acc.describe_op("arith.addi", OpModel::new().rematerialize())?;
    if source.contains("!firlike.") {
        firlike::load(acc)?;
    } else if source.contains("!fir.") {
        flang::load(acc)?;
    }
    let before = peak_memory()?;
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
