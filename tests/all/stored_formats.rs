//! What earlier releases stored, as text and as bytecode, still opens and runs.
//!
//! Each folder of `tests/formats` was written by the `acc-opt` of one release. Never regenerate one.

use crate::support::*;

fn path_of(file: &str) -> String {
    format!("{}/tests/formats/{file}", env!("CARGO_MANIFEST_DIR"))
}

/// The text and the bytecode of a stored module, lowered with `options`.
fn lowered(name: &str, options: &str) -> [String; 2] {
    ["mlir", "mlirbc"].map(|extension| {
        let pass = format!("--acc-lower-to-host={options}");
        acc_opt().args([pass, path_of(&format!("{name}.{extension}"))]).pipe("")
    })
}

fn on_threads(name: &str) -> [String; 2] {
    let modules = lowered(name, "threads=true");
    assert!(modules.iter().all(|module| module.contains("omp.parallel")), "{modules:?}");
    modules
}

fn output_of(lowered: &str) -> String {
    run_with_stock_runner(&stock_to_llvm(lowered), 2)
}

#[test]
fn memref_modules_keep_their_clauses_outlined_or_not() {
    for (name, sum) in
        [("1/memref-outlined", "9900\n"), ("2/memref", "14850\n"), ("2/memref-outlined", "14850\n")]
    {
        on_threads(name).iter().for_each(|module| assert_eq!(output_of(module), sum, "{name}"));
    }
}

#[test]
fn default_recipes_are_still_filled_anew_under_the_stack_limit() {
    for name in ["2/memref", "2/memref-outlined"] {
        for module in lowered(name, "stack-limit=0") {
            assert_eq!(module.matches("memref.alloc()").count(), 2, "{module}");
        }
    }
}

#[test]
fn a_loop_that_its_language_proved_is_still_reported_so() {
    let output = acc_opt().args(["--acc-report=threads=true", &path_of("2/memref.mlir")]).feed("");
    let remarks = String::from_utf8(output.stderr).unwrap();
    assert!(remarks.contains("is proved independent, and runs as `gang"), "{remarks}");
}

#[test]
fn addresses_that_were_redirected_to_a_private_field_stay_so() {
    for module in lowered("2/fields-outlined", "threads=true") {
        assert_eq!(output_of(&module), "1\n1\n1\n1\n7\n4951\n");
    }
}

#[cfg(feature = "firlike")]
#[test]
fn firlike_runs_outlined_or_not() {
    let context = Context::new();
    let acc = set_up(&context);
    let names = ["1/firlike", "1/firlike-outlined", "2/firlike", "2/firlike-outlined"];
    for module in names.into_iter().flat_map(on_threads) {
        assert_eq!(run_at(acc, acc.parse(&module).unwrap(), 2).values, [300]);
    }
}

#[test]
fn what_a_release_began_to_lower_is_refused() {
    let refusal = |file: &str, pass: &str| {
        let output = acc_opt().args([pass, &path_of(file)]).feed("");
        assert!(!output.status.success(), "{pass} takes {file}");
        String::from_utf8(output.stderr).unwrap()
    };
    for file in ["2/prepared.mlir", "2/scheduled.mlir"] {
        for pass in
            ["--acc-lower-to-host=threads=true", "--acc-report", "--acc-outline", "--acc-prepare"]
        {
            assert!(refusal(file, pass).contains("another release began to lower this module"));
        }
    }
    let message = refusal("2/lowered.mlir", "--acc-lower-to-device=check=true");
    assert!(message.contains("has kernels, but no"), "{message}");
}
