//! Who last wrote and read each place.

use super::order::Time;
use crate::program::{Ordering, Pc};
use rustc_hash::FxHashMap;
use std::iter;

const PAGE_BYTES: u64 = 512;

/// Among which threads an access is atomic.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strength {
    Weak,
    InBlock,
    InDevice,
}

impl Strength {
    #[inline]
    pub fn of(ordering: Option<Ordering>) -> Self {
        match ordering {
            None => Self::Weak,
            Some(Ordering { is_for_block: true, .. }) => Self::InBlock,
            Some(_) => Self::InDevice,
        }
    }
}

/// An access. From the top: the epoch in 32 bits, the instruction in 24, [`REPEATED`], the strength
/// in 2, and the lane in 5. The epoch 0 stands for no access.
#[derive(Clone, Copy, Default)]
pub struct Record(u64);

/// Marks a write whose value an unordered thread has stored again.
const REPEATED: u64 = 1 << 7;

impl Record {
    /// The access of lane 0.
    pub fn new(epoch: Time, pc: Pc, strength: Strength) -> Self {
        Self(u64::from(epoch) << 32 | u64::from(pc << 8) | (strength as u64) << 5)
    }

    #[inline]
    pub fn in_lane(self, lane: usize) -> Self {
        Self(self.0 | lane as u64)
    }

    #[inline]
    pub fn epoch(self) -> Time {
        (self.0 >> 32) as Time
    }

    #[inline]
    pub fn lane(self) -> usize {
        self.0 as usize % 32
    }

    #[inline]
    pub fn pc(self) -> Pc {
        self.0 as Pc >> 8
    }

    #[inline]
    pub fn strength(self) -> Strength {
        match self.0 >> 5 & 3 {
            0 => Strength::Weak,
            1 => Strength::InBlock,
            _ => Strength::InDevice,
        }
    }

    /// Whether one thread made both in one epoch, which is the quickest way to be ordered.
    #[inline]
    pub fn is_beside(self, other: Self) -> bool {
        (self.0 ^ other.0) & (u64::MAX << 32 | 31) == 0
    }

    #[inline]
    pub fn is_repeated(self) -> bool {
        self.0 & REPEATED != 0
    }

    pub fn mark_repeated(&mut self) {
        self.0 |= REPEATED;
    }
}

#[derive(Clone, Copy, Default)]
pub struct Cell {
    pub write: Record,
    pub latest_read: Record,
    /// A read by another thread than the latest.
    pub older_read: Record,
}

/// A cell is as large as the smallest access to its page, so an array has one for each element.
struct Page {
    cell_shift: u32,
    cells: Vec<Cell>,
}

#[derive(Default)]
pub struct Shadow(FxHashMap<u64, Page>);

/// A page, for aligned accesses of one size.
pub struct PageView<'a> {
    number: u64,
    cells: &'a mut [Cell],
    cell_shift: u32,
    cells_per_access: usize,
}

impl Shadow {
    /// The page of an address, with cells that suit accesses of 1, 2, 4 or 8 bytes.
    #[inline]
    pub fn page(&mut self, address: u64, bytes: usize) -> PageView<'_> {
        let (number, cell_shift) = (address / PAGE_BYTES, bytes.trailing_zeros());
        let page = self.0.entry(number).or_insert_with(|| Page {
            cell_shift,
            cells: vec![Cell::default(); PAGE_BYTES as usize >> cell_shift],
        });
        if cell_shift < page.cell_shift {
            page.refine(cell_shift);
        }
        let Page { cell_shift, ref mut cells } = *page;
        PageView { number, cells, cell_shift, cells_per_access: bytes >> cell_shift }
    }
}

impl PageView<'_> {
    #[inline]
    pub fn holds(&self, address: u64) -> bool {
        address / PAGE_BYTES == self.number
    }

    #[inline]
    pub fn cells(&mut self, address: u64) -> &mut [Cell] {
        &mut self.cells[(address % PAGE_BYTES) as usize >> self.cell_shift..]
            [..self.cells_per_access]
    }
}

impl Page {
    #[cold]
    fn refine(&mut self, cell_shift: u32) {
        let parts = 1 << (self.cell_shift - cell_shift);
        self.cells = self.cells.iter().flat_map(|&cell| iter::repeat_n(cell, parts)).collect();
        self.cell_shift = cell_shift;
    }
}
