//! Takes device code out of the host's module, once for all devices.
//!
//! Device code is the kernels, the routines that other files may call, and every function that those
//! can reach: by a call, by an address, through a constant such as a table of methods, or through a
//! pointer that the host gave them. Each gets one device version. The host keeps its own version
//! unless only device code could call that.

use super::{Libraries, device_of};
use crate::{
    DeviceTarget, Error, Op, Result,
    abi::Runtime,
    codegen::{
        Scope,
        emit::{self, Llvm},
        host_module::HostModule,
    },
    dialect::KernelOp,
    ffi::{ValueExt, attribute, serialize},
    ir::device_code::{ROUTINE, bound_name},
};
use melior::ir::Module;
use rustc_hash::{FxHashMap, FxHashSet};
use std::{
    cell::OnceCell,
    hash::{DefaultHasher, Hash, Hasher},
};

/// How the names start that the back ends share with other object files.
const SHARED_NAMES: [&str; 2] = ["macc.", "__macc_check."];

/// The device version of a kernel.
pub struct Kernel<'a> {
    pub name: String,
    pub device: DeviceTarget,
    pub function: Op<'a>,
}

/// What a name stands for in device code.
#[derive(Clone, Copy)]
pub enum Symbol<'a> {
    /// The device version of a function that the module defines.
    Defined(Op<'a>),
    /// The host's symbol for a function that the ABI's table, LLVM or a language's library has. A
    /// body that the host gives it is of no use to a GPU.
    Provided(Op<'a>),
    /// The host's declaration of any other function, of which another file may have a device version.
    External(Op<'a>),
    /// The host's symbol for what is no function.
    Data(Op<'a>),
}

impl<'a> Symbol<'a> {
    pub fn op(self) -> Op<'a> {
        let (Self::Defined(op) | Self::Provided(op) | Self::External(op) | Self::Data(op)) = self;
        op
    }
}

pub struct DeviceCode<'a> {
    pub libraries: Libraries<'a>,
    /// The device versions of the routines that other files may call.
    pub routines: Vec<Op<'a>>,
    /// The names of the functions that a pointer from the host may point to.
    pub address_taken: Vec<String>,
    kernels: Vec<Kernel<'a>>,
    /// This holds the device versions under their names on the host. They still name the host's
    /// symbols, so it is no valid module: a back end copies what it needs, and asks [`Self::symbol`].
    store: Module<'a>,
    versions: FxHashMap<String, Op<'a>>,
    /// What device code calls in place of each routine that has a `bind` clause.
    bindings: FxHashMap<String, String>,
    fingerprint: OnceCell<String>,
}

impl<'a> DeviceCode<'a> {
    pub fn extract(host: &mut HostModule<'a>, scope: Scope) -> Result<Self> {
        free_shared_names(host)?;
        let (acc, functions) = (host.acc, Vec::from_iter(emit::functions(host.op)));
        let kernels =
            Vec::from_iter(functions.iter().copied().filter(|&op| device_of(op).is_some()));
        let is_exported = |&op: &Op<'a>| {
            op.attribute(ROUTINE).is_some() && emit::is_defined(op) && !emit::is_local(acc, op)
        };
        let mut routines = Vec::from_iter(functions.iter().copied().filter(is_exported));
        let libraries = Libraries::of(acc)?;
        routines.retain(|&op| scope == Scope::Part && !is_provided(&libraries, op));
        let mut code = Self {
            libraries,
            routines: Vec::new(),
            address_taken: address_taken(host.op),
            kernels: Vec::new(),
            store: acc.parse("module {}")?,
            versions: FxHashMap::default(),
            bindings: FxHashMap::default(),
            fingerprint: OnceCell::new(),
        };
        code.copy_reached(host, [&kernels[..], &routines].concat())?;

        for &kernel in &kernels {
            let (name, device) = (emit::symbol_name(kernel).into_owned(), device_of(kernel));
            let (function, device) = (code.versions[&name], device.expect("it is a kernel"));
            code.kernels.push(Kernel { name, device, function });
        }
        for routine in routines {
            let name = emit::symbol_name(routine);
            let version = code.versions[&*name];
            // A file that does not see the `bind` calls the routine itself, which then passes the call
            // on: in device code, its own name stands for the bound function.
            if code.bindings.contains_key(&*name) {
                Llvm::before(acc, version).forward(version, &name)?;
            }
            code.routines.push(version);
        }
        code.remove_from(host, &kernels);
        Ok(code)
    }

    pub fn kernels(&self) -> &[Kernel<'a>] {
        &self.kernels
    }

    /// The device versions of all functions, in no order.
    pub fn functions(&self) -> impl Iterator<Item = Op<'a>> {
        self.versions.values().copied()
    }

    pub fn kernels_for(&self, device: DeviceTarget) -> Vec<&Kernel<'a>> {
        self.kernels.iter().filter(|kernel| kernel.device == device).collect()
    }

    /// What device code means by `name`. With a `bind` clause, that is a symbol of another name.
    pub fn symbol(&self, host: &HostModule<'a>, name: &str) -> Option<Symbol<'a>> {
        let name = self.bindings.get(name).map_or(name, String::as_str);
        if let Some(&version) = self.versions.get(name) {
            return Some(Symbol::Defined(version));
        }
        let symbol = host.lookup(name)?;
        Some(match symbol.name() {
            "llvm.func" if is_provided(&self.libraries, symbol) => Symbol::Provided(symbol),
            "llvm.func" => Symbol::External(symbol),
            _ => Symbol::Data(symbol),
        })
    }

    /// A text that tells this file from the others of a link.
    pub fn fingerprint(&self, host: &HostModule<'a>) -> &str {
        self.fingerprint.get_or_init(|| {
            let mut hasher = DefaultHasher::new();
            [host.op, Op::from(&self.store)].map(serialize::bytecode).hash(&mut hasher);
            format!("{:016x}", hasher.finish())
        })
    }

    /// Makes the device version of each function that `roots` reach, and of the roots themselves.
    fn copy_reached(&mut self, host: &mut HostModule<'a>, roots: Vec<Op<'a>>) -> Result<()> {
        let mut seen = FxHashSet::from_iter(roots.iter().copied());
        let (mut pending, mut indirect_calls) = (roots.clone(), FxHashSet::default());
        for root in roots {
            let target = self.follow_binding(host, root)?;
            if seen.insert(target) && self.is_part_of_device_code(target) {
                pending.push(target);
            }
        }
        while let Some(symbol) = pending.pop() {
            let user = if symbol.name() == "llvm.func" { self.copy(symbol) } else { symbol };
            let mut named = Vec::new();
            for op in user.descendants() {
                if let Some((_, name)) = emit::reference(op) {
                    named.extend(host.lookup(&name));
                } else if let Some(count) = emit::indirect_argument_count(op)
                    && indirect_calls.insert(count)
                {
                    let pointees = self.address_taken.iter().filter_map(|name| host.lookup(name));
                    named.extend(pointees.filter(|&op| emit::parameter_count(op) == Some(count)));
                }
            }
            for symbol in named {
                let target = self.follow_binding(host, symbol)?;
                if seen.insert(target) && self.is_part_of_device_code(target) {
                    pending.push(target);
                }
            }
        }
        Ok(())
    }

    fn is_part_of_device_code(&self, symbol: Op<'a>) -> bool {
        match symbol.name() {
            "llvm.func" => emit::is_defined(symbol) && !is_provided(&self.libraries, symbol),
            _ => self.libraries.is_copied_to_gpus(symbol),
        }
    }

    fn copy(&mut self, function: Op<'a>) -> Op<'a> {
        let end = emit::body(Op::of_module(&mut self.store)).expect("a module has a block").end();
        let version = Op::insert(function.copy(), end);
        version.remove_attribute(ROUTINE);
        KernelOp::forget(version);
        // A front end may take the address of a constant that no object defines, and never use it.
        let addresses = version.descendants_where(|op| op.name() == "llvm.mlir.addressof");
        addresses.filter(|op| !op.results().any(ValueExt::is_used)).for_each(Op::erase);
        self.versions.insert(emit::symbol_name(function).into_owned(), version);
        version
    }

    /// The function that a `bind` clause puts in the place of `symbol`, or else `symbol`. A name
    /// that the module lacks is the linker's, and is declared.
    fn follow_binding(&mut self, host: &mut HostModule<'a>, symbol: Op<'a>) -> Result<Op<'a>> {
        let Some(name) = bound_name(symbol) else { return Ok(symbol) };
        let target = match host.lookup(&name) {
            Some(target) => target,
            None => host.add(host.top().declare_like(symbol, &name)?),
        };
        let own = emit::symbol_name(symbol);
        if target.attribute("function_type") != symbol.attribute("function_type") {
            let message =
                format!("device code calls `{name}` in place of `{own}`, but their types differ");
            return Err(Error::unsupported(message).at(symbol.location()));
        }
        self.bindings.insert(own.into_owned(), name);
        Ok(target)
    }

    /// Erases the kernels from the host, and the private functions that only device code names.
    fn remove_from(&self, host: &mut HostModule<'a>, kernels: &[Op<'a>]) {
        let acc = host.acc;
        let copied = self.versions.keys().filter_map(|name| host.lookup(name));
        let private = copied.filter(|&op| emit::is_local(acc, op) || emit::is_private(op));
        let mut unused = FxHashSet::from_iter(private);
        kernels.iter().for_each(|kernel| _ = unused.remove(kernel));
        let is_kept = |op: &Op<'a>| !unused.contains(op) && device_of(*op).is_none();
        let mut pending = Vec::from_iter(host.op.children().filter(is_kept));
        while !unused.is_empty()
            && let Some(user) = pending.pop()
        {
            let named = names_in(user).into_iter().filter_map(|name| host.lookup(&name));
            pending.extend(named.filter(|op| unused.remove(op)));
        }
        unused.into_iter().chain(kernels.iter().copied()).for_each(|op| host.erase(op));
        emit::functions(host.op).for_each(|function| function.remove_attribute(ROUTINE));
    }
}

