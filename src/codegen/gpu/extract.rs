//! Copies what kernels and routines reach into a module of its own, as LLVM IR.

use super::{
    DEEP_ASSIGNMENT, ENTRY_PREFIX, Options, embed,
    initialize::{self, INITIALIZE_PART, is_type_information},
};
use crate::{
    Builder, Error, Op, Result,
    codegen::{
        debug_info,
        emit::{self, INTERNAL, Llvm, user_name},
        native,
        output::Output,
    },
    dialect::module,
    ffi::{ValueExt, bitcode, diagnostics::source_of, llvm},
    ir::device_code::ROUTINE,
};
use melior::{ir::Location, utility::register_all_llvm_translations};
use rustc_hash::{FxHashMap, FxHashSet};
use std::iter;

/// The prelude has these, whatever the host's do.
const REPLACED_PREFIXES: [&str; 4] =
    ["acc_gpu_", "acc_support_lock", "acc_support_unlock", "acc_on_device"];

/// What refers to the host's other symbols, or means something only in its object file.
const HOST_ATTRIBUTES: [&str; 7] =
    [ROUTINE, "comdat", "dbg_exprs", "dso_local", "personality", "section", "thread_local_"];

/// The unit's number and the kernel's name.
pub fn split_entry_name(name: &str) -> Option<(&str, &str)> {
    name.strip_prefix(ENTRY_PREFIX)?.split_once('.')
}

struct Extractor<'o, 'a> {
    output: &'o mut Output<'a>,
    device: Llvm<'a>,
    unit: &'o str,
    options: &'o Options,
    /// The name in device code of each symbol that has been met.
    names: FxHashMap<Op<'a>, String>,
    declared: FxHashSet<String>,
    /// Copies that still name the host's symbols.
    unfinished: Vec<Op<'a>>,
}

