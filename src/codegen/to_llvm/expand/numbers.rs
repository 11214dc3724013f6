//! Expands the operations of `math` and `complex` that MLIR cannot convert.

use super::vectors::{elements, flat_type, flatten, from_elements, reshape};
use crate::{Op, Result, Rewriter, Value, element_of};
use melior::ir::{Type, TypeLike, ValueLike, attribute::IntegerAttribute};

/// The first operand, and the type of the result.
fn signature(op: Op<'_>) -> (Value<'_>, Type<'_>) {
    let (operand, result) = op.operand(0).zip(op.result(0)).expect("the operation was verified");
    (operand, result.r#type())
}

pub fn classify<'a>(with: &Rewriter<'a>, op: Op<'a>) -> Result<Vec<Value<'a>>> {
    // LLVM's classes have two bits for NaN, and then one each from minus infinity up to plus infinity.
    let classes = match op.name() {
        "math.isnan" => 0b00_0000_0011,
        "math.isinf" => 0b10_0000_0100,
        "math.isnormal" => 0b01_0000_1000,
        _ => 0b01_1111_1000,
    };
    let (number, result) = signature(op);
    let test = with.op("llvm.intr.is.fpclass").operands(&[flatten(with, number)?]);
    let test = test.attribute("bit", IntegerAttribute::new(with.integer_type(32), classes));
    Ok(vec![reshape(with, test.value(flat_type(result))?, result)?])
}

pub fn power_of_index<'a>(with: &Rewriter<'a>, op: Op<'a>) -> Result<Vec<Value<'a>>> {
    let wide = with.integer_type(64);
    let operands: Vec<_> =
        op.operands().map(|index| with.index_cast(index, wide)).collect::<Result<_>>()?;
    let power = with.op(op.name()).operands(&operands).value(wide)?;
    Ok(vec![with.index_cast(power, with.index_type())?])
}

pub fn is_wide_float(r#type: Type<'_>) -> bool {
    r#type.is_float() && r#type.float_width() > 64
}

/// Calls libm's function of the operation's name, for each element. MLIR knows only its functions of
/// `float` and `double`, and makes `exp(x) - 1` of `expm1`, which loses all the digits of a small `x`.
pub fn call_libm<'a>(with: &Rewriter<'a>, op: Op<'a>) -> Result<Vec<Value<'a>>> {
    let (numbers, result) = signature(op);
    let element = element_of(result).unwrap_or(result);
    let (suffix, computed) = match element.float_width() {
        ..=32 => ("f", Type::float32(with.context())),
        64 => ("", element),
        128 => ("f128", element),
        _ => ("l", element),
    };
    let name = [op.name().trim_start_matches("math."), suffix].concat();
    let convert = |cast, value: Value<'a>, to| match value.r#type() == to {
        true => Ok(value),
        false => with.op(cast).operands(&[value]).value(to),
    };
    let results = elements(with, numbers)?.into_iter().map(|number| {
        let call =
            with.call_external(&name, &[convert("arith.extf", number, computed)?], &[computed])?;
        convert("arith.truncf", call.result(0).expect("it was given a result"), element)
    });
    Ok(vec![from_elements(with, &results.collect::<Result<Vec<_>>>()?, result)?])
}

/// Expands `complex.bitcast` through a vector, whose elements lie in memory as the parts of a complex
/// number do.
pub fn bitcast<'a>(with: &Rewriter<'a>, op: Op<'a>) -> Result<Vec<Value<'a>>> {
    let (value, result) = signature(op);
    let parts_of = |r#type: Type<'a>| element_of(r#type).map_or((r#type, 1), |part| (part, 2));
    let ((from, count), (to, new_count)) = (parts_of(value.r#type()), parts_of(result));
    let read = |name| with.op(name).operands(&[value]).value(from);
    let parts =
        if count == 2 { vec![read("complex.re")?, read("complex.im")?] } else { vec![value] };
    let bits =
        with.op("vector.from_elements").operands(&parts).value(Type::vector(&[count], from))?;
    let bits = with.op("vector.bitcast").operands(&[bits]).value(Type::vector(&[new_count], to))?;
    let parts = elements(with, bits)?;
    if new_count == 1 {
        return Ok(parts);
    }
    Ok(vec![with.op("complex.create").operands(&parts).value(result)?])
}
