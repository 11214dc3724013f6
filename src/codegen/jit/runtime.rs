//! Connects a module for the JIT to the run-time library.

use crate::{
    Acc, Op, Result,
    abi::Runtime,
    codegen::{
        emit::{self, Llvm},
        host_module::HostModule,
    },
    dialect::module,
    ffi::attribute,
    ir::symbols::Symbols,
};
use rustc_hash::FxHashSet;

/// The library's functions that a module declares.
pub struct Imports(FxHashSet<String>);

impl Imports {
    pub fn addresses(&self) -> impl Iterator<Item = (&str, *mut ())> {
        let library: Vec<(&str, *const ())> = cfg_select! {
            feature = "offload" => melior_acc_runtime::symbols(),
            _ => Vec::new(),
        };
        let library = library.into_iter();
        library.filter_map(|(name, address)| Some((self.0.get(name)?.as_str(), address.cast_mut())))
    }
}

/// Finds what a module that has been through the pipeline needs from the library. If that is
/// anything, the module's constructors are made to run.
pub fn connect<'a>(acc: Acc<'a>, module: Op<'a>) -> Result<Imports> {
    let declarations = emit::functions(module).filter(|&op| emit::body(op).is_none());
    let names = declarations.map(|op| emit::symbol_name(op).into_owned());
    let imports: FxHashSet<_> =
        names.filter(|name| Runtime::named(name).is_some_and(Runtime::is_in_library)).collect();
    if !imports.is_empty() {
        construct_on_first_call(acc, module)?;
        module::verify(acc, module, "the result does not verify")?;
    }
    Ok(Imports(imports))
}

/// Makes the first call of any public function run the constructors.
///
/// Running them at once would link the module before the caller has registered symbols of
/// its own, and the engine does not run them for a function that is looked up.
fn construct_on_first_call<'a>(acc: Acc<'a>, module: Op<'a>) -> Result<()> {
    let lists: Vec<_> =
        module.descendants_where(|op| op.name() == "llvm.mlir.global_ctors").collect();
    let mut constructors = Vec::new();
    for list in lists {
        let items = |name| list.attribute(name).map(attribute::array).unwrap_or_default();
        let priorities = items("priorities").into_iter().map(attribute::integer);
        constructors.extend(priorities.zip(items("ctors").into_iter().filter_map(attribute::text)));
        list.erase();
    }
    if constructors.is_empty() {
        return Ok(());
    }
    constructors.sort_by_key(|&(priority, _)| priority);

    let mut host = HostModule::new(acc, module);
    let [run_all, has_run] =
        ["macc.construct", "macc.has_constructed"].map(|it| host.fresh_name(it));
    let top = host.top();
    let (construct, inside, _) = top.define(&run_all, &[], top.void())?;
    constructors.iter().try_for_each(|(_, name)| inside.call(name, &[]).build().map(drop))?;
    inside.r#return(&[])?;
    let status = top.0.integer_type(32);
    top.global(&has_run, status).own_attribute("value", "0 : i32").build()?;
    if module.lookup_symbol("pthread_once").is_none() {
        top.declare("pthread_once", &[top.pointer(); 2], status)?;
    }

    // A function that a constructor calls would wait for that constructor to end.
    let reached = reached_from(construct);
    let is_entry = |&op: &Op<'a>| emit::body(op).is_some() && !emit::is_local(acc, op);
    for function in emit::functions(module).filter(is_entry).filter(|op| !reached.contains(op)) {
        let at = Llvm::at_entry(acc, function);
        let arguments = [at.address_of(&has_run)?, at.address_of(&run_all)?];
        at.call("pthread_once", &arguments).value(status)?;
    }
    Ok(())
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
