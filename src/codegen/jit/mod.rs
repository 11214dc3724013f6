//! Hands a module to melior's JIT, and finds the symbols that it needs.
//!
//! This is only the last step after the [`Pipeline`], so it may not change what the code computes.

mod inlining;
mod needs;
mod recovery;
mod runtime;
pub(super) mod temporaries;

use super::{Pipeline, Scope, emit, toolchain};
use crate::{
    Acc, DeviceTarget, Error, ErrorKind, Op, Result,
    abi::Runtime,
    dialect::{KernelOp, Progress, marks::ANNOUNCES, module},
    ffi::{
        Block,
        jit::{Exports, Free, Function, Program, Signature},
        symbols::{self, Library},
    },
};
use melior::{ExecutionEngine, ir::Module};
use rustc_hash::{FxHashMap, FxHashSet};
use std::path::PathBuf;

/// What the name of a function's C interface starts with.
const C_INTERFACE: &str = "_mlir_ciface_";

/// The names of LLVM's OpenMP library. Only a development package has the second.
const LIBOMP: &[&str] = &["libomp.so.5", "libomp.so"];

/// These libraries have the functions that conversions and LLVM's code generator call. The smallest
/// is tried first.
const SUPPORT_LIBRARIES: [&str; 3] =
    ["libatomic.so.1", "libmlir_float16_utils.so", "libmlir_c_runner_utils.so"];

const DEFINED_BY_ENGINE: [&str; 4] =
    ["_GLOBAL_OFFSET_TABLE_", "__cxa_atexit", "__dso_handle", "atexit"];

/// Options of [`Acc::compile`] and [`Acc::jit_with`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct JitOptions {
    optimization_level: u8,
    symbols: FxHashMap<String, usize>,
    libraries: Vec<PathBuf>,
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
        self.symbols.insert(name.to_owned(), address as usize);
        self
    }

    /// Adds a shared library, by its path or by a name that the system's loader finds. It is loaded
    /// for good, which runs its constructors, and no other module sees it.
    ///
    /// A symbol is looked for in [`Self::symbol`], the run-time library, these libraries in order,
    /// each with those that it needs, and the process.
    pub fn library(mut self, path: impl Into<PathBuf>) -> Self {
        self.libraries.push(path.into());
        self
    }
}

impl Acc<'_> {
    /// Like [`Self::jit_with`], but gives a program whose exported functions take Rust's numbers
    /// and slices.
    ///
    /// ```
    /// # use melior_acc::{melior::Context, *};
    /// # let context = Context::new();
    /// # let acc = Acc::new(&context)?;
    /// let mut module = acc.parse(
    ///     "func.func @get(%a: memref<?xf64>, %i: index) -> f64 attributes {llvm.emit_c_interface} {
    ///        %0 = memref.load %a[%i] : memref<?xf64>
    ///        return %0 : f64
    ///      }",
    /// )?;
    /// let program = acc.compile(&mut module, &JitOptions::new())?;
    /// // SAFETY: the function only reads, and the subscript is in range.
    /// let element: f64 = unsafe { program.call("get", (&[1.5, 2.5], 1_usize)) }?;
    /// assert_eq!(element, 2.5);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`Self::jit_with`].
    pub fn compile(self, module: &mut Module<'_>, options: &JitOptions) -> Result<Program> {
        let op = Op::of_module(module);
        module::check(self, op)?;
        let exports = exports_of(self, op, options)?;
        let (engine, landing) = self.make_engine(module, options, &FxHashSet::default(), true)?;
        Ok(Program::new(engine, exports, landing))
    }

    /// Runs [`Self::lower_to_llvm`] and gives the result to the JIT, at an optimization level of 0
    /// to 3. Kernels are compiled for their devices, and calls of the [ABI's](crate::abi) functions
    /// reach the run-time library.
    ///
    /// Code on threads gets the process's `libomp`, or else the first that is found: by the system's
    /// loader, under the present `MLIR_SYS_220_PREFIX`, or in the LLVM of this crate's build.
    ///
    /// A symbol that the process lacks is an error, unless the module itself declares it: such a one
    /// must be given to [`ExecutionEngine::register_symbol`] before the first call.
    /// [`Self::jit_with`] leaves nothing open.
    ///
    /// [`Builder::export`](crate::Builder::export) says how to call a function.
    ///
    /// # Errors
    ///
    /// Those of [`Self::lower_to_llvm`], [`ErrorKind::InvalidArgument`] for a level above 3, and
    /// [`ErrorKind::Unsupported`] for a missing symbol or a kernel that cannot run on its device.
    pub fn jit(self, module: &mut Module<'_>, optimization_level: u8) -> Result<ExecutionEngine> {
        let declared = symbols_of(Op::of_module(module)).map(|(name, _)| name).collect();
        let options = JitOptions::new().optimization_level(optimization_level);
        Ok(self.make_engine(module, &options, &declared, false)?.0)
    }

    /// Like [`Self::jit`], but every symbol that neither `options` nor the process has is an error.
    ///
    /// # Errors
    ///
    /// Those of [`Self::jit`], and [`ErrorKind::Io`] for a library that cannot be loaded.
    pub fn jit_with(
        self,
        module: &mut Module<'_>,
        options: &JitOptions,
    ) -> Result<ExecutionEngine> {
        Ok(self.make_engine(module, options, &FxHashSet::default(), false)?.0)
    }

    /// If the engine is for a [`Program`] that can fail, this also returns the name of the function
    /// that its failures land in.
    fn make_engine(
        self,
        module: &mut Module<'_>,
        options: &JitOptions,
        given_later: &FxHashSet<String>,
        is_program: bool,
    ) -> Result<(ExecutionEngine, Option<String>)> {
        const FAILURE: &str = "cannot compile the module";
        let pipeline = Pipeline::new(Scope::Process, options.optimization_level)?;
        let libraries = options.libraries.iter().map(|path| {
            Library::load(path).map_err(|reason| {
                Error::new(ErrorKind::Io, format!("cannot load {}: {reason}", path.display()))
            })
        });
        let libraries = libraries.collect::<Result<Vec<_>>>()?;
        let op = Op::of_module(module);
        pipeline.run_or_restore(self, module, |module| {
            runtime::connect(self, op, is_program)?;
            let is_given = |name: &str| options.symbols.contains_key(name);
            let landing = if is_program { recovery::prepare(self, op, is_given)? } else { None };
            module::verify(self, op, "the result does not verify")?;
            let imports = runtime::imports(op);
            let mut given = FxHashMap::from_iter(imports.addresses());
            given.extend(
                options.symbols.iter().map(|(name, &address)| (name.as_str(), address as *mut ())),
            );
            let mut needed =
                Error::forbid_diagnostics(self.context(), FAILURE, || needs::of(self, op))?;
            needed.retain(|name| !DEFINED_BY_ENGINE.contains(&name.as_str()));
            // The JIT has the run-time library, so even a weak reference to it is bound.
            needed.extend(imports.addresses().map(|(name, _)| name.to_owned()));
            let mut wanted = Vec::new();
            for name in needed.iter().map(String::as_str) {
                let in_library = || libraries.iter().find_map(|library| library.find(name));
                match given.get(name).copied().or_else(in_library) {
                    Some(address) => _ = given.insert(name, address),
                    None => wanted.push(name),
                }
            }
            find_in_process(op, wanted.into_iter(), given_later)?;
            inlining::steer(self, op);
            // melior does not say whether it made an engine, but MLIR says why it did not.
            let engine = Error::forbid_diagnostics(self.context(), FAILURE, || {
                ExecutionEngine::new(module, options.optimization_level.into(), &[], false, false)
            })?;
            for (name, address) in given.into_iter().filter(|&(name, _)| needed.contains(name)) {
                symbols::define(&engine, name, address);
            }
            Ok((engine, landing))
        })
    }
}

