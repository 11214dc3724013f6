//! Keeps passes that run between lowering and code generation from looking through certain calls.
//!
//! A launch looks like a call of its kernel, and a call of a routine with `bind` means another function
//! in device code. A pass does not know that: it would inline the kernel into host code, drop its
//! unused queue, or fold the host routine's result into a kernel. So lowering ends by making each such
//! call name a stub, which is a declaration that stands for the function:
//!
//! ```mlir
//! func.func @kernel(%queue: i64) attributes {llvm.linkage = #llvm.linkage<internal>} { ... }
//! func.func private @acc_stub_kernel(i64) attributes {melior_acc.stands_for = @kernel}
//! ```
//!
//! A pass must assume the worst of a declaration. And the function is public to MLIR, though not to
//! the linker, so a pass must keep it and its signature. Code generation undoes the stubs.

use super::{KernelOp, kernel};
use crate::{
    Acc, Builder, Error, Op, Result,
    ir::device_code::{ROUTINE, bound_name},
};
use melior::ir::{Attribute, attribute::FlatSymbolRefAttribute};
use rustc_hash::{FxHashMap, FxHashSet};
use std::borrow::Cow;

const STANDS_FOR: &str = "melior_acc.stands_for";
const NO_INLINE: &str = "no_inline";

/// A stub has all other attributes of its function, since a language's ABI may depend on any.
const OF_DEFINITION: [&str; 9] = [
    "sym_name",
    "sym_visibility",
    "linkage",
    "llvm.linkage",
    "llvm.emit_c_interface",
    "comdat",
    "personality",
    ROUTINE,
    kernel::DEVICE,
];

/// The name of the function that `op` stands for, if it is a stub.
pub fn stands_for(op: Op<'_>) -> Option<Cow<'_, str>> {
    op.text(STANDS_FOR)
}

/// Gives a stub to each device's kernel, each routine with `bind`, and each function that is bound to.
pub fn hide_calls<'a>(acc: Acc<'a>, module: Op<'a>) -> Result<()> {
    let bound = FxHashSet::from_iter(module.children().filter_map(bound_name));
    let mut taken = FxHashSet::from_iter(module.children().filter_map(|op| op.text("sym_name")));
    let mut stubs = FxHashMap::default();
    for function in Vec::from_iter(module.children().filter(|&op| is_definition(op))) {
        let name = function.text("sym_name").unwrap_or_default();
        let is_kernel = KernelOp::of(function).is_some_and(|it| it.device().is_some());
        if !is_kernel && bound_name(function).is_none() && !bound.contains(&*name) {
            continue;
        }
        let mut stub = format!("acc_stub_{name}");
        while !taken.insert(stub.clone().into()) {
            stub.push('_');
        }
        declare(acc, function, &name, &stub)?;
        make_public(acc, function);
        stubs.insert(name.into_owned(), stub);
    }
    redirect_calls(acc, module, &stubs);
    Ok(())
}

/// Makes each call of a stub a call of its function, and erases the stubs.
pub fn reveal_calls<'a>(acc: Acc<'a>, module: Op<'a>) -> Result<()> {
    let stubs = Vec::from_iter(module.children().filter_map(|op| Some((op, stands_for(op)?))));
    if stubs.is_empty() {
        return Ok(());
    }
    let named = |op: Op<'a>| Some((op.text("sym_name")?, op.attribute("function_type")?));
    let types = FxHashMap::from_iter(module.children().filter_map(named));
    let mut functions = FxHashMap::default();
    for (stub, name) in stubs {
        if types.get(&name).copied() != stub.attribute("function_type") {
            let message = format!("a pass has removed `{name}` or changed its type since lowering");
            return Err(Error::unsupported(message).at(stub.location()));
        }
        functions.insert(stub.text("sym_name").unwrap_or_default().into_owned(), name.into_owned());
        stub.erase();
    }
    redirect_calls(acc, module, &functions);
    Ok(())
}

/// Keeps MLIR's inliner from a host's kernel that allocates on the stack. Inlined into a loop, the
/// kernel would allocate anew in each iteration until the stack is full.
pub fn keep_own_frame<'a>(acc: Acc<'a>, kernel: Op<'a>) {
    kernel.set_attribute(NO_INLINE, Attribute::unit(acc.context()));
}

/// Undoes [`keep_own_frame`] for LLVM, whose inliner keeps the stack bounded.
pub fn allow_inlining(module: Op<'_>) {
    let kernels = module.children().filter_map(KernelOp::of).filter(|kernel| kernel.is_for_host());
    kernels.for_each(|kernel| kernel.op().remove_attribute(NO_INLINE));
}

fn is_definition(op: Op<'_>) -> bool {
    matches!(op.name(), "func.func" | "llvm.func") && op.region(0).entry().is_some()
}

fn declare<'a>(acc: Acc<'a>, function: Op<'a>, name: &str, stub: &str) -> Result<()> {
    let builder = Builder::new(acc, function.after(), acc.plain_location(function.location()));
    let mut attributes = function.attributes();
    attributes.retain(|(key, _)| !OF_DEFINITION.contains(&&**key));
    let header = builder.op(function.name()).text("sym_name", stub).symbol(STANDS_FOR, name);
    let header = attributes.iter().fold(header, |op, (key, value)| op.attribute(key, *value));
    header.text("sym_visibility", "private").regions(1).build().map(drop)
}

/// Moves the fact that a function is private from MLIR's visibility to the linker's.
fn make_public<'a>(acc: Acc<'a>, function: Op<'a>) {
    if function.text("sym_visibility").is_none_or(|visibility| visibility == "public") {
        return;
    }
    function.remove_attribute("sym_visibility");
    let key = if function.name() == "llvm.func" { "linkage" } else { "llvm.linkage" };
    if function.attribute(key).is_none_or(|it| it == acc.own_attribute("#llvm.linkage<external>")) {
        function.set_attribute(key, acc.own_attribute("#llvm.linkage<internal>"));
    }
}

fn redirect_calls<'a>(acc: Acc<'a>, module: Op<'a>, callees: &FxHashMap<String, String>) {
    if callees.is_empty() {
        return;
    }
    // A call in a nested module names that module's own symbols.
    for function in module.children().filter(|op| !op.is_symbol_table()) {
        function.walk(|op, _| {
            if let Some(name) = op.text("callee").and_then(|callee| callees.get(&*callee)) {
                op.set_attribute("callee", FlatSymbolRefAttribute::new(acc.context(), name).into());
            }
        });
    }
}
