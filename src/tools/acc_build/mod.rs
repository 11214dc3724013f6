//! The `acc-build` tool.
//!
//! LLVM's driver knows what a command line means, so it is asked for its jobs. Those that compile
//! OpenACC are replaced, and the others run as they are.

mod arguments;
mod compile;
mod device_link;
mod job;
mod lowering;
mod masks;
mod scan;
mod support;
mod workspace;

use crate::codegen::native::LLVM_PREFIX;
use anyhow::{Context, Result, bail, ensure};
use arguments::{Arguments, HELP};
use compile::Compiler;
use job::{DEFINE_VERSION, Job, Reported};
use scan::Scanner;
use std::{env, path::Path, process::ExitCode, thread};
use support::Support;
use workspace::Workspace;

/// MLIR parses, copies and prints nested regions recursively.
const STACK_BYTES: usize = 1 << 30;

/// The `main` of `acc-build`.
#[doc(hidden)]
pub fn acc_build_main() -> ExitCode {
    let result = thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(STACK_BYTES);
        let thread = thread.spawn_scoped(scope, run)?;
        thread.join().unwrap_or_else(|_| Err(Reported.into()))
    });
    let Err(error) = result else { return ExitCode::SUCCESS };
    if let Some(error) = error.downcast_ref::<crate::Error>() {
        report(error);
    } else if !error.is::<Reported>() {
        eprintln!("acc-build: error: {error:#}");
    }
    ExitCode::FAILURE
}

/// In the form that editors and build tools read.
fn report(error: &crate::Error) {
    let place = error.location().map_or("acc-build".into(), ToString::to_string);
    eprintln!("{place}: error: {}", error.message());
    for note in error.diagnostics().iter().skip(1) {
        let place = note.location.as_ref().map_or(place.clone(), ToString::to_string);
        eprintln!("{place}: note: {}", note.message);
    }
}

fn run() -> Result<()> {
    let arguments = Arguments::parse(env::args_os().skip(1))?;
    let name = if cfg!(feature = "flang") { "flang" } else { "clang" };
    let mut driver = Job::new(Path::new(LLVM_PREFIX).join("bin").join(name));
    if arguments.has(&["--help", "-help"]) {
        println!(
            "{HELP}\nAny other flag goes to {name}: see `{} --help`.",
            driver.program.display()
        );
        return Ok(());
    }
    if arguments.has(&["--version"]) {
        driver.with(["--version"]).run()?;
        println!("acc-build {}", env!("CARGO_PKG_VERSION"));
        return Ok(());
    }
    if let Some(source) = arguments.fortran_sources().next().filter(|_| !cfg!(feature = "flang")) {
        bail!(
            "{} is Fortran, which needs acc-build to be built with `--features flang`",
            source.display()
        );
    }

    let support = Support::install()?;
    driver.arguments.clone_from(&arguments.forwarded);
    let scanner = Scanner::new(&arguments, support.directory());
    if arguments.has_inputs() {
        driver.arguments.extend(support.flags(&arguments));
    }
    let only_reads = arguments.has(&["-E", "-fsyntax-only", "-###"]);
    let has_mlir = arguments.mlir_sources().next().is_some();
    let links_gpu_code = arguments.links() && arguments.targets.iter().any(|one| one.is_gpu());
    if !has_mlir
        && !links_gpu_code
        && !only_reads
        && !arguments.fortran_sources().any(|file| scanner.needs_openacc(file))
    {
        let define = arguments.fortran_sources().next().map(|_| DEFINE_VERSION);
        return driver.with(define).run();
    }
    if arguments.fortran_sources().next().is_some() {
        driver.arguments.push("-fopenacc".into());
    }
    if only_reads && !has_mlir || arguments.has(&["-###"]) {
        return driver.run();
    }

    let workspace = Workspace::new(arguments.keep.as_deref())?;
    let compiler =
        Compiler { workspace: &workspace, targets: &arguments.targets, detail: arguments.detail() };
    // The driver takes no MLIR, so it plans for LLVM IR of the same name.
    let mut stand_ins = Vec::new();
    for (index, source) in arguments.mlir_sources() {
        ensure!(!arguments.has(&["-E"]), "{} is MLIR, which has no preprocessor", source.display());
        source.metadata().with_context(|| format!("cannot read {}", source.display()))?;
        driver.arguments[index] = workspace.stand_in(index, source)?.into();
        stand_ins.push((driver.arguments[index].clone(), source));
    }
    let jobs = driver.plan(workspace.directory())?;
    for (index, job) in jobs.iter().enumerate() {
        let stand_in = stand_ins.iter().find(|(name, _)| job.arguments.last() == Some(name));
        let result = match (stand_in, job.fortran_input()) {
            (Some((_, source)), _) if job.is_compilation() => compiler.compile_mlir(job, source),
            (_, Some(source)) if !job.generates_code() => job.run_on(source),
            (_, Some(source)) if scanner.needs_openacc(source) => {
                compiler.compile_fortran(job, source)
            }
            (_, Some(source)) => job.without_openacc().run_on(source),
            _ if links_gpu_code && index + 1 == jobs.len() => device_link::link(job, &workspace),
            _ => job.run(),
        };
        // `make` would take an earlier build's output for this one's.
        result.inspect_err(|_| job.remove_output())?;
    }
    Ok(())
}
