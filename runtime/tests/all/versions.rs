//! Programs whose objects and shared libraries were compiled for different versions of the ABI.

use crate::{
    library::{ROOT, STATIC_LIBRARY, SYSTEM_LIBRARIES, output_of},
    programs::Program,
};
use melior_acc_abi::{DeviceType, Runtime, VERSION};
use std::{path::Path, process::Command};

const MAIN: &str = "MAIN";
const MAIN_CALLS_LIBRARY: &str = "MAIN_CALLS_LIBRARY";
const CURRENT_CODE: &str = "CURRENT_CODE";
const FIRST_CODE: &str = "OTHER_CODE=macc_device_type";
/// In a list of parts, this library.
const LIBRARY: &str = "";

/// The command that links some parts of `versions.c`, each given by its macro.
fn link(program: &Program, parts: &[&str]) -> Command {
    let mut linker = program.tool("clang");
    for (index, part) in parts.iter().enumerate().filter(|&(_, &part)| part != LIBRARY) {
        let (mut compiler, object) = (program.tool("clang"), format!("{index}.o"));
        compiler.args(["-c", "-fPIC", "-D", part, "-o", &object, "-I"]);
        output_of(compiler.arg(Path::new(ROOT).join("include")).arg(Program::source("versions.c")));
        linker.arg(object);
    }
    linker.args(parts.contains(&LIBRARY).then_some(&*STATIC_LIBRARY)).args(SYSTEM_LIBRARIES);
    linker
}

/// Runs an executable that is linked with a shared library, unless that has no parts. Returns what
/// it printed, as an error if it failed.
fn run(executable: &[&str], shared: &[&str]) -> Result<String, String> {
    let program = Program::empty();
    let library = (!shared.is_empty()).then(|| program.directory().join("libparts.so"));
    if let Some(library) = &library {
        output_of(link(&program, shared).args(["-shared", "-o"]).arg(library));
    }
    output_of(link(&program, executable).args(library));
    let output = program.run("", &[], false);
    match output.status.code() {
        Some(0) => Ok(String::from_utf8(output.stdout).unwrap()),
        Some(1) => Err(String::from_utf8(output.stderr).unwrap()),
        _ => panic!("{output:?}"),
    }
}

#[track_caller]
fn assert_refused(outcome: Result<String, String>, part: &str, version: u32) {
    let message = outcome.unwrap_err();
    let text = format!("{part} was compiled for version {version} of melior-acc's ABI");
    assert!(message.contains(&text) && message.lines().count() == 1, "{message}");
}

#[test]
fn parts_of_one_version_run_together() {
    let host = Ok(format!("{}\n", DeviceType::Host as i32));
    assert_eq!(run(&[MAIN, CURRENT_CODE, LIBRARY], &[]), host);
    assert_eq!(run(&[MAIN, LIBRARY], &[CURRENT_CODE, LIBRARY]), host);
    assert_eq!(run(&[MAIN_CALLS_LIBRARY, LIBRARY], &[CURRENT_CODE, LIBRARY]), host);
    assert_eq!(run(&[MAIN_CALLS_LIBRARY, LIBRARY], &[CURRENT_CODE]), host);
}

#[test]
fn code_of_the_first_version_is_stopped_wherever_it_is() {
    let part = "the code that calls `macc_device_type`";
    assert_refused(run(&[MAIN, FIRST_CODE, LIBRARY], &[]), part, 1);
    let shared = [FIRST_CODE, "OTHER_LIBRARY=1"];
    assert_refused(run(&[MAIN_CALLS_LIBRARY, LIBRARY], &shared), "libparts.so`", 1);
}

#[test]
fn a_shared_library_does_not_run_beside_a_library_of_another_version() {
    for version in [1, VERSION + 1] {
        let outcome = run(&[MAIN, &format!("OTHER_LIBRARY={version}")], &[CURRENT_CODE, LIBRARY]);
        assert_refused(outcome, "a.out`", version);
    }
}

#[test]
fn code_of_a_later_version_does_not_link() {
    let [own, next] = [VERSION, VERSION + 1].map(|version| format!("_abi{version}"));
    let symbol = Runtime::CurrentDeviceType.symbol().replace(&own, &next);
    let program = Program::empty();
    let output =
        link(&program, &[MAIN, &format!("OTHER_CODE={symbol}"), LIBRARY]).output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success() && errors.contains(&symbol), "{errors}");
}
