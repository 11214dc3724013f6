//! Takes apart the operations on vectors that LLVM's scalarizer leaves whole.

use super::intrinsics;
use crate::ffi::bitcode::{Emitter, Kind, Module, Opcode, Shape, Type, Value};

/// What to use in place of an instruction on vectors, if it is one of those.
pub fn replacement<'c>(module: &Module<'c>, instruction: Value<'c>) -> Option<Value<'c>> {
    let (at, result) = (module.before(instruction), instruction.r#type());
    match (instruction.kind(), &instruction.operands()[..]) {
        (Kind::Call, _) => reduce(module, instruction),
        (Kind::Load, &[address]) => {
            let (length, bits) = mask_shape(module, result)?;
            Some(unpack(module, &at, at.load_unaligned(address, bits), result, length))
        }
        (Kind::Store, &[mask, address]) => {
            let (_, bits) = mask_shape(module, mask.r#type())?;
            Some(at.store_unaligned(pack(module, &at, mask, bits), address))
        }
        (_, &[source]) if instruction.opcode() == Some(Opcode::BitCast) => {
            let (source_type, bits) = (source.r#type(), width_of(result)?);
            if !source_type.is_vector() && !result.is_vector() {
                return None;
            }
            let whole = pack(module, &at, source, module.context.integer(bits));
            Some(match result.shape() {
                Shape::Array(length, _) => unpack(module, &at, whole, result, length),
                _ => at.cast(whole, result),
            })
        }
        _ => None,
    }
}

/// Folds the elements in order, which is one of the orders that any reduction allows.
fn reduce<'c>(module: &Module<'c>, call: Value<'c>) -> Option<Value<'c>> {
    let name = call.callee()?.name();
    let (family, operation) = intrinsics::operation(&name)?.split_once(".reduce.")?;
    let at = module.before(call);
    let combine = |left, right| {
        let intrinsic = match operation {
            "add" => return at.binary(Opcode::Add, left, right),
            "mul" => return at.binary(Opcode::Mul, left, right),
            "and" => return at.binary(Opcode::And, left, right),
            "or" => return at.binary(Opcode::Or, left, right),
            "xor" => return at.binary(Opcode::Xor, left, right),
            "fadd" => return at.binary(Opcode::FAdd, left, right),
            "fmul" => return at.binary(Opcode::FMul, left, right),
            "fmax" => "maxnum",
            "fmin" => "minnum",
            other => other.trim_start_matches('f'),
        };
        // The name ends in the vector's type, such as `v4f32`, and so in that of its elements.
        let vector = name.rsplit('.').next().unwrap_or_default();
        let element = vector.trim_start_matches(|it: char| it == 'v' || it.is_ascii_digit());
        at.call(&format!("llvm.{intrinsic}.{element}"), &[left, right], call.r#type())
    };
    match (family, &call.arguments()[..]) {
        ("vector", all) => all.iter().flat_map(|&argument| elements(&at, argument)).reduce(combine),
        // A masked reduction has a first value, and takes only the first `count` elements.
        ("vp", &[first, vector, mask, count]) => {
            let terms = elements(&at, vector).into_iter().zip(elements(&at, mask));
            let step = |total, (term, is_active)| at.select(is_active, combine(total, term), total);
            Some(terms.take(count.as_integer()? as usize).fold(first, step))
        }
        _ => None,
    }
}

/// The elements of a vector. A number is its own only element.
fn elements<'c>(at: &Emitter<'_, 'c>, value: Value<'c>) -> Vec<Value<'c>> {
    match value.r#type().shape() {
        Shape::Array(length, _) => (0..length as usize).map(|it| at.extract(value, it)).collect(),
        _ => vec![value],
    }
}

/// The bits of a number, or of a vector of numbers.
fn width_of(r#type: Type<'_>) -> Option<u32> {
    match r#type.shape() {
        Shape::Integer(bits) | Shape::Float(bits) => Some(bits),
        Shape::Array(length, element) if r#type.is_vector() => {
            Some(length as u32 * width_of(element)?)
        }
        _ => None,
    }
}

/// The length of a vector of `i1`, and the integer of whole bytes that holds it in memory.
fn mask_shape<'c>(module: &Module<'c>, r#type: Type<'c>) -> Option<(u64, Type<'c>)> {
    let Shape::Array(length, element) = r#type.shape() else { return None };
    (r#type.is_vector() && element == module.context.integer(1))
        .then(|| (length, module.context.integer(length.next_multiple_of(8) as u32)))
}

/// Joins the bits of the elements in an integer, with the first at the low end.
fn pack<'c>(
    module: &Module<'c>,
    at: &Emitter<'_, 'c>,
    value: Value<'c>,
    to: Type<'c>,
) -> Value<'c> {
    let shifted = elements(at, value).into_iter().zip(0..).map(|(element, index)| {
        let shift = index * width_of(element.r#type()).expect("it is a number");
        at.binary(Opcode::Shl, at.cast(element, to), at.cast(module.context.word(shift.into()), to))
    });
    shifted.reduce(|low, high| at.binary(Opcode::Or, low, high)).expect("a vector is not empty")
}

fn unpack<'c>(
    module: &Module<'c>,
    at: &Emitter<'_, 'c>,
    bits: Value<'c>,
    to: Type<'c>,
    length: u64,
) -> Value<'c> {
    let element = module.members(to)[0].1;
    let width = u64::from(width_of(element).expect("it is a number"));
    let elements = (0..length).map(|index| {
        let shift = at.cast(module.context.word(index * width), bits.r#type());
        at.cast(at.binary(Opcode::LShr, bits, shift), element)
    });
    at.vector(to, &Vec::from_iter(elements))
}
