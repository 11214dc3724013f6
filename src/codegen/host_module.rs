//! The host's module while code generation adds to it.
//!
//! The user's symbols are found by name. The compiler's own are not: each takes a name that is still
//! free, and whoever adds it keeps that name. So a user may call a function `macc.text.0`.

use super::emit::{self, Llvm};
use crate::{
    Acc, Builder, DataLayout, Error, Op, Result, Value,
    abi::Runtime,
    ffi::{diagnostics::source_of, llvm},
};
use melior::{
    dialect::llvm::r#type,
    ir::{
        Location, Type,
        attribute::{ArrayAttribute, FlatSymbolRefAttribute},
    },
};
use rustc_hash::{FxHashMap, FxHashSet};

pub struct HostModule<'a> {
    pub acc: Acc<'a>,
    pub op: Op<'a>,
    pub layout: DataLayout<'a>,
    /// The user's symbols, and declarations of what is defined elsewhere.
    symbols: FxHashMap<String, Op<'a>>,
    /// The names that the compiler has taken for symbols of its own.
    own_names: FxHashSet<String>,
    /// The name of the global that holds each text.
    texts: FxHashMap<String, String>,
}

impl<'a> HostModule<'a> {
    pub fn new(acc: Acc<'a>, op: Op<'a>) -> Self {
        let named = |symbol: Op<'a>| Some((symbol.text("sym_name")?.into_owned(), symbol));
        Self {
            acc,
            op,
            layout: DataLayout::at(Some(op)),
            symbols: op.children().filter_map(named).collect(),
            own_names: FxHashSet::default(),
            texts: FxHashMap::default(),
        }
    }

