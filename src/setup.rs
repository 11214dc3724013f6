//! Prepares a context.

use crate::{
    Acc, KernelPassing, Result,
    ffi::{Slots, context, types::MemRef},
    lang::{llvm::Llvm, memref::MemRefs},
    model::guard,
};
use melior::{Context, dialect::DialectRegistry, ir::Type, utility::register_all_dialects};

/// The dialects that generated code and most bodies use. None can be loaded while a pass runs.
const DIALECTS: [&str; 10] =
    ["acc", "arith", "cf", "complex", "func", "llvm", "math", "memref", "omp", "scf"];

impl<'a> Acc<'a> {
    /// Registers MLIR's dialects and attaches the models of memref and `!llvm.ptr`. It loads `acc`,
    /// `arith`, `cf`, `complex`, `func`, `llvm`, `math`, `memref`, `omp` and `scf`. Later calls on the
    /// same context return the same models.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the first call on a context comes
    /// from inside a pass.
    pub fn new(context: &'a Context) -> Result<Self> {
        Self::set_up(context, |acc| {
            acc.add_language(MemRefs)?;
            acc.trust_models_of(MemRef::contiguous(Type::index(context), &[], None).r#type());
            acc.add_language(Llvm)
        })
    }

    /// Like [`Self::new`], but leaves memref and `!llvm.ptr` with upstream's C++ models, for the
    /// caller to use or replace. It makes a difference only as the first call on a context.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the first call on a context comes
    /// from inside a pass.
    pub fn with_upstream_models(context: &'a Context) -> Result<Self> {
        Self::set_up(context, |_| Ok(()))
    }

    fn set_up(
        context: &'a Context,
        attach_models: impl FnOnce(Self) -> Result<()>,
    ) -> Result<Self> {
        let existing =
            || context::installed::<Slots>(context).map(|slots| Self::from_parts(context, slots));
        if let Some(acc) = existing() {
            return Ok(acc);
        }
        guard::check_idle(context)?;
        let dialects = DialectRegistry::new();
        register_all_dialects(&dialects);
        context.append_dialect_registry(&dialects);
        for name in DIALECTS {
            context.get_or_load_dialect(name);
        }
        // In `acc-opt`, loading `acc` runs this function too.
        if let Some(acc) = existing() {
            return Ok(acc);
        }
        let acc = Self::from_parts(context, context::install(context, Slots::default()));
        for r#type in [acc.bounds_type(), acc.declare_token_type()] {
            acc.set_kernel_passing(r#type, KernelPassing::Rebuilt)?;
        }
        attach_models(acc).map(|()| acc)
    }
}
