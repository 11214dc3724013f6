//! Programs that invite wrong code, from `tests/faults`. Each runs unoptimized and optimized.
//!
//! In a program's comments, `EXPECT` is a line of output, `ERROR` is text that lowering must fail
//! with, `FLANG` gives front-end flags, `PASSES` those of `acc-opt`, and `THREADED` the number of
//! regions that must run on threads.

use crate::support::*;
use std::{fs, path::Path};

const ON_THREADS: &str = "--acc-lower-to-host=threads=true";

/// Returns none where lowering fails as it should.
fn lower(path: &Path, source: &str, input: &str) -> Option<String> {
    let passes = lines_of(source, "PASSES").pop().unwrap_or(ON_THREADS);
    let output = acc_opt().args(passes.split(' ')).feed(input);
    let (errors, wanted) = (String::from_utf8_lossy(&output.stderr), lines_of(source, "ERROR"));
    assert_eq!(output.status.code(), Some((!wanted.is_empty()).into()), "{path:?}: {errors}");
    for words in &wanted {
        assert!(errors.starts_with("<stdin>:") && errors.contains(words), "{path:?}: {errors}");
    }
    let lowered = String::from_utf8(output.stdout).unwrap();
    for count in lines_of(source, "THREADED") {
        assert_eq!(lowered.matches("omp.parallel").count().to_string(), count, "{path:?}");
    }
    wanted.is_empty().then_some(lowered)
}

#[test]
fn mlir_programs_print_what_they_expect() {
    for path in files("faults", "mlir") {
        let source = fs::read_to_string(&path).unwrap();
        let Some(lowered) = lower(&path, &source, &source) else { continue };
        let converted = stock_to_llvm(&lowered);
        for level in [0, 2] {
            let printed = run_with_stock_runner(&converted, level);
            assert_eq!(printed, expected_output(&source), "{path:?} at -O{level}");
        }
    }
}

#[cfg(feature = "flang")]
#[test]
fn fortran_programs_print_what_they_expect() {
    for path in files("faults", "f90") {
        let source = fs::read_to_string(&path).unwrap();
        let input = String::from_utf8(flang_to_mlir(&source).stdout).unwrap();
        let Some(lowered) = lower(&path, &source, &input) else { continue };
        for level in [0, 2] {
            assert_eq!(
                run_fir_at(&lowered, level),
                expected_output(&source),
                "{path:?} at -O{level}"
            );
        }
    }
}

#[test]
fn a_reduction_survives_other_passes_after_outlining() {
    let source = include_str!("../faults/outline-twice-loses-reduction.mlir");
    let unroll = "func.func(affine-loop-unroll{unroll-factor=2})";
    for passes in [
        unroll,
        "acc-implicit-data",
        "acc-implicit-data,inline",
        &format!("canonicalize,cse,acc-implicit-data,acc-outline,{unroll},cse,acc-outline"),
    ] {
        let pipeline = format!(
            "--pass-pipeline=builtin.module(acc-outline,{passes},acc-lower-to-host{{threads=true}})"
        );
        let lowered = acc_opt().arg(pipeline).pipe(source);
        assert!(lowered.contains("omp.parallel"), "{passes}");
        let printed = run_with_stock_runner(&stock_to_llvm(&lowered), 2);
        assert_eq!(printed, expected_output(source), "{passes}");
    }
}
