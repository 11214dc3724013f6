//! What version 1 of each format stored, as text and as bytecode, still opens and runs.

use crate::support::*;

fn lowered(name: &str) -> [String; 2] {
    ["mlir", "mlirbc"].map(|extension| {
        let path = format!("{}/tests/formats/1/{name}.{extension}", env!("CARGO_MANIFEST_DIR"));
        let lowered = acc_opt().args(["--acc-lower-to-host=threads=true", &path]).pipe("");
        assert!(lowered.contains("omp.parallel"), "{lowered}");
        lowered
    })
}

#[test]
fn an_outlined_module_keeps_its_reduction() {
    for module in lowered("memref-outlined") {
        assert_eq!(run_with_stock_runner(&stock_to_llvm(&module), 2), "9900\n");
    }
}

#[cfg(feature = "firlike")]
#[test]
fn firlike_runs_outlined_or_not() {
    let context = Context::new();
    let acc = set_up(&context);
    for module in ["firlike", "firlike-outlined"].into_iter().flat_map(lowered) {
        assert_eq!(run_at(acc, acc.parse(&module).unwrap(), 2).values, [300]);
    }
}
