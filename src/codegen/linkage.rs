//! What the linker and C's start-up code see of a module.

use super::{
    emit::{self, INTERNAL, Llvm},
    host_module::HostModule,
};
use crate::{Acc, Op, Result, ffi::llvm};

/// Makes each private definition local to its object file. MLIR's conversions leave it external,
/// where it would clash with a private definition of the same name in another file.
pub fn hide_private_symbols<'a>(acc: Acc<'a>, module: Op<'a>) {
    let external = acc.own_attribute(emit::EXTERNAL);
    for symbol in module.children().filter(|&op| emit::is_private(op) && emit::is_defined(op)) {
        let key = match symbol.name() {
            "func.func" => "llvm.linkage",
            "llvm.func" | "llvm.mlir.global" => "linkage",
            _ => continue,
        };
        // Any other linkage, or an ELF visibility, is the front end's own choice.
        if symbol.attribute(key).is_none_or(|linkage| linkage == external)
            && symbol.number("visibility_").unwrap_or(0) == 0
        {
            symbol.set_attribute(key, acc.own_attribute(INTERNAL));
        }
    }
}

/// Wraps a `main` that has no result in one that returns 0.
pub fn give_main_a_status<'a>(acc: Acc<'a>, module: Op<'a>) -> Result<()> {
    let Some(main) = module.lookup_symbol("main").filter(|&op| emit::body(op).is_some()) else {
        return Ok(());
    };
    let mut host = HostModule::new(acc, module);
    let top = host.top();
    let Some((types, _)) = llvm::signature(main).filter(|&(_, result)| result == top.void()) else {
        return Ok(());
    };
    let inner = host.fresh_name("macc.main");
    emit::rename_everywhere(main, &inner)?;
    let wrapper = top.declare("main", &types, top.0.integer_type(32))?;
    let (inside, arguments) = top.0.add_block(wrapper, 0, &types)?;
    let inside = Llvm(inside);
    // Inlined into a function that has no debug information, `main` would lose its own.
    inside.call(&inner, &arguments).flag("no_inline", true).build()?;
    inside.r#return(&[inside.integer(32, 0)?])
}
