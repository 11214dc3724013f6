//! Kernels as PTX, in the interpreter's counts, against the same work as `acc.loop`s.

use super::{
    CHILD, array, call, compile, each_kernel,
    sources::{self, Form, Kernel},
};
use crate::measure::{output_of, report_counts};
use anyhow::{Context as _, Result, ensure};
use melior_acc::{Acc, DeviceTarget, melior::Context};
use ptx_interpreter::{Counts, Log};
use std::{env, fs, process::Command};

const SIDE: usize = 256;

type Measure = (&'static str, fn(&Counts) -> u64);
const MEASURES: [Measure; 2] =
    [("instructions", |it| it.instructions), ("sectors", |it| it.sectors)];

pub fn run() -> Result<()> {
    for (is_checked, words) in [(false, ""), (true, " with assertions")] {
        for (kernel, form) in each_kernel() {
            let (ours, peer) = (
                interpret(kernel, form, is_checked)?,
                interpret(kernel, Form::AccLoop, is_checked)?,
            );
            let title = kernel.title(form);
            ensure!(ours.0 == peer.0, "{title} is wrong");
            for (name, measure) in MEASURES {
                let total = |log: &Log| log.launches.iter().map(|(_, it)| measure(it)).sum();
                let work = format!("PTX {name}: {title}{words}, against `acc.loop`");
                report_counts(&work, total(&ours.1), total(&peer.1));
            }
        }
    }
    Ok(())
}

/// Runs a kernel in a process whose driver is the interpreter. Returns its checksum and its log.
fn interpret(kernel: Kernel, form: Form, is_checked: bool) -> Result<(String, Log)> {
    let directory = tempfile::tempdir()?;
    let [source, log] = ["kernel.mlir", "log"].map(|name| directory.path().join(name));
    fs::write(&source, sources::module(kernel, form, is_checked))?;
    let mut child = Command::new(env::current_exe()?);
    child.arg(CHILD).arg(source).env("PTX_LOG", &log).env("ACC_DEVICE_TYPE", "nvidia");
    let checksum = output_of(child.env("LD_LIBRARY_PATH", ptx_interpreter::directory()))?;
    Ok((checksum, Log::read(log)?))
}

pub fn run_child(arguments: &[String]) -> Result<()> {
    let source = fs::read_to_string(arguments.first().context("no module is named")?)?;
    let context = Context::new();
    let program = compile(Acc::new(&context)?, &source, Some(DeviceTarget::Nvidia))?;
    let (a, mut b) = (array(SIDE * SIDE), array(SIDE * SIDE));
    let result = call(&program, &a, &mut b, (SIDE, SIDE, SIDE))?;
    println!("{}", b.iter().zip(1..).map(|(x, k)| x * f64::from(k)).sum::<f64>() + result);
    Ok(())
}
