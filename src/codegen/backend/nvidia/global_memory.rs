//! Tells LLVM that the addresses which a kernel loads, as from a descriptor, are of global memory.
//!
//! An access through such an address is otherwise generic, so the GPU tests its space each time. Only
//! the kernel itself can put an address of its stack or group memory anywhere, so if it never does,
//! all that it loads are global.

use crate::{
    codegen::backend::gpu::{GLOBAL_SPACE, GROUP_SPACE},
    ffi::bitcode::{Kind, Module, Shape, Value},
};
use rustc_hash::FxHashSet;

pub fn cast_loaded_addresses<'c>(module: &Module<'c>, kernel: Value<'c>) {
    let instructions = kernel.instructions();
    if instructions.iter().any(|&instruction| leaks_own_address(instruction)) {
        return;
    }
    let generic = module.context.pointer(0);
    for load in
        instructions.into_iter().filter(|it| it.kind() == Kind::Load && it.r#type() == generic)
    {
        let at = module.before(load);
        let global = at.cast(at.copy(load, &load.operands()), module.context.pointer(GLOBAL_SPACE));
        load.replace_with(at.cast(global, generic));
    }
}

/// Whether an address of the stack or of group memory may go anywhere but into another address.
fn leaks_own_address(instruction: Value<'_>) -> bool {
    let operands = instruction.operands();
    let keeps_none = |callee: Value| {
        ["llvm.mem", "llvm.lifetime."].iter().any(|it| callee.name().starts_with(it))
    };
    let values = match instruction.kind() {
        Kind::Store => &operands[..1],
        Kind::Load | Kind::AtomicUpdate(_) | Kind::CompareExchange => &operands[1..],
        Kind::Offset | Kind::Phi | Kind::Select if is_address(instruction) => &[],
        Kind::Call if instruction.callee().is_some_and(keeps_none) => &[],
        Kind::Call => &operands[..operands.len() - 1],
        _ => &operands[..],
    };
    values.iter().any(|&value| may_be_own(value))
}

fn is_address(value: Value<'_>) -> bool {
    matches!(value.r#type().shape(), Shape::Pointer(_))
}

/// Whether `value` may be computed from the address of a local or shared variable.
fn may_be_own(value: Value<'_>) -> bool {
    let (mut pending, mut seen) = (vec![value], FxHashSet::default());
    while let Some(value) = pending.pop() {
        match (value.kind(), value.r#type().shape()) {
            (Kind::Alloca, _) | (_, Shape::Pointer(GROUP_SPACE)) => return true,
            _ if !seen.insert(value) => {}
            (Kind::Expression | Kind::Aggregate, _) => pending.extend(value.operands()),
            (Kind::Offset | Kind::Phi | Kind::Select, Shape::Pointer(_)) => {
                pending.extend(value.operands())
            }
            _ => {}
        }
    }
    false
}
