//! Moves, and conversions between types.

use super::instruction::Decoder;
use crate::{
    Result,
    failure::{invalid, lacking},
    float::{Format, NEAREST, round_to_integer},
    program::{Address, Operation, Special},
    registers,
    syntax::Operand,
    types::Type,
};

pub fn r#move(decoder: &mut Decoder) -> Result<Operation> {
    let t = decoder.r#type()?;
    match decoder.exactly()? {
        [Operand::Vector(parts), whole] => {
            let bits = bits_of_parts(t, parts)?;
            let results =
                parts.iter().map(|part| decoder.names.result(part)).collect::<Result<_>>()?;
            let sources = [decoder.names.source(whole, t)?];
            let part = move |[whole]: [u64; 1], index| whole >> (index as u32 * bits);
            Ok(Operation::Compute(registers::map_to_several(results, sources, part)))
        }
        [result, Operand::Vector(parts)] => pack(decoder, t, result, parts),
        [result, Operand::Name(name)] if let Some(special) = special(name) => {
            Ok(Operation::Special(decoder.names.result(result)?, special?))
        }
        [_, Operand::Name("WARP_SZ")] => decoder.compute(t, |[a]| a),
        [result, named @ (Operand::Name(_) | Operand::Offset(..))] => {
            let (result, Address { base, offset, .. }) =
                (decoder.names.result(result)?, decoder.names.address(named)?);
            Ok(Operation::Compute(registers::map(result, [base], move |[a]| {
                a.wrapping_add(offset)
            })))
        }
        _ => decoder.compute(t, |[a]| a),
    }
}

fn bits_of_parts(whole: Type, parts: &[Operand]) -> Result<u32> {
    match parts.len() as u32 {
        count @ (1 | 2 | 4) if whole.bits >= 8 * count => Ok(whole.bits / count),
        _ => Err(invalid("the type cannot be cut into these parts")),
    }
}

fn pack<'a>(
    decoder: &mut Decoder<'_, '_, 'a>,
    t: Type,
    result: &Operand<'a>,
    parts: &[Operand<'a>],
) -> Result<Operation> {
    let part_type = Type { bits: bits_of_parts(t, parts)?, ..Type::U64 };
    let mut sources = [decoder.names.module.constant(0); 4];
    for (source, part) in sources.iter_mut().zip(parts) {
        *source = decoder.names.source(part, part_type)?;
    }
    let result = decoder.names.result(result)?;
    let append =
        move |whole: u64, part| whole.unbounded_shl(part_type.bits) | part & part_type.mask();
    Ok(Operation::Compute(registers::map(result, sources, move |parts| {
        parts.into_iter().rfold(0, append)
    })))
}

/// The special register of a name, if it is one.
fn special(name: &str) -> Option<Result<Special>> {
    let (register, axis) = name.split_once('.').unwrap_or((name, ""));
    let axis = ["x", "y", "z"].iter().position(|&known| known == axis);
    Some(Ok(match register {
        "%tid" => Special::Thread(axis?),
        "%ntid" => Special::BlockSize(axis?),
        "%ctaid" => Special::Block(axis?),
        "%nctaid" => Special::GridSize(axis?),
        "%warpid" => Special::Warp,
        "%laneid" => Special::OfLane(|lane| lane),
        "%lanemask_eq" => Special::OfLane(|lane| 1 << lane),
        "%lanemask_lt" => Special::OfLane(|lane| (1 << lane) - 1),
        "%lanemask_le" => Special::OfLane(|lane| (2 << lane) - 1),
        "%lanemask_ge" => Special::OfLane(|lane| u64::MAX << lane),
        "%lanemask_gt" => Special::OfLane(|lane| u64::MAX << (lane + 1)),
        "%dynamic_smem_size" => Special::DynamicSharedBytes,
        "%clock" | "%clock64" | "%globaltimer" | "%smid" | "%nsmid" | "%nwarpid" | "%gridid" => {
            return Some(Err(lacking(format!("`{name}`"))));
        }
        _ => return None,
    }))
}

pub fn convert(decoder: &mut Decoder) -> Result<Operation> {
    let (to, from) = (decoder.r#type()?, decoder.r#type()?);
    let (saturates, flushes) = (decoder.has("sat"), decoder.has("ftz"));
    let flush = move |format: Format, bits| {
        if flushes && format == Format::Single { format.flush(bits) } else { bits }
    };
    let finish = move |format: Format, bits| {
        if saturates { format.saturate(bits) } else { flush(format, bits) }
    };
    match (to.format(), from.format()) {
        (None, None) if saturates => decoder.compute(from, move |[a]| to.saturate(from.integer(a))),
        (None, None) => decoder.compute(from, move |[a]| to.extend(from.extend(a))),
        (Some(result), None) => {
            let rounding = decoder.rounding("").ok_or_else(|| invalid("it needs a rounding"))?;
            decoder.compute(from, move |[a]| {
                finish(result, result.round_integer(from.integer(a), rounding))
            })
        }
        (None, Some(source)) => {
            let rounding = decoder.rounding("i").ok_or_else(|| invalid("it needs a rounding"))?;
            // The manual makes a NaN 0, unless it is a double or the result has 64 bits.
            let for_nan = if source == Format::Double || to.bits == 64 {
                to.extend(1 << (to.bits - 1))
            } else {
                0
            };
            decoder.compute(from, move |[a]| {
                match round_to_integer(source.value(flush(source, a)), rounding) {
                    value if value.is_nan() => for_nan,
                    value => to.saturate(value as i128),
                }
            })
        }
        (Some(result), Some(source)) => {
            let (to_integer, rounding) =
                (decoder.rounding("i"), decoder.rounding("").unwrap_or(NEAREST));
            let one = move |bits| {
                let value = source.value(flush(source, bits));
                let value = to_integer.map_or(value, |rounding| round_to_integer(value, rounding));
                finish(result, result.round(value, rounding))
            };
            if to.bits == result.bits() {
                decoder.compute(from, move |[a]| one(a))
            } else {
                decoder.compute(from, move |[high, low]| one(high) << 16 | one(low))
            }
        }
    }
}
