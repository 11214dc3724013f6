//! Who last wrote and read each place.

use super::order::Time;
use crate::program::{Ordering, Pc};
use rustc_hash::FxHashMap;
use std::iter;

const PAGE_BYTES: u64 = 512;

/// Among which threads an access is atomic.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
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

/// An access, in 8 bytes. The epoch 0 stands for none.
#[derive(Clone, Copy, Default)]
pub struct Record {
    pub epoch: Time,
    /// From the top: the instruction in 24 bits, [`REPEATED`], the strength in 2, the lane in 5.
    packed: u32,
}

/// Marks a write whose value an unordered thread has stored again.
const REPEATED: u32 = 1 << 7;

impl Record {
    #[inline]
    pub fn new(epoch: Time, lane: usize, pc: Pc, strength: Strength) -> Self {
        Self { epoch, packed: pc << 8 | (strength as u32) << 5 | lane as u32 }
    }

    #[inline]
    pub fn lane(self) -> usize {
        self.packed as usize % 32
    }

    #[inline]
    pub fn pc(self) -> Pc {
        self.packed >> 8
    }

    #[inline]
    pub fn strength(self) -> Strength {
        match self.packed >> 5 & 3 {
            0 => Strength::Weak,
            1 => Strength::InBlock,
            _ => Strength::InDevice,
        }
    }

    /// Whether one thread made both in one epoch, which is the quickest way to be ordered.
    #[inline]
    pub fn is_beside(self, other: Self) -> bool {
        self.epoch == other.epoch && self.lane() == other.lane()
    }

    #[inline]
    pub fn is_repeated(self) -> bool {
        self.packed & REPEATED != 0
    }

    pub fn mark_repeated(&mut self) {
        self.packed |= REPEATED;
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
pub struct Shadow {
    pages: Vec<Page>,
    indices: FxHashMap<u64, usize>,
    /// The number and the index of the page that was last used.
    recent: Option<(u64, usize)>,
}

impl Shadow {
    /// The cells of an aligned access of 1, 2, 4 or 8 bytes, and the bytes that each stands for.
    #[inline]
    pub fn cells(&mut self, address: u64, bytes: usize) -> (&mut [Cell], u32) {
        let (number, shift) = (address / PAGE_BYTES, bytes.trailing_zeros());
        let index = match self.recent {
            Some((recent, index)) if recent == number => index,
            _ => self.find(number, shift),
        };
        let page = &mut self.pages[index];
        if shift < page.cell_shift {
            page.refine(shift);
        }
        let first = (address % PAGE_BYTES) as usize >> page.cell_shift;
        (&mut page.cells[first..][..bytes >> page.cell_shift], 1 << page.cell_shift)
    }

    fn find(&mut self, number: u64, cell_shift: u32) -> usize {
        let index = *self.indices.entry(number).or_insert_with(|| {
            let cells = vec![Cell::default(); PAGE_BYTES as usize >> cell_shift];
            self.pages.push(Page { cell_shift, cells });
            self.pages.len() - 1
        });
        self.recent = Some((number, index));
        index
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
