//! Functions that are written in MLIR's text, and copied into a module that calls them.

use crate::{
    Acc, Error, Op, Result, Value,
    abi::Runtime,
    codegen::{
        emit::{self, INTERNAL, Llvm},
        host_module::HostModule,
    },
};
use melior::ir::Module;
use rustc_hash::FxHashMap;

pub struct Helpers<'a> {
    source: Module<'a>,
    /// The host's symbol for each of the source's that has been needed.
    imported: FxHashMap<String, Op<'a>>,
}

impl<'a> Helpers<'a> {
    pub fn parse(acc: Acc<'a>, text: &str) -> Result<Self> {
        Ok(Self { source: acc.parse(text)?, imported: FxHashMap::default() })
    }

    pub fn call(
        &mut self,
        host: &mut HostModule<'a>,
        at: Llvm<'a>,
        name: &str,
        arguments: &[Value<'a>],
    ) -> Result<Op<'a>> {
        at.call_function(self.import(host, name)?, arguments)
    }

    /// Copies a symbol, and those that it needs, into the host's module.
    fn import(&mut self, host: &mut HostModule<'a>, name: &str) -> Result<Op<'a>> {
        if let Some(&symbol) = self.imported.get(name) {
            return Ok(symbol);
        }
        let original = Op::of_module(&mut self.source).lookup_symbol(name);
        let original =
            original.ok_or_else(|| Error::invalid(format!("there is no helper `{name}`")))?;
        if !emit::is_defined(original) {
            return declare(host, original, name);
        }
        let own_name = host.fresh_name(&format!("macc.{name}"));
        let copy = host.add_copy(original, &own_name);
        emit::set_linkage(host.acc, copy, INTERNAL);
        self.imported.insert(name.into(), copy);
        for op in copy.descendants() {
            if let Some((_, needed)) = emit::reference(op) {
                emit::redirect(host.acc, op, &emit::symbol_name(self.import(host, &needed)?));
            }
        }
        Ok(copy)
    }
}

/// The host's symbol for what the helpers only declare, which keeps the linker's name.
fn declare<'a>(host: &mut HostModule<'a>, original: Op<'a>, name: &str) -> Result<Op<'a>> {
    let symbol = match (Runtime::named(name), host.lookup(name)) {
        (Some(function), _) => host.declare_runtime(function)?,
        (None, Some(symbol)) => symbol,
        (None, None) => host.add(host.add_copy(original, name)),
    };
    if symbol.attribute("function_type") != original.attribute("function_type") {
        let message = format!("the `check` device needs `{name}` to have another type");
        return Err(Error::unsupported(message).at(symbol.location()));
    }
    Ok(symbol)
}
