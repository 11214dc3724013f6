//! What a module says of its derived types.

use super::super::dialect::Fir;
use crate::{
    Builder, Comparison, Op, Result, Value, constant_integer,
    lang::fortran::{AddressKind, Dialect},
    language::{
        attribute, llvm,
        shims::flang::{Kind, describe, wrap},
    },
};
use melior::ir::{Type, TypeLike};
use rustc_hash::FxHashMap;
use std::iter;

/// The types that this file knows to be or to extend `declared`, each with its `fir.type_info`.
/// Any type extends that of `class(*)`.
pub fn family<'a>(user: Op<'a>, declared: Type<'a>) -> Vec<(Type<'a>, Op<'a>)> {
    let type_in = |op: Op<'a>, name| llvm::type_in(op.attribute(name)?);
    let module = iter::once(user).chain(user.ancestors()).find(|op| op.name() == "builtin.module");
    let symbols = module.into_iter().flat_map(|it| it.operations_in(0));
    let is_programs = |op: &Op| op.text("sym_name").is_some_and(|it| !it.starts_with("_QM__"));
    let known = symbols.filter(|op| op.name() == "fir.type_info").filter(is_programs);
    let mut known = Vec::from_iter(known.filter_map(|op| Some((type_in(op, "type")?, op))));
    let parents =
        FxHashMap::from_iter(known.iter().map(|&(it, op)| (it, type_in(op, "parent_type"))));
    known.retain(|&(r#type, _)| {
        let ancestors = iter::successors(Some(r#type), |it| *parents.get(it)?);
        declared.is_none() || ancestors.take(parents.len() + 1).any(|it| it == declared)
    });
    known
}

/// An `i1` that says whether `record` is the dynamic type in a descriptor.
pub fn has_type<'a>(
    builder: &Builder<'a>,
    descriptor: Value<'a>,
    record: Type<'a>,
) -> Result<Value<'a>> {
    let null = Fir::address_type(builder.acc(), AddressKind::Reference, record)?;
    let null = builder.op("fir.zero_bits").value(null)?;
    let r#type = wrap(Kind::Box, record, &[]).expect("FIR is loaded");
    let description = Type::parse(builder.context(), "!fir.tdesc<none>").expect("FIR is loaded");
    let [own, wanted] = [descriptor, Fir::embox(builder, null, None, None, r#type)?].map(|it| {
        let address = builder.op("fir.box_tdesc").operands(&[it]).value(description)?;
        Fir::convert(builder, address, builder.index_type())
    });
    builder.compare(own?, Comparison::Equal, wanted?)
}

/// Whether no procedure of the program's runs when a value of this type is freed.
pub fn has_no_final<'a>(user: Op<'a>, record: Type<'a>) -> bool {
    Fir::type_info(user, record).is_some_and(|it| it.attribute("no_final").is_some())
}

/// Whether none assigns a component. Only the library's table for the type says so, which for
/// `_QMmTt` is `_QMmE.dt.t`.
pub fn has_no_defined_assignment<'a>(user: Op<'a>, record: Type<'a>) -> bool {
    let name = describe(record).name;
    let table =
        name.rsplit_once('T').map(|(scope, own)| format!("{scope}E.dt.{}", own.replace('K', ".")));
    let is_set = |op: Op<'a>| {
        let field = attribute::text(*attribute::array(op.attribute("coor")?).first()?)?;
        Some(field == "nodefinedassignment" && constant_integer(op.operand(1)?)? != 0)
    };
    let table = table.and_then(|it| user.lookup_symbol(&it));
    table.is_some_and(|it| it.operations_in(0).into_iter().any(|op| is_set(op) == Some(true)))
}
