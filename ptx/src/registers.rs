//! A warp's registers, and arithmetic on all of its lanes at once.

use crate::memory::POISON;
use std::{array, iter};

pub const LANES: usize = 32;

/// A set of a warp's lanes.
pub type Mask = u32;

#[inline]
pub fn lanes(mut mask: Mask) -> impl Iterator<Item = usize> {
    iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The lanes of `mask` that pass the test.
#[inline]
pub fn lanes_where(mask: Mask, test: impl Fn(usize) -> bool) -> Mask {
    lanes(mask).fold(0, |found, lane| found | Mask::from(test(lane)) << lane)
}

/// One register of all lanes.
#[derive(Clone)]
#[repr(C)]
pub struct Row {
    /// Whether all lanes are known to hold one value, so that one computation serves them all.
    pub is_uniform: bool,
    pub values: [u64; LANES],
}

impl Row {
    pub const UNWRITTEN: Self = Self::uniform(POISON);

    pub const fn uniform(value: u64) -> Self {
        Self { is_uniform: true, values: [value; LANES] }
    }
}

/// An index among the registers of a function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Register(pub u32);

impl Register {
    /// The local address of the function's variables and parameters.
    pub const FRAME: Self = Self(0);
    /// The top of the stack before the function was called.
    pub const CALLERS_TOP: Self = Self(1);
    pub const CARRY: Self = Self(2);
    /// Takes the results that an instruction discards.
    pub const SINK: Self = Self(3);
    /// How many registers come before those that a function declares.
    pub const RESERVED: u32 = 4;
}

#[derive(Clone, Copy)]
pub enum Source {
    Register(Register),
    /// An index among the module's constants.
    Constant(u32),
}

/// What one instruction sees: the registers of its function, and the lanes that execute it.
pub struct Frame<'a> {
    pub rows: &'a mut [Row],
    pub constants: &'a [Row],
    pub active: Mask,
    /// Whether the warp has no other lanes, so that a write may replace a whole row.
    pub is_whole: bool,
}

/// An instruction that only reads and writes registers.
pub type Computation = Box<dyn Fn(&mut Frame) + Send + Sync>;

impl Frame<'_> {
    #[inline]
    pub fn row(&self, source: Source) -> &Row {
        match source {
            Source::Register(Register(index)) => &self.rows[index as usize],
            Source::Constant(index) => &self.constants[index as usize],
        }
    }

    #[inline]
    pub fn set(&mut self, register: Register, lane: usize, value: u64) {
        let row = &mut self.rows[register.0 as usize];
        row.is_uniform = false;
        row.values[lane] = value;
    }

    #[inline]
    pub fn set_each(&mut self, register: Register, mut value: impl FnMut(usize) -> u64) {
        let row = &mut self.rows[register.0 as usize];
        row.is_uniform = false;
        lanes(self.active).for_each(|lane| row.values[lane] = value(lane));
    }

    /// Blocks reuse registers, so most of what a kernel computes from its parameters is there.
    #[inline]
    pub fn set_all(&mut self, register: Register, value: u64) {
        let row = &self.rows[register.0 as usize];
        if !row.is_uniform || row.values[0] != value {
            self.overwrite(register, value);
        }
    }

    fn overwrite(&mut self, register: Register, value: u64) {
        if self.is_whole {
            self.rows[register.0 as usize] = Row::uniform(value);
        } else {
            self.set_each(register, |_| value);
        }
    }

    /// The active lanes in which a predicate holds.
    #[inline]
    pub fn lanes_with(&self, predicate: Source) -> Mask {
        let row = self.row(predicate);
        if row.is_uniform {
            return if row.values[0] & 1 == 0 { 0 } else { self.active };
        }
        let bits = row.values.iter().enumerate().map(|(lane, &value)| (value as Mask & 1) << lane);
        self.active & bits.fold(0, |mask, bit| mask | bit)
    }
}

/// The computation that applies a function in each lane.
pub fn map<const N: usize>(
    result: Register,
    sources: [Source; N],
    function: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
) -> Computation {
    Box::new(move |frame| {
        let rows = sources.map(|source| frame.row(source));
        let in_lane = |lane: usize| function(array::from_fn(|index| rows[index].values[lane]));
        if rows.iter().all(|row| row.is_uniform) {
            frame.set_all(result, in_lane(0));
        } else if frame.active == Mask::MAX {
            let values = array::from_fn(in_lane);
            frame.rows[result.0 as usize] = Row { is_uniform: false, values };
        } else {
            for lane in lanes(frame.active) {
                let operands = array::from_fn(|index| frame.row(sources[index]).values[lane]);
                frame.set(result, lane, function(operands));
            }
        }
    })
}

/// As [`map`], for an instruction with several results. `function` also takes the index of one.
pub fn map_to_several<const N: usize>(
    results: Vec<Register>,
    sources: [Source; N],
    function: impl Fn([u64; N], usize) -> u64 + Send + Sync + 'static,
) -> Computation {
    Box::new(move |frame| {
        for lane in lanes(frame.active) {
            let operands = sources.map(|source| frame.row(source).values[lane]);
            for (index, &result) in results.iter().enumerate() {
                frame.set(result, lane, function(operands, index));
            }
        }
    })
}
