//! Finishes device code for `nvidia` and `opencl`, on the `llvm` dialect and before LLVM optimizes.
//!
//! It needs kernels and routines that are marked as [`crate::ir::device_code`] says. It leaves
//! launches through the run-time library and an image of PTX or SPIR-V, or, where a kernel calls
//! into other files, the bitcode from which [`link`] makes that image.

mod aggregates;
mod atomics;
mod compile;
mod embed;
mod entry;
mod extract;
mod failure;
mod host;
mod initialize;
mod legality;
mod math;
mod nvidia;
mod opencl;
mod refusal;
mod rewrite;
mod unit;

pub use compile::Image;
pub use unit::SECTION;

use super::{
    emit::{self, functions},
    launch::{self, ArgumentBlock, Scope},
    native,
    output::Output,
};
use crate::{
    Acc, Op, Result,
    dialect::module,
    ffi::{bitcode, serialize},
    ir::device_code::{NVIDIA_KERNEL_PREFIX, OPENCL_KERNEL_PREFIX},
};
use melior::ir::Module;
use melior_acc_runtime::DeviceType;
use refusal::Refusal;
use rustc_hash::FxHashSet;
use std::{
    fmt,
    hash::{DefaultHasher, Hash, Hasher},
};
use unit::Unit;

const PRELUDE: &str = include_str!("host.mlir");

/// Then come the unit's number, a dot and the kernel's name.
const ENTRY_PREFIX: &str = "macc.gpu_entry.";
const GROUP_MEMORY: &str = "acc_gpu_group_memory";
/// Stands in device code for an assignment that needs Flang's type information.
const DEEP_ASSIGNMENT: &str = "macc.deep_assignment";

/// The address spaces, which both targets number alike.
const GLOBAL_SPACE: u32 = 1;
const GROUP_SPACE: u32 = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Gpu {
    Nvidia,
    OpenCl,
}

impl Gpu {
    const ALL: [Self; 2] = [Self::Nvidia, Self::OpenCl];

    fn of_kernel(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|gpu| name.starts_with(gpu.kernel_prefix()))
    }

    fn kernel_prefix(self) -> &'static str {
        match self {
            Self::Nvidia => NVIDIA_KERNEL_PREFIX,
            Self::OpenCl => OPENCL_KERNEL_PREFIX,
        }
    }

    fn device_type(self) -> DeviceType {
        match self {
            Self::Nvidia => DeviceType::Nvidia,
            Self::OpenCl => DeviceType::OpenCl,
        }
    }

    /// `ptx_kernel` or `spir_kernel`.
    fn calling_convention(self) -> u32 {
        match self {
            Self::Nvidia => 71,
            Self::OpenCl => 76,
        }
    }

    /// That of a file with an image.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Nvidia => "ptx",
            Self::OpenCl => "spv",
        }
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.device_type().fmt(formatter)
    }
}

pub struct Options {
    pub scope: Scope,
    pub optimization_level: u8,
    /// The places in the source where Flang's `Assign` would do more than copy bits.
    pub deep_assignments: FxHashSet<(String, usize, usize)>,
}

impl Options {
    pub fn new(scope: Scope, optimization_level: u8) -> Self {
        Self { scope, optimization_level, deep_assignments: FxHashSet::default() }
    }
}

fn target_of(function: Op<'_>) -> Option<Gpu> {
    Gpu::of_kernel(&emit::symbol_name(function))
}

pub fn holds_kernels(module: Op<'_>) -> bool {
    functions(module).any(|function| target_of(function).is_some())
}

/// Runs the step on a verified module and returns the images that it has embedded, or leaves the
/// module as it was. It comes before the step for `check`, which takes the marks off routines.
pub fn finish<'a>(acc: Acc<'a>, module: Op<'a>, options: &Options) -> Result<Vec<Image>> {
    let change = || finish_in(&mut Output::new(acc, module, PRELUDE)?, options);
    native::with_data_layout(acc, module, || module::change_or_restore(acc, module, change))
}

