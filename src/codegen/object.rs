//! Compiles a module to an object file.

use super::{Pipeline, Scope, native, toolchain};
use crate::{Acc, Error, ErrorKind, Op, Result, dialect::module, model::guard};
use melior::ir::Module;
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
        let pipeline = Pipeline::new(Scope::Object, options.optimization_level)?;
        let original = Op::from(module);
        guard::check_idle(self.context())?;
        module::check(self, original)?;
        let mut copy = Module::from_operation(original.copy()).expect("it is a module");
        pipeline.run(self, &mut copy)?;
        let op = Op::of_module(&mut copy);
        let object = generate_code(&native::llvm_ir(self, op)?, options)
            .map_err(|message| Error::unsupported(message).at(original.location()))?;
        let path = path.as_ref();
        fs::write(path, object).map_err(|error| {
            Error::new(ErrorKind::Io, format!("cannot write {}: {error}", path.display()))
        })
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
