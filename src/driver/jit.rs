//! Hands host code to melior's JIT.

use crate::{Acc, Error, Op, Result};
use melior::{ExecutionEngine, ir::Module};
use std::path::Path;

const LIBOMP: &str = concat!(env!("MELIOR_ACC_LLVM_PREFIX"), "/lib/libomp.so");

impl Acc<'_> {
    /// Runs [`Self::lower_to_llvm`] and gives the result to the JIT, at an optimization level of 0
    /// to 3. Code on threads gets the `libomp` of the LLVM that this crate was built with.
    /// Kernels are finished for the `check` device, and `macc_*` and `acc_*` calls reach the run-time
    /// library.
    ///
    /// [`Builder::export`](crate::Builder::export) says how to call a function.
    pub fn jit(self, module: &mut Module<'_>, optimization_level: u8) -> Result<ExecutionEngine> {
        if optimization_level > 3 {
            return Err(Error::invalid("the optimization level is at most 3"));
        }
        let op = Op::of_module(module);
        let uses_threads = op.descendants_where(|op| op.name().starts_with("omp.")).len() > 0;
        if uses_threads && !Path::new(LIBOMP).exists() {
            return Err(Error::unsupported(format!("threads need {LIBOMP}, which is missing")));
        }
        // melior reads a library's path up to a NUL.
        let library = uses_threads.then(|| format!("{LIBOMP}\0"));
        self.lower_to_llvm_and(module, |module| {
            let imports = super::jit_runtime::prepare(self, op)?;
            let (level, libraries) = (optimization_level.into(), library.as_deref());
            // melior does not say whether it made an engine, but MLIR says why it did not.
            Error::forbid_diagnostics(self.context(), "cannot compile the module", || {
                ExecutionEngine::new(module, level, libraries.as_slice(), false, false)
            })
            .inspect(|engine| imports.register_with(engine))
        })
    }
}
