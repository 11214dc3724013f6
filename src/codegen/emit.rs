//! Builds operations of the `llvm` dialect.

pub use crate::ir::device_code::user_name;
use crate::{
    Acc, Builder, Error, Op, OpBuilder, Result, Value,
    ffi::{Block, llvm},
    ir::device_code::ROUTINE,
};
use melior::{
    dialect::llvm::r#type,
    ir::{
        Type, ValueLike,
        attribute::{
            DenseI32ArrayAttribute, FlatSymbolRefAttribute, IntegerAttribute, StringAttribute,
        },
    },
};
use std::borrow::Cow;

pub const INTERNAL: &str = "#llvm.linkage<internal>";

/// A builder's methods for the `llvm` dialect.
#[derive(Clone, Copy)]
pub struct Llvm<'a>(pub Builder<'a>);

impl<'a> Llvm<'a> {
    pub fn before(acc: Acc<'a>, op: Op<'a>) -> Self {
        Self(acc.before(op))
    }

    /// Inserts at the start of a function's body.
    pub fn at_entry(acc: Acc<'a>, function: Op<'a>) -> Self {
        let entry = body(function).expect("the function is defined");
        let location = entry.first().map_or(function.location(), Op::location);
        Self(Builder::new(acc, entry.start(), location))
    }

