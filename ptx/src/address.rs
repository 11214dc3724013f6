//! How generic addresses are laid out.
//!
//! The top four bits name a window. In the windows of shared and local memory, the next 28 name the
//! block or thread that owns the memory, and the low 32 are the address in its own space. No such
//! address is canonical on the host, so the host faults if it follows one.

use crate::types::Space;

const GLOBAL: u64 = 1;
const SHARED: u64 = 2;
const LOCAL: u64 = 3;
const PARAMETER: u64 = 4;
const FUNCTION: u64 = 5;
const WINDOW_SHIFT: u32 = 60;
const OWNER_MASK: u64 = (1 << 28) - 1;

/// Where allocations start. The offset keeps an address just before the first one in the window.
pub const FIRST_GLOBAL: u64 = GLOBAL << WINDOW_SHIFT | 1 << 40;
/// The local address of the bottom of a thread's stack, which is not 0 so that null faults.
pub const STACK_BOTTOM: u64 = 1 << 20;
/// Each shared variable has addresses of its own, so that an overrun does not reach the next.
const SHARED_VARIABLE_SHIFT: u32 = 17;
pub const MOST_SHARED_VARIABLES: usize = (1 << (32 - SHARED_VARIABLE_SHIFT)) - 1;

/// What is added to an address of the space to make it generic, for the given block or thread.
#[inline]
pub fn window(space: Space, owner: u64) -> u64 {
    match space {
        Space::Generic | Space::Global | Space::Constant => 0,
        Space::Shared => SHARED << WINDOW_SHIFT | (owner & OWNER_MASK) << 32,
        Space::Local => LOCAL << WINDOW_SHIFT | (owner & OWNER_MASK) << 32,
        Space::Parameter => PARAMETER << WINDOW_SHIFT,
    }
}

/// The space in whose window a generic address lies. Constants lie in that of global memory.
#[inline]
pub fn space_of(address: u64) -> Option<Space> {
    match address >> WINDOW_SHIFT {
        GLOBAL => Some(Space::Global),
        SHARED => Some(Space::Shared),
        LOCAL => Some(Space::Local),
        PARAMETER => Some(Space::Parameter),
        _ => None,
    }
}

pub fn of_shared_variable(index: usize) -> u64 {
    (index as u64 + 1) << SHARED_VARIABLE_SHIFT
}

/// The variable that a shared address is in, and the offset there.
#[inline]
pub fn shared_variable(address: u32) -> (usize, usize) {
    let index = (address as usize >> SHARED_VARIABLE_SHIFT).wrapping_sub(1);
    (index, address as usize % (1 << SHARED_VARIABLE_SHIFT))
}

pub fn of_function(index: usize) -> u64 {
    FUNCTION << WINDOW_SHIFT | index as u64
}

/// The index of the function at an address, which is out of range if there is none.
pub fn function(address: u64) -> usize {
    address.wrapping_sub(of_function(0)) as usize
}
