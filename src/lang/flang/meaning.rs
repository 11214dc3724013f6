//! What FIR's operations compute, for the schedule stage.

use super::{
    designator::{DESIGNATE, SUBSCRIPTS},
    dialect::Fir,
    memory::flags_of,
    ops::DECLARE,
};
use crate::{
    Meaning, Op, ReductionOperator, Subscript, Value,
    lang::fortran::{Dialect, Form},
    language::{attribute, bit_width},
};
use melior::ir::{Type, TypeLike, ValueLike};
use std::iter;

pub fn of(op: Op<'_>) -> Option<Meaning<'_>> {
    Some(match op.name() {
        "fir.load" => Meaning::Load(op.operand(0)?),
        "fir.store" => Meaning::Store { value: op.operand(0)?, variable: op.operand(1)? },
        "hlfir.assign" => {
            let (value, variable) = op.operand(0).zip(op.operand(1))?;
            let Form::Address(_, held) = Fir::form(variable.r#type()) else { return None };
            (held == value.r#type() && is_plain(held))
                .then_some(Meaning::Store { value, variable })?
        }
        DESIGNATE => part(op)?,
        "fir.convert" => {
            let (source, result) = op.operand(0).zip(op.result(0))?;
            let both = |holds: fn(Type) -> bool| holds(source.r#type()) && holds(result.r#type());
            match () {
                _ if both(is_truth) => Meaning::Truth(source),
                _ if both(|it| it.is_index() || it.is_integer()) => Meaning::Resized(source),
                _ => return None,
            }
        }
        "hlfir.no_reassoc" => {
            Meaning::Resized(op.operand(0).filter(|it| it.r#type().is_integer())?)
        }
        DECLARE if flags_of(op, "fortran_attrs")("intent_out") => Meaning::Undefines,
        "fir.absent" | "fir.undefined" | "fir.zero_bits" => Meaning::Placeholder,
        "fir.if" => Meaning::Branch,
        "fir.do_loop" | "fir.iterate_while" | "fir.result" | "fir.select" | "fir.select_case" => {
            Meaning::Control
        }
        "fir.addc" => Meaning::Operator(ReductionOperator::Add),
        "fir.subc" => Meaning::Difference,
        "fir.mulc" => Meaning::Operator(ReductionOperator::Mul),
        // Programs do count on the narrower kinds to wrap around.
        "arith.addi" | "arith.subi" | "arith.muli" if width(op.result(0)?.r#type()) >= Some(32) => {
            is_fortran(op).then_some(Meaning::NoOverflow)?
        }
        // Only MAX and MIN select by a bare comparison: that of MERGE has been a LOGICAL.
        "arith.select" if Op::defining(op.operand(0)?)?.name() == "arith.cmpf" => {
            is_fortran(op).then_some(Meaning::OpenForNan)?
        }
        _ => return None,
    })
}

fn is_fortran(op: Op<'_>) -> bool {
    let module = iter::successors(op.parent(), |op| op.parent()).last();
    module.is_some_and(|module| module.attribute("fir.kindmap").is_some())
}

/// Whether the type is a number or a logical.
pub fn is_plain(r#type: Type<'_>) -> bool {
    r#type.is_integer() || r#type.is_float() || r#type.is_complex() || is_truth(r#type)
}

fn is_truth(r#type: Type<'_>) -> bool {
    width(r#type) == Some(1) || matches!(Fir::form(r#type), Form::Logical(_))
}

fn width(r#type: Type<'_>) -> Option<u32> {
    bit_width(r#type).filter(|_| r#type.is_integer())
}

fn part(designate: Op<'_>) -> Option<Meaning<'_>> {
    const SUBSTRING: usize = 3;
    const SHAPE: usize = 4;
    let (base, field) = (designate.operand(0)?, designate.text("component"));
    let is_triplet = attribute::bool_array(designate.attribute("is_triplet")?);
    let mut values = designate.operand_group(SUBSCRIPTS).into_iter();
    let subscript = |is_triplet| {
        let first: Value = values.next()?;
        Some(match is_triplet {
            true => Subscript::Range { first, step: values.nth(1)? },
            false => Subscript::At(first),
        })
    };
    let mut subscripts: Vec<_> = is_triplet.into_iter().map(subscript).collect::<Option<_>>()?;
    // In `z(i)%re` or `s(i)(2:3)`, a last subscript of which nothing is known stands for the rest.
    if !designate.operand_group(SUBSTRING).is_empty()
        || designate.attribute("complex_part").is_some()
    {
        let result = designate.result(0).filter(|_| designate.operand_group(SHAPE).is_empty())?;
        subscripts.push(Subscript::At(result));
    }
    Some(Meaning::Part { base, field, subscripts })
}
