//! What is left for the host once device code has been copied out.

use super::GROUP_MEMORY;
use crate::{
    Op, Result,
    codegen::{
        emit::{self, Llvm, functions},
        output::Output,
    },
    ffi::ValueExt,
};
use melior::dialect::llvm::r#type;
use rustc_hash::FxHashSet;

/// Erases `kernels`, and those of the `reached` functions that only they could call.
pub fn remove_device_code<'a>(
    output: &mut Output<'a>,
    kernels: &[Op<'a>],
    reached: &FxHashSet<Op<'a>>,
) {
    let acc = output.acc;
    let is_private = |&op: &Op<'a>| {
        let is_hidden = op.text("sym_visibility").is_some_and(|text| text == "private");
        emit::body(op).is_some()
            && (emit::is_local(acc, op) || is_hidden && !emit::is_exported_routine(acc, op))
    };
    let candidates = functions(output.module).filter(|op| reached.contains(op)).filter(is_private);
    let mut unused: FxHashSet<_> = candidates.chain(kernels.iter().copied()).collect();
    let top = output.module.region(0).blocks().flat_map(|block| block.ops());
    let mut pending: Vec<_> = top.filter(|op| !unused.contains(op)).collect();
    while let Some(user) = pending.pop() {
        let references = user.descendants().into_iter().filter_map(emit::reference);
        let names = references.map(|(_, name)| name.into_owned()).chain(emit::bound_name(user));
        pending
            .extend(names.filter_map(|name| output.lookup(&name)).filter(|op| unused.remove(op)));
    }
    unused.into_iter().for_each(|function| output.erase(function));
}

/// A routine that other files can name stays on the host, where it is one gang of one thread.
pub fn define_primitives(output: &mut Output<'_>) -> Result<()> {
    let calls = output.module.descendants_where(|op| op.name() == "llvm.call");
    for (number, call) in calls.enumerate() {
        let at = Llvm::before(output.acc, call);
        let value = match &*call.text("callee").unwrap_or_default() {
            "acc_gpu_barrier" | "acc_gpu_fence" => None,
            "acc_gpu_gang_number" | "acc_gpu_thread_number" => Some(at.integer(64, 0)?),
            "acc_gpu_gang_count" | "acc_gpu_thread_count" => Some(at.integer(64, 1)?),
            GROUP_MEMORY => {
                let size = call.operand(0).and_then(Op::defining);
                let Some(bytes) = size.and_then(|size| size.number("value")) else { continue };
                let name = format!("macc.group_memory.{number}");
                let array = r#type::array(at.0.integer_type(8), bytes as u32);
                let global = output.top().global(&name, array).number("alignment", 16);
                global.flag("thread_local_", true).build()?;
                Some(at.address_of(&name)?)
            }
            _ => continue,
        };
        call.result(0).zip(value).inspect(|&(result, value)| result.replace_with(value));
        call.erase();
    }
    Ok(())
}