    pub fn pointer(self) -> Type<'a> {
        self.0.acc().llvm_pointer_type()
    }

    pub fn void(self) -> Type<'a> {
        r#type::void(self.0.context())
    }

    pub fn record(self, fields: &[Type<'a>]) -> Type<'a> {
        r#type::r#struct(self.0.context(), fields, false)
    }

    pub fn integer(self, bits: u16, value: i64) -> Result<Value<'a>> {
        let r#type = self.0.integer_type(bits);
        let value = IntegerAttribute::new(r#type, value);
        self.0.op("llvm.mlir.constant").attribute("value", value).value(r#type)
    }

    pub fn zero(self, r#type: Type<'a>) -> Result<Value<'a>> {
        self.0.op("llvm.mlir.zero").value(r#type)
    }

    pub fn address_of(self, symbol: &str) -> Result<Value<'a>> {
        self.0.op("llvm.mlir.addressof").symbol("global_name", symbol).value(self.pointer())
    }

    pub fn alloca(self, r#type: Type<'a>) -> Result<Value<'a>> {
        let alloca = self.0.op("llvm.alloca").operands(&[self.integer(64, 1)?]);
        alloca.type_attribute("elem_type", r#type).value(self.pointer())
    }

    /// The address of a field or element of the aggregate at `base`.
    pub fn member(self, base: Value<'a>, aggregate: Type<'a>, index: usize) -> Result<Value<'a>> {
        let indices = DenseI32ArrayAttribute::new(self.0.context(), &[0, index as i32]);
        let op = self.0.op("llvm.getelementptr").operands(&[base]);
        let op = op.attribute("rawConstantIndices", indices);
        op.type_attribute("elem_type", aggregate).value(self.pointer())
    }

    pub fn load(self, address: Value<'a>, r#type: Type<'a>) -> Result<Value<'a>> {
        self.0.op("llvm.load").operands(&[address]).value(r#type)
    }

    pub fn store(self, value: Value<'a>, address: Value<'a>) -> Result<()> {
        self.0.op("llvm.store").operands(&[value, address]).build().map(drop)
    }

    /// `if left == right { equal } else { unequal }`
    pub fn if_equal(
        self,
        [left, right]: [Value<'a>; 2],
        equal: Value<'a>,
        unequal: Value<'a>,
    ) -> Result<Value<'a>> {
        let comparison = self.0.op("llvm.icmp").operands(&[left, right]).number("predicate", 0);
        let condition = comparison.value(self.0.integer_type(1))?;
        self.0.op("llvm.select").operands(&[condition, equal, unequal]).value(equal.r#type())
    }

    /// Converts `value` with `cast`, unless it has that type already.
    pub fn cast(self, cast: &str, value: Value<'a>, to: Type<'a>) -> Result<Value<'a>> {
        if value.r#type() == to { Ok(value) } else { self.0.op(cast).operands(&[value]).value(to) }
    }

    pub fn call(self, callee: &str, arguments: &[Value<'a>]) -> OpBuilder<'a, 'static> {
        let bundles = DenseI32ArrayAttribute::new(self.0.context(), &[]);
        let call = self.0.op("llvm.call").symbol("callee", callee);
        call.operand_groups(&[arguments, &[]]).attribute("op_bundle_sizes", bundles)
    }

    pub fn r#return(self, results: &[Value<'a>]) -> Result<()> {
        self.0.op("llvm.return").operands(results).build().map(drop)
    }

    /// Declares an external function.
    pub fn declare(self, name: &str, arguments: &[Type<'a>], result: Type<'a>) -> Result<Op<'a>> {
        let function = self.0.op("llvm.func").text("sym_name", name).regions(1);
        function.type_attribute("function_type", r#type::function(result, arguments, false)).build()
    }

    /// Starts an internal function. Returns it, a builder for its body, and its arguments.
    pub fn define(
        self,
        name: &str,
        arguments: &[Type<'a>],
        result: Type<'a>,
    ) -> Result<(Op<'a>, Self, Vec<Value<'a>>)> {
        let function = self.declare(name, arguments, result)?;
        set_linkage(self.0.acc(), function, INTERNAL);
        let (inside, values) = self.0.add_block(function, 0, arguments)?;
        Ok((function, Self(inside), values))
    }

    /// Replaces the body of `function` by a call of `callee`, which has its type.
    pub fn forward(self, function: Op<'a>, callee: &str) -> Result<()> {
        let (types, result) = llvm::signature(function).expect("it is a function");
        let results = Some(result).filter(|&result| result != self.void());
        let (forwarder, inside, arguments) = self.define("", &types, result)?;
        let call = inside.call(callee, &arguments).results(results.as_slice()).build()?;
        inside.r#return(call.result(0).as_slice())?;
        function.region(0).take_body(forwarder.region(0));
        forwarder.erase();
        Ok(())
    }

    /// Starts an internal global.
    pub fn global(self, name: &str, r#type: Type<'a>) -> OpBuilder<'a, 'static> {
        let global = self.0.op("llvm.mlir.global").text("sym_name", name).regions(1);
        global.type_attribute("global_type", r#type).own_attribute("linkage", INTERNAL)
    }

    /// An internal global that holds the addresses of two symbols.
    pub fn address_pair(self, name: &str, symbols: [&str; 2]) -> Result<Op<'a>> {
        let r#type = self.record(&[self.pointer(); 2]);
        let global = self.global(name, r#type).build()?;
        let inside = Self(self.0.add_block(global, 0, &[])?.0);
        let mut pair = inside.zero(r#type)?;
        for (symbol, position) in symbols.into_iter().zip(["array<i64: 0>", "array<i64: 1>"]) {
            let insert = inside.0.op("llvm.insertvalue").own_attribute("position", position);
            pair = insert.operands(&[pair, inside.address_of(symbol)?]).value(r#type)?;
        }
        inside.r#return(&[pair]).map(|()| global)
    }
}

pub fn functions(module: Op<'_>) -> impl Iterator<Item = Op<'_>> {
    module.region(0).blocks().flat_map(|block| block.ops()).filter(|op| op.name() == "llvm.func")
}

/// The entry block of a function, or none for a declaration.
pub fn body(function: Op<'_>) -> Option<Block<'_>> {
    function.regions().next()?.entry()
}

pub fn symbol_name(symbol: Op<'_>) -> Cow<'_, str> {
    symbol.text("sym_name").unwrap_or_default()
}

pub fn rename<'a>(acc: Acc<'a>, symbol: Op<'a>, name: &str) {
    symbol.set_attribute("sym_name", StringAttribute::new(acc.context(), name).into());
}

/// The attribute through which a direct call or an `llvm.mlir.addressof` names a symbol, and that
/// symbol.
pub fn reference(op: Op<'_>) -> Option<(&'static str, Cow<'_, str>)> {
    let attribute = match op.name() {
        "llvm.call" | "llvm.invoke" => "callee",
        "llvm.mlir.addressof" => "global_name",
        _ => return None,
    };
    Some((attribute, op.text(attribute)?))
}

/// Makes an operation that has a [`reference()`] name another symbol.
pub fn redirect<'a>(acc: Acc<'a>, op: Op<'a>, symbol: &str) {
    if let Some((attribute, _)) = reference(op) {
        op.set_attribute(attribute, FlatSymbolRefAttribute::new(acc.context(), symbol).into());
    }
}

pub fn set_linkage<'a>(acc: Acc<'a>, symbol: Op<'a>, linkage: &'static str) {
    symbol.set_attribute("linkage", acc.own_attribute(linkage));
}

/// Whether other files cannot name the symbol.
pub fn is_local<'a>(acc: Acc<'a>, symbol: Op<'a>) -> bool {
    [INTERNAL, "#llvm.linkage<private>"]
        .into_iter()
        .any(|linkage| symbol.attribute("linkage") == Some(acc.own_attribute(linkage)))
}

/// Whether other files' device code may call the function.
pub fn is_exported_routine<'a>(acc: Acc<'a>, function: Op<'a>) -> bool {
    function.attribute(ROUTINE).is_some() && body(function).is_some() && !is_local(acc, function)
}

/// What device code calls in place of a routine with `bind`.
pub fn bound_name(function: Op<'_>) -> Option<String> {
    function.text(ROUTINE).filter(|name| *name != symbol_name(function)).map(String::from)
}

pub fn check_stands_in<'a>(stand_in: Op<'a>, function: Op<'a>) -> Result<()> {
    if stand_in.attribute("function_type") == function.attribute("function_type") {
        return Ok(());
    }
    let (stand_in, name) = (symbol_name(stand_in), symbol_name(function));
    let message =
        format!("device code calls `{stand_in}` in place of `{name}`, but their types differ");
    Err(Error::unsupported(message).at(function.location()))
}

/// Gives a declaration the type and the ABI of another function.
pub fn copy_signature<'a>(from: Op<'a>, to: Op<'a>) {
    copy_attributes(from, to, &["function_type", "arg_attrs", "res_attrs", "CConv"]);
}

pub fn copy_attributes<'a>(from: Op<'a>, to: Op<'a>, names: &[&str]) {
    for name in names {
        from.attribute(name).inspect(|&value| to.set_attribute(name, value));
    }
}
