//! Compiling a module of one kernel for the host, against MLIR's own passes and engine.

use super::{
    FORMS, array, call, compile,
    sources::{self, Kernel},
};
use crate::measure::{LLVM, compare, time};
use anyhow::{Result, ensure};
use melior_acc::{
    Acc,
    melior::{
        Context, ExecutionEngine,
        pass::PassManager,
        utility::{parse_pass_pipeline, register_all_llvm_translations, register_all_passes},
    },
};

const ROUNDS: usize = 15;

/// The usual way from a parallel loop to OpenMP's threads.
const PASSES: &str = "builtin.module(convert-linalg-to-parallel-loops, convert-scf-to-openmp, \
    canonicalize, expand-strided-metadata, lower-affine, convert-scf-to-cf, \
    finalize-memref-to-llvm, convert-to-llvm, convert-openmp-to-llvm, reconcile-unrealized-casts)";

/// Both sides start from text, and end with machine code that is linked.
pub fn run() -> Result<()> {
    let context = Context::new();
    let acc = Acc::new(&context)?;
    register_all_passes();
    register_all_llvm_translations(&context);
    let (a, mut b) = (array(9), array(9));
    for form in FORMS {
        let (ours, plain) =
            (sources::module(Kernel::Map, form, false), sources::plain_module(Kernel::Map, form));
        let mut compile_ours = || {
            let program = compile(acc, &ours, None)?;
            call(&program, &a, &mut b, (3, 3, 3)).map(|_| program)
        };
        compare(
            &format!("compiling {}, against MLIR's passes and engine", Kernel::Map.title(form)),
            ROUNDS,
            || time(&mut compile_ours),
            || time(|| with_stock_mlir(acc, &plain)),
        )?;
    }
    Ok(())
}

#[inline(never)]
fn with_stock_mlir(acc: Acc<'_>, source: &str) -> Result<ExecutionEngine> {
    let (mut module, manager) = (acc.parse(source)?, PassManager::new(acc.context()));
    parse_pass_pipeline(manager.as_operation_pass_manager(), PASSES)?;
    manager.run(&mut module)?;
    let engine =
        ExecutionEngine::new(&module, 3, &[&format!("{LLVM}/lib/libomp.so\0")], false, false);
    ensure!(!engine.lookup("kernel").is_null(), "MLIR's engine has no kernel");
    Ok(engine)
}
