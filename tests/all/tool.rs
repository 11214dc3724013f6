//! `acc-opt`.

use crate::support::*;
use std::{
    env, fs,
    process::{Command, ExitCode},
};

const INPUT: &str = "func.func @f(%a: memref<4xf32>, %s: memref<f32>) {
  %p = acc.private varPtr(%a : memref<4xf32>) -> memref<4xf32> {name = \"größe\"}
  acc.parallel private(%p : memref<4xf32>) {
    %v = memref.load %s[] : memref<f32>
    acc.yield
  }
  return
}
";

const UNCATEGORIZED: &str = "func.func @f(%p: memref<*xi32>) {
  // expected-error @below {{is uncategorized}}
  acc.parallel {
    %v = memref.rank %p : memref<*xi32>
    acc.yield
  }
  return
}
";

#[test]
fn files_pipelines_and_stock_passes_work_as_in_mlir_opt() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("in.mlir"), INPUT).unwrap();
    acc_opt()
        .current_dir(&directory)
        .args(["in.mlir", "-o", "out.mlir", "--acc-outline", "--canonicalize"])
        .pipe("");
    let piped =
        acc_opt().arg("--pass-pipeline=builtin.module(acc-outline,canonicalize)").pipe(INPUT);
    assert_eq!(fs::read_to_string(directory.path().join("out.mlir")).unwrap(), piped);
    assert!(piped.contains("acc.private.recipe") && piped.contains("@acc_kernel_f_0"));
}

#[test]
fn an_error_exits_with_1_and_its_place() {
    let output = acc_opt().arg("--acc-lower-to-host").feed(UNCATEGORIZED);
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(1), &b""[..]));
    assert!(String::from_utf8_lossy(&output.stderr).starts_with("<stdin>:3:3: error: "));
    let split = acc_opt()
        .args(["--acc-lower-to-host", "--split-input-file", "--verify-diagnostics"])
        .pipe(format!("{UNCATEGORIZED}// -----\n{INPUT}"));
    assert!(split.contains("@acc_kernel_f_0"));
}

#[test]
fn categories_are_reported_as_remarks() {
    let output = acc_opt().arg("--acc-report-categories").feed(INPUT);
    assert!(output.status.success());
    file_check(
        &String::from_utf8_lossy(&output.stderr),
        "CHECK: <stdin>:1:14: remark: a variable of type `memref<4xf32>` is array
         CHECK: remark: a variable of type `memref<f32>` is scalar
         CHECK: <stdin>:2:8: remark: variable \"größe\" of type `memref<4xf32>` is array",
    );
}

#[test]
fn every_form_of_the_input_gives_the_same_result() {
    let bytecode = acc_opt().arg("--emit-bytecode").feed(INPUT).stdout;
    let generic = acc_opt().arg("--mlir-print-op-generic").pipe(INPUT);
    for step in [
        "--acc-create-recipes",
        "--acc-outline",
        "--acc-lower-to-host",
        "--acc-lower-to-host=threads=true",
    ] {
        let plain = acc_opt().arg(step).pipe(INPUT);
        for form in [
            INPUT.replace('\n', "\r\n").as_bytes(),
            INPUT.trim_end().as_bytes(),
            &bytecode,
            generic.as_bytes(),
        ] {
            assert_eq!(acc_opt().arg(step).pipe(form), plain);
        }
        let nested = acc_opt()
            .arg(step)
            .pipe(format!("module {{ module {{ {INPUT} }} module {{ {INPUT} }} }}"));
        // The record of targets goes on the outermost module alone.
        let (header, body) = plain.split_once("{\n").unwrap();
        let expected = format!("{header} {{ module {{ {body} module {{ {body} }}");
        assert_eq!(nested, acc_opt().pipe(expected));
    }
}

#[test]
fn flang_s_ir_gets_a_message_that_names_the_feature() {
    // The tool takes over its process, so this test runs again in one of its own.
    if env::var_os("MELIOR_ACC_TEST_ALONE").is_some() {
        return assert_eq!(acc_opt_of_default_build(vec![c"acc-opt".into()]), ExitCode::FAILURE);
    }
    for input in ["func.func private @f(!fir.ref<i32>)", "func.func private @f(!hlfir.expr<i32>)"] {
        let mut alone = Command::new(env::current_exe().unwrap());
        let output = alone.arg("flang_s_ir_gets").env("MELIOR_ACC_TEST_ALONE", "1").feed(input);
        let messages = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && messages.contains("--features flang"), "{messages}");
    }
}
