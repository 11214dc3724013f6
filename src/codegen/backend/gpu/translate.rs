//! Translates what one GPU's kernels and the exported routines reach to a module of LLVM IR.

use super::{
    address_spaces, embed,
    names::{self, Entry},
};
use crate::{
    Builder, Error, Op, Result,
    codegen::{
        device::{DeviceCode, Kernel, Symbol, debug_info, launch::ArgumentBlock, masked},
        emit::{self, EXTERNAL, INTERNAL, Llvm},
        host_module::HostModule,
        native,
    },
    dialect::module,
    ffi::{bitcode, llvm},
};
use melior::{ir::Location, utility::register_all_llvm_translations};
use rustc_hash::FxHashMap;

/// These attributes name the host's other symbols, or mean something only in its object file.
const HOST_ATTRIBUTES: [&str; 6] =
    ["comdat", "dbg_exprs", "dso_local", "personality", "section", "thread_local_"];

/// An object has a copy of each routine for each of its GPUs, and the link keeps any one of them.
const ROUTINE_LINKAGE: &str = "#llvm.linkage<weak_odr>";

struct Translator<'t, 'a> {
    host: &'t mut HostModule<'a>,
    code: &'t DeviceCode<'a>,
    /// The GPU's module, and a builder that appends to it.
    module: Op<'a>,
    top: Llvm<'a>,
    file: Option<&'t str>,
    /// The name in the GPU's module of each symbol that has been met.
    names: FxHashMap<Op<'a>, String>,
    /// The copies that still name the host's symbols.
    unfinished: Vec<Op<'a>>,
}

/// Returns a module in which only `entries`, one for each of `kernels`, and the routines are
/// external. `file` is the [fingerprint](DeviceCode::fingerprint), if there is to be a link.
pub fn translate<'a, 'c>(
    host: &mut HostModule<'a>,
    code: &DeviceCode<'a>,
    context: &'c bitcode::Context,
    file: Option<&str>,
    kernels: &[&Kernel<'a>],
    entries: &[Entry],
) -> Result<bitcode::Module<'c>> {
    let acc = host.acc;
    let mut owner = acc.parse("module {}")?;
    let module = Op::of_module(&mut owner);
    let machine = ["dlti.dl_spec", "llvm.data_layout", "llvm.target_triple"];
    emit::copy_attributes(host.op, module, &machine);
    let end = emit::body(module).expect("a module has a block").end();
    let top = Llvm(Builder::new(acc, end, Location::unknown(acc.context())));
    let (names, unfinished) = Default::default();
    let mut translator = Translator { host, code, module, top, file, names, unfinished };

    for &routine in code.routines.iter().filter(|&&routine| !runs_on_threads(routine)) {
        translator.copy(routine, ROUTINE_LINKAGE);
    }
    for (kernel, entry) in kernels.iter().zip(entries) {
        let entry =
            ArgumentBlock::of(acc, kernel).define_entry(top, &entry.symbol, &kernel.name)?;
        emit::set_linkage(acc, entry, EXTERNAL);
        translator.unfinished.push(entry);
    }
    while let Some(copy) = translator.unfinished.pop() {
        translator.finish(copy)?;
    }

    address_spaces::flatten(acc, module);
    module::verify(acc, module, "device code does not verify")?;
    // Debug information is how a place in the source, and a chain of calls, survive inlining.
    native::add_line_tables(acc, &mut owner)?;
    register_all_llvm_translations(acc.context());
    Error::capture(acc.context(), "cannot translate device code", || context.translate(module))
}

/// Whether a function has operations of the `omp` dialect, and so can have no version for a GPU.
fn runs_on_threads(function: Op<'_>) -> bool {
    function.descendants_where(|op| !op.name().starts_with("llvm.")).len() > 0
}

impl<'a> Translator<'_, 'a> {
    /// Makes a copy name the symbols of the GPU's module, and adds those that are new to it.
    fn finish(&mut self, copy: Op<'a>) -> Result<()> {
        for call in copy.descendants_where(|op| op.name() == "llvm.call") {
            self.code.libraries.rewrite_for_gpu(self.host, call)?;
        }
        masked::expand_all(self.host.acc, copy)?;
        debug_info::keep_only_lines(self.host.acc, copy);
        for op in copy.descendants() {
            // A language's rewrite declares what the host does not have.
            let symbol = emit::reference(op).and_then(|(_, it)| self.code.symbol(self.host, &it));
            if let Some(symbol) = symbol {
                emit::redirect(self.host.acc, op, &self.name_of(symbol)?);
            }
        }
        Ok(())
    }

    fn name_of(&mut self, symbol: Symbol<'a>) -> Result<String> {
        let op = symbol.op();
        if let Some(name) = self.names.get(&op) {
            return Ok(name.clone());
        }
        let own = emit::symbol_name(op);
        let name = match symbol {
            Symbol::Defined(_) if !runs_on_threads(op) => self.copy(op, INTERNAL),
            Symbol::Defined(_) | Symbol::External(_) => self.declare(op, &names::escape(&own))?,
            Symbol::Provided(_) => self.declare(op, &own)?,
            Symbol::Data(_) if self.code.libraries.is_copied_to_gpus(op) => self.copy(op, INTERNAL),
            Symbol::Data(_) if op.name() == "llvm.mlir.global" => self.declare_host_global(op)?,
            Symbol::Data(_) => {
                let message =
                    format!("device code cannot use `{own}`, which is an `{}`", op.name());
                return Err(Error::unsupported(message).at(op.location()));
            }
        };
        self.names.insert(op, name.clone());
        Ok(name)
    }

    fn copy(&mut self, symbol: Op<'a>, linkage: &'static str) -> String {
        let (acc, name) = (self.host.acc, names::escape(&emit::symbol_name(symbol)).into_owned());
        let copy = Op::insert(symbol.copy(), self.top.0.position());
        emit::rename(acc, copy, &name);
        emit::set_linkage(acc, copy, linkage);
        copy.set_attribute("visibility_", acc.own_attribute("0 : i64"));
        HOST_ATTRIBUTES.iter().for_each(|attribute| copy.remove_attribute(attribute));
        self.names.insert(symbol, name.clone());
        self.unfinished.push(copy);
        name
    }

    fn declare(&self, function: Op<'a>, name: &str) -> Result<String> {
        if self.module.lookup_symbol(name).is_none() {
            self.top.declare_like(function, name)?;
        }
        Ok(name.into())
    }

    /// A global whose address the launch gives is declared under the name of the host's record of it.
    fn declare_host_global(&mut self, global: Op<'a>) -> Result<String> {
        let is_opaque = self.code.libraries.is_opaque_constant(&emit::symbol_name(global));
        let name = embed::describe_global(self.host, global, self.file, is_opaque)?;
        let r#type = global.attribute("global_type").and_then(llvm::type_in);
        let declaration = self.top.global(&name, r#type.expect("a global has a type")).build()?;
        emit::set_linkage(self.host.acc, declaration, EXTERNAL);
        emit::copy_attributes(global, declaration, &["addr_space"]);
        Ok(name)
    }
}
