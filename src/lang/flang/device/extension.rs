//! `CLASS IS` on a GPU, which cannot follow the host's tables from a type to its parents.

use super::initialize::{is_type_information, name_of, parent_of};
use crate::{Op, Result, Value, language::GpuCall};
use melior::ir::ValueLike;
use std::iter;

/// These functions of `library.c` give the address of a descriptor's type or null, and stop the
/// program unless a type is known.
const TYPE_OF: &str = "_FortranATypeOf";
const REQUIRE_KNOWN: &str = "_FortranARequireKnownType";

/// Compares the dynamic type with each that the file knows, in place of a call of `ClassIs`.
pub fn class_is<'a>(call: &GpuCall<'_, 'a>) -> Result<Option<Value<'a>>> {
    let wanted = call.op().operand(1).and_then(|it| super::initialize::global_at(call, it));
    let (Some(descriptor), Some(wanted)) = (call.op().operand(0), wanted) else { return Ok(None) };
    let ancestors = |r#type: Op<'a>| iter::successors(Some(r#type), |&it| parent_of(call, it));
    let (builder, root) = (call.builder(), ancestors(wanted).last());
    let (pointer, word) = (descriptor.r#type(), builder.integer_type(64));
    let own = builder.call_libc(TYPE_OF, &[descriptor], Some(word))?.result(0).expect("it has one");
    let number = |value| builder.op("llvm.zext").operands(&[value]).value(word);
    let either = |left, right| builder.op("llvm.or").operands(&[left, right]).value(word);
    let zero = crate::language::llvm::constant(&builder, 64, 0)?;
    let (mut is_known, mut extends) = (zero, zero);
    let types =
        call.module().operations_in(0).into_iter().filter(|&op| is_type_information(&name_of(op)));
    for r#type in types.filter(|&it| ancestors(it).last() == root) {
        let address = builder.op("llvm.mlir.addressof").symbol("global_name", &name_of(r#type));
        let address =
            builder.op("llvm.ptrtoint").operands(&[address.value(pointer)?]).value(word)?;
        let is_equal = builder.op("llvm.icmp").operands(&[own, address]).number("predicate", 0);
        let is_equal = number(is_equal.value(builder.integer_type(1))?)?;
        is_known = either(is_known, is_equal)?;
        if ancestors(r#type).any(|it| it == wanted) {
            extends = either(extends, is_equal)?;
        }
    }
    builder.call_libc(REQUIRE_KNOWN, &[own, is_known], None)?;
    let result = call.op().result(0).expect("it gives a truth value").r#type();
    builder.op("llvm.trunc").operands(&[extends]).value(result).map(Some)
}
