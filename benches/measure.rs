//! Timing, reporting, and running other programs.

use anyhow::{Context, Result, ensure};
use std::{
    process::Command,
    time::{Duration, Instant},
};

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
pub const LLVM: &str = env!("MELIOR_ACC_LLVM_PREFIX");

pub fn time<T>(work: impl FnOnce() -> Result<T>) -> Result<Duration> {
    let start = Instant::now();
    // Dropping the result is not part of the work.
    work().map(|_result| start.elapsed())
}

/// Runs the two sides in turn, and prints the pair of times whose ratio is the median. A shared
/// machine's speed drifts, but less so within a pair.
pub fn compare(
    work: &str,
    rounds: usize,
    mut ours: impl FnMut() -> Result<Duration>,
    mut peer: impl FnMut() -> Result<Duration>,
) -> Result<()> {
    let mut pairs: Vec<(Duration, Duration)> =
        (0..rounds).map(|_| Ok((ours()?, peer()?))).collect::<Result<_>>()?;
    let ratio = |(ours, peer): &(Duration, Duration)| ours.div_duration_f64(*peer);
    pairs.sort_by(|first, second| ratio(first).total_cmp(&ratio(second)));
    report(work, pairs[rounds / 2].0, pairs[rounds / 2].1);
    Ok(())
}

pub fn report(work: &str, ours: Duration, peer: Duration) {
    println!("| {work} | {ours:.1?} | {peer:.1?} | {:.3} |", ours.div_duration_f64(peer));
}

/// What a command prints. It must succeed.
pub fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

pub fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::from_secs_f64(text.trim().parse()?))
}

pub fn report_counts(work: &str, ours: u64, peer: u64) {
    println!("| {work} | {ours} | {peer} | {:.3} |", ours as f64 / peer as f64);
}
