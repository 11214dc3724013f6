//! MLIR's own tools and passes take what each step leaves, and do it no harm.

use crate::support::*;

#[test]
fn mlir_opt_accepts_the_output_of_each_step() {
    for (name, source) in mlir_programs() {
        for step in ["--acc-create-recipes", "--acc-outline", "--acc-lower-to-host"] {
            let output = acc_opt().arg(step).pipe(&source);
            assert!(llvm_tool("mlir-opt").pipe(output).contains("@main"), "{name} after {step}");
        }
    }
}

#[test]
fn a_reduction_survives_other_passes_after_outlining() {
    let source = include_str!("../programs/reductions/outline-twice-loses-reduction.mlir");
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
