//! Logic, shifts, and fields of bits.

use super::instruction::Decoder;
use crate::{Result, program::Operation, types::Type};

pub fn decode(decoder: &mut Decoder) -> Result<Operation> {
    let t = decoder.r#type()?;
    match decoder.name {
        "and" => decoder.compute(t, |[a, b]| a & b),
        "or" => decoder.compute(t, |[a, b]| a | b),
        "xor" => decoder.compute(t, |[a, b]| a ^ b),
        "not" => decoder.compute(t, |[a]| !a),
        "cnot" => decoder.compute(t, move |[a]| (a & t.mask() == 0).into()),
        "shl" => decoder.compute(t, |[a, b]| a.unbounded_shl(b as u32)),
        "shr" if t.is_signed() => {
            decoder.compute(t, move |[a, b]| (t.extend(a) as i64).unbounded_shr(b as u32) as u64)
        }
        "shr" => decoder.compute(t, move |[a, b]| (a & t.mask()).unbounded_shr(b as u32)),
        "shf" => funnel_shift(decoder, t),
        "popc" => decoder.compute(t, move |[a]| (a & t.mask()).count_ones().into()),
        "clz" => {
            decoder.compute(t, move |[a]| ((a & t.mask()).leading_zeros() - (64 - t.bits)).into())
        }
        "brev" => decoder.compute(t, move |[a]| a.reverse_bits() >> (64 - t.bits)),
        "bfind" => {
            let wants_shift = decoder.has("shiftamt");
            decoder.compute(t, move |[a]| find_highest(t, a, wants_shift).into())
        }
        "bfe" => {
            decoder.compute(t, move |[a, start, length]| extract(t, a, start as u8, length as u8))
        }
        "bfi" => decoder.compute(t, |[field, base, start, length]| {
            let start = (start as u8).into();
            let mask = low_bits((length as u8).into()).unbounded_shl(start);
            (base & !mask) | (field.unbounded_shl(start) & mask)
        }),
        "prmt" => decoder.compute(t, |[a, b, selectors]| permute(join(a, b), selectors)),
        "lop3" => decoder.compute(t, |[a, b, c, table]| {
            let literal = |value: u64, is_set: u64| if is_set == 0 { !value } else { value };
            let rows = (0..8).filter(|row| table >> row & 1 == 1);
            rows.fold(0, |sum, row| {
                sum | (literal(a, row & 4) & literal(b, row & 2) & literal(c, row & 1))
            })
        }),
        _ => Err(decoder.unknown()),
    }
}

fn low_bits(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

fn join(low: u64, high: u64) -> u64 {
    high << 32 | low & low_bits(32)
}

fn funnel_shift(decoder: &mut Decoder, t: Type) -> Result<Operation> {
    let is_left = decoder.choose(&[("l", true), ("r", false)]);
    let clamps = decoder.choose(&[("clamp", true), ("wrap", false)]);
    let (is_left, clamps) = is_left.zip(clamps).ok_or_else(|| decoder.unknown())?;
    decoder.compute(t, move |[low, high, amount]| {
        let amount = if clamps { (amount as u32).min(32) } else { amount as u32 % 32 };
        if is_left { join(low, high) << amount >> 32 } else { join(low, high) >> amount }
    })
}

/// The position of the highest bit that is not a sign, or how far it is from the top.
fn find_highest(t: Type, value: u64, wants_shift: bool) -> u32 {
    let magnitude = if t.integer(value) < 0 { !value } else { value } & t.mask();
    let position = magnitude.checked_ilog2();
    position.map_or(u32::MAX, |position| if wants_shift { t.bits - 1 - position } else { position })
}

fn extract(t: Type, value: u64, start: u8, length: u8) -> u64 {
    let shifted = (t.integer(value) >> start.min(64)) as u64;
    match length {
        0 => 0,
        _ => Type { bits: length.min(64).into(), ..t }.extend(shifted),
    }
}

/// Each of four selectors picks one of eight bytes, or with its high bit set, that byte's sign.
fn permute(bytes: u64, selectors: u64) -> u64 {
    let picked = [0, 4, 8, 12].map(|shift| {
        let selector = selectors >> shift;
        let byte = bytes.to_le_bytes()[selector as usize % 8];
        if selector & 8 == 0 { byte } else { (byte as i8 >> 7) as u8 }
    });
    u32::from_le_bytes(picked).into()
}
