//! Arithmetic on floats. An approximate instruction gives a result as good as the host's.

use super::instruction::Decoder;
use crate::{
    Result,
    float::{Arithmetic, Format, NEAREST, single, single_bits},
    program::Operation,
    types::Type,
};

/// An instruction's type, with what `.ftz` and `.sat` do before and after its own work.
#[derive(Clone, Copy)]
struct Form {
    r#type: Type,
    format: Format,
    flushes: bool,
    saturates: bool,
}

pub fn decode(decoder: &mut Decoder, r#type: Type) -> Result<Operation> {
    let format = r#type.format().expect("the type is a float");
    let form = Form { r#type, format, flushes: decoder.has("ftz"), saturates: decoder.has("sat") };
    let name = decoder.name;
    match name {
        "add" => arithmetic(decoder, form, Arithmetic::Add),
        "sub" => arithmetic(decoder, form, Arithmetic::Subtract),
        "mul" => arithmetic(decoder, form, Arithmetic::Multiply),
        "fma" | "mad" => arithmetic(decoder, form, Arithmetic::MultiplyAdd),
        "div" => {
            decoder.one_of(&["approx", "full"]);
            arithmetic(decoder, form, Arithmetic::Divide)
        }
        "abs" => form.compute(decoder, move |[a]| a & format.nan()),
        "neg" => form.compute(decoder, move |[a]| a ^ format.sign()),
        "copysign" => form.compute(decoder, move |[a, b]| a & format.sign() | b & format.nan()),
        "min" | "max" => {
            let (wants_greater, keeps_nan) = (decoder.name == "max", decoder.has("NaN"));
            form.compute(decoder, move |[a, b]| {
                let is_nan = keeps_nan && (format.value(a).is_nan() || format.value(b).is_nan());
                if is_nan { format.nan() } else { format.extreme(a, b, wants_greater) }
            })
        }
        _ if decoder.has("approx") => approximate(decoder, form),
        "sqrt" => {
            let rounding = decoder.rounding("").unwrap_or(NEAREST);
            form.compute(decoder, move |[a]| format.square_root(a, rounding))
        }
        "rcp" => match (decoder.rounding("").unwrap_or(NEAREST), format.round(1.0, NEAREST)) {
            (NEAREST, _) => {
                form.compute(decoder, move |[a]| format.round(format.value(a).recip(), NEAREST))
            }
            (rounding, one) => form.compute(decoder, move |[a]| {
                format.compute(Arithmetic::Divide, [one, a, 0], rounding)
            }),
        },
        _ => Err(decoder.unknown()),
    }
}

/// The arithmetic of a host type, between the given conversions from and to bits.
macro_rules! on_the_host {
    ($decoder:ident, $type:expr, $operation:ident, $from:path, $to:path) => {
        match $operation {
            Arithmetic::Add => $decoder.compute($type, |[a, b]| $to($from(a) + $from(b))),
            Arithmetic::Subtract => $decoder.compute($type, |[a, b]| $to($from(a) - $from(b))),
            Arithmetic::Multiply => $decoder.compute($type, |[a, b]| $to($from(a) * $from(b))),
            Arithmetic::Divide => $decoder.compute($type, |[a, b]| $to($from(a) / $from(b))),
            Arithmetic::MultiplyAdd => {
                $decoder.compute($type, |[a, b, c]| $to($from(a).mul_add($from(b), $from(c))))
            }
        }
    };
}

fn arithmetic(decoder: &mut Decoder, form: Form, operation: Arithmetic) -> Result<Operation> {
    let (format, rounding) = (form.format, decoder.rounding("").unwrap_or(NEAREST));
    let is_plain = rounding == NEAREST && !form.flushes && !form.saturates;
    match format {
        Format::Single if is_plain => {
            on_the_host!(decoder, form.r#type, operation, single, single_bits)
        }
        Format::Double if is_plain => {
            on_the_host!(decoder, form.r#type, operation, f64::from_bits, f64::to_bits)
        }
        _ if operation == Arithmetic::MultiplyAdd => {
            form.compute(decoder, move |operands| format.compute(operation, operands, rounding))
        }
        _ => form.compute(decoder, move |[a, b]| format.compute(operation, [a, b, 0], rounding)),
    }
}

fn approximate(decoder: &mut Decoder, form: Form) -> Result<Operation> {
    let function: fn(f64) -> f64 = match decoder.name {
        "rcp" => f64::recip,
        "sqrt" => f64::sqrt,
        "rsqrt" => |value| value.sqrt().recip(),
        "sin" => f64::sin,
        "cos" => f64::cos,
        "tanh" => f64::tanh,
        "ex2" => f64::exp2,
        "lg2" => f64::log2,
        _ => return Err(decoder.unknown()),
    };
    // The `.ftz` forms for doubles read and write only the upper word.
    let format = form.format;
    let kept = if format == Format::Double && form.flushes { u64::MAX << 32 } else { u64::MAX };
    form.compute(decoder, move |[a]| format.round(function(format.value(a & kept)), NEAREST) & kept)
}

impl Form {
    /// Applies a function of single floats, to both halves if the type is a pair.
    fn compute<const N: usize>(
        self,
        decoder: &mut Decoder,
        function: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
    ) -> Result<Operation> {
        let Self { r#type, format, flushes, saturates } = self;
        if r#type.bits == format.bits() && !flushes && !saturates {
            return decoder.compute(r#type, function);
        }
        let flush = move |bits| if flushes { format.flush(bits) } else { bits };
        let finished = move |operands: [u64; N]| {
            let result = flush(function(operands.map(flush)));
            if saturates { format.saturate(result) } else { result }
        };
        decoder.compute(r#type, move |operands| {
            let low = finished(operands);
            if r#type.bits == format.bits() {
                return low;
            }
            finished(operands.map(|pair| pair >> 16)) << 16 | low & 0xffff
        })
    }
}
