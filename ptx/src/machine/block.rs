//! A block: takes turns among its warps, and lets them through barriers.

use super::{
    Launch, coordinates,
    step::Step,
    warp::{Path, State, Warp},
};
use crate::{
    Result, Status,
    program::{Barrier, Operation, Pc},
    races::{BlockHistory, Thread},
    registers::{LANES, Mask, lanes},
};

/// A warp's turn lasts for a random number of instructions, up to this.
const LONGEST_TURN: u64 = 2000;
/// After so many polls with no change to memory between them, the block makes way for another.
const MOST_POLLS: u64 = 1024;
const BARRIERS: u32 = 16;

#[derive(Default)]
pub struct Block {
    common: Common,
    warps: Vec<Warp>,
    /// The indices of the warps that can run.
    ready: Vec<usize>,
}

/// What the warps of a block share.
#[derive(Default)]
pub struct Common {
    pub number: u64,
    pub position: [u64; 3],
    pub shared: Vec<u8>,
    pub history: BlockHistory,
    /// How many threads have brought a true predicate to the barrier, and how many have come.
    pub tally: (u32, u32),
}

impl Block {
    /// Makes this the block of a number. It keeps its buffers from the block that it was before.
    pub fn start(&mut self, launch: &Launch, number: u64) {
        let threads = launch.shape.threads() as usize;
        self.warps.resize_with(threads.div_ceil(LANES), Warp::default);
        for (index, warp) in self.warps.iter_mut().enumerate() {
            let existing = Mask::MAX >> LANES.saturating_sub(threads - index * LANES);
            warp.start(launch, index, existing);
        }
        let common = &mut self.common;
        (common.number, common.position) = (number, coordinates(number, launch.shape.grid));
        common.shared.clear();
        common.shared.resize(launch.kernel.shared_bytes + launch.shape.shared_bytes, 0);
        if let Some(detector) = &launch.detector {
            detector.start_block(&mut common.history, number, self.warps.len());
        }
        self.ready.extend(0..self.warps.len());
    }

    /// Runs until the block ends or only spins, and returns whether it has ended.
    pub fn run(&mut self, launch: &mut Launch) -> Result<bool> {
        let mut first_poll = launch.idle_polls;
        while launch.idle_polls < first_poll + MOST_POLLS {
            if self.ready.is_empty() {
                if self.warps.iter().all(|warp| warp.live == 0) {
                    return Ok(true);
                }
                self.pass_barrier(launch)?;
            }
            let choice = launch.random.usize(..self.ready.len());
            let (warp, length) =
                (&mut self.warps[self.ready[choice]], launch.random.u64(1..=LONGEST_TURN));
            if !Step::take_turn(launch, &mut self.common, warp, length)? {
                self.ready.swap_remove(choice);
            }
            first_poll = first_poll.min(launch.idle_polls);
        }
        Ok(false)
    }

    /// No warp can run, so each thread that has not ended must be at one barrier.
    fn pass_barrier(&mut self, launch: &mut Launch) -> Result {
        self.check_arrivals(launch)?;
        let (ayes, all) = std::mem::take(&mut self.common.tally);
        for warp in self.warps.iter_mut().filter(|warp| warp.live != 0) {
            for mut path in std::mem::take(&mut warp.paths) {
                if let Some((result, _, tally)) = barrier_at(launch, path.pc).reduction {
                    warp.frame(launch.program, &path, path.lanes).set_all(result, tally(ayes, all));
                }
                path.resume(launch.program);
                warp.add(path);
            }
            self.ready.push(warp.index);
        }
        launch.counts.barriers += 1;
        if let Some(detector) = &launch.detector {
            detector.barrier(&mut self.common.history);
        }
        Ok(())
    }

    fn check_arrivals(&self, launch: &Launch) -> Result {
        let paths = self
            .warps
            .iter()
            .flat_map(|warp| warp.paths.iter().map(move |path| (warp.index, path)));
        let first = paths.clone().next().expect("some thread has not ended");
        let describe = |(warp, path): (usize, &Path)| {
            let lane = lanes(path.lanes).next().expect("a path has lanes");
            launch.describe(self.common.number, Thread::new(warp, lane), path.pc)
        };
        if let Some(stuck) = paths.clone().find(|(_, path)| path.state == State::AtCollective) {
            let text = "deadlock: some lanes of its mask never join it";
            return Err(Status::Timeout.because(text).at(describe(stuck)));
        }
        for other @ (_, path) in paths {
            let is_aligned = |pc| barrier_at(launch, pc).is_aligned;
            let failure = match path.state {
                State::AtBarrier(BARRIERS..) => {
                    Status::IllegalInstruction.because("a block has 16 barriers")
                }
                state if state != first.1.state => Status::Timeout
                    .because(format!("deadlock: another barrier holds {}", describe(first))),
                _ if path.pc != first.1.pc && (is_aligned(path.pc) || is_aligned(first.1.pc)) => {
                    let text = format!("divergent barrier: it meets {}", describe(first));
                    Status::IllegalInstruction.because(text)
                }
                _ => continue,
            };
            return Err(failure.at(describe(other)));
        }
        Ok(())
    }
}

fn barrier_at<'a>(launch: &Launch<'a>, pc: Pc) -> &'a Barrier {
    match &launch.program.code[pc as usize].operation {
        Operation::Barrier(barrier) => barrier,
        _ => unreachable!("a path that waits for a barrier is at one"),
    }
}