/// Returns the module, in which only `roots` are external, and the host's symbols that it has.
pub fn extract<'a, 'c>(
    output: &mut Output<'a>,
    context: &'c bitcode::Context,
    unit: &str,
    roots: &[Op<'a>],
    options: &Options,
) -> Result<(bitcode::Module<'c>, FxHashSet<Op<'a>>)> {
    let acc = output.acc;
    let mut device_module = acc.parse("module {}")?;
    let op = Op::of_module(&mut device_module);
    for name in ["dlti.dl_spec", "llvm.data_layout", "llvm.target_triple"] {
        output.module.attribute(name).inspect(|&value| op.set_attribute(name, value));
    }
    let end = emit::body(op).expect("a module has a block").end();
    let mut extractor = Extractor {
        output,
        device: Llvm(Builder::new(acc, end, Location::unknown(acc.context()))),
        unit,
        options,
        names: FxHashMap::default(),
        declared: FxHashSet::default(),
        unfinished: Vec::new(),
    };
    for &root in roots.iter().filter(|&&root| has_device_body(root)) {
        extractor.export(root)?;
    }
    while let Some(copy) = extractor.unfinished.pop() {
        extractor.finish(copy)?;
    }
    let reached = extractor.names.into_keys().collect();

    // Debug information is how a place in the source, and a chain of calls, survive inlining.
    let pipeline = "builtin.module(ensure-debug-info-scope-on-llvm-func)";
    module::verify(acc, op, "device code does not verify")?;
    native::run_passes(acc, &mut device_module, pipeline)?;
    register_all_llvm_translations(acc.context());
    let code =
        Error::capture(acc.context(), "cannot translate device code", || context.translate(op))?;
    Ok((code, reached))
}

fn has_device_body(function: Op<'_>) -> bool {
    let name = emit::symbol_name(function);
    let is_for_host_threads = |op: &Op| !op.name().starts_with("llvm.");
    emit::body(function).is_some()
        && !REPLACED_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        && function.descendants_where(is_for_host_threads).len() == 0
}

impl<'a> Extractor<'_, 'a> {
    fn export(&mut self, root: Op<'a>) -> Result<()> {
        let copy = self.copy(root, &emit::symbol_name(root), "#llvm.linkage<external>");
        // For a file that does not see the `bind`. This call is redirected as any other is.
        if emit::bound_name(root).is_some() {
            self.device.forward(copy, &emit::symbol_name(root))?;
        }
        Ok(())
    }

    fn copy(&mut self, symbol: Op<'a>, name: &str, linkage: &'static str) -> Op<'a> {
        let copy = Op::insert(symbol.copy(), self.device.0.position());
        emit::rename(self.output.acc, copy, name);
        emit::set_linkage(self.output.acc, copy, linkage);
        copy.set_attribute("visibility_", self.output.acc.own_attribute("0 : i64"));
        HOST_ATTRIBUTES.iter().for_each(|name| copy.remove_attribute(name));
        self.names.insert(symbol, name.into());
        self.unfinished.push(copy);
        copy
    }

    fn declare_like(&mut self, function: Op<'a>, name: &str) -> Result<String> {
        if self.declared.insert(name.into()) {
            let declaration = self.device.declare(name, &[], self.device.void())?;
            emit::copy_signature(function, declaration);
        }
        Ok(name.into())
    }

    fn device_name(&mut self, mut symbol: Op<'a>) -> Result<String> {
        if let Some(bound) = emit::bound_name(symbol) {
            let Some(other) = self.output.lookup(&bound) else {
                return self.declare_like(symbol, &bound);
            };
            emit::check_stands_in(other, symbol)?;
            symbol = other;
        }
        if let Some(name) = self.names.get(&symbol) {
            return Ok(name.clone());
        }
        let name = emit::symbol_name(symbol).into_owned();
        let is_defined = symbol.attribute("value").is_some() || emit::body(symbol).is_some();
        let is_constant = symbol.attribute("constant").is_some() && !is_type_information(&name);
        match symbol.name() {
            "llvm.func" if has_device_body(symbol) => _ = self.copy(symbol, &name, INTERNAL),
            "llvm.func" => {
                self.names.insert(symbol, name.clone());
                return self.declare_like(symbol, &name);
            }
            "llvm.mlir.global" if is_constant && is_defined => {
                self.copy(symbol, &name, INTERNAL);
            }
            "llvm.mlir.global" => return self.host_variable(symbol, &name),
            other => {
                let message = format!("device code cannot use `{name}`, which is an `{other}`");
                return Err(Error::unsupported(message).at(symbol.location()));
            }
        }
        Ok(name)
    }

    /// In device code it is declared under the name of the host's description of it.
    fn host_variable(&mut self, global: Op<'a>, symbol: &str) -> Result<String> {
        let acc = self.output.acc;
        let unit = if emit::is_local(acc, global) { self.unit } else { "" };
        let name = format!("macc.gpu_global.{unit}.{symbol}");
        let label = (!is_type_information(symbol)).then(|| user_name(symbol).unwrap_or(symbol));
        embed::describe_global(self.output, &name, global, label)?;
        let r#type = global.attribute("global_type").and_then(llvm::type_in);
        let declaration =
            self.device.global(&name, r#type.expect("a global has a type")).build()?;
        emit::set_linkage(acc, declaration, "#llvm.linkage<external>");
        global
            .attribute("addr_space")
            .inspect(|&space| declaration.set_attribute("addr_space", space));
        self.names.insert(global, name.clone());
        Ok(name)
    }

    fn finish(&mut self, copy: Op<'a>) -> Result<()> {
        let acc = self.output.acc;
        let is_initialization =
            |op: &Op| op.text("callee").is_some_and(|name| name == "_FortranAInitialize");
        for call in copy.descendants_where(is_initialization) {
            initialize::expand(self.output, call)?;
            if self.declared.insert(INITIALIZE_PART.into()) {
                let (pointer, word) = (self.device.pointer(), self.device.0.integer_type(64));
                self.device.declare(
                    INITIALIZE_PART,
                    &[pointer, word, pointer, word],
                    self.device.void(),
                )?;
            }
        }
        debug_info::keep_only_lines(acc, copy);
        // Flang takes the address of each constant of a module, even if no object defines it.
        let addresses = copy.descendants_where(|op| op.name() == "llvm.mlir.addressof");
        addresses
            .filter(|op| op.results().all(|value| value.uses().is_empty()))
            .for_each(Op::erase);
        for op in iter::once(copy).chain(copy.descendants()) {
            let Some((_, name)) = emit::reference(op) else { continue };
            let Some(symbol) = self.output.lookup(&name) else { continue };
            let is_deep = name.starts_with("_FortranAAssign")
                && source_of(op.location())
                    .is_some_and(|at| self.options.deep_assignments.contains(&at));
            let name = if is_deep {
                self.declare_like(symbol, DEEP_ASSIGNMENT)?
            } else {
                self.device_name(symbol)?
            };
            emit::redirect(acc, op, &name);
        }
        Ok(())
    }
}
