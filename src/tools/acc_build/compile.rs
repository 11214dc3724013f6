//! What takes the place of the driver's job for a file with OpenACC.

use super::{
    job::Job,
    lowering::{Target, lower_for_targets},
    masks,
    scan::without_byte_order_mark,
    workspace::{self, Files, Workspace},
};
use crate::{
    Acc, Error, Op,
    codegen::{check, gpu, launch::Scope, native, object},
    dialect::module::InputIsVerified,
    ffi::{diagnostics::source_of, serialize},
    lower::report::Detail,
};
use anyhow::{Context as _, Result, ensure};
use melior::{Context, ir::Module};
use std::{fs, path::Path, sync::atomic::Ordering};

/// Some of Flang's operations do not parse again in their own syntax.
const EXACT_TEXT: [&str; 4] =
    ["-mmlir", "-mlir-print-op-generic", "-mmlir", "-mlir-print-debuginfo"];

/// Flang would drop the mask of a DO CONCURRENT, and stop at a DO in `kernels` whose body branches.
const LEAVE_PLAIN_LOOPS: [&str; 2] = ["-mllvm", "-openacc-do-loop-to-acc-loop=false"];

/// FIR's optimizations then run at the user's level, and LLVM's do not.
const SKIP_LLVM_PASSES: [&str; 4] =
    ["-mllvm", "-opt-bisect-limit=0", "-mllvm", "-opt-bisect-verbose=false"];

pub struct Compiler<'w> {
    pub workspace: &'w Workspace,
    pub targets: &'w [Target],
    /// Which remarks to print.
    pub detail: Option<Detail>,
}

/// One source on its way through its job.
struct Unit<'u> {
    acc: Acc<'u>,
    job: &'u Job,
    source: &'u Path,
    files: Files<'u>,
    targets: &'u [Target],
    detail: Option<Detail>,
}

impl Compiler<'_> {
    pub fn compile_fortran(&self, job: &Job, source: &Path) -> Result<()> {
        self.with_unit(job, source, |unit| {
            let text = unit.files.kept("acc.mlir");
            let flags = [&EXACT_TEXT[..], &LEAVE_PLAIN_LOOPS].concat();
            job.writing("-emit-hlfir", &text, &flags).run_on(source)?;
            masks::check(job, source, &unit.files.temporary("f90"))?;
            let module = unit.parse(&text).with_context(|| source.display().to_string())?;
            unit.compile_fir(unit.lower(module)?)
        })
    }

    pub fn compile_mlir(&self, job: &Job, source: &Path) -> Result<()> {
        if source.is_file() {
            let text =
                fs::read(source).with_context(|| format!("cannot read {}", source.display()))?;
            let has_mark = without_byte_order_mark(&text).len() < text.len();
            ensure!(
                !has_mark,
                "{} starts with a byte order mark, which MLIR does not accept",
                source.display()
            );
        }
        self.with_unit(job, source, |unit| {
            let mut module = unit.lower(unit.parse(source)?)?;
            let is_fir = |op: &Op| matches!(op.name().split_once('.'), Some(("fir" | "hlfir", _)));
            if !job.generates_code() {
                Ok(())
            } else if Op::of_module(&mut module).descendants_where(is_fir).len() > 0 {
                unit.compile_fir(module)
            } else {
                unit.compile_upstream_dialects(module)
            }
        })
    }

    fn with_unit(
        &self,
        job: &Job,
        source: &Path,
        compile: impl FnOnce(&Unit) -> Result<()>,
    ) -> Result<()> {
        let context = Context::new();
        // A build runs compilers side by side, and threads would only contend.
        context.enable_multi_threading(false);
        let acc = Acc::new(&context)?;
        // The parser verifies, and so does each step that follows it.
        acc.state::<InputIsVerified>().0.store(true, Ordering::Relaxed);
        #[cfg(feature = "flang")]
        crate::flang::load(acc)?;
        #[cfg(feature = "firlike")]
        if job.fortran_input().is_none() {
            crate::firlike::load(acc)?;
        }
        compile(&Unit {
            acc,
            job,
            source,
            files: self.workspace.files_of(source),
            targets: self.targets,
            detail: self.detail,
        })
    }
}

