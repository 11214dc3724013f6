//! Compiles a module to an object file.

use super::{
    check,
    emit::{self, Llvm},
    gpu,
    launch::Scope,
    native, toolchain,
};
use crate::{Acc, Error, ErrorKind, Op, Result, dialect::module, ffi::llvm};
use melior::ir::{Location, Module, attribute::StringAttribute};
use std::{fs, path::Path};

/// Options of [`Acc::write_object`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ObjectOptions {
    optimization_level: u8,
    processor: Option<String>,
}

impl ObjectOptions {
    /// No optimization, and code for any processor of the host's architecture.
    pub fn new() -> Self {
        Self::default()
    }

    /// Optimizes host and device code at a level of 0 to 3.
    pub fn optimization_level(self, optimization_level: u8) -> Self {
        Self { optimization_level, ..self }
    }

    /// Lets host code use the instructions of one processor, by LLVM's name for it or `native`.
    pub fn processor(self, name: &str) -> Self {
        Self { processor: Some(name.to_owned()), ..self }
    }
}

impl Acc<'_> {
    /// Compiles what [`Self::lower_to_host`] or [`Self::lower_to_device`] gives to a
    /// position-independent object file, with the image of each device's kernels in it.
    /// [`link_arguments`](crate::link_arguments) says what to link it with.
    ///
    /// The module is not changed. Its private functions are local to the object, and a `main` that
    /// has no result returns 0. It must define each routine that its kernels call.
    ///
    /// ```
    /// # use melior_acc::{melior::Context, *};
    /// # use std::process::Command;
    /// # let context = Context::new();
    /// # let acc = Acc::new(&context)?;
    /// # let directory = tempfile::tempdir()?;
    /// # let (object, program) = (directory.path().join("main.o"), directory.path().join("main"));
    /// let mut module = acc.parse("func.func @main() { acc.serial { acc.yield } return }")?;
    /// let options = DeviceOptions::new().device(DeviceTarget::Check);
    /// acc.lower_to_device(&mut module, &options)?;
    /// acc.write_object(&module, &object, &ObjectOptions::new().optimization_level(2))?;
    ///
    /// let libraries = link_arguments(&directory, &options)?;
    /// Command::new("cc").arg(&object).args(libraries).arg("-o").arg(&program).status()?;
    /// assert!(Command::new(&program).env("ACC_DEVICE_TYPE", "check").status()?.success());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`Self::lower_to_llvm`], and:
    /// - [`ErrorKind::InvalidArgument`] for an optimization level above 3;
    /// - [`ErrorKind::Unsupported`] for a kernel that cannot run on its device, or if LLVM's `opt` or
    ///   `llc` fails, as for an unknown processor;
    /// - [`ErrorKind::Io`] if the file cannot be written.
    pub fn write_object(
        self,
        module: &Module<'_>,
        path: impl AsRef<Path>,
        options: &ObjectOptions,
    ) -> Result<()> {
        check_level(options.optimization_level)?;
        let original = Op::from(module);
        module::check(self, original)?;
        let mut copy = Module::from_operation(original.copy()).expect("it is a module");
        self.lower_to_llvm(&mut copy)?;
        let op = Op::of_module(&mut copy);
        prepare_for_linker(self, op)?;
        finish_device_code(self, op, options.optimization_level)?;
        hide_private_functions(self, op);
        let object = generate_code(&native::llvm_ir(self, op)?, options)
            .map_err(|message| Error::unsupported(message).at(original.location()))?;
        let path = path.as_ref();
        fs::write(path, object).map_err(|error| {
            Error::new(ErrorKind::Io, format!("cannot write {}: {error}", path.display()))
        })
    }
}

pub fn check_level(optimization_level: u8) -> Result<()> {
    match optimization_level {
        0..=3 => Ok(()),
        _ => Err(Error::invalid("the optimization level is at most 3")),
    }
}

/// Finishes the kernels of a module of the `llvm` dialect that holds all of its device code.
pub fn finish_device_code<'a>(acc: Acc<'a>, module: Op<'a>, optimization_level: u8) -> Result<()> {
    if gpu::holds_kernels(module) {
        gpu::finish(acc, module, &gpu::Options::new(Scope::WholeProgram, optimization_level))?;
    }
    if check::holds_kernels(module) {
        check::finish(acc, module, Scope::WholeProgram)?;
    }
    Ok(())
}

/// Gives a module of the `llvm` dialect a machine, and a `main` that C's start-up code can call.
pub fn prepare_for_linker<'a>(acc: Acc<'a>, module: Op<'a>) -> Result<()> {
    const TRIPLE: &str = "llvm.target_triple";
    give_main_a_status(acc, module)?;
    if module.attribute(TRIPLE).is_none() {
        module.set_attribute(TRIPLE, StringAttribute::new(acc.context(), native::TRIPLE).into());
    }
    native::set_data_layout(acc, module)
}

/// MLIR's conversion leaves them external, where two objects' kernels could clash.
fn hide_private_functions<'a>(acc: Acc<'a>, module: Op<'a>) {
    let external = Some(acc.own_attribute("#llvm.linkage<external>"));
    let is_private = |op: &Op<'a>| {
        op.text("sym_visibility").is_some_and(|visibility| visibility == "private")
            && op.attribute("linkage") == external
            && op.number("visibility_").unwrap_or(0) == 0
            && emit::body(*op).is_some()
    };
    for function in emit::functions(module).filter(is_private) {
        emit::set_linkage(acc, function, emit::INTERNAL);
    }
}

fn generate_code(llvm_ir: &[u8], options: &ObjectOptions) -> Result<Vec<u8>, String> {
    let level = format!("-O{}", options.optimization_level);
    let processor = options.processor.as_ref().map(|name| format!("-mcpu={name}"));
    let mut flags = vec![level.as_str(), "-relocation-model=pic"];
    flags.extend(processor.as_deref());
    let optimized = toolchain::run("opt", &flags, llvm_ir)?;
    flags.push("-filetype=obj");
    toolchain::run("llc", &flags, &optimized)
}

/// Wraps a `main` that has no result in one that returns 0.
fn give_main_a_status<'a>(acc: Acc<'a>, module: Op<'a>) -> Result<()> {
    const INNER: &str = "macc.main";
    let Some(main) = module.lookup_symbol("main").filter(|&op| emit::body(op).is_some()) else {
        return Ok(());
    };
    let at = Llvm::before(acc, main);
    let at = Llvm(at.0.at(Location::unknown(acc.context()))?);
    let Some((types, _)) = llvm::signature(main).filter(|&(_, result)| result == at.void()) else {
        return Ok(());
    };
    emit::rename(acc, main, INNER);
    let names_main = |&op: &Op| emit::reference(op).is_some_and(|(_, name)| name == "main");
    module.descendants_where(names_main).for_each(|op| emit::redirect(acc, op, INNER));
    let wrapper = at.declare("main", &types, at.0.integer_type(32))?;
    let (inside, arguments) = at.0.add_block(wrapper, 0, &types)?;
    let inside = Llvm(inside);
    // Inlined into a function that has no debug information, it would lose its own.
    inside.call(INNER, &arguments).flag("no_inline", true).build()?;
    inside.r#return(&[inside.integer(32, 0)?])
}
