//! Arithmetic on the bits of floats, in each format and with each rounding.

use rustc_apfloat::{
    Float, FloatConvert, Round,
    ieee::{BFloat, Double, Half, Single},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Half,
    Brain,
    Single,
    Double,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    MultiplyAdd,
}

pub const NEAREST: Round = Round::NearestTiesToEven;

/// Evaluates the expression with `$soft` as the software float of the format.
macro_rules! in_software {
    ($format:expr, $soft:ident => $body:expr) => {
        in_software!($format, $soft => $body; Half Half, Brain BFloat, Single Single, Double Double)
    };
    ($format:expr, $soft:ident => $body:expr; $($variant:ident $type:ty),*) => {
        match $format {
            $(Format::$variant => {
                type $soft = $type;
                $body
            })*
        }
    };
}

#[inline]
pub fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

/// A GPU has one NaN for results of single precision.
#[inline]
pub fn single_bits(value: f32) -> u64 {
    if value.is_nan() { Format::Single.nan() } else { value.to_bits().into() }
}

impl Format {
    #[inline]
    pub fn bits(self) -> u32 {
        match self {
            Self::Half | Self::Brain => 16,
            Self::Single => 32,
            Self::Double => 64,
        }
    }

    #[inline]
    pub fn sign(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// The canonical NaN, which is also the mask of all bits but the sign.
    #[inline]
    pub fn nan(self) -> u64 {
        self.sign() - 1
    }

    /// The value of the bits, which an `f64` always holds exactly.
    #[inline]
    pub fn value(self, bits: u64) -> f64 {
        match self {
            Self::Double => f64::from_bits(bits),
            Self::Single => single(bits).into(),
            Self::Brain => single(bits << 16).into(),
            Self::Half => widen_half(bits as u16),
        }
    }

    pub fn round(self, value: f64, rounding: Round) -> u64 {
        match self {
            Self::Double => value.to_bits(),
            _ if value.is_nan() => self.nan(),
            Self::Single if rounding == NEAREST => single_bits(value as f32),
            _ => in_software!(self, Soft => {
                let wide = Double::from_bits(value.to_bits().into());
                let narrow: Soft = wide.convert_r(rounding, &mut false).value;
                narrow.to_bits() as u64
            }),
        }
    }

    pub fn round_integer(self, value: i128, rounding: Round) -> u64 {
        match i64::try_from(value) {
            Ok(exact) if exact.unsigned_abs() < 1 << 53 => self.round(exact as f64, rounding),
            _ => {
                in_software!(self, Soft => {
                    Soft::from_i128_r(value, rounding).value.to_bits() as u64
                })
            }
        }
    }

    /// Replaces a subnormal number with the zero of its sign.
    pub fn flush(self, bits: u64) -> u64 {
        let precision = in_software!(self, Soft => Soft::PRECISION);
        if (bits & self.nan()) >> (precision - 1) == 0 { bits & self.sign() } else { bits }
    }

    /// Clamps to the range from 0 to 1, in which a NaN is 0.
    pub fn saturate(self, bits: u64) -> u64 {
        let value = self.value(bits);
        if value > 0.0 { self.round(value.min(1.0), NEAREST) } else { 0 }
    }

    pub fn compute(self, operation: Arithmetic, operands: [u64; 3], rounding: Round) -> u64 {
        let mask = self.sign() | self.nan();
        in_software!(self, Soft => {
            let [a, b, c] = operands.map(|bits| Soft::from_bits((bits & mask).into()));
            let result = match operation {
                Arithmetic::Add => a.add_r(b, rounding),
                Arithmetic::Subtract => a.sub_r(b, rounding),
                Arithmetic::Multiply => a.mul_r(b, rounding),
                Arithmetic::Divide => a.div_r(b, rounding),
                Arithmetic::MultiplyAdd => a.mul_add_r(b, c, rounding),
            };
            if result.value.is_nan() { self.nan() } else { result.value.to_bits() as u64 }
        })
    }

    pub fn square_root(self, bits: u64, rounding: Round) -> u64 {
        let value = self.value(bits);
        let nearest = self.round(value.sqrt(), NEAREST);
        // Scaling keeps the error of the square of a tiny root from vanishing.
        let scale = if value < 1.0 { 2f64.powi(256) } else { 1.0 };
        let root = self.value(nearest) * scale;
        let excess = root.mul_add(root, -value * scale * scale);
        match rounding {
            Round::TowardPositive if excess < 0.0 => nearest + 1,
            Round::TowardZero | Round::TowardNegative if excess > 0.0 => nearest - 1,
            _ => nearest,
        }
    }

    /// The lesser or greater of two floats. A number beats a NaN, and -0 is less than +0.
    pub fn extreme(self, a: u64, b: u64, wants_greater: bool) -> u64 {
        let (x, y) = (self.value(a), self.value(b));
        match (x.is_nan(), y.is_nan()) {
            (true, true) => self.nan(),
            (true, false) => b,
            (false, false) if x.total_cmp(&y).is_lt() == wants_greater => b,
            (false, _) => a,
        }
    }
}

fn widen_half(bits: u16) -> f64 {
    let wide: Double = Half::from_bits(bits.into()).convert(&mut false).value;
    f64::from_bits(wide.to_bits() as u64)
}

pub fn round_to_integer(value: f64, rounding: Round) -> f64 {
    match rounding {
        Round::NearestTiesToEven => value.round_ties_even(),
        Round::NearestTiesToAway => value.round(),
        Round::TowardZero => value.trunc(),
        Round::TowardNegative => value.floor(),
        Round::TowardPositive => value.ceil(),
    }
}
