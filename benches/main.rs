//! Measures each job beside its peer. `docs/performance.md` gives the method and the results.
//!
//! Usage: `make bench [ONLY="calls passes scaling kernels opencl compile build"]`

mod build_time;
mod calls;
mod compile_time;
mod inputs;
mod kernels;
mod measure;
mod opencl;
mod passes;
mod scaling;

use anyhow::Result;
use std::env;

type Group = (&'static str, fn() -> Result<()>);

const GROUPS: [Group; 7] = [
    ("calls", calls::run),
    ("passes", passes::run),
    ("scaling", scaling::run),
    ("kernels", kernels::run),
    ("opencl", opencl::run),
    ("compile", compile_time::run),
    ("build", build_time::run),
];

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).filter(|word| word != "--bench").collect();
    if let [command, rest @ ..] = &arguments[..]
        && command == scaling::CHILD
    {
        return scaling::run_child(rest);
    }
    println!("| work | ours | peer | ratio |\n|---|---|---|---|");
    let is_wanted =
        |(name, _): &Group| arguments.is_empty() || arguments.iter().any(|word| word == name);
    GROUPS.into_iter().filter(is_wanted).try_for_each(|(_, run)| run())
}
