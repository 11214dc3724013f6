//! Builds and reads operations of the `llvm` dialect.

use crate::{
    Acc, Builder, Error, Op, OpBuilder, Result, Value,
    ffi::{Block, attribute, llvm},
};
use melior::{
    dialect::llvm::r#type,
    ir::{
        Type, ValueLike,
        attribute::{
            DenseI32ArrayAttribute, DenseI64ArrayAttribute, FlatSymbolRefAttribute,
            IntegerAttribute, StringAttribute,
        },
    },
};
use std::{borrow::Cow, vec};

pub const INTERNAL: &str = "#llvm.linkage<internal>";
pub const EXTERNAL: &str = "#llvm.linkage<external>";
pub const WEAK: &str = "#llvm.linkage<weak>";
pub const EXTERN_WEAK: &str = "#llvm.linkage<extern_weak>";

/// The initial value of a field of one of the ABI's records.
pub enum Field<'f> {
    Null,
    /// The address of the symbol with this name.
    Address(&'f str),
    Word(u64),
    Half(u32),
}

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

    pub fn equal(self, left: Value<'a>, right: Value<'a>) -> Result<Value<'a>> {
        let comparison = self.0.op("llvm.icmp").operands(&[left, right]).number("predicate", 0);
        comparison.value(self.0.integer_type(1))
    }

    /// The block that this inserts into.
    pub fn block(self) -> Block<'a> {
        self.0.position().block()
    }

    /// A builder for a new block at the end of the same region.
    pub fn new_block(self) -> Self {
        let region = self.block().region().expect("the block is in a region");
        Self(self.0.moved_to(region.add_block().end()))
    }

    pub fn branch(self, condition: Value<'a>, yes: Block<'a>, no: Block<'a>) -> Result<()> {
        let branch = self.0.op("llvm.cond_br").operand_groups(&[&[condition], &[], &[]]);
        branch.successors(&[yes, no]).build().map(drop)
    }

    /// `if left == right { equal } else { unequal }`
    pub fn if_equal(
        self,
        [left, right]: [Value<'a>; 2],
        equal: Value<'a>,
        unequal: Value<'a>,
    ) -> Result<Value<'a>> {
        let condition = self.equal(left, right)?;
        self.0.op("llvm.select").operands(&[condition, equal, unequal]).value(equal.r#type())
    }

    /// Converts `value` with `cast`, unless it has that type already.
    pub fn cast(self, cast: &str, value: Value<'a>, to: Type<'a>) -> Result<Value<'a>> {
        if value.r#type() == to { Ok(value) } else { self.0.op(cast).operands(&[value]).value(to) }
    }

    pub fn call(self, callee: &str, arguments: &[Value<'a>]) -> OpBuilder<'a, 'static> {
        self.any_call(arguments).symbol("callee", callee)
    }

    pub fn call_pointer(
        self,
        callee: Value<'a>,
        arguments: &[Value<'a>],
    ) -> OpBuilder<'a, 'static> {
        self.any_call(&[&[callee], arguments].concat())
    }

    fn any_call(self, operands: &[Value<'a>]) -> OpBuilder<'a, 'static> {
        let bundles = DenseI32ArrayAttribute::new(self.0.context(), &[]);
        self.0
            .op("llvm.call")
            .operand_groups(&[operands, &[]])
            .attribute("op_bundle_sizes", bundles)
    }

    /// Calls an `llvm.func`, with its result if it has one.
    pub fn call_function(self, function: Op<'a>, arguments: &[Value<'a>]) -> Result<Op<'a>> {
        let name = symbol_name(function);
        let signature = llvm::signature(function);
        let (_, result) =
            signature.ok_or_else(|| Error::invalid(format!("`{name}` is no function")))?;
        let result = Some(result).filter(|&result| result != self.void());
        self.call(&name, arguments).results(result.as_slice()).build()
    }

    pub fn r#return(self, results: &[Value<'a>]) -> Result<()> {
        self.0.op("llvm.return").operands(results).build().map(drop)
    }

    /// Declares an external function.
    pub fn declare(self, name: &str, arguments: &[Type<'a>], result: Type<'a>) -> Result<Op<'a>> {
        let function = self.0.op("llvm.func").text("sym_name", name).regions(1);
        function.type_attribute("function_type", r#type::function(result, arguments, false)).build()
    }

    /// Declares an external function with the type and the ABI of `model`.
    pub fn declare_like(self, model: Op<'a>, name: &str) -> Result<Op<'a>> {
        let declaration = self.declare(name, &[], self.void())?;
        copy_attributes(model, declaration, &["function_type", "arg_attrs", "res_attrs", "CConv"]);
        Ok(declaration)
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

    /// Starts an internal constant that holds `bytes`.
    pub fn bytes(self, name: &str, bytes: &[u8]) -> OpBuilder<'a, 'static> {
        let array = r#type::array(self.0.integer_type(8), bytes.len() as u32);
        let value = attribute::new_bytes(self.0.context(), bytes);
        self.global(name, array).flag("constant", true).attribute("value", value)
    }

    /// Defines an internal global that is a struct of `fields`.
    pub fn define_record(self, name: &str, fields: &[Field]) -> Result<Op<'a>> {
        let type_of = |field: &Field| match field {
            Field::Null | Field::Address(_) => self.pointer(),
            Field::Word(_) => self.0.integer_type(64),
            Field::Half(_) => self.0.integer_type(32),
        };
        let r#type = self.record(&Vec::from_iter(fields.iter().map(type_of)));
        let global = self.global(name, r#type).build()?;
        let inside = Self(self.0.add_block(global, 0, &[])?.0);
        let mut record = inside.zero(r#type)?;
        for (index, field) in (0..).zip(fields) {
            let value = match *field {
                Field::Null => continue,
                Field::Address(symbol) => inside.address_of(symbol)?,
                Field::Word(number) => inside.integer(64, number as i64)?,
                Field::Half(number) => inside.integer(32, number.into())?,
            };
            let position = DenseI64ArrayAttribute::new(self.0.context(), &[index]);
            let insert = inside.0.op("llvm.insertvalue").attribute("position", position);
            record = insert.operands(&[record, value]).value(r#type)?;
        }
        inside.r#return(&[record]).map(|()| global)
    }
}

/// Builds an integer of `bits` bits with `llvm.mlir.constant`. Device code is past the point where
/// `arith` would be converted.
pub fn constant<'a>(builder: &Builder<'a>, bits: u16, value: i64) -> Result<Value<'a>> {
    Llvm(*builder).integer(bits, value)
}

pub fn functions(module: Op<'_>) -> impl Iterator<Item = Op<'_>> {
    module.children().filter(|op| op.name() == "llvm.func")
}

/// The direct calls of a function in `scope`.
pub fn calls_of<'a>(scope: Op<'a>, name: &str) -> vec::IntoIter<Op<'a>> {
    scope.descendants_where(|op| {
        op.name() == "llvm.call" && op.text("callee").is_some_and(|it| it == name)
    })
}

/// Moves the operations after `op` to a new block, and returns that. The old one has no terminator.
pub fn split_after(op: Op<'_>) -> Block<'_> {
    let rest = op.block().and_then(Block::region).expect("it is in a region").add_block();
    while let Some(next) = op.next() {
        next.move_to(rest.end());
    }
    rest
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

/// Whether MLIR's visibility keeps the symbol to its module.
pub fn is_private(symbol: Op<'_>) -> bool {
    symbol.text("sym_visibility").is_some_and(|visibility| visibility != "public")
}

/// Whether a function has a body, or a global an initial value.
pub fn is_defined(symbol: Op<'_>) -> bool {
    body(symbol).is_some() || symbol.attribute("value").is_some()
}

/// LLVM keeps these names for its intrinsics, and lets no module define one.
pub fn is_intrinsic(function: &str) -> bool {
    function.starts_with("llvm.")
}

pub fn parameter_count(function: Op<'_>) -> Option<usize> {
    llvm::signature(function).map(|(parameters, _)| parameters.len())
}

/// How many arguments `op` passes, if it is a call through a pointer.
pub fn indirect_argument_count(op: Op<'_>) -> Option<usize> {
    (op.name() == "llvm.call" && op.attribute("callee").is_none())
        .then(|| op.operand_group(0).len() - 1)
}

/// The type of the value that a call copies for a parameter that is its address.
pub fn type_passed_by_value<'a>(function: Op<'a>, index: usize) -> Option<Type<'a>> {
    llvm::type_in(llvm::argument_attribute(function, index, "llvm.byval")?)
}

/// Renames a symbol along with the references to it.
pub fn rename_everywhere(symbol: Op<'_>, name: &str) -> Result<()> {
    let old = symbol_name(symbol);
    if symbol.rename_symbol(name) {
        return Ok(());
    }
    Err(Error::unsupported(format!("cannot find all the uses of `{old}`")).at(symbol.location()))
}

pub fn copy_attributes<'a>(from: Op<'a>, to: Op<'a>, names: &[&str]) {
    for name in names {
        from.attribute(name).inspect(|&value| to.set_attribute(name, value));
    }
}
