//! Comparisons, and choices by their results.

use super::instruction::Decoder;
use crate::{
    Result,
    failure::invalid,
    float::{Format, NEAREST},
    program::{Operation, Predicate},
    registers,
    syntax::Operand,
    types::{Kind, Type},
};

// A relation is the set of the outcomes for which it holds.
const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

const RELATIONS: [(&str, u8); 18] = [
    ("eq", EQUAL),
    ("ne", LESS | GREATER),
    ("lt", LESS),
    ("le", LESS | EQUAL),
    ("gt", GREATER),
    ("ge", GREATER | EQUAL),
    ("lo", LESS),
    ("ls", LESS | EQUAL),
    ("hi", GREATER),
    ("hs", GREATER | EQUAL),
    ("equ", EQUAL | UNORDERED),
    ("neu", LESS | GREATER | UNORDERED),
    ("ltu", LESS | UNORDERED),
    ("leu", LESS | EQUAL | UNORDERED),
    ("gtu", GREATER | UNORDERED),
    ("geu", GREATER | EQUAL | UNORDERED),
    ("num", LESS | EQUAL | GREATER),
    ("nan", UNORDERED),
];

#[derive(Clone, Copy)]
struct Comparison {
    relation: u8,
    r#type: Type,
    flushes: bool,
}

#[inline]
fn holds<T: PartialOrd>(relation: u8, a: T, b: T) -> bool {
    let ordered = u8::from(a < b) * LESS + u8::from(a == b) * EQUAL + u8::from(a > b) * GREATER;
    relation & if ordered == 0 { UNORDERED } else { ordered } != 0
}

impl Comparison {
    fn holds(self, a: u64, b: u64) -> bool {
        let Some(format) = self.r#type.format() else {
            return holds(self.relation, self.r#type.rank(a), self.r#type.rank(b));
        };
        let value = |bits| format.value(if self.flushes { format.flush(bits) } else { bits });
        holds(self.relation, value(a), value(b))
    }

    fn is_of_pairs(self) -> bool {
        self.r#type.format().is_some_and(|format| format.bits() != self.r#type.bits)
    }
}

pub fn compare(decoder: &mut Decoder) -> Result<Operation> {
    let relation = decoder.choose(&RELATIONS).ok_or_else(|| decoder.unknown())?;
    let result_type = if decoder.name == "set" { decoder.r#type()? } else { Type::PREDICATE };
    let comparison =
        Comparison { relation, r#type: decoder.r#type()?, flushes: decoder.has("ftz") };
    let t = comparison.r#type;
    if comparison.is_of_pairs() && decoder.name == "set" {
        return Err(decoder.unknown());
    }
    match decoder.operands {
        [Operand::Name(_), _, _] if decoder.name == "setp" => match (t.format(), relation) {
            (Some(_), _) => decoder.compute(t, move |[a, b]| comparison.holds(a, b).into()),
            (None, EQUAL) => decoder.compute(t, move |[a, b]| ((a ^ b) & t.mask() == 0).into()),
            (None, _) => {
                decoder.compute(t, move |[a, b]| holds(relation, t.rank(a), t.rank(b)).into())
            }
        },
        _ => combined(decoder, comparison, result_type),
    }
}

/// The full form, which combines the outcome with a predicate. A second result takes the opposite
/// outcome, or for pairs of floats, that of the upper halves.
fn combined(decoder: &mut Decoder, comparison: Comparison, result_type: Type) -> Result<Operation> {
    let combiner = decoder.one_of(&["and", "or", "xor"]);
    let (results, a, b, other) = match (decoder.operands, combiner) {
        ([results, a, b], None) => (results, a, b, &Operand::Integer(0)),
        ([results, a, b, other], Some(_)) => (results, a, b, other),
        _ => return Err(invalid("it has the wrong number of operands")),
    };
    let (first, second) = decoder.names.results(results)?;
    let Predicate { source: other, is_negated } = decoder.names.predicate(other)?;
    let (a, b) =
        (decoder.names.source(a, comparison.r#type)?, decoder.names.source(b, comparison.r#type)?);
    let truth = result_type.format().map_or(u64::MAX, |format| format.round(1.0, NEAREST));
    let function = move |[a, b, other]: [u64; 3], index| {
        let outcome = match index {
            0 => comparison.holds(a, b),
            _ if comparison.is_of_pairs() => comparison.holds(a >> 16, b >> 16),
            _ => !comparison.holds(a, b),
        };
        let other = (other & 1 == 1) != is_negated;
        let combined = match combiner {
            Some("and") => outcome & other,
            Some("xor") => outcome ^ other,
            _ => outcome | other,
        };
        if combined { truth } else { 0 }
    };
    Ok(Operation::Compute(registers::map_to_several(vec![first, second], [a, b, other], function)))
}

pub fn select(decoder: &mut Decoder) -> Result<Operation> {
    let r#type = decoder.r#type()?;
    decoder.compute(r#type, |[a, b, condition]| if condition & 1 == 1 { a } else { b })
}

pub fn classify(decoder: &mut Decoder) -> Result<Operation> {
    let r#type = decoder.r#type()?;
    let Kind::Float(format) = r#type.kind else { return Err(invalid("it tests floats")) };
    let test = decoder.take(|modifier| -> Option<fn(f64, bool) -> bool> {
        Some(match modifier {
            "finite" => |value, _| value.is_finite(),
            "infinite" => |value, _| value.is_infinite(),
            "number" => |value, _| !value.is_nan(),
            "notanumber" => |value, _| value.is_nan(),
            "normal" => |value, is_subnormal| value.is_finite() && !is_subnormal,
            "subnormal" => |_, is_subnormal| is_subnormal,
            _ => return None,
        })
    });
    let test = test.ok_or_else(|| decoder.unknown())?;
    decoder.compute(r#type, move |[a]| test(format.value(a), is_subnormal(format, a)).into())
}

fn is_subnormal(format: Format, bits: u64) -> bool {
    (format.flush(bits) ^ bits) & format.nan() != 0
}
