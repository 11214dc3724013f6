//! A lock that needs only the C library, and that a thread may take again while it holds it.

use crate::{Builder, Error, Op, Result, Value, abi::Runtime};

/// Returns a builder for the code between taking the lock and giving it up. The lock's function is
/// given `address`, which keeps LLVM from moving an access of that memory out of the locked code.
pub fn hold<'a>(builder: &Builder<'a>, address: Option<Value<'a>>) -> Result<Builder<'a>> {
    define(builder, Runtime::Lock, include_str!("lock.mlir"))?;
    let null = || builder.op("llvm.mlir.zero").value(builder.acc().llvm_pointer_type());
    let taken = builder.ask_runtime(Runtime::Lock, &[address.map_or_else(null, Ok)?])?;
    let release = builder.call_runtime(Runtime::Unlock, &[taken])?;
    Ok(builder.moved_to(release.before()))
}

/// Adds the symbols of the MLIR in `source` to the module, unless it has `function` already.
pub(super) fn define(builder: &Builder<'_>, function: Runtime, source: &str) -> Result<()> {
    let top = builder.module_top().ok_or_else(|| Error::invalid("threads need a module"))?;
    let lookup = |name: &str| builder.parent()?.lookup_symbol(name);
    if lookup(function.symbol()).is_none() {
        let support = builder.acc().parse(source)?;
        for op in Op::from(&support).children() {
            if op.text("sym_name").is_some_and(|name| lookup(&name).is_none()) {
                builder.moved_to(top).insert(op.copy())?;
            }
        }
    }
    Ok(())
}
