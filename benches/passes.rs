//! Passes over 10,000 regions, against stock ones.

use crate::{
    inputs,
    measure::{compare, seconds, time},
};
use anyhow::{Context as _, Result};
use melior_acc::{
    Acc,
    melior::{
        Context,
        pass::PassManager,
        utility::{parse_pass_pipeline, register_all_passes},
    },
    passes,
};
use std::{fs, path::Path, process::Command, time::Duration};

const REGIONS: usize = 10_000;

pub fn run() -> Result<()> {
    let source = inputs::functions(REGIONS);

    compare(
        "stock `acc-implicit-data`: our memref model, against upstream's",
        15,
        || time_pass(Acc::new(&Context::new())?, &source, "acc-implicit-data"),
        || time_pass(Acc::with_upstream_models(&Context::new())?, &source, "acc-implicit-data"),
    )?;

    let directory = tempfile::tempdir()?;
    let (acc, gpu) = (directory.path().join("acc"), directory.path().join("gpu"));
    fs::write(&acc, &source)?;
    fs::write(&gpu, inputs::gpu_functions(REGIONS))?;
    for (verify, how) in [(true, "with the verifier after it"), (false, "alone")] {
        let outline = || time_in_tool(&acc, "acc-outline", verify, "acc-outline");
        compare(&format!("`acc-outline` {how}, against parsing"), 7, outline, || {
            time_in_tool(&acc, "acc-outline", verify, "Parser")
        })?;
        compare(
            &format!("`acc-outline` {how}, against `gpu-kernel-outlining`"),
            5,
            outline,
            || time_in_tool(&gpu, "gpu-kernel-outlining", verify, "GpuKernelOutliningPass"),
        )?;
    }
    Ok(())
}

/// One row of what `acc-opt --mlir-timing` reports.
fn time_in_tool(input: &Path, pass: &str, verify: bool, row: &str) -> Result<Duration> {
    let mut tool = Command::new(env!("CARGO_BIN_EXE_acc-opt"));
    tool.arg(input).args([format!("--{pass}"), format!("--verify-each={verify}")]);
    let report =
        String::from_utf8(tool.args(["--mlir-timing", "-o", "/dev/null"]).output()?.stderr)?;
    let line = report.lines().find(|line| line.ends_with(row));
    seconds(line.and_then(|line| line.split_whitespace().next()).context(report.clone())?)
}

/// The pass alone, without the verification that a pass manager adds after it.
pub fn time_pass(acc: Acc<'_>, source: &str, pass: &str) -> Result<Duration> {
    register_all_passes();
    passes::register();
    let mut module = acc.parse(source)?;
    let manager = PassManager::new(acc.context());
    manager.enable_verifier(false);
    parse_pass_pipeline(manager.as_operation_pass_manager(), &format!("builtin.module({pass})"))?;
    time(|| Ok(manager.run(&mut module)?))
}