fn finish_in(output: &mut Output<'_>, options: &Options) -> Result<Vec<Image>> {
    let (acc, module) = (output.acc, output.module);
    let kernels: Vec<_> = functions(module).filter(|&op| target_of(op).is_some()).collect();
    let meaning = "its queue, gangs and threads, each an `i64`";
    kernels.iter().try_for_each(|&kernel| launch::validate(acc, kernel, 3, meaning))?;
    let is_exported =
        |&op: &Op| options.scope == Scope::OneFile && emit::is_exported_routine(acc, op);
    let routines: Vec<_> = functions(module).filter(is_exported).collect();
    if kernels.is_empty() && routines.is_empty() {
        return host::define_primitives(output).map(|()| Vec::new());
    }

    // It keeps this file's symbols apart from others' in one link.
    let mut hasher = DefaultHasher::new();
    serialize::bytecode(module).hash(&mut hasher);
    let number = format!("{:016x}", hasher.finish());
    let names: Vec<_> = kernels.iter().map(|&op| emit::symbol_name(op).into_owned()).collect();
    launch::replace_calls(output, &names)?;
    let mut entries = Vec::new();
    for (&kernel, name) in kernels.iter().zip(&names) {
        let (block, entry) =
            (ArgumentBlock::new(output, kernel), format!("{ENTRY_PREFIX}{number}.{name}"));
        entries.push(block.define_entry(output, &entry)?);
        let description = embed::description_name(&entry);
        block.define_launcher(
            output,
            &launch::launcher_name(name),
            "macc_launch_gpu",
            &description,
        )?;
    }

    let context = bitcode::Context::new();
    let roots = [&entries[..], &routines].concat();
    let (code, reached) = extract::extract(output, &context, &number, &roots, options)?;
    let (images, is_finished) = match compile::compile(&code, options.optimization_level) {
        Ok(images) => (images, true),
        Err(refusal) if refusal.may_be_linked && options.scope == Scope::OneFile => {
            (Vec::new(), false)
        }
        Err(refusal) => return Err(refusal.into_error(acc)),
    };
    images.iter().try_for_each(|image| embed::define(output, image, false))?;
    if !is_finished {
        entries.iter().try_for_each(|&entry| embed::declare(output, &emit::symbol_name(entry)))?;
        embed::require(output, &number, &reached)?;
        launch::run_first(output, "macc.require_device_link")?;
    }
    for gpu in
        Gpu::ALL.into_iter().filter(|&gpu| kernels.iter().any(|&op| target_of(op) == Some(gpu)))
    {
        launch::run_first(output, &format!("macc.register_{gpu}"))?;
    }
    host::remove_device_code(output, &[entries, kernels].concat(), &reached);
    host::define_primitives(output)?;
    let level = options.optimization_level;
    if !is_finished || !routines.is_empty() {
        Unit { level, is_finished, bitcode: code.bitcode() }.embed(output)?;
    }
    Ok(images)
}

/// Finishes the kernels that [`finish`] could not, from a linked program's [`SECTION`]. Returns
/// their images and a module that defines them, or nothing if there are no such kernels.
pub fn link<'a>(acc: Acc<'a>, section: &[u8]) -> Result<Option<(Vec<Image>, Module<'a>)>> {
    let compile = || -> Result<_, Refusal> {
        let units = Unit::parse_all(section)?;
        let unfinished = units.iter().filter(|unit| !unit.is_finished);
        let Some(level) = unfinished.map(|unit| unit.level).max() else { return Ok(None) };
        let context = bitcode::Context::new();
        let mut whole = context.parse(b"")?;
        for unit in &units {
            let part = context.parse(&unit.bitcode)?;
            // The linker leaves out what is internal and unused.
            let entries =
                part.functions().into_iter().filter(|f| f.name().starts_with(ENTRY_PREFIX));
            entries.filter(|_| unit.is_finished).for_each(bitcode::Value::make_internal);
            whole.link(part)?;
        }
        compile::compile(&whole, level).map(Some)
    };
    let Some(images) = compile().map_err(|refusal| refusal.into_error(acc))? else {
        return Ok(None);
    };
    let mut module = acc.parse("module {}")?;
    let mut output = Output::new(acc, Op::of_module(&mut module), PRELUDE)?;
    images.iter().try_for_each(|image| embed::define(&mut output, image, true))?;
    Ok(Some((images, module)))
}
