//! What depends on which thread asks: special registers, and the windows of its own memory.

use super::{coordinates, step::Step};
use crate::{
    address,
    program::{MOST_THREADS, Special, Window, WindowQuestion},
    registers::{LANES, Register, lanes},
    types::Space,
};

impl Step<'_, '_> {
    pub fn read_special(&mut self, result: Register, special: Special) {
        let (shape, first) = (self.launch.shape, self.warp.index * LANES);
        let value = match special {
            Special::Thread(axis) => {
                let position = |lane| coordinates((first + lane) as u64, shape.block)[axis];
                return self.frame().set_each(result, position);
            }
            Special::OfLane(function) => {
                return self.frame().set_each(result, |lane| function(lane as u64));
            }
            Special::BlockSize(axis) => shape.block[axis].into(),
            Special::Block(axis) => self.block.position[axis],
            Special::GridSize(axis) => shape.grid[axis].into(),
            Special::Warp => self.warp.index as u64,
            Special::ActiveMask => self.active.into(),
            Special::DynamicSharedBytes => shape.shared_bytes as u64,
        };
        self.frame().set_all(result, value);
    }

    pub fn window(&mut self, &Window { result, address, space, question }: &Window) {
        for lane in lanes(self.active) {
            let value = (self.frame().row(address.base).values[lane] & address.mask)
                .wrapping_add(address.offset);
            let answer = match question {
                WindowQuestion::ToGeneric => value.wrapping_add(self.window_of(space, lane)),
                WindowQuestion::FromGeneric => value.wrapping_sub(self.window_of(space, lane)),
                WindowQuestion::IsInside => (self.space_of(value) == Some(space)).into(),
            };
            self.frame().set(result, lane, answer);
        }
    }

    /// As [`address::space_of`], and tells constant memory from global.
    fn space_of(&mut self, address: u64) -> Option<Space> {
        let space = address::space_of(address)?;
        let is_constant = space == Space::Global
            && self.launch.memory.find(address, 1).is_ok_and(|found| found.is_constant());
        Some(if is_constant { Space::Constant } else { space })
    }

    #[inline]
    pub fn window_of(&self, space: Space, lane: usize) -> u64 {
        let thread =
            self.block.number.wrapping_mul(MOST_THREADS.into()) + self.thread(lane).0 as u64;
        address::window(space, if space == Space::Local { thread } else { self.block.number })
    }
}