impl<'u> Unit<'u> {
    fn parse(&self, path: &Path) -> crate::Result<Module<'u>> {
        let context = self.acc.context();
        Error::capture(context, "cannot parse the module", || serialize::parse_file(context, path))
    }

    fn lower(&self, mut module: Module<'u>) -> Result<Module<'u>> {
        let remarks = lower_for_targets(self.acc, &mut module, self.targets, self.detail)?;
        remarks.iter().for_each(|remark| eprintln!("{remark}"));
        self.files.show("lowered.mlir", || module.as_operation().to_string())?;
        Ok(module)
    }

    /// Nothing if no GPU is among the targets.
    fn gpu_options(&self) -> Option<gpu::Options> {
        let options = gpu::Options::new(Scope::OneFile, self.job.optimization_level());
        self.targets.iter().any(|target| target.is_gpu()).then_some(options)
    }

    fn compile_fir(&self, mut module: Module<'u>) -> Result<()> {
        let mut gpu_options = self.gpu_options();
        if let Some(options) = &mut gpu_options {
            let assignments = Op::of_module(&mut module).descendants_where(is_deep_assignment);
            options.deep_assignments.extend(assignments.filter_map(|op| source_of(op.location())));
        }
        let bytecode = self.files.temporary("mlirbc");
        workspace::write(&bytecode, &serialize::bytecode((&module).into()))?;
        drop(module);
        // Gangs are OpenMP's threads, whether or not the source's own OpenMP was asked for.
        let mut back_end = self.job.reading("mlir", &bytecode);
        back_end.arguments.insert(1, "-fopenmp".into());
        if self.targets.is_empty() && !self.job.has_debug_information() {
            return back_end.run_on(self.source);
        }

        let unoptimized = self.files.temporary("flang.ll");
        let text = if self.targets.is_empty() {
            back_end.writing("-emit-llvm", &unoptimized, &SKIP_LLVM_PASSES).run_on(self.source)?;
            fs::read(&unoptimized)?
        } else {
            // Only this gives the `llvm` dialect as the user's flags make it, with every location.
            let mut flags = [&SKIP_LLVM_PASSES[..], &EXACT_TEXT, &["-save-temps=obj"]].concat();
            // Flang then writes loops for most array operations, and not calls of its library.
            if gpu_options.is_some() && self.job.optimization_level() == 0 {
                flags.push("-O1");
            }
            back_end.writing("-emit-llvm-bc", &unoptimized, &flags).run_on(self.source)?;
            let mut module = self.parse(&unoptimized.with_file_name("--llvmir.mlir"))?;
            self.translate(Op::of_module(&mut module), gpu_options)?
        };
        self.compile_llvm_ir(&name_compile_unit(&text, self.source))
    }

    fn compile_upstream_dialects(&self, mut module: Module<'u>) -> Result<()> {
        let (acc, op) = (self.acc, Op::of_module(&mut module));
        let uses = |prefix| op.descendants_where(|op| op.name().starts_with(prefix)).len() > 0;
        if uses("linalg.") || uses("vector.") {
            let pipeline = "builtin.module(convert-linalg-to-loops, convert-vector-to-scf, convert-vector-to-llvm)";
            native::run_passes(acc, &mut module, pipeline)?;
        }
        acc.lower_to_llvm(&mut module)?;
        if self.job.has_debug_information() {
            native::run_passes(
                acc,
                &mut module,
                "builtin.module(ensure-debug-info-scope-on-llvm-func)",
            )?;
        }
        object::prepare_for_linker(acc, op)?;
        self.compile_llvm_ir(&self.translate(op, self.gpu_options())?)
    }

    /// Finishes device code, and translates the `llvm` dialect to LLVM IR.
    fn translate(&self, module: Op<'u>, gpu_options: Option<gpu::Options>) -> Result<Vec<u8>> {
        if let Some(options) = gpu_options {
            for image in gpu::finish(self.acc, module, &options)? {
                self.files.show(image.gpu.extension(), || &image.code)?;
            }
        }
        if self.targets.contains(&Target::Check) {
            check::finish(self.acc, module, Scope::OneFile)?;
        }
        Ok(native::llvm_ir(self.acc, module)?)
    }

    fn compile_llvm_ir(&self, text: &[u8]) -> Result<()> {
        let file = self.files.kept("ll");
        workspace::write(&file, text)?;
        self.job.reading("ir", &file).run_on(self.source)
    }
}

#[cfg(feature = "flang")]
use crate::flang::is_deep_assignment;
#[cfg(not(feature = "flang"))]
fn is_deep_assignment(_: &Op<'_>) -> bool {
    false
}

/// Flang names the unit of debug information after its input, which was standard input.
fn name_compile_unit(llvm_ir: &[u8], source: &Path) -> Vec<u8> {
    let bytes = source.as_os_str().as_encoded_bytes();
    let escaped: String = bytes.iter().map(|byte| format!("\\{byte:02X}")).collect();
    // LLVM escapes each quote in a string, so no string can hold this text.
    let text = String::from_utf8_lossy(llvm_ir);
    text.replace(r#"!DIFile(filename: "-","#, &format!(r#"!DIFile(filename: "{escaped}","#))
        .into_bytes()
}
