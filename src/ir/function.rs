//! Defining, declaring and calling functions.

use super::{Builder, OpBuilder, exits_of, types_of};
use crate::{
    Acc, Error, Op, Result, Value,
    ffi::{Position, diagnostics},
};
use melior::ir::{
    Attribute, AttributeLike, Location, Type,
    attribute::{StringAttribute, TypeAttribute},
    r#type::FunctionType,
};
use melior::{dialect::llvm, ir::attribute::DenseI32ArrayAttribute};

impl<'a> Builder<'a> {
    /// Defines a `func.func`. `body` is given the arguments and returns the results.
    ///
    /// A function that is only declared so far, as by [`Self::call_external`], is defined where it
    /// is declared, and must have the declared type.
    ///
    /// # Errors
    /// Those of `body`, and [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the symbol is
    /// defined already or is declared with another type.
    pub fn function(
        &self,
        name: &str,
        arguments: &[Type<'a>],
        body: impl FnOnce(&Self, &[Value<'a>]) -> Result<Vec<Value<'a>>>,
    ) -> Result<Op<'a>> {
        self.function_with(name, arguments, &[], body)
    }

    /// Like [`Self::function`], with attributes such as `sym_visibility`, `no_inline`, `arg_attrs`
    /// or a dialect's own.
    ///
    /// # Errors
    /// Those of [`Self::function`], and [`InvalidIr`](crate::ErrorKind::InvalidIr) if MLIR rejects
    /// an attribute. `sym_name` and `function_type` cannot be given.
    pub fn function_with(
        &self,
        name: &str,
        arguments: &[Type<'a>],
        attributes: &[(&str, Attribute<'a>)],
        body: impl FnOnce(&Self, &[Value<'a>]) -> Result<Vec<Value<'a>>>,
    ) -> Result<Op<'a>> {
        arguments.iter().try_for_each(|&r#type| self.acc().check_type(r#type))?;
        let fill = |function: Op<'a>| {
            let (inside, values) = self.add_block(function, 0, arguments)?;
            let results = body(&inside, &values)?;
            self.close_blocks(function.region(0), "func.return", &results)?;
            let exit = exits_of(function.region(0)).pop();
            let results = types_of(&exit.map_or(results, |exit| exit.operands().collect()));
            self.check_function_attributes(arguments, &results, attributes)?;
            Ok(self.signature(arguments, &results))
        };
        let function =
            self.or_undo(|| match self.parent().and_then(|parent| parent.lookup_symbol(name)) {
                None => {
                    let function = self.function_header(name, arguments, &[]).build()?;
                    function.set_attribute("function_type", fill(function)?.into());
                    Ok(function)
                }
                Some(existing) if is_declaration(existing) => self.define(existing, name, fill),
                Some(_) => Err(Error::invalid(format!("the symbol {name:?} is already defined"))),
            })?;
        attributes.iter().for_each(|&(name, value)| function.set_attribute(name, value));
        Ok(function)
    }

    /// Tries the attributes on a stand-in, since the function itself may be a declaration that must
    /// stay as it is.
    fn check_function_attributes(
        &self,
        arguments: &[Type<'a>],
        results: &[Type<'a>],
        attributes: &[(&str, Attribute<'a>)],
    ) -> Result<()> {
        if attributes.is_empty() {
            return Ok(());
        }
        let stand_in = self.function_header("stand_in", arguments, results).build()?;
        self.open_block(stand_in, arguments, "llvm.unreachable")?;
        for &(name, value) in attributes {
            self.acc().check_context(value.context(), "attribute")?;
            if matches!(name, "" | "sym_name" | "function_type") {
                return Err(Error::invalid(format!("a function cannot be given {name:?}")));
            }
            stand_in.set_attribute(name, value);
            // MLIR silently drops an inherent attribute that is of the wrong kind.
            if stand_in.attribute(name) != Some(value) {
                return Err(Error::invalid(format!("a function's {name:?} cannot be `{value}`")));
            }
        }
        Error::capture(self.context(), "invalid attribute", || stand_in.verify().then_some(()))?;
        stand_in.erase();
        Ok(())
    }

    /// Gives a declaration its body where it stands, since handles and builders may refer to it.
    fn define(
        &self,
        declaration: Op<'a>,
        name: &str,
        fill: impl FnOnce(Op<'a>) -> Result<TypeAttribute<'a>>,
    ) -> Result<Op<'a>> {
        let defined =
            fill(declaration).and_then(|signature| match declaration.attribute("function_type") {
                Some(declared) if declared != signature.into() => Err(Error::invalid(format!(
                    "{name:?} is declared as `{declared}`, but defined as `{signature}`"
                ))),
                _ => Ok(()),
            });
        if let Err(error) = defined {
            // The caller's undo takes this holder, and the body with it.
            self.function_header(name, &[], &[])
                .build()?
                .region(0)
                .take_body(declaration.region(0));
            return Err(error);
        }
        declaration.remove_attribute("sym_visibility");
        Ok(declaration)
    }

    /// Lets melior's `ExecutionEngine::invoke_packed` call a `func.func`; see
    /// [`Acc::jit`](crate::Acc::jit).
    ///
    /// The call is given a pointer to each argument, and then one to the result if that is a single
    /// number. A memref argument is itself a pointer, to its descriptor. Several results, or a memref,
    /// are written as a struct through a pointer that is an extra first argument.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) unless it is a `func.func`.
    pub fn export(&self, function: Op<'a>) -> Result<()> {
        self.acc().check_op(function)?;
        if function.name() != "func.func" {
            return Err(Error::invalid(format!("`{}` is no function", function.name()))
                .at(function.location()));
        }
        function.set_attribute("llvm.emit_c_interface", Attribute::unit(self.context()));
        Ok(())
    }

    /// Calls a function that is defined elsewhere, such as in a run-time library. It is declared
    /// in the enclosing module first unless it is there already.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) outside a module, and
    /// [`Unsupported`](crate::ErrorKind::Unsupported) if the module has the symbol as something
    /// else.
    pub fn call_external(
        &self,
        name: &str,
        arguments: &[Value<'a>],
        results: &[Type<'a>],
    ) -> Result<Op<'a>> {
        let types = types_of(arguments);
        self.acc().check_position(self.position())?;
        arguments.iter().try_for_each(|&value| self.acc().check_value(value))?;
        results.iter().try_for_each(|&r#type| self.acc().check_type(r#type))?;
        let Some(top) = self.module_top() else {
            return Err(Error::invalid(format!("{name:?} can only be declared in a module"))
                .at(self.location()));
        };
        match self.parent().and_then(|parent| parent.lookup_symbol(name)) {
            None => {
                let header = self.for_declaration(top).function_header(name, &types, results);
                header.text("sym_visibility", "private").build()?;
            }
            Some(existing)
                if existing.name() == "func.func"
                    && existing.attribute("function_type")
                        == Some(self.signature(&types, results).into()) => {}
            Some(existing) => {
                let message = format!(
                    "{name:?} is needed as a function of type {}",
                    self.signature(&types, results)
                );
                return Err(Error::unsupported(message).at(existing.location()));
            }
        }
        self.op("func.call").symbol("callee", name).operands(arguments).results(results).build()
    }

    /// Calls a function of the C library, such as `malloc`. It is declared in the `llvm` dialect, as
    /// MLIR's own lowerings declare it, unless the module has it already.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) outside a module, and
    /// [`Unsupported`](crate::ErrorKind::Unsupported) if the module has the symbol as something
    /// else.
    pub fn call_libc(
        &self,
        name: &str,
        arguments: &[Value<'a>],
        result: Option<Type<'a>>,
    ) -> Result<Op<'a>> {
        match self.parent().and_then(|parent| parent.lookup_symbol(name)).map(Op::name) {
            Some("llvm.func") => {}
            None if let Some(top) = self.module_top() => {
                result.map_or(Ok(()), |result| self.acc().check_type(result))?;
                arguments.iter().try_for_each(|&argument| self.acc().check_value(argument))?;
                let result = result.unwrap_or(llvm::r#type::void(self.context()));
                let signature = llvm::r#type::function(result, &super::types_of(arguments), false);
                let header = self.for_declaration(top).op("llvm.func").text("sym_name", name);
                header.type_attribute("function_type", signature).regions(1).build()?;
            }
            _ => return self.call_external(name, arguments, result.as_slice()),
        }
        self.call_llvm(name, arguments, result.as_slice())
    }

    fn for_declaration(&self, position: Position<'a>) -> Self {
        Self::new(self.acc(), position, self.acc().plain_location(self.location()))
    }

    pub(crate) fn call_llvm(
        &self,
        name: &str,
        arguments: &[Value<'a>],
        results: &[Type<'a>],
    ) -> Result<Op<'a>> {
        self.op("llvm.call")
            .symbol("callee", name)
            .operand_groups(&[arguments, &[]])
            .results(results)
            .attribute("op_bundle_sizes", DenseI32ArrayAttribute::new(self.context(), &[]))
            .build()
    }

    pub(crate) fn function_header(
        &self,
        name: &str,
        arguments: &[Type<'a>],
        results: &[Type<'a>],
    ) -> OpBuilder<'a, 'static> {
        self.op("func.func")
            .attribute("sym_name", StringAttribute::new(self.context(), name))
            .attribute("function_type", self.signature(arguments, results))
            .regions(1)
    }

    fn signature(&self, arguments: &[Type<'a>], results: &[Type<'a>]) -> TypeAttribute<'a> {
        TypeAttribute::new(FunctionType::new(self.context(), arguments, results).into())
    }
}

impl<'a> Acc<'a> {
    /// The location for a symbol that is made for the code at `location`. A fused location would
    /// share that function's subprogram, and a front end may give no lines to a function that has
    /// one already.
    pub(crate) fn plain_location(self, location: Location<'a>) -> Location<'a> {
        if location.is_file_line_col_range() {
            return location;
        }
        diagnostics::source_of(location)
            .map_or(Location::unknown(self.context()), |(file, line, column)| {
                Location::new(self.context(), &file, line, column)
            })
    }
}

fn is_declaration(op: Op<'_>) -> bool {
    op.name() == "func.func" && op.regions().next().is_some_and(|body| body.entry().is_none())
}
