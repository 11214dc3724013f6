//! The operations that each of the ABI's sets of flags has.

/// Implements them for a tuple struct of one `u32`.
macro_rules! bit_set {
    ($set:ident) => {
        impl $set {
            /// The flags that C gave. Bits that have no name are kept, and mean nothing.
            pub const fn from_bits(bits: u32) -> Self {
                Self(bits)
            }

            /// The value that C takes.
            pub const fn bits(self) -> u32 {
                self.0
            }

            /// Whether all of `other` is set.
            pub const fn contains(self, other: Self) -> bool {
                self.0 & other.0 == other.0
            }
        }

        impl core::ops::BitOr for $set {
            type Output = Self;

            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        impl core::ops::BitAnd for $set {
            type Output = Self;

            fn bitand(self, other: Self) -> Self {
                Self(self.0 & other.0)
            }
        }

        impl core::ops::BitOrAssign for $set {
            fn bitor_assign(&mut self, other: Self) {
                self.0 |= other.0;
            }
        }
    };
}

pub(crate) use bit_set;