fn is_provided(libraries: &Libraries<'_>, function: Op<'_>) -> bool {
    let name = emit::symbol_name(function);
    Runtime::named(&name).is_some() || emit::is_intrinsic(&name) || libraries.has_function(&name)
}

/// Renames the user's local symbols that might have a name that a back end needs.
fn free_shared_names(host: &mut HostModule<'_>) -> Result<()> {
    for symbol in Vec::from_iter(host.op.children()) {
        let name = emit::symbol_name(symbol).into_owned();
        if SHARED_NAMES.iter().any(|start| name.starts_with(start))
            && emit::is_local(host.acc, symbol)
        {
            host.rename(symbol, &format!("user.{name}"))?;
        }
    }
    Ok(())
}

fn address_taken(module: Op<'_>) -> Vec<String> {
    let takers = module.descendants_where(|op| op.name() == "llvm.mlir.addressof");
    let taken = FxHashSet::from_iter(takers.filter_map(|op| op.text("global_name")));
    let names = emit::functions(module).map(emit::symbol_name);
    names.filter(|name| taken.contains(name)).map(String::from).collect()
}

/// The symbols that one of the module's own operations names.
fn names_in(user: Op<'_>) -> Vec<String> {
    let lists = ["ctors", "dtors"].into_iter().filter_map(|list| user.attribute(list));
    let listed = lists.flat_map(attribute::array).filter_map(attribute::text);
    let referenced = user.descendants().into_iter().filter_map(emit::reference);
    let names = referenced.map(|(_, name)| name).chain(listed).chain(user.text("personality"));
    names.map(String::from).collect()
}