fn exports_of<'a>(acc: Acc<'a>, module: Op<'a>, options: &JitOptions) -> Result<Exports> {
    let symbols = FxHashMap::from_iter(symbols_of(module));
    let function = |(name, op): (String, Op<'a>)| {
        let signature = match op.name() {
            "llvm.func" if emit::is_local(acc, op) || name.starts_with(C_INTERFACE) => None,
            "llvm.func" => {
                Signature::of_llvm(op, symbols.get(&format!("{C_INTERFACE}{name}")).copied())
            }
            _ => Signature::of(op),
        };
        Some((name, Function::new(signature?, op.attribute(ANNOUNCES).is_some())))
    };
    let progress = Progress::of(module)?.filter(|_| !KernelOp::all_in(module).is_empty());
    let is_lacking = |device: &DeviceTarget| {
        progress.as_ref().is_some_and(|it| !it.targets.devices.contains(device))
    };
    Ok(Exports {
        functions: symbols_of(module).filter_map(function).collect(),
        lacks: DeviceTarget::ALL
            .into_iter()
            .filter(is_lacking)
            .map(DeviceTarget::runtime_type)
            .collect(),
        free: options.symbols.get("free").copied().map(Free),
    })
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
        let provides = |files: &[&str]| load_first(files) && symbols::is_in_process(name);
        let is_of_openmp = name.starts_with("omp_") || name.starts_with("__kmpc_");
        // A declaration with `llvm.emit_c_interface` stands for a function with this prefix.
        let declared = [name, name.trim_start_matches(C_INTERFACE)];
        if is_of_openmp && provides(LIBOMP)
            || declared.iter().any(|&name| given_later.contains(name))
        {
            continue;
        }
        if is_of_openmp && !load_first(LIBOMP) {
            return Err(Error::unsupported(format!(
                "threads need `{name}` from LLVM's libomp: install that, or add its directory to \
                 LD_LIBRARY_PATH"
            )));
        }
        missing.extend((!SUPPORT_LIBRARIES.chunks(1).any(provides)).then_some(name));
    }
    let Some(first) = missing.first() else { return Ok(()) };
    let declaration = symbols_of(module).find(|(name, _)| name == first).map(|(_, op)| op);
    let message = format!("the module needs symbols that nothing defines: {}", missing.join(", "));
    let error = match Runtime::named(first).filter(|function| function.is_in_library()) {
        Some(function) => Error::needs_feature(&format!("`{}`", function.name()), "offload"),
        None => Error::unsupported(message),
    };
    Err(error.at(declaration.unwrap_or(module).location()))
}

/// Adds to the process the first library that has one of these file names, and no more, since two
/// copies of `libomp` would end the process.
fn load_first(files: &[&str]) -> bool {
    let in_llvm = files.iter().flat_map(|file| toolchain::libraries_named(file));
    files.iter().map(PathBuf::from).chain(in_llvm).any(|path| symbols::load_library(&path))
}
