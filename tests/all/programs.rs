//! Lowers each file of `tests/programs` with `acc-opt`, runs it with LLVM's own tools, and
//! compares with its `EXPECT` lines.

use crate::support::*;
use std::fs;

/// Lowering alone, on threads, and after each of the other steps.
const ROUTES: [&[&str]; 3] = [
    &["--acc-lower-to-host"],
    &["--acc-lower-to-host=threads=true"],
    &["--acc-create-recipes=rebuild=true", "--acc-outline", "--acc-lower-to-host=stack-limit=0"],
];

fn check(extension: &str, translate: impl Fn(&str) -> String, execute: impl Fn(&str) -> String) {
    for path in files("programs", extension) {
        let source = fs::read_to_string(&path).unwrap();
        let expected: String = source
            .lines()
            .filter_map(|line| Some(format!("{}\n", line.split_once(" EXPECT: ")?.1)))
            .collect();
        let input = translate(&source);
        for route in ROUTES {
            let lowered = acc_opt().args(route).pipe(&input);
            assert!(!lowered.contains("acc."), "{lowered}");
            assert_eq!(execute(&lowered), expected, "{path:?} with {route:?}");
        }
    }
}

#[test]
fn memref_programs_print_what_they_expect() {
    let passes = "--canonicalize --expand-strided-metadata --lower-affine --finalize-memref-to-llvm --convert-scf-to-cf --convert-vector-to-llvm \
                  --convert-to-llvm --convert-openmp-to-llvm --reconcile-unrealized-casts";
    check("mlir", str::to_owned, |lowered| {
        let libraries =
            format!("--shared-libs={LLVM}/lib/libmlir_c_runner_utils.so,{LLVM}/lib/libomp.so");
        llvm_tool("mlir-runner")
            .args(["--entry-point-result=void", &libraries])
            .pipe(llvm_tool("mlir-opt").args(passes.split(' ')).pipe(lowered))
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
        |lowered| run_fir(lowered, ""),
    );
}
