//! Which loops of `tests/programs/dependences` are divided. They need a proof or a wait.
//!
//! A comment at the end of a line
//! says what becomes of its loop: `divided` among gangs, `proved` independent inside another,
//! divided once `tested` for overlap, divided and `fused` with the line before, or
//! `sequential`, with words of the reason.

use crate::support::*;
use std::{fs, path::Path};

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
    // Only the host's loops are expected to give reasons.
    let threads = DeviceOptions::new().host(HostOptions::new().threads(true));
    let remarks = device.map_or_else(|| acc.report(&module, &threads).unwrap(), |_| Vec::new());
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
        let has = |name: &str, start: &str| {
            here.iter()
                .filter_map(|op| op.attribute(name))
                .any(|it| it.to_string().trim_start_matches(['[', '"']).starts_with(start))
        };
        let (is_divided, has_fallback) =
            (has("acc.schedule", "gangs"), has("acc.dependence_test", "fallback"));
        // A collapsed loop is at several lines, and its remark is at the first.
        let is_about_here = |remark: &&Remark| {
            remark.location.as_ref().is_some_and(|at| here.iter().any(is_at(at.line)))
        };
        let remarks = remarks.iter().filter(is_about_here);
        let reasons = Vec::from_iter(remarks.map(|remark| remark.finding.to_string()));
        let holds = match wanted.split_once(": ").unwrap_or((wanted, "")) {
            ("divided", _) => is_divided && !has_fallback,
            ("fused", _) => is_divided && here.iter().any(is_at(line - 1)),
            ("tested", _) => is_divided && has_fallback,
            // A GPU may collapse the loop into the one that gangs divide.
            ("proved", _) if device.is_some() && is_divided => here[0].location().is_fused(),
            ("proved", _) => has("acc.proved", "") && !is_divided,
            ("sequential", words) => !is_divided && reasons.iter().any(|it| it.contains(words)),
            _ => panic!("{name}:{line}: the comment is none of the five"),
        };
        assert!(holds, "{name}:{line} is not {wanted} for {option}: {reasons:?}");
    }
}

fn for_each_program(check: impl Fn(&str, &str)) {
    let name = |path: &Path| path.file_name().unwrap().to_str().unwrap().to_owned();
    for path in entries_of(&programs_folder().join("dependences")) {
        check(&name(&path), &fs::read_to_string(&path).unwrap());
    }
}

#[test]
fn loops_are_divided_among_threads_or_say_why_not() {
    for_each_program(|name, source| check_loops(name, source, None));
}

#[test]
fn the_same_loops_are_divided_on_a_gpu() {
    for_each_program(|name, source| check_loops(name, source, Some("nvidia")));
}

/// The GPUs have none of these routines.
#[test]
fn a_function_of_flang_s_library_only_reads() {
    let source = "subroutine s(a, b, k)\nreal :: a(100), b(3)\ninteger :: k(3)\n!$acc parallel
                  y = norm2(b) + iany(k)\n!$acc loop\ndo i = 1, 100\na(i) = y\nend do
                  !$acc end parallel\nend";
    let input = flang_to_mlir(source).stdout;
    assert!(acc_opt().arg("--acc-lower-to-host=threads=true").pipe(input).contains("omp.parallel"));
}
