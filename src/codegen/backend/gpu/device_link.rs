//! Finishes, when a program is linked, the kernels that call other files' routines.

pub use super::unit::SECTION;

use super::{compile::Compiler, embed, names, refusal::Refusal, unit::Unit};
use crate::{
    Acc, DeviceTarget, Op, Result,
    codegen::{Image, backend::GPUS, device::Libraries, host_module::HostModule},
    ffi::bitcode::{self, Outcome},
};
use melior::ir::Module;

/// Whether a program for `devices` may have such kernels.
pub fn concerns(devices: &[DeviceTarget]) -> bool {
    GPUS.iter().any(|gpu| devices.contains(&gpu.machine().device))
}

/// Compiles the kernels that have no image in a linked program's [`SECTION`]. Returns their images
/// and a module that defines them, or nothing if there are no such kernels.
pub fn finish<'a>(acc: Acc<'a>, section: &[u8]) -> Result<Option<(Vec<Image>, Module<'a>)>> {
    let mut units = Unit::parse_all(section)?;
    let unfinished = units.iter().filter(|unit| !unit.unfinished.is_empty());
    let Some(level) = unfinished.map(|unit| unit.level).max() else { return Ok(None) };
    let context = bitcode::Context::new();
    let whole = join(&context, &units).map_err(|reason| Refusal::from(reason).into_error(acc))?;

    let (mut module, libraries) = (acc.parse("module {}")?, Libraries::of(acc)?);
    let (mut host, mut images) = (HostModule::new(acc, Op::of_module(&mut module)), Vec::new());
    for gpu in GPUS {
        let machine = gpu.machine();
        let own = units.iter_mut().filter(|unit| unit.device == machine.device);
        let entries = Vec::from_iter(own.flat_map(|unit| unit.unfinished.drain(..)));
        if entries.is_empty() {
            continue;
        }
        let compiler = Compiler { gpu, acc, libraries: &libraries, level };
        let binary = compiler.compile(whole.clone(), &entries).map_err(|it| it.into_error(acc))?;
        embed::define(&mut host, machine, &binary, true)?;
        images.push(Image { extension: machine.extension, code: binary.code });
    }
    Ok(Some((images, module)))
}

/// Links the units of all GPUs. Their code is the same until it is compiled, so a kernel may call a
/// routine of a file that was built for another GPU.
fn join<'c>(context: &'c bitcode::Context, units: &[Unit]) -> Outcome<bitcode::Module<'c>> {
    let mut whole = context.parse(b"")?;
    for unit in units {
        let part = context.parse(&unit.bitcode)?;
        if unit.unfinished.is_empty() {
            // LLVM's linker leaves out what is internal and unused.
            let entries = part.functions().into_iter().filter(|it| names::is_entry(&it.name()));
            entries.for_each(bitcode::Value::make_internal);
        }
        whole.link(part)?;
    }
    Ok(whole)
}
