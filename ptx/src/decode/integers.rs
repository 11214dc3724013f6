//! Arithmetic on integers.

use super::instruction::Decoder;
use crate::{
    Result,
    failure::invalid,
    program::Operation,
    registers::{self, Register, Source},
    types::Type,
};

#[derive(Clone, Copy)]
enum Part {
    Low,
    High,
    Wide,
}

pub fn decode(decoder: &mut Decoder, t: Type) -> Result<Operation> {
    let sets_carry = decoder.has("cc");
    if sets_carry || matches!(decoder.name, "addc" | "subc" | "madc") {
        return with_carry(decoder, t, sets_carry);
    }
    let name = decoder.name;
    match name {
        "add" if decoder.has("sat") => {
            decoder.compute(t, move |[a, b]| t.saturate(t.integer(a) + t.integer(b)))
        }
        "sub" if decoder.has("sat") => {
            decoder.compute(t, move |[a, b]| t.saturate(t.integer(a) - t.integer(b)))
        }
        "add" => decoder.compute(t, |[a, b]| a.wrapping_add(b)),
        "sub" => decoder.compute(t, |[a, b]| a.wrapping_sub(b)),
        "mul" => match part(decoder)? {
            Part::Low => decoder.compute(t, |[a, b]| a.wrapping_mul(b)),
            Part::High => decoder.compute(t, move |[a, b]| high_product(t, a, b)),
            Part::Wide => decoder.compute(t, move |[a, b]| t.extend(a).wrapping_mul(t.extend(b))),
        },
        "mad" => match part(decoder)? {
            Part::Low => decoder.compute(t, |[a, b, c]| a.wrapping_mul(b).wrapping_add(c)),
            Part::High => {
                decoder.compute(t, move |[a, b, c]| high_product(t, a, b).wrapping_add(c))
            }
            Part::Wide => decoder
                .compute(t, move |[a, b, c]| t.extend(a).wrapping_mul(t.extend(b)).wrapping_add(c)),
        },
        "mul24" => {
            let shift = if matches!(part(decoder)?, Part::High) { 16 } else { 0 };
            let narrow = Type { bits: 24, ..t };
            decoder
                .compute(t, move |[a, b]| narrow.extend(a).wrapping_mul(narrow.extend(b)) >> shift)
        }
        "div" => decoder.compute(t, move |[a, b]| divide(t, a, b).0),
        "rem" => decoder.compute(t, move |[a, b]| divide(t, a, b).1),
        "abs" => decoder.compute(t, move |[a]| (t.extend(a) as i64).unsigned_abs()),
        "neg" => decoder.compute(t, |[a]| a.wrapping_neg()),
        "min" => decoder.compute(t, move |[a, b]| if t.rank(a) < t.rank(b) { a } else { b }),
        "max" => decoder.compute(t, move |[a, b]| if t.rank(a) > t.rank(b) { a } else { b }),
        "sad" => decoder.compute(t, move |[a, b, c]| t.rank(a).abs_diff(t.rank(b)).wrapping_add(c)),
        _ => Err(decoder.unknown()),
    }
}

fn part(decoder: &mut Decoder) -> Result<Part> {
    let part = decoder.choose(&[("lo", Part::Low), ("hi", Part::High), ("wide", Part::Wide)]);
    part.ok_or_else(|| invalid("it needs `.lo`, `.hi` or `.wide`"))
}

fn high_product(t: Type, a: u64, b: u64) -> u64 {
    (t.integer(a).wrapping_mul(t.integer(b)) >> t.bits) as u64
}

/// The quotient and the remainder. A GPU does not trap on a divisor of 0, and gives some value.
fn divide(t: Type, a: u64, b: u64) -> (u64, u64) {
    match (t.extend(a), t.extend(b)) {
        (_, 0) => (u64::MAX, u64::MAX),
        (a, b) if t.is_signed() => {
            let (a, b) = (a as i64, b as i64);
            (a.wrapping_div(b) as u64, a.wrapping_rem(b) as u64)
        }
        (a, b) => (a / b, a % b),
    }
}

/// The instructions that read or write the carry, which after a subtraction is the borrow.
fn with_carry(decoder: &mut Decoder, t: Type, sets_carry: bool) -> Result<Operation> {
    let zero = decoder.names.module.constant(0);
    let carry = if decoder.name.ends_with('c') { Source::Register(Register::CARRY) } else { zero };
    let (result, [a, b, c], is_high) = match decoder.name {
        "add" | "addc" | "sub" | "subc" => {
            let (result, [a, c]) = decoder.signature(t)?;
            (result, [a, decoder.names.module.constant(1), c], false)
        }
        "mad" | "madc" => {
            let (result, sources) = decoder.signature(t)?;
            (result, sources, matches!(part(decoder)?, Part::High))
        }
        _ => return Err(decoder.unknown()),
    };
    let sign = if decoder.name.starts_with("sub") { -1 } else { 1 };
    let results = if sets_carry { vec![result, Register::CARRY] } else { vec![result] };
    Ok(Operation::Compute(registers::map_to_several(
        results,
        [a, b, c, carry],
        move |[a, b, c, carry], index| {
            let product = if is_high { high_product(t, a, b) } else { a.wrapping_mul(b) };
            let sum = i128::from(product & t.mask())
                + sign * (i128::from(c & t.mask()) + i128::from(carry & 1));
            [sum as u64, (sum >> t.bits) as u64 & 1][index]
        },
    )))
}
