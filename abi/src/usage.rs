//! What code does with managed memory.

use crate::bit_set::bit_set;

/// How code uses a range of managed memory, with the values of the header's `MACC_USE_` flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage(u32);

impl Usage {
    /// It needs only an address.
    pub const NONE: Self = Self(0);
    /// It needs the present values.
    pub const READ: Self = Self(1 << 0);
    /// It changes values. Without [`Self::READ`], it overwrites the whole range.
    pub const WRITE: Self = Self(1 << 1);
    /// From now on, code that does not announce its accesses may reach the memory.
    pub const ESCAPE: Self = Self(1 << 2);
    /// The function returns the memory. Of a new allocation, it says that the function may.
    pub const RETURN: Self = Self(1 << 3);
    /// A data clause that is not managed names the memory.
    pub const CLAUSE: Self = Self(1 << 4);
    /// The memory is about to be freed.
    pub const FREE: Self = Self(1 << 5);
    /// The memory has just been allocated, and holds no values yet.
    pub const NEW: Self = Self(1 << 6);
    /// The new memory lasts until the frame ends.
    pub const STACK: Self = Self(1 << 7);
    /// The memory cannot be written.
    pub const CONSTANT: Self = Self(1 << 8);
}

bit_set!(Usage);
