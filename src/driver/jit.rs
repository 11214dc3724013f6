//! Hands host code to melior's JIT.

use crate::{
    Acc, Error, Op, Result,
    ffi::{Block, symbols},
};
use melior::{ExecutionEngine, ir::Module};
use rustc_hash::{FxHashMap, FxHashSet};

const LIBOMP: &str = concat!(env!("MELIOR_ACC_LLVM_PREFIX"), "/lib/libomp.so");

/// Where the functions are that conversions and LLVM's code generator call, smallest first.
const SUPPORT_LIBRARIES: [&str; 3] = [
    "libatomic.so.1",
    concat!(env!("MELIOR_ACC_LLVM_PREFIX"), "/lib/libmlir_float16_utils.so"),
    concat!(env!("MELIOR_ACC_LLVM_PREFIX"), "/lib/libmlir_c_runner_utils.so"),
];

const DEFINED_BY_ENGINE: [&str; 4] =
    ["_GLOBAL_OFFSET_TABLE_", "__cxa_atexit", "__dso_handle", "atexit"];

/// Options of [`Acc::jit_with`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct JitOptions {
    optimization_level: u8,
    symbols: FxHashMap<String, *mut ()>,
}

impl JitOptions {
    /// No optimization, and no symbols but those of the process.
    pub fn new() -> Self {
        Self::default()
    }

    /// Optimizes at a level of 0 to 3.
    pub fn optimization_level(self, optimization_level: u8) -> Self {
        Self { optimization_level, ..self }
    }

    /// Says where a function or variable is that the module uses and does not define. It takes the
    /// place of one of that name in the process.
    pub fn symbol(mut self, name: &str, address: *mut ()) -> Self {
        self.symbols.insert(name.to_owned(), address);
        self
    }
}

impl Acc<'_> {
    /// Runs [`Self::lower_to_llvm`] and gives the result to the JIT, at an optimization level of 0
    /// to 3. Code on threads gets the `libomp` of the LLVM that this crate was built with.
    /// Kernels are finished for their devices, and `macc_*` and `acc_*` calls reach the run-time
    /// library.
    ///
    /// A symbol that the process lacks is an error, unless the module itself declares it: such a one
    /// must be given to [`ExecutionEngine::register_symbol`] before the first call.
    /// [`Self::jit_with`] leaves nothing open.
    ///
    /// [`Builder::export`](crate::Builder::export) says how to call a function.
    pub fn jit(self, module: &mut Module<'_>, optimization_level: u8) -> Result<ExecutionEngine> {
        let declared = symbols_of(Op::of_module(module)).map(|(name, _)| name).collect();
        self.compile(module, &JitOptions::new().optimization_level(optimization_level), &declared)
    }

    /// Like [`Self::jit`], but every symbol that neither `options` nor the process has is an error.
    pub fn jit_with(
        self,
        module: &mut Module<'_>,
        options: &JitOptions,
    ) -> Result<ExecutionEngine> {
        self.compile(module, options, &FxHashSet::default())
    }

    fn compile(
        self,
        module: &mut Module<'_>,
        options: &JitOptions,
        given_later: &FxHashSet<String>,
    ) -> Result<ExecutionEngine> {
        const FAILURE: &str = "cannot compile the module";
        if options.optimization_level > 3 {
            return Err(Error::invalid("the optimization level is at most 3"));
        }
        let op = Op::of_module(module);
        self.lower_to_llvm_and(module, |module| {
            let imports = super::jit_runtime::prepare(self, op, options.optimization_level)?;
            let mut given = FxHashMap::from_iter(imports.addresses());
            given.extend(options.symbols.iter().map(|(name, &address)| (name.as_str(), address)));
            let mut needed =
                Error::forbid_diagnostics(self.context(), FAILURE, || symbols::needed_by(op))?;
            needed.retain(|name| !DEFINED_BY_ENGINE.contains(&name.as_str()));
            let wanted = needed.iter().map(String::as_str).filter(|name| !given.contains_key(name));
            find_in_process(op, wanted, given_later)?;
            // melior does not say whether it made an engine, but MLIR says why it did not.
            let engine = Error::forbid_diagnostics(self.context(), FAILURE, || {
                ExecutionEngine::new(module, options.optimization_level.into(), &[], false, false)
            })?;
            for (name, address) in given.into_iter().filter(|&(name, _)| needed.contains(name)) {
                symbols::define(&engine, name, address);
            }
            Ok(engine)
        })
    }
}

fn symbols_of(module: Op<'_>) -> impl Iterator<Item = (String, Op<'_>)> {
    let ops = module.region(0).blocks().flat_map(Block::ops);
    ops.filter_map(|op| Some((op.text("sym_name")?.into_owned(), op)))
}

/// Loads the libraries that have `names`. Fails for those that none has and that do not come later.
fn find_in_process<'n>(
    module: Op<'_>,
    names: impl Iterator<Item = &'n str>,
    given_later: &FxHashSet<String>,
) -> Result<()> {
    let mut missing = Vec::new();
    for name in names.filter(|name| !symbols::is_in_process(name)) {
        let provides =
            |library: &str| symbols::load_library(library) && symbols::is_in_process(name);
        let is_of_openmp = name.starts_with("omp_") || name.starts_with("__kmpc_");
        // A declaration with `llvm.emit_c_interface` stands for a function with this prefix.
        let declared = [name, name.trim_start_matches("_mlir_ciface_")];
        if is_of_openmp && provides(LIBOMP)
            || declared.iter().any(|&name| given_later.contains(name))
        {
            continue;
        }
        if is_of_openmp {
            return Err(Error::unsupported(format!(
                "threads need `{name}` from {LIBOMP}, which is missing"
            )));
        }
        missing.extend((!SUPPORT_LIBRARIES.into_iter().any(provides)).then_some(name));
    }
    let Some(first) = missing.first() else { return Ok(()) };
    let declaration = symbols_of(module).find(|(name, _)| name == first).map(|(_, op)| op);
    let message = format!("the module needs symbols that nothing defines: {}", missing.join(", "));
    Err(Error::unsupported(message).at(declaration.unwrap_or(module).location()))
}
