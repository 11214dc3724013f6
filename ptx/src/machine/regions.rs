//! Finds the memory that an address is in, and faults if an instruction may not use it.
//!
//! The lanes of a request nearly always lie in one allocation or variable. So one lane is checked
//! in full, and the others only against the bounds that this gives.

use super::step::Step;
use crate::{
    Failure, Result, Status, address,
    program::{Access, Action, DYNAMIC_SHARED},
    types::Space,
};
use std::ops::Range;

/// An allocation, a shared variable, the kernel's parameters, or a thread's stack.
pub struct Region {
    /// Constants count as global memory here.
    pub space: Space,
    /// Its generic addresses.
    pub addresses: Range<u64>,
    /// Where a shared variable starts in the block's memory.
    pub offset: usize,
}

impl Step<'_, '_> {
    /// The region that holds all that a lane accesses at a generic address.
    pub fn region(&mut self, access: &Access, lane: usize, address: u64) -> Result<Region> {
        let space = self.check_space(access, lane, address)?;
        if !address.is_multiple_of(access.bytes() as u64) {
            return Err(Status::MisalignedAddress.because("misaligned"));
        }
        let (start, bytes) = match space {
            Space::Local => {
                let stack = &self.warp.stacks[lane];
                stack.check(u64::from(address as u32), access.bytes())?;
                (self.window_of(space, lane) + address::STACK_BOTTOM, 0..stack.size())
            }
            Space::Shared => self.shared_variable(address),
            Space::Parameter => (self.window_of(space, lane), 0..self.launch.arguments.len()),
            _ => {
                let allocation = self.launch.memory.find(address, access.bytes())?;
                check_constant(access, allocation.is_constant())?;
                (allocation.start, 0..allocation.bytes.len())
            }
        };
        let addresses = start..start + bytes.len() as u64;
        if address + access.bytes() as u64 > addresses.end {
            return Err(Status::IllegalAddress.because(match space {
                Space::Shared => "outside the block's shared variables",
                _ => "past the kernel's parameters",
            }));
        }
        Ok(Region { space, addresses, offset: bytes.start })
    }

    /// The address of the shared variable that an address is in, and its bytes in the block.
    fn shared_variable(&self, address: u64) -> (u64, Range<usize>) {
        let (kernel, (variable, offset)) =
            (self.launch.kernel, address::shared_variable(address as u32));
        let bytes = match variable {
            DYNAMIC_SHARED => kernel.shared_bytes..self.block.shared.len(),
            _ => kernel.shared.get(variable).cloned().unwrap_or_default(),
        };
        (address - offset as u64, bytes)
    }

    /// The space of a generic address, if this thread's instruction may use that.
    fn check_space(&self, access: &Access, lane: usize, address: u64) -> Result<Space> {
        let expected = if access.space == Space::Constant { Space::Global } else { access.space };
        let space =
            address::space_of(address).filter(|&space| [space, Space::Generic].contains(&expected));
        let space = space.ok_or_else(|| self.stray(access, lane, address))?;
        let is_foreign = || (address ^ self.window_of(space, lane)) >> 32 != 0;
        let (illegal, wrong_space) = (Status::IllegalAddress, Status::InvalidAddressSpace);
        Err(match (space, &access.action) {
            (Space::Local, _) if is_foreign() => illegal.because("another thread's local memory"),
            (Space::Shared, _) if is_foreign() => illegal.because("another block's shared memory"),
            (Space::Local, Action::Atomic(..)) => wrong_space.because("an atomic on local memory"),
            (Space::Parameter, Action::Store(_) | Action::Atomic(..)) => {
                wrong_space.because("a store to a kernel's parameter")
            }
            _ => return Ok(space),
        })
    }

    /// Explains an address that is not in the instruction's space.
    #[cold]
    fn stray(&self, access: &Access, lane: usize, address: u64) -> Failure {
        let given = address.wrapping_sub(self.window_of(access.space, lane));
        // The address may be generic where it should not be, or `cvta` took one of another space.
        let Some(space) = address::space_of(given).or(address::space_of(address)) else {
            return self.launch.memory.explain(address);
        };
        let (actual, used) = (space.name(), access.space.name());
        Status::InvalidAddressSpace
            .because(format!("a generic address of {actual} memory, used as a {used} address"))
    }
}

fn check_constant(access: &Access, is_constant: bool) -> Result {
    Err(Status::InvalidAddressSpace.because(match (is_constant, access.space, &access.action) {
        (false, Space::Constant, _) => "global memory, used as constant memory",
        (true, _, Action::Store(_) | Action::Atomic(..)) => "a store to constant memory",
        (true, Space::Global, _) => "constant memory, used as global memory",
        _ => return Ok(()),
    }))
}
