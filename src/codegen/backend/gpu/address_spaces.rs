//! Makes every pointer in a GPU's code a plain one.
//!
//! The host has one memory, so the space of a `memref<4xf32, 3>` means nothing there, and such a variable
//! is mapped like any other. A GPU would take 3 for its group memory.

use crate::{
    Acc, Op,
    ffi::{ValueExt, llvm, types},
};
use melior::ir::{Type, ValueLike};
use rustc_hash::FxHashSet;

pub fn flatten<'a>(acc: Acc<'a>, module: Op<'a>) {
    if !types_in(module).into_iter().any(holds_other_space) {
        return;
    }
    let plain = acc.llvm_pointer_type();
    types::replace_all(module, &mut |r#type| llvm::pointer_address_space(r#type).map(|_| plain));
    for op in module.descendants() {
        match (op.name(), op.operand(0).zip(op.result(0))) {
            ("llvm.mlir.global", _) => op.set_attribute("addr_space", acc.own_attribute("0 : i32")),
            ("llvm.addrspacecast", Some((source, result))) => {
                result.replace_with(source);
                op.erase();
            }
            _ => {}
        }
    }
}

/// Each value is a result or a function's argument, or has the type of one.
fn types_in(module: Op<'_>) -> FxHashSet<Type<'_>> {
    let mut found = FxHashSet::default();
    module.walk(|op, _| {
        found.extend(op.results().map(|result| result.r#type()));
        if let Some((parameters, result)) = llvm::signature(op) {
            found.extend(parameters.into_iter().chain([result]));
        }
    });
    found
}

fn holds_other_space(r#type: Type<'_>) -> bool {
    let mut parts = llvm::fields(r#type).into_iter().flatten().chain(llvm::array_element(r#type));
    llvm::pointer_address_space(r#type).is_some_and(|space| space != 0)
        || parts.any(holds_other_space)
}
