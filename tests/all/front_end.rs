//! `acc-build` with a front end that is not Flang's.

use crate::support::*;
use melior_acc::tools::{Driver, FrontEnd, Unit, acc_build};
use std::{env, ffi::OsStr, fs, path::Path, process::ExitCode};

/// Its sources are C files that hold MLIR in their comments, so Clang's driver plans their jobs.
struct Commented;

impl FrontEnd for Commented {
    fn driver(&self) -> Driver {
        Driver {
            program: "clang",
            language: "comments",
            front_end: "The reader of comments",
            compilation_flag: "-cc1",
            flags_with_value: &[],
        }
    }

    fn is_source(&self, path: &Path, _: Option<&OsStr>) -> anyhow::Result<bool> {
        Ok(path.extension().is_some_and(|extension| extension == "c"))
    }

    fn to_mlir(&self, unit: &Unit<'_>, output: &Path) -> anyhow::Result<()> {
        Ok(fs::write(output, fs::read_to_string(unit.source())?.replace("//", ""))?)
    }
}

/// The status is what the host sees after a store to a `copyin` variable.
const SOURCE: &str = "
// func.func @main() -> i32 {
//   %x = memref.alloca() : memref<i32>
//   %stale = arith.constant 5 : i32
//   memref.store %stale, %x[] : memref<i32>
//   %in = acc.copyin varPtr(%x : memref<i32>) -> memref<i32>
//   acc.serial dataOperands(%in : memref<i32>) {
//     %new = arith.constant 7 : i32
//     memref.store %new, %in[] : memref<i32>
//     acc.yield
//   }
//   acc.delete accPtr(%in : memref<i32>) {dataClause = #acc<data_clause acc_copyin>}
//   %seen = memref.load %x[] : memref<i32>
//   return %seen : i32
// }";

#[test]
fn another_front_end_builds_for_devices() {
    // The tool works in its process's directory, so this test runs again in a process of its own.
    if env::var_os("MELIOR_ACC_TEST_ALONE").is_some() {
        let arguments = ["-O2", "--acc-targets=check,opencl", "main.c"].map(Into::into);
        return assert_eq!(acc_build(&Commented, arguments.into()), ExitCode::SUCCESS);
    }
    let project = Project::new(&[("main.c", SOURCE)]);
    let mut alone = project.command(env::current_exe().unwrap());
    alone.arg("another_front_end_builds").env("MELIOR_ACC_TEST_ALONE", "1").pipe("");
    for (device, status) in [("host", 7), ("check", 5), ("opencl", 5)] {
        assert_eq!(project.program(device).feed("").status.code(), Some(status), "{device}");
    }
}

#[test]
fn a_build_without_flang_says_what_fortran_needs() {
    let front_end = crate::lang::fortran_files::WithoutFlang;
    for (file, language) in [("a.F90", None), ("a.txt", Some("f95".as_ref()))] {
        let message = front_end.is_source(file.as_ref(), language).unwrap_err().to_string();
        assert!(message.contains(file) && message.contains("`--features flang`"), "{message}");
    }
    assert!(!front_end.is_source("a.c".as_ref(), None).unwrap());
}