    /// A builder that appends to the module.
    pub fn top(&self) -> Llvm<'a> {
        let body = emit::body(self.op).expect("a module has a block");
        Llvm(Builder::new(self.acc, body.end(), Location::unknown(self.acc.context())))
    }

    /// One of the user's symbols, or a declaration.
    pub fn lookup(&self, name: &str) -> Option<Op<'a>> {
        self.symbols.get(name).copied()
    }

    /// Lets [`Self::lookup`] find a new declaration.
    pub fn add(&mut self, symbol: Op<'a>) -> Op<'a> {
        self.symbols.insert(emit::symbol_name(symbol).into_owned(), symbol);
        symbol
    }

    /// Erases one of the user's symbols. Its name is not given out again, since device code may
    /// still go by it.
    pub fn erase(&mut self, symbol: Op<'a>) {
        let name = emit::symbol_name(symbol).into_owned();
        self.symbols.remove(&name);
        self.own_names.insert(name);
        symbol.erase();
    }

    /// Gives one of the user's local symbols a free name that starts with `hint`.
    pub fn rename(&mut self, symbol: Op<'a>, hint: &str) -> Result<()> {
        self.symbols.remove(&*emit::symbol_name(symbol));
        emit::rename_everywhere(symbol, &self.fresh_name(hint))?;
        self.add(symbol);
        Ok(())
    }

    /// Takes a name for a local symbol: `hint`, with a number after it if that is not free.
    pub fn fresh_name(&mut self, hint: &str) -> String {
        let (mut name, mut number) = (hint.to_owned(), self.own_names.len());
        while self.symbols.contains_key(&name) || self.own_names.contains(&name) {
            name = format!("{hint}.{number}");
            number += 1;
        }
        self.own_names.insert(name.clone());
        name
    }

    /// Takes a name that other object files know too, and that therefore cannot change. Returns
    /// false if the compiler has taken it before.
    pub fn claim_name(&mut self, name: &str) -> Result<bool> {
        let Some(symbol) = self.lookup(name) else { return Ok(self.own_names.insert(name.into())) };
        let message = format!("the compiler needs the name `{name}` for device code");
        Err(Error::unsupported(message).at(symbol.location()))
    }

    /// Appends a copy of `symbol` under a name that has been taken for it.
    pub fn add_copy(&self, symbol: Op<'a>, name: &str) -> Op<'a> {
        let copy = Op::insert(symbol.copy(), self.top().0.position());
        emit::rename(self.acc, copy, name);
        copy
    }

    /// The declaration of a function of the ABI's table, which is added if it is new.
    pub fn declare_runtime(&mut self, function: Runtime) -> Result<Op<'a>> {
        // `bind_library` has checked the type of one that the module declares itself.
        if let Some(declaration) = self.lookup(function.symbol()) {
            return Ok(declaration);
        }
        let (top, (parameters, result)) = (self.top(), self.acc.runtime_signature(function));
        Ok(self.add(top.declare(function.symbol(), &parameters, result.unwrap_or(top.void()))?))
    }

    pub fn call_runtime(
        &mut self,
        at: Llvm<'a>,
        function: Runtime,
        arguments: &[Value<'a>],
    ) -> Result<Op<'a>> {
        at.call_function(self.declare_runtime(function)?, arguments)
    }

    /// Like [`Self::call_runtime`], for a function that has a result, which it returns.
    pub fn ask_runtime(
        &mut self,
        at: Llvm<'a>,
        function: Runtime,
        arguments: &[Value<'a>],
    ) -> Result<Value<'a>> {
        Ok(self.call_runtime(at, function, arguments)?.result(0).expect("it has a result"))
    }

    /// The declaration of a function of C's or OpenMP's library, which is added if it is new.
    pub fn declare_external(
        &mut self,
        name: &str,
        parameters: &[Type<'a>],
        result: Type<'a>,
    ) -> Result<Op<'a>> {
        match self.lookup(name) {
            Some(declaration) => Ok(declaration),
            None => Ok(self.add(self.top().declare(name, parameters, result)?)),
        }
    }

    /// Whether the module declares a function of the run-time library.
    pub fn uses_library(&self) -> bool {
        let is_imported =
            |it: &Runtime| self.lookup(it.symbol()).is_some_and(|op| !emit::is_defined(op));
        // A module refers to that one weakly, and so needs no library for it.
        let is_needed = |it: &&Runtime| it.is_in_library() && **it != Runtime::LacksDeviceCode;
        Runtime::ALL.iter().filter(is_needed).any(is_imported)
    }

    /// Has the library report failed assertions, in place of the module's own function, which can
    /// only end the process and knows nothing of queues.
    pub fn leave_assertions_to_library(&mut self) -> Result<()> {
        let Some(own) = self.lookup(Runtime::Fail.symbol()) else { return Ok(()) };
        let raise = self.declare_runtime(Runtime::Raise)?;
        emit::copy_attributes(own, raise, &["no_unwind", "passthrough"]);
        for call in emit::calls_of(self.op, Runtime::Fail.symbol()) {
            emit::redirect(self.acc, call, Runtime::Raise.symbol());
        }
        self.erase(own);
        Ok(())
    }

    /// Adds a constructor that runs ahead of the program's own, which may choose the device.
    pub fn run_first(
        &mut self,
        hint: &str,
        build: impl FnOnce(&mut Self, Llvm<'a>) -> Result<()>,
    ) -> Result<()> {
        self.add_to_list(["llvm.mlir.global_ctors", "ctors", "[101 : i32]"], hint, build)
    }

    /// Adds a destructor. The JIT runs it after the program's own.
    pub fn run_last(
        &mut self,
        hint: &str,
        build: impl FnOnce(&mut Self, Llvm<'a>) -> Result<()>,
    ) -> Result<()> {
        self.add_to_list(["llvm.mlir.global_dtors", "dtors", "[65536 : i32]"], hint, build)
    }

    fn add_to_list(
        &mut self,
        [operation, key, priorities]: [&'static str; 3],
        hint: &str,
        build: impl FnOnce(&mut Self, Llvm<'a>) -> Result<()>,
    ) -> Result<()> {
        let (top, name, context) = (self.top(), self.fresh_name(hint), self.acc.context());
        let (_, inside, _) = top.define(&name, &[], top.void())?;
        build(self, inside)?;
        inside.r#return(&[])?;
        let list =
            ArrayAttribute::new(context, &[FlatSymbolRefAttribute::new(context, &name).into()]);
        let entry =
            top.0.op(operation).attribute(key, list).own_attribute("priorities", priorities);
        entry.own_attribute("data", "[#llvm.zero]").build().map(drop)
    }

    /// The name of a constant that holds `text` and a NUL.
    pub fn text(&mut self, text: String) -> Result<String> {
        if let Some(name) = self.texts.get(&text) {
            return Ok(name.clone());
        }
        let (top, name) = (self.top(), self.fresh_name("macc.text"));
        let r#type = r#type::array(top.0.integer_type(8), text.len() as u32 + 1);
        let global = top.global(&name, r#type).flag("constant", true);
        global.text("value", &format!("{text}\0")).build()?;
        self.texts.insert(text, name.clone());
        Ok(name)
    }

    /// A site, by which the run-time library's messages name the builder's location and a variable.
    pub fn site(&mut self, at: Llvm<'a>, variable: &str) -> Result<Value<'a>> {
        let function = at.0.parent().map(Op::location);
        let source = source_of(at.0.location()).or_else(|| source_of(function?));
        let place = source.map(|(file, line, _)| format!("{file}:{line}")).unwrap_or_default();
        at.address_of(&self.text(format!("{place}\0{variable}"))?)
    }

    /// The size of an `llvm.mlir.global`, or 0 if it has none.
    pub fn size_of_global(&self, global: Op<'a>) -> u64 {
        let r#type = global.attribute("global_type").and_then(llvm::type_in);
        r#type.and_then(|r#type| self.layout.size_of(r#type)).unwrap_or(0)
    }
}
