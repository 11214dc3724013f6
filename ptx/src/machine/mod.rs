//! Runs one launch: a grid of blocks, a block of warps, and a warp of lanes in step.
//!
//! Blocks run one after another in a seeded order. Another block starts beside them only while all
//! that have started are spinning, so a kernel in which blocks wait for each other still ends.
//! Nothing here knows of streams or of the driver's calls.

mod access;
mod block;
mod calls;
mod collectives;
mod identity;
mod moves;
mod regions;
mod stack;
mod step;
mod warp;

use crate::{
    Counts, Result, Settings, Status,
    memory::Memory,
    program::{Kernel, Pc, Program},
    races::{Detector, Thread},
};
use block::Block;
use fastrand::Rng;
use std::collections::VecDeque;

/// How many blocks may have started and not ended. A GPU has such a limit too.
const MOST_RESIDENT_BLOCKS: usize = 128;
/// After so many polls of memory that no thread has changed, the launch is taken to hang.
const MOST_IDLE_POLLS: u64 = 1 << 23;

/// The size of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// The blocks along x, y and z.
    pub grid: [u32; 3],
    /// The threads of a block along x, y and z.
    pub block: [u32; 3],
    /// The bytes of dynamic shared memory.
    pub shared_bytes: usize,
}

impl Shape {
    /// A launch of one dimension.
    pub fn new(blocks: u32, threads: u32) -> Self {
        Self { grid: [blocks, 1, 1], block: [threads, 1, 1], shared_bytes: 0 }
    }

    pub(crate) fn blocks(&self) -> u64 {
        self.grid.map(u64::from).into_iter().fold(1, u64::saturating_mul)
    }

    pub(crate) fn threads(&self) -> u64 {
        self.block.map(u64::from).into_iter().fold(1, u64::saturating_mul)
    }
}

/// The position along x, y and z of the block or thread with a number.
fn coordinates(number: u64, sizes: [u32; 3]) -> [u64; 3] {
    match sizes.map(u64::from) {
        [_, 1, 1] => [number, 0, 0],
        [x, y, _] => [number % x, number / x % y, number / x / y],
    }
}

struct Launch<'a> {
    program: &'a Program,
    kernel: &'a Kernel,
    shape: Shape,
    /// The kernel's parameters, kept as all memory is.
    arguments: Vec<u8>,
    memory: &'a mut Memory,
    detector: Option<Detector>,
    random: Rng,
    counts: Counts,
    /// Sectors take time to count, and only a log shows them.
    counts_sectors: bool,
    /// The polls since a thread last started, changed memory or ended.
    idle_polls: u64,
}

pub fn run(
    program: &Program,
    kernel: &Kernel,
    shape: Shape,
    arguments: &[u8],
    memory: &mut Memory,
    settings: &Settings,
) -> Result<Counts> {
    let mut launch = Launch {
        program,
        kernel,
        shape,
        arguments: vec![0; arguments.len()],
        memory,
        detector: settings.finds_races.then(Detector::default),
        random: Rng::with_seed(settings.seed),
        counts: Counts { blocks: shape.blocks(), threads: shape.threads(), ..Counts::default() },
        counts_sectors: settings.log.is_some(),
        idle_polls: 0,
    };
    crate::memory::transfer(&mut launch.arguments, arguments);
    launch.run_blocks().map_err(|failure| failure.at(format!("kernel `{}`", kernel.name)))?;
    Ok(launch.counts)
}

impl Launch<'_> {
    fn run_blocks(&mut self) -> Result {
        let mut numbers = shuffled(self.shape.blocks(), &mut self.random);
        let (mut resident, mut spare) = (VecDeque::new(), vec![]);
        // How many of the resident blocks have been found spinning, one after another.
        let mut spinning = 0;
        loop {
            if spinning >= resident.len()
                && resident.len() < MOST_RESIDENT_BLOCKS
                && let Some(number) = numbers.next()
            {
                let mut block: Box<Block> = spare.pop().unwrap_or_default();
                block.start(self, number);
                resident.push_front(block);
                (spinning, self.idle_polls) = (0, 0);
            }
            let Some(mut block) = resident.pop_front() else { return Ok(()) };
            if block.run(self)? {
                spare.push(block);
                spinning = 0;
            } else {
                resident.push_back(block);
                spinning += 1;
            }
        }
    }

    /// Notes that a warp has looked at memory and left it as it was.
    fn poll(&mut self) -> Result {
        self.idle_polls += 1;
        if self.idle_polls > MOST_IDLE_POLLS {
            return Err(
                Status::Timeout.because("it waits for a store that no running thread makes")
            );
        }
        Ok(())
    }

    /// Names a thread and an instruction, for a message.
    fn describe(&self, block: u64, thread: Thread, pc: Pc) -> String {
        let name = |number, sizes: [u32; 3]| match (coordinates(number, sizes), sizes) {
            ([x, ..], [_, 1, 1]) => x.to_string(),
            ([x, y, z], _) => format!("({x}, {y}, {z})"),
        };
        let (thread, block) =
            (name(thread.0 as u64, self.shape.block), name(block, self.shape.grid));
        format!("thread {thread} of block {block}, in {}", self.program.describe(pc))
    }
}

/// Each number below `count` once. A stride that is prime to the count needs no table.
fn shuffled(count: u64, random: &mut Rng) -> impl Iterator<Item = u64> + use<> {
    let mut strides = std::iter::repeat_with(|| random.u64(1..=count));
    let stride =
        strides.find(|&stride| greatest_divisor(stride, count) == 1).expect("it has no end");
    let mut number = random.u64(..count);
    (0..count).map(move |_| {
        number = (number + stride) % count;
        number
    })
}

fn greatest_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_divisor(b, a % b) }
}
