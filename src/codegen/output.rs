//! The module's symbols, and what a step for device code adds to them.

use crate::{
    Acc, Builder, DataLayout, Error, Op, OpBuilder, Result, Value,
    codegen::emit::{self, Llvm},
    ffi::{diagnostics::source_of, llvm},
};
use melior::{
    dialect::llvm::r#type,
    ir::{Location, Module},
};
use rustc_hash::FxHashMap;

pub struct Output<'a> {
    pub acc: Acc<'a>,
    pub module: Op<'a>,
    pub layout: DataLayout<'a>,
    prelude: Module<'a>,
    symbols: FxHashMap<String, Op<'a>>,
    /// The global that holds each text.
    texts: FxHashMap<String, String>,
}

impl<'a> Output<'a> {
    pub fn new(acc: Acc<'a>, module: Op<'a>, prelude: &str) -> Result<Self> {
        let ops = module.region(0).blocks().flat_map(|block| block.ops());
        Ok(Self {
            acc,
            module,
            layout: DataLayout::at(Some(module)),
            prelude: acc.parse(prelude)?,
            symbols: ops.filter_map(|op| Some((op.text("sym_name")?.into_owned(), op))).collect(),
            texts: FxHashMap::default(),
        })
    }

    /// Appends to the module.
    pub fn top(&self) -> Llvm<'a> {
        let body = emit::body(self.module).expect("a module has a block");
        Llvm(Builder::new(self.acc, body.end(), Location::unknown(self.acc.context())))
    }

    pub fn lookup(&self, name: &str) -> Option<Op<'a>> {
        self.symbols.get(name).copied()
    }

    /// Records a new or renamed symbol.
    pub fn add(&mut self, symbol: Op<'a>) -> Op<'a> {
        self.symbols.insert(emit::symbol_name(symbol).into_owned(), symbol);
        symbol
    }

    pub fn erase(&mut self, symbol: Op<'a>) {
        self.symbols.remove(&*emit::symbol_name(symbol));
        symbol.erase();
    }

    /// Appends a copy of `symbol` under another name.
    pub fn add_copy(&mut self, symbol: Op<'a>, name: &str) -> Op<'a> {
        let copy = Op::insert(symbol.copy(), self.top().0.position());
        emit::rename(self.acc, copy, name);
        self.add(copy)
    }

    /// Copies a symbol of the prelude, and those that it needs, into the module.
    pub fn import(&mut self, name: &str) -> Result<()> {
        let prelude = Op::of_module(&mut self.prelude);
        let original = prelude.lookup_symbol(name).expect("the prelude has the symbol");
        if let Some(existing) = self.lookup(name) {
            if existing.attribute("function_type") == original.attribute("function_type") {
                return Ok(());
            }
            let message = format!("`{name}` differs from the run-time library's function");
            return Err(Error::unsupported(message).at(existing.location()));
        }
        let copy = self.add_copy(original, name);
        let mut needed = copy.descendants().into_iter().filter_map(emit::reference);
        needed.try_for_each(|(_, name)| self.import(&name))
    }

    /// Starts a call of a function of the prelude, with its result if it has one.
    pub fn call(
        &mut self,
        at: Llvm<'a>,
        name: &str,
        arguments: &[Value<'a>],
    ) -> Result<OpBuilder<'a, 'static>> {
        self.import(name)?;
        let (_, result) = self.lookup(name).and_then(llvm::signature).expect("it is a function");
        let call = at.call(name, arguments);
        Ok(if result == at.void() { call } else { call.results(&[result]) })
    }

    /// The name of a constant that holds `text` and a NUL.
    pub fn text(&mut self, text: String) -> Result<String> {
        if let Some(name) = self.texts.get(&text) {
            return Ok(name.clone());
        }
        // Another step may have added texts too.
        let mut names = (self.symbols.len()..).map(|number| format!("macc.text.{number}"));
        let name = names.find(|name| self.lookup(name).is_none()).expect("there is no last name");
        let top = self.top();
        let r#type = r#type::array(top.0.integer_type(8), text.len() as u32 + 1);
        let global = top.global(&name, r#type).flag("constant", true);
        self.add(global.text("value", &format!("{text}\0")).build()?);
        self.texts.insert(text, name.clone());
        Ok(name)
    }

    /// What the run-time library's messages say of the builder's location and a variable.
    pub fn site(&mut self, at: Llvm<'a>, variable: &str) -> Result<Value<'a>> {
        let function = at.0.parent().map(Op::location);
        let source = source_of(at.0.location()).or_else(|| source_of(function?));
        let place = source.map(|(file, line, _)| format!("{file}:{line}")).unwrap_or_default();
        at.address_of(&self.text(format!("{place}\0{variable}"))?)
    }
}
