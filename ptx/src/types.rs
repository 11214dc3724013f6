//! PTX's types and state spaces.

use crate::float::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Generic,
    Global,
    Constant,
    Shared,
    Local,
    Parameter,
}

impl Space {
    pub const NAMES: [(&str, Self); 6] = [
        ("global", Self::Global),
        ("const", Self::Constant),
        ("shared", Self::Shared),
        ("shared::cta", Self::Shared),
        ("local", Self::Local),
        ("param", Self::Parameter),
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(known, _)| *known == name).map(|&(_, space)| space)
    }

    pub fn name(self) -> &'static str {
        Self::NAMES.iter().find(|(_, space)| *space == self).map_or("generic", |(name, _)| name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Unsigned,
    Signed,
    /// A float, or a pair of them if the type is twice as wide as the format.
    Float(Format),
}

/// A register's bits above its type's width hold anything, so each reader extends what it reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub kind: Kind,
    pub bits: u32,
}

impl Type {
    pub const PREDICATE: Self = Self { kind: Kind::Unsigned, bits: 1 };
    pub const U32: Self = Self { kind: Kind::Unsigned, bits: 32 };
    pub const U64: Self = Self { kind: Kind::Unsigned, bits: 64 };

    pub fn named(name: &str) -> Option<Self> {
        let (kind, bits) = match name {
            "pred" => return Some(Self::PREDICATE),
            "b8" | "u8" => (Kind::Unsigned, 8),
            "b16" | "u16" => (Kind::Unsigned, 16),
            "b32" | "u32" => (Kind::Unsigned, 32),
            "b64" | "u64" => (Kind::Unsigned, 64),
            "s8" => (Kind::Signed, 8),
            "s16" => (Kind::Signed, 16),
            "s32" => (Kind::Signed, 32),
            "s64" => (Kind::Signed, 64),
            "f16" => (Kind::Float(Format::Half), 16),
            "f16x2" => (Kind::Float(Format::Half), 32),
            "bf16" => (Kind::Float(Format::Brain), 16),
            "bf16x2" => (Kind::Float(Format::Brain), 32),
            "f32" => (Kind::Float(Format::Single), 32),
            "f64" => (Kind::Float(Format::Double), 64),
            _ => return None,
        };
        Some(Self { kind, bits })
    }

    pub fn bytes(self) -> usize {
        self.bits.div_ceil(8) as usize
    }

    pub fn format(self) -> Option<Format> {
        match self.kind {
            Kind::Float(format) => Some(format),
            _ => None,
        }
    }

    pub fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    #[inline]
    pub fn mask(self) -> u64 {
        u64::MAX.wrapping_shr(64u32.wrapping_sub(self.bits))
    }

    /// The sign bit of a signed integer, and 0 for any other type.
    #[inline]
    fn sign(self) -> u64 {
        u64::from(self.is_signed()).wrapping_shl(self.bits.wrapping_sub(1))
    }

    /// A number that orders as the integer does.
    #[inline]
    pub fn rank(self, value: u64) -> u64 {
        (value & self.mask()) ^ self.sign()
    }

    /// Extends the value to 64 bits, with its sign if it has one.
    #[inline]
    pub fn extend(self, value: u64) -> u64 {
        self.rank(value).wrapping_sub(self.sign())
    }

    /// The integer that the bits stand for.
    #[inline]
    pub fn integer(self, value: u64) -> i128 {
        i128::from(self.rank(value)) - i128::from(self.sign())
    }

    /// The bits of the type's nearest integer.
    pub fn saturate(self, value: i128) -> u64 {
        let least = -i128::from(self.sign());
        value.clamp(least, least + i128::from(self.mask())) as u64
    }
}
