//! Calls of the run-time library and of GPU primitives, as the ABI's table describes them.

use super::{Builder, types_of};
use crate::{
    Acc, Error, Op, Result, Value,
    abi::{self, Kind, Runtime},
    ffi::{Block, llvm},
};
use melior::{
    dialect::llvm::r#type,
    ir::{Type, r#type::IntegerType},
};

impl<'a> Builder<'a> {
    /// Calls a function of the run-time library, or a GPU primitive. It is declared in the enclosing
    /// module first, with the signature that the ABI's table gives it, unless it is there already.
    ///
    /// ```
    /// # use melior_acc::{abi::Runtime, melior::{Context, ir::Location}, *};
    /// # let context = Context::new();
    /// # let acc = Acc::new(&context)?;
    /// # let module = acc.parse("module {}")?;
    /// # let top = acc.module_builder(&module, Location::unknown(&context))?;
    /// top.function("wait_for_queue", &[top.integer_type(32)], |builder, queue| {
    ///     builder.call_runtime(Runtime::AccWait, queue)?;
    ///     Ok(vec![])
    /// })?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) outside a module, and if the types of
    /// the arguments are not the table's. [`Unsupported`](crate::ErrorKind::Unsupported) if the
    /// module defines the symbol itself, or declares it with another type.
    pub fn call_runtime(&self, function: Runtime, arguments: &[Value<'a>]) -> Result<Op<'a>> {
        let acc = self.acc();
        arguments.iter().try_for_each(|&argument| acc.check_value(argument))?;
        let (parameters, result) = acc.runtime_signature(function);
        if types_of(arguments) != parameters {
            let (name, r#type) = (function.name(), acc.runtime_function_type(function));
            let message = format!("these arguments do not fit `{name}`, whose type is `{type}`");
            return Err(Error::invalid(message).at(self.location()));
        }
        if let Some(symbol) = self.parent().and_then(|op| op.lookup_symbol(function.symbol())) {
            check_is_not_defined(acc, function, symbol)?;
            check_type(acc, function, symbol)?;
        }
        self.call_libc(function.symbol(), arguments, result)
    }

    /// Like [`Self::call_runtime`], for a function that has a result, which it returns.
    pub(crate) fn ask_runtime(
        &self,
        function: Runtime,
        arguments: &[Value<'a>],
    ) -> Result<Value<'a>> {
        Ok(self.call_runtime(function, arguments)?.result(0).expect("the function has a result"))
    }
}

impl<'a> Acc<'a> {
    /// The type of the `llvm` dialect for one of the ABI's.
    pub(crate) fn abi_type(self, r#type: abi::Type) -> Type<'a> {
        match r#type {
            abi::Type::Pointer => self.llvm_pointer_type(),
            abi::Type::Range => {
                r#type::r#struct(self.context(), &[self.abi_type(abi::Type::Size); 2], false)
            }
            integer => IntegerType::new(self.context(), 8 * integer.bytes() as u32).into(),
        }
    }

    /// The types of a function's parameters, and of its result if it has one.
    pub(crate) fn runtime_signature(self, function: Runtime) -> (Vec<Type<'a>>, Option<Type<'a>>) {
        let parameters = function.parameters().iter().map(|&r#type| self.abi_type(r#type));
        (parameters.collect(), function.result().map(|r#type| self.abi_type(r#type)))
    }

    /// The `!llvm.func` type of a function.
    pub(crate) fn runtime_function_type(self, function: Runtime) -> Type<'a> {
        let (parameters, result) = self.runtime_signature(function);
        r#type::function(result.unwrap_or(r#type::void(self.context())), &parameters, false)
    }
}

/// Fails if the user has defined a function or a global under a name of the table. In a module that
/// uses the library or holds device code, such a name has the table's meaning.
pub fn refuse_definitions<'a>(acc: Acc<'a>, module: Op<'a>) -> Result<()> {
    symbols_in_table(module)
        .into_iter()
        .try_for_each(|(function, symbol)| check_is_not_defined(acc, function, symbol))
}

/// Makes a module of the `llvm` dialect call the library by symbols that have the ABI's version.
/// Code that is written by hand declares a plain name, such as `macc_map`.
///
/// A module that calls nothing in the library keeps what it has defined, under any name.
pub fn bind_library<'a>(acc: Acc<'a>, module: Op<'a>) -> Result<()> {
    let mut imports = symbols_in_table(module);
    imports.retain(|&(function, symbol)| function.is_in_library() && is_declaration(symbol));
    if imports.iter().any(|&(function, _)| function != Runtime::LacksDeviceCode) {
        refuse_definitions(acc, module)?;
    }
    imports.retain(|&(function, _)| function.kind() == Kind::Library);
    imports.iter().try_for_each(|&(function, symbol)| check_type(acc, function, symbol))?;
    for (function, declaration) in imports {
        if declaration.text("sym_name").is_some_and(|name| name != function.symbol()) {
            rename(module, declaration, function)?;
        }
    }
    Ok(())
}

fn rename<'a>(module: Op<'a>, declaration: Op<'a>, to: Runtime) -> Result<()> {
    let is_declared_already = module.lookup_symbol(to.symbol()).is_some();
    if !declaration.rename_symbol(to.symbol()) {
        let message = format!("cannot find all the uses of `{}`", to.name());
        return Err(Error::unsupported(message).at(declaration.location()));
    }
    if is_declared_already {
        declaration.erase();
    }
    Ok(())
}

fn symbols_in_table(module: Op<'_>) -> Vec<(Runtime, Op<'_>)> {
    let ops = module.region(0).blocks().flat_map(Block::ops);
    ops.filter_map(|op| Some((Runtime::named(&op.text("sym_name")?)?, op))).collect()
}

fn is_declaration(symbol: Op<'_>) -> bool {
    matches!(symbol.name(), "func.func" | "llvm.func") && symbol.region(0).entry().is_none()
}

fn check_is_not_defined<'a>(acc: Acc<'a>, function: Runtime, symbol: Op<'a>) -> Result<()> {
    // The compiler defines its helpers itself, as weak functions.
    let is_helper = function.kind() == Kind::Support
        && symbol.name() == "llvm.func"
        && symbol.attribute("linkage") == Some(acc.own_attribute("#llvm.linkage<weak>"));
    if is_helper || is_declaration(symbol) {
        return Ok(());
    }
    let owner = if function.is_in_library() { "run-time library" } else { "compiler" };
    let name = symbol.text("sym_name").unwrap_or_default();
    let message =
        format!("`{name}` names a function of the OpenACC {owner}: give this another name");
    Err(Error::unsupported(message).at(symbol.location()))
}

/// Checks an `llvm.func`. [`Builder::call_external`] checks a `func.func` when it calls one.
fn check_type<'a>(acc: Acc<'a>, function: Runtime, symbol: Op<'a>) -> Result<()> {
    let declared = symbol.attribute("function_type").and_then(llvm::type_in);
    let r#type = acc.runtime_function_type(function);
    if symbol.name() != "llvm.func" || declared == Some(r#type) {
        return Ok(());
    }
    let name = function.name();
    let message = format!("`{name}` differs from the run-time library's function, a `{type}`");
    Err(Error::unsupported(message).at(symbol.location()))
}
