//! Finishes, when a program is linked, the kernels that call other files' routines.

pub use super::unit::SECTION;

use super::{
    compile::Compiler,
    embed::{self, Naming},
    names,
    refusal::Refusal,
    unit::Unit,
};
use crate::{
    Acc, DeviceTarget, Op, Result,
    codegen::{Image, backend::GPUS, device::Libraries, host_module::HostModule},
    ffi::bitcode::{self, Outcome},
};
use melior::ir::Module;
use rustc_hash::FxHashSet;

/// Whether a program for `devices` may have such kernels.
pub fn concerns(devices: &[DeviceTarget]) -> bool {
    GPUS.iter().any(|gpu| devices.contains(&gpu.machine().device))
}

/// The device code that a linked program or shared library has in its [`SECTION`].
pub struct Linked {
    units: Vec<Unit>,
    /// The names that its host code defines. None of those means a function of a GPU's library.
    pub own_symbols: FxHashSet<String>,
}

impl Linked {
    pub fn new(section: &[u8]) -> Result<Self> {
        Ok(Self { units: Unit::parse_all(section)?, own_symbols: FxHashSet::default() })
    }

    /// Whether any kernel calls a function that its own file does not have.
    pub fn has_open_calls(&self) -> bool {
        self.units.iter().any(|unit| !unit.kernels.is_empty())
    }

    /// Adds the routines in the section of a shared library, whose own kernels are finished.
    pub fn add_library(&mut self, section: &[u8]) -> Result<()> {
        let units = Unit::parse_all(section)?.into_iter();
        self.units.extend(units.map(|unit| Unit { kernels: Vec::new(), ..unit }));
        Ok(())
    }

    /// Compiles the kernels that have no image, or one that took a function of the program's for
    /// libm's. Returns the images and a module that defines them, or nothing if there are none.
    pub fn finish<'a>(mut self, acc: Acc<'a>) -> Result<Option<(Vec<Image>, Module<'a>)>> {
        let exported = self.units.iter().flat_map(|unit| unit.routines.iter().cloned());
        self.own_symbols.extend(exported);
        for unit in self.units.iter_mut().filter(|unit| unit.has_image) {
            if !unit.callees.iter().any(|name| self.own_symbols.contains(name)) {
                unit.kernels.clear();
            }
        }
        let unfinished = self.units.iter().filter(|unit| !unit.kernels.is_empty());
        let Some(level) = unfinished.map(|unit| unit.level).max() else { return Ok(None) };
        let context = bitcode::Context::new();
        let whole = self.join(&context).map_err(|reason| Refusal::from(reason).into_error(acc))?;

        let (mut module, libraries) = (acc.parse("module {}")?, Libraries::of(acc)?);
        let (mut host, mut images) = (HostModule::new(acc, Op::of_module(&mut module)), Vec::new());
        for gpu in GPUS {
            let machine = gpu.machine();
            let own = self.units.iter_mut().filter(|unit| unit.device == machine.device);
            let entries = Vec::from_iter(own.flat_map(|unit| unit.kernels.drain(..)));
            if entries.is_empty() {
                continue;
            }
            let compiler = Compiler { gpu, acc, libraries: &libraries, level };
            let binary = compiler.compile(whole.clone(), &entries);
            let binary = binary.map_err(|refusal| refusal.into_error(acc))?;
            embed::define(&mut host, machine, &binary, Naming::AtLink)?;
            images.push(Image { extension: machine.extension, code: binary.code });
        }
        Ok(Some((images, module)))
    }

    /// Links the units of all GPUs. Their code is the same until it is compiled, so a kernel may call
    /// a routine of a file that was built for another GPU.
    fn join<'c>(&self, context: &'c bitcode::Context) -> Outcome<bitcode::Module<'c>> {
        let mut whole = context.parse(b"")?;
        for unit in &self.units {
            let part = context.parse(&unit.bitcode)?;
            if unit.kernels.is_empty() {
                // LLVM's linker leaves out what is internal and unused.
                let entries = part.functions().into_iter().filter(|it| names::is_entry(&it.name()));
                entries.for_each(bitcode::Value::make_internal);
            }
            whole.link(part)?;
        }
        // The host's code calls the program's own function, so a GPU's may not call libm's.
        let callees = self.units.iter().flat_map(|unit| &unit.callees);
        for name in callees.filter(|&name| self.own_symbols.contains(name)) {
            let missing = whole.function(name).filter(|function| !function.is_defined());
            missing.inspect(|function| function.set_name(&names::escape_always(name)));
        }
        Ok(whole)
    }
}
