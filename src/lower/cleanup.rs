//! Removes what is left of the `acc` dialect once nothing needs it.

use crate::{
    Acc, Error, Op, Result, Value,
    dialect::{Kind, is_acc_op, marks},
    ffi::{Block, Region, ValueExt, attribute},
};
use melior::ir::{Type, TypeLike, ValueLike, attribute::TypeAttribute, r#type::FunctionType};
use std::iter;

/// Erases unused clauses, bounds and `routine` directives, and every attribute of OpenACC. Fails if
/// any other operation or type of the dialect is left.
pub fn remove_the_rest<'a>(acc: Acc<'a>, module: Op<'a>) -> Result<()> {
    let dialect = acc.bounds_type().dialect();
    let is_acc_type = |r#type: Type<'a>| r#type.dialect() == dialect;
    let has_acc_type = |value: Value<'a>| is_acc_type(value.r#type());
    let (mut left, mut stray) = (Vec::new(), None);
    let mut visit = |op: Op<'a>| {
        if is_acc_op(op) {
            return left.push(op);
        }
        let mut arguments = op.regions().flat_map(Region::blocks).flat_map(Block::arguments);
        if op.results().any(has_acc_type)
            || arguments.any(has_acc_type)
            || declared_types(op).any(is_acc_type)
        {
            stray.get_or_insert(op);
        }
        for (name, value) in op.discardable_attributes() {
            if marks::is_acc_attribute(&name) || attribute::dialect_name(value) == "acc" {
                op.remove_attribute(&name);
            }
        }
    };
    visit(module);
    module.walk(|op, _| visit(op));

    // Clauses that no directive took are erased first, since they use the bounds.
    let (clauses, others): (Vec<Op>, Vec<Op>) =
        left.into_iter().rev().partition(|&op| Kind::of(op).is_some_and(Kind::is_entry));
    for op in clauses.into_iter().chain(others) {
        let is_inert = Kind::of(op).is_some_and(|kind| {
            kind.is_entry() || matches!(kind, Kind::Bounds | Kind::Routine | Kind::DeclareEnter)
        });
        if is_inert && !op.results().any(ValueExt::is_used) {
            op.erase();
        } else {
            stray.get_or_insert(op);
        }
    }
    stray.map_or(Ok(()), |op| {
        let message =
            format!("`{}` cannot be lowered here: `acc` values stay within directives", op.name());
        Err(Error::unsupported(message).at(op.location()))
    })
}

/// The arguments and results of a function that has no body.
fn declared_types(op: Op<'_>) -> impl Iterator<Item = Type<'_>> {
    let is_declaration = op.regions().next().is_some_and(|body| body.entry().is_none());
    let signature =
        is_declaration.then(|| op.attribute("function_type")).flatten().and_then(|signature| {
            let signature = TypeAttribute::try_from(signature).ok()?.value();
            signature.is_function().then(|| FunctionType::try_from(signature).ok())?
        });
    signature.into_iter().flat_map(|signature| {
        let inputs = (0..signature.input_count()).map(move |index| signature.input(index));
        let results = (0..signature.result_count()).map(move |index| signature.result(index));
        iter::chain(inputs, results).flatten()
    })
}
