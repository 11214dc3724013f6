//! Takes host code the rest of the way, with MLIR's own passes.

use crate::{Acc, Error, Op, Result, dialect::module, model::guard};
use melior::{
    ir::Module,
    pass::PassManager,
    utility::{parse_pass_pipeline, register_all_llvm_translations, register_all_passes},
};

const PIPELINE: &str = "builtin.module(expand-strided-metadata, lower-affine, convert-scf-to-cf, \
    finalize-memref-to-llvm, convert-to-llvm, convert-openmp-to-llvm, reconcile-unrealized-casts)";

impl Acc<'_> {
    /// Converts what [`Self::lower_to_host`] gives to the `llvm` and `omp` dialects, ready for
    /// melior's `ExecutionEngine`, or leaves the module as it was.
    ///
    /// This runs MLIR's passes for `arith`, `math`, `complex`, `memref`, `scf`, `cf` and `func`.
    /// A compiler that has a pipeline of its own can use that instead.
    pub fn lower_to_llvm(self, module: &mut Module<'_>) -> Result<()> {
        self.lower_to_llvm_and(module, |_| Ok(()))
    }

    /// The module is restored if `finish` fails too.
    pub(super) fn lower_to_llvm_and<T>(
        self,
        module: &mut Module<'_>,
        finish: impl FnOnce(&Module<'_>) -> Result<T>,
    ) -> Result<T> {
        guard::check_idle(self.context())?;
        let op = Op::of_module(module);
        module::check(self, op)?;
        register_all_passes();
        register_all_llvm_translations(self.context());
        let manager = PassManager::new(self.context());
        parse_pass_pipeline(manager.as_operation_pass_manager(), PIPELINE)?;
        module::change_or_restore(self, op, || {
            Error::capture(self.context(), "cannot convert to LLVM", || manager.run(module).ok())?;
            // The JIT would fail on what the passes skip, and melior does not report that.
            let is_left = |op: &Op| {
                !matches!(op.name().split_once('.'), Some(("llvm" | "omp", _)))
                    && op.name() != "builtin.module"
            };
            let Some(left) = op.descendants_where(is_left).next() else { return finish(module) };
            let message = format!("`{}` has no conversion to LLVM: lower it first", left.name());
            Err(Error::unsupported(message).at(left.location()))
        })
    }
}
