//! Connects a module for the JIT to the run-time library.

use crate::{
    Acc, Op, Result,
    abi::Runtime,
    codegen::{
        emit::{self, Llvm},
        host_module::HostModule,
    },
    ffi::{attribute, jit},
    ir::symbols::Symbols,
};
use melior::dialect::llvm::r#type;
use rustc_hash::FxHashSet;

/// The library's functions that a module declares.
pub struct Imports(FxHashSet<String>);

impl Imports {
    pub fn addresses(&self) -> impl Iterator<Item = (&str, *mut ())> {
        let library = jit::library().into_iter();
        library.filter_map(|(name, address)| Some((self.0.get(name)?.as_str(), address.cast_mut())))
    }
}

/// Ties a module that has been through the pipeline to the library, if it calls that: its first call
/// runs its constructors, and dropping it has the library forget it. `is_program` has the
/// constructors run in any case.
pub fn connect<'a>(acc: Acc<'a>, module: Op<'a>, is_program: bool) -> Result<()> {
    let mut host = HostModule::new(acc, module);
    let uses_library = host.uses_library();
    if uses_library && cfg!(feature = "offload") {
        unload_when_dropped(&mut host)?;
    }
    if uses_library || is_program { construct_on_first_call(acc, module) } else { Ok(()) }
}

pub fn imports(module: Op<'_>) -> Imports {
    let declarations = emit::functions(module).filter(|&op| emit::body(op).is_none());
    let names = declarations.map(|op| emit::symbol_name(op).into_owned());
    Imports(names.filter(|name| Runtime::named(name).is_some_and(Runtime::is_in_library)).collect())
}

/// Adds a destructor that tells the library where the module's globals were. The descriptions of
/// its kernels and images are among them.
fn unload_when_dropped(host: &mut HostModule<'_>) -> Result<()> {
    let is_own = |&op: &Op| {
        op.name() == "llvm.mlir.global"
            && op.attribute("thread_local_").is_none()
            && op.number("addr_space").unwrap_or(0) == 0
            && !emit::is_intrinsic(&emit::symbol_name(op))
            && (emit::is_defined(op) || emit::is_local(host.acc, op))
    };
    let globals = Vec::from_iter(host.op.children().filter(is_own));
    host.run_last("macc.unload", |host, at| {
        let words = r#type::array(at.0.integer_type(64), 2 * globals.len() as u32);
        let table = at.alloca(words)?;
        for (index, &global) in globals.iter().enumerate() {
            let bytes = at.integer(64, host.size_of_global(global).max(1) as i64)?;
            at.store(
                at.address_of(&emit::symbol_name(global))?,
                at.member(table, words, 2 * index)?,
            )?;
            at.store(bytes, at.member(table, words, 2 * index + 1)?)?;
        }
        host.call_runtime(at, Runtime::Unload, &[table, at.integer(64, globals.len() as i64)?])
            .map(drop)
    })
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
