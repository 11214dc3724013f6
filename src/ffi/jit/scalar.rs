//! Rust's numbers as arguments and results.

use super::{Argument, Data, Element, argument::Extents, sealed::Sealed};
use melior::ir::{Type, TypeLike, r#type::IntegerType};

/// What a Rust number is to MLIR.
#[derive(Clone, Copy, Debug)]
pub struct Kind {
    pub name: &'static str,
    class: Class,
    pub bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    Float,
    Signed,
    Unsigned,
    Signless,
    Index,
    Boolean,
    /// A signless integer that may have been an `index`.
    Word,
    Any,
}

impl Kind {
    /// The elements of a memref whose type is lost.
    pub const ANY: Self = Self { name: "", class: Class::Any, bytes: 0 };

    /// Also accepts what an `index` does, if this is a signless integer of that size.
    pub fn or_index(self) -> Self {
        let is_word = self.class == Class::Signless && self.bytes == size_of::<usize>();
        Self { class: if is_word { Class::Word } else { self.class }, ..self }
    }

    pub fn of(r#type: Type<'_>) -> Option<Self> {
        let (class, bytes) = match IntegerType::try_from(r#type) {
            Ok(integer) => match (integer.width(), integer.width() as usize / 8) {
                (1, _) => (Class::Boolean, 1),
                (8 | 16 | 32 | 64, bytes) if integer.is_signed() => (Class::Signed, bytes),
                (8 | 16 | 32 | 64, bytes) if integer.is_unsigned() => (Class::Unsigned, bytes),
                (8 | 16 | 32 | 64, bytes) => (Class::Signless, bytes),
                _ => return None,
            },
            Err(_) if r#type.is_index() => (Class::Index, size_of::<usize>()),
            Err(_) if r#type.is_f32() => (Class::Float, 4),
            Err(_) if r#type.is_f64() => (Class::Float, 8),
            Err(_) => return None,
        };
        Some(Self { name: "", class, bytes })
    }

    /// Whether a Rust number can stand for this, which is MLIR's.
    pub fn accepts(self, given: Self) -> bool {
        let is_integer = matches!(given.class, Class::Signed | Class::Unsigned);
        let fits = match self.class {
            Class::Any => return true,
            Class::Signless => is_integer,
            Class::Word => is_integer || given.class == Class::Index,
            class => class == given.class,
        };
        fits && self.bytes == given.bytes
    }
}

/// A number or a `bool`.
pub trait Scalar: Element + Copy {
    #[doc(hidden)]
    fn from_bytes(bytes: &[u8]) -> Self;
}

macro_rules! scalars {
    ($($class:ident: $($type:ty),*;)*) => {$($(
        impl Sealed for $type {}

        impl Data for $type {
            const KIND: Kind =
                Kind { name: stringify!($type), class: Class::$class, bytes: size_of::<Self>() };

            fn extents(&self) -> Extents {
                Extents::new()
            }
        }

        impl Element for $type {
            fn fixed_extents() -> Extents {
                Extents::new()
            }
        }

        impl Scalar for $type {
            scalars!(@from_bytes $class);
        }

        impl From<$type> for Argument<'_> {
            fn from(value: $type) -> Self {
                let mut word = 0_u64;
                // SAFETY: no scalar is larger or more aligned than the word, and none has padding.
                unsafe { (&raw mut word).cast::<$type>().write(value) };
                Self::scalar(<$type>::KIND, word)
            }
        }
    )*)*};
    // LLVM leaves the other bits of an `i1`'s byte open.
    (@from_bytes Boolean) => {
        #[inline]
        fn from_bytes(bytes: &[u8]) -> Self {
            bytes[0] & 1 == 1
        }
    };
    (@from_bytes $class:ident) => {
        #[inline]
        fn from_bytes(bytes: &[u8]) -> Self {
            Self::from_ne_bytes(*bytes.first_chunk().expect("each result has a word"))
        }
    };
}

scalars! {
    Float: f32, f64;
    Signed: i8, i16, i32, i64;
    Unsigned: u8, u16, u32, u64;
    Index: usize, isize;
    Boolean: bool;
}
