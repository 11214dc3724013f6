//! The Fortran programs of `tests/auto`, whose loops need a proof or a wait.
//!
//! Each must print on every device what it prints without OpenACC. A comment at the end of a line
//! says what becomes of its loop: `divided` among gangs, `proved` independent inside another,
//! divided once `tested` for overlap, divided and `fused` with the line before, or
//! `sequential`, with words of the reason.

use crate::support::*;
use std::{fs, path::Path};

fn check_results(name: &str, source: &str) {
    let project = Project::new(&[(name, source)]);
    llvm_tool("flang").current_dir(project.path("")).args([name, "-o", "plain"]).pipe("");
    let expected = project.command(project.path("plain")).pipe("");
    let stated = expected_output(source);
    assert!(stated.is_empty() || stated == expected, "{name}");
    project.build(&format!("-O0 {name}"));
    assert_eq!(project.program("host").env("OMP_NUM_THREADS", "3").pipe(""), expected, "{name}");
    project.build_for("check,opencl,nvidia", &format!("-O2 {name}"));
    for device in ["host", "check", "opencl"] {
        assert_eq!(project.run_on(device), expected, "{name} on {device}");
    }
}

/// `device` is that of the versions to look at, or none for the host's.
fn check_loops(name: &str, source: &str, device: Option<&str>) {
    let context = Context::new();
    let acc = set_up(&context);
    let located = format!("{source}! FLANG: -mmlir -mlir-print-debuginfo\n");
    let mut module =
        acc.parse(&String::from_utf8(flang_to_mlir(&located).stdout).unwrap()).unwrap();
    let option = device.unwrap_or("threads");
    let stages = ["prepare", "resolve", "schedule"].map(|it| format!("acc-{it}{{{option}=true}}"));
    run_passes(&context, &mut module, &stages.join(",")).unwrap();
    let mut loops = ops_named(&module, "acc.loop");
    loops.retain(|&op| {
        let mut around = std::iter::successors(op.parent(), |op| op.parent());
        around.find_map(|op| op.text("acc.target")).as_deref() == device
    });
    for (line, text) in (1..).zip(source.lines()) {
        let comment = text.rsplit_once(" ! ").filter(|(code, _)| !code.trim().is_empty());
        // The host runs a device's sequential loops.
        let comment = comment.filter(|(_, it)| device.is_none() || !it.starts_with("sequential"));
        let Some((_, wanted)) = comment else { continue };
        let is_at = |line: usize| {
            move |op: &Op| op.location().to_string().contains(&format!(".f90\":{line}:"))
        };
        let here = Vec::from_iter(loops.iter().copied().filter(is_at(line)));
        let has = |mark: &str| here.iter().any(|op| op.attribute(mark).is_some());
        let reasons =
            here.iter().flat_map(|op| ["acc.sequential", "acc.first_gang"].map(|it| op.text(it)));
        let reasons = Vec::from_iter(reasons.flatten());
        let holds = match wanted.split_once(": ").unwrap_or((wanted, "")) {
            ("divided", _) => has("acc.divided") && !has("acc.fallback"),
            ("fused", _) => has("acc.divided") && here.iter().any(is_at(line - 1)),
            ("tested", _) => has("acc.divided") && has("acc.fallback"),
            ("proved", _) => has("acc.proved") && !has("acc.divided"),
            ("sequential", words) => {
                !has("acc.divided") && reasons.iter().any(|it| it.contains(words))
            }
            _ => panic!("{name}:{line}: the comment is none of the five"),
        };
        assert!(holds, "{name}:{line} is not {wanted} for {option}: {reasons:?}");
    }
}

fn for_each_program(check: impl Fn(&str, &str)) {
    let name = |path: &Path| path.file_name().unwrap().to_str().unwrap().to_owned();
    for path in files("auto", "f90") {
        check(&name(&path), &fs::read_to_string(&path).unwrap());
    }
}

#[test]
fn programs_print_what_they_print_without_openacc() {
    for_each_program(check_results);
}

#[test]
fn loops_are_divided_among_threads_or_say_why_not() {
    for_each_program(|name, source| check_loops(name, source, None));
}

#[test]
fn the_same_loops_are_divided_on_a_gpu() {
    for_each_program(|name, source| check_loops(name, source, Some("nvidia")));
}
