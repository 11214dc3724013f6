//! Lowers each file of `tests/programs` with `acc-opt`, runs it with LLVM's own tools, and
//! compares with its `EXPECT` lines.

use crate::support::*;
use std::fs;

/// Lowering alone, on threads, and after each of the other steps, with a level of optimization.
const ROUTES: [(&[&str], u8); 4] = [
    (&["--acc-lower-to-host"], 0),
    (&["--acc-lower-to-host=threads=true"], 0),
    (&["--acc-lower-to-host=threads=true"], 2),
    (
        &[
            "--acc-create-recipes=rebuild=true",
            "--acc-outline",
            "--acc-lower-to-host=stack-limit=0",
        ],
        0,
    ),
];

fn check(
    extension: &str,
    translate: impl Fn(&str) -> String,
    execute: impl Fn(&str, u8) -> String,
) {
    for path in files("programs", extension) {
        let source = fs::read_to_string(&path).unwrap();
        let expected = expected_output(&source);
        let input = translate(&source);
        for (route, level) in ROUTES {
            let lowered = acc_opt().args(route).pipe(&input);
            assert!(!lowered.contains("acc."), "{lowered}");
            assert_eq!(execute(&lowered, level), expected, "{path:?} with {route:?}");
        }
    }
}

#[test]
fn memref_programs_print_what_they_expect() {
    check("mlir", str::to_owned, |lowered, level| {
        run_with_stock_runner(&stock_to_llvm(lowered), level)
    });
}

#[test]
fn stock_mlir_opt_accepts_the_output_of_each_step() {
    for path in files("programs", "mlir") {
        for step in ["--acc-create-recipes", "--acc-outline", "--acc-lower-to-host"] {
            assert!(
                llvm_tool("mlir-opt")
                    .pipe(acc_opt().arg(step).arg(&path).pipe(""))
                    .contains("@main")
            );
        }
    }
}

#[cfg(feature = "flang")]
#[test]
fn fortran_programs_print_what_they_expect() {
    check(
        "f90",
        |source| String::from_utf8(flang_to_mlir(source).stdout).unwrap(),
        // Only the unoptimized runs go under `make sanitize`'s checker.
        |lowered, level| if level == 0 { run_fir(lowered, "") } else { run_fir_at(lowered, level) },
    );
}
