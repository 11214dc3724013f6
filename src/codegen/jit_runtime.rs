//! Connects a module for the JIT to the run-time library.

use super::{
    emit::{self, Llvm},
    object,
};
use crate::{Acc, Builder, Op, Result, dialect::module, ffi::attribute, ir::symbols::Symbols};
use melior::ir::Location;
use rustc_hash::FxHashSet;

/// The library's functions that a module declares.
pub struct Imports(FxHashSet<String>);

impl Imports {
    pub fn addresses(&self) -> impl Iterator<Item = (&str, *mut ())> {
        let library = melior_acc_runtime::symbols().into_iter();
        library.filter_map(|(name, address)| Some((self.0.get(name)?.as_str(), address.cast_mut())))
    }
}

/// Finishes the device code of a module in the `llvm` dialect, and sees to its constructors.
pub fn prepare<'a>(acc: Acc<'a>, module: Op<'a>, optimization_level: u8) -> Result<Imports> {
    object::finish_device_code(acc, module, optimization_level)?;
    let declarations = emit::functions(module).filter(|&op| emit::body(op).is_none());
    let names = declarations.map(|op| emit::symbol_name(op).into_owned());
    let imports: FxHashSet<_> =
        names.filter(|name| name.starts_with("macc_") || name.starts_with("acc_")).collect();
    if !imports.is_empty() {
        construct_on_first_call(acc, module)?;
    }
    Ok(Imports(imports))
}

/// Running constructors at once would link the module before the caller has registered symbols of
/// its own, and the engine does not run them for a function that is looked up.
fn construct_on_first_call<'a>(acc: Acc<'a>, module: Op<'a>) -> Result<()> {
    const CONSTRUCT: &str = "macc.construct";
    const HAS_CONSTRUCTED: &str = "macc.has_constructed";
    let lists: Vec<_> =
        module.descendants_where(|op| op.name() == "llvm.mlir.global_ctors").collect();
    let mut constructors = Vec::new();
    for list in lists {
        let items = |name| list.attribute(name).map(attribute::array).unwrap_or_default();
        let priorities = items("priorities").into_iter().map(attribute::integer);
        constructors.extend(priorities.zip(items("ctors").into_iter().filter_map(attribute::text)));
        list.erase();
    }
    let Some(body) = emit::body(module).filter(|_| !constructors.is_empty()) else { return Ok(()) };
    constructors.sort_by_key(|&(priority, _)| priority);

    let top = Llvm(Builder::new(acc, body.end(), Location::unknown(acc.context())));
    let (construct, inside, _) = top.define(CONSTRUCT, &[], top.void())?;
    constructors.iter().try_for_each(|(_, name)| inside.call(name, &[]).build().map(drop))?;
    inside.r#return(&[])?;
    let status = top.0.integer_type(32);
    top.global(HAS_CONSTRUCTED, status).own_attribute("value", "0 : i32").build()?;
    if module.lookup_symbol("pthread_once").is_none() {
        top.declare("pthread_once", &[top.pointer(); 2], status)?;
    }

    // What a constructor calls would wait for itself.
    let reached = reached_from(construct);
    let is_entry = |&op: &Op<'a>| emit::body(op).is_some() && !emit::is_local(acc, op);
    for function in emit::functions(module).filter(is_entry).filter(|op| !reached.contains(op)) {
        let at = Llvm::at_entry(acc, function);
        let arguments = [at.address_of(HAS_CONSTRUCTED)?, at.address_of(CONSTRUCT)?];
        at.call("pthread_once", &arguments).value(status)?;
    }
    module::verify(acc, module, "the module's constructors cannot be called")
}

fn reached_from(function: Op<'_>) -> FxHashSet<Op<'_>> {
    let (mut symbols, mut pending) = (Symbols::default(), vec![function]);
    let mut reached = FxHashSet::default();
    while let Some(function) = pending.pop() {
        let names = function.descendants().into_iter().filter_map(emit::reference);
        let named = names.filter_map(|(_, name)| symbols.lookup(function, &name));
        pending.extend(named.filter(|&symbol| reached.insert(symbol)));
    }
    reached
}
