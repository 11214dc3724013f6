//! Builds, from a declared variable, what Flang would store for it in a host's tuple.

use super::super::{dialect::Fir, records};
use crate::{
    Builder, Op, Result, Value,
    lang::fortran::{Dialect, Form},
    language::{
        shims::flang::{Kind, wrap},
        type_name,
    },
};
use melior::ir::{Type, ValueLike};

/// The operand groups of `hlfir.declare`.
const SHAPE: usize = 1;
const LENGTH: usize = 2;

pub fn pack<'a>(builder: &Builder<'a>, declaration: Op<'a>, field: Type<'a>) -> Result<Value<'a>> {
    let [variable, address] = [0, 1].map(|it| declaration.result(it).expect("it has two results"));
    let length = declaration.operand_group(LENGTH).pop();
    if type_name(field) == "fir.boxchar" {
        let operands = Vec::from_iter([address].into_iter().chain(length));
        return builder.op("fir.emboxchar").operands(&operands).value(field);
    }
    let is_descriptor = |r#type| matches!(Fir::form(r#type).sized(), Form::Descriptor(_));
    if !is_descriptor(field) {
        return Fir::convert(
            builder,
            if variable.r#type() == field { variable } else { address },
            field,
        );
    }
    let describe = |builder: &Builder<'a>| match is_descriptor(variable.r#type()) {
        true => Fir::convert(builder, variable, field),
        false => {
            let data = Fir::pointee(address);
            let own = wrap(Kind::Box, data, &[]).expect("FIR is loaded");
            let shape = declaration.operand_group(SHAPE).pop();
            Fir::convert(builder, Fir::embox(builder, address, shape, None, own)?, field)
        }
    };
    if !Fir::is_optional(declaration) {
        return describe(builder);
    }
    // The procedure reads the descriptor, and takes a null address to mean that it is absent.
    let is_present = Fir::is_present(builder, address)?;
    builder.if_else(is_present, field, describe, |builder| records::null_descriptor(builder, field))
}
