//! Flang's FIR and HLFIR dialects, as `flang -fc1 -fopenacc -emit-hlfir` writes them.

mod arrays;
mod bounds_ahead;
mod complete;
mod components;
mod concurrent;
mod control;
mod counting;
mod deep_assignment;
mod designator;
mod dialect;
mod elements;
mod host_association;
mod loops;
mod meaning;
mod memory;
mod ops;
mod plain_loops;
mod strides;

pub(crate) use deep_assignment::is_deep_assignment;

use crate::{
    Acc, HostStage, KernelPassing, Op, Result, ffi::flang::register_dialects, lang::fortran,
    model::guard,
};
use melior::dialect::DialectRegistry;

/// Loads FIR and HLFIR with this crate's models of their types. A second call does nothing.
///
/// Flang's own models stay within reach through [`Mappable::native`](crate::Mappable::native).
pub fn load(acc: Acc<'_>) -> Result<()> {
    let is_done = || acc.is_described(ops::DECLARE);
    if is_done() {
        return Ok(());
    }
    guard::check_idle(acc.context())?;
    let registry = DialectRegistry::new();
    register_dialects(&registry);
    acc.context().append_dialect_registry(&registry);
    for dialect in ["fir", "hlfir"] {
        acc.context().get_or_load_dialect(dialect);
    }
    // In `acc-opt`, loading a dialect runs this function too.
    if is_done() {
        return Ok(());
    }

    ops::describe(acc)?;
    let addresses =
        ["!fir.ref<i8>", "!fir.heap<i8>", "!fir.ptr<i8>"].map(|source| acc.own_type(source));
    let descriptors = ["!fir.box<i8>", "!fir.class<none>"].map(|source| acc.own_type(source));
    fortran::attach::<dialect::Fir>(acc, &addresses, &descriptors)?;
    for source in
        ["!fir.shape<1>", "!fir.shapeshift<1>", "!fir.shift<1>", "!fir.slice<1>", "!fir.field"]
    {
        acc.set_kernel_passing(acc.own_type(source), KernelPassing::Rebuilt)?;
    }
    acc.set_kernel_passing(acc.own_type("!fir.dscope"), KernelPassing::Dropped)?;
    acc.add_host_lowering(HostStage::Before, complete::CompleteClauses);
    acc.add_host_lowering(HostStage::After, control::FitToFlang);
    acc.add_host_lowering(HostStage::After, strides::VersionByStrides);
    acc.add_memory_model(memory::FortranRules);
    Ok(())
}

fn holds_fir(module: Op<'_>) -> bool {
    let is_fir = |op: &Op| op.name().starts_with("fir.") || op.name().starts_with("hlfir.");
    module.attribute("fir.kindmap").is_some() || module.descendants().iter().any(is_fir)
}
