//! Executes a warp's instructions.

use super::{
    Launch,
    block::Common,
    warp::{Path, State, Warp},
};
use crate::{
    Failure, Result, Status, memory,
    program::{Barrier, Instruction, Operation, Ordering, Pc, Predicate},
    races::Thread,
    registers::{Frame, Mask, Source, lanes, lanes_where},
};

/// A running path, with all that its instructions can reach.
pub struct Step<'s, 'a> {
    pub launch: &'s mut Launch<'a>,
    pub block: &'s mut Common,
    pub warp: &'s mut Warp,
    pub path: Path,
    /// The lanes of the path whose guard lets them execute this instruction.
    pub active: Mask,
    /// The rank at which the path makes way, which is 0 once the warp's other paths have changed.
    limit: u32,
}

impl<'s, 'a> Step<'s, 'a> {
    /// Runs a warp for at most `length` instructions, and returns whether it may have more to do
    /// before the block passes a barrier.
    pub fn take_turn(
        launch: &'s mut Launch<'a>,
        block: &'s mut Common,
        warp: &'s mut Warp,
        length: u64,
    ) -> Result<bool> {
        let end = launch.counts.instructions + length;
        while launch.counts.instructions < end {
            let Some((path, limit)) = warp.next_path(launch.program) else {
                return Ok(warp.wake());
            };
            let mut step = Step { launch, block, warp, active: path.lanes, path, limit };
            step.run_path(end - step.launch.counts.instructions)?;
            let path = step.path;
            if path.lanes != 0 {
                warp.add(path);
            }
            super::collectives::complete(launch, block, warp)?;
        }
        Ok(true)
    }

    fn run_path(&mut self, most: u64) -> Result {
        let program = self.launch.program;
        // The path's lanes change only in its last instruction here, since that clears the limit.
        let (threads, mut issued) = (u64::from(self.path.lanes.count_ones()), 0);
        loop {
            self.execute(&program.code[self.path.pc as usize])?;
            issued += 1;
            if self.path.rank >= self.limit || issued == most {
                self.launch.counts.instructions += issued;
                self.launch.counts.thread_instructions += issued * threads;
                return Ok(());
            }
        }
    }

    #[inline]
    fn execute(&mut self, instruction: &Instruction) -> Result {
        self.active = self.path.lanes;
        if let Some(guard) = instruction.guard {
            self.active = self.lanes_with(guard);
        }
        match &instruction.operation {
            _ if self.active == 0 => {}
            Operation::Nothing => {}
            Operation::Compute(computation) => computation(&mut self.frame()),
            &Operation::Argument(result, r#type, offset) => {
                let value =
                    memory::read(&self.launch.arguments[offset as usize..][..r#type.bytes()]);
                self.frame().set_all(result, r#type.extend(value));
            }
            &Operation::Special(result, special) => self.read_special(result, special),
            Operation::Window(window) => self.window(window),
            Operation::Access(access) => self.access(access)?,
            &Operation::Fence(ordering) => self.fence(ordering),
            &Operation::Stack(operation) => self.stack(operation)?,
            &Operation::Branch(target) => {
                self.branch(target);
                return Ok(());
            }
            other => return self.diverge(other),
        }
        self.path.go_to(self.launch.program, self.path.pc + 1);
        Ok(())
    }

    #[inline]
    fn branch(&mut self, target: Pc) {
        self.leave_inactive_lanes();
        self.path.go_to(self.launch.program, target);
    }

    /// Lets the lanes whose guard is false go on as a path of their own.
    #[inline]
    fn leave_inactive_lanes(&mut self) {
        if self.active != self.path.lanes {
            let mut others = self.path.split(!self.active & self.path.lanes);
            others.go_to(self.launch.program, others.pc + 1);
            self.warp.add(others);
            self.limit = 0;
        }
    }

    /// Executes an instruction after which the warp chooses a path anew.
    fn diverge(&mut self, operation: &Operation) -> Result {
        self.leave_inactive_lanes();
        self.limit = 0;
        match operation {
            Operation::Switch(index, targets) => self.switch(*index, targets)?,
            Operation::Call(call) => self.call(call)?,
            Operation::Return if !self.path.callers.is_empty() => self.r#return()?,
            Operation::Return | Operation::Exit => {
                self.warp.live &= !std::mem::take(&mut self.path.lanes);
                self.launch.idle_polls = 0;
            }
            Operation::Trap => {
                return Err(self.blame(self.first_lane(), Status::LaunchFailed.because("trap")));
            }
            Operation::Barrier(barrier) => self.arrive(barrier),
            Operation::Collective(_) => self.path.state = State::AtCollective,
            _ => unreachable!("`execute` handles the rest"),
        }
        Ok(())
    }

    /// Takes the lanes that agree with the first on a value away from the running path.
    pub fn split_by(&mut self, source: Source, mask: u64) -> (Path, u64) {
        let (remaining, first) = (self.path.lanes, self.first_lane());
        let frame = self.frame();
        let value_in = |lane: usize| frame.row(source).values[lane] & mask;
        let (value, agreeing) =
            (value_in(first), lanes_where(remaining, |lane| value_in(lane) == value_in(first)));
        (self.path.split(agreeing), value)
    }

    fn switch(&mut self, index: Source, targets: &[Pc]) -> Result {
        while self.path.lanes != 0 {
            let lane = self.first_lane();
            let (mut path, index) = self.split_by(index, u32::MAX.into());
            let no_target =
                || self.blame(lane, Status::InvalidPc.because(format!("it has no target {index}")));
            path.go_to(self.launch.program, *targets.get(index as usize).ok_or_else(no_target)?);
            self.warp.add(path);
        }
        Ok(())
    }

    fn arrive(&mut self, barrier: &Barrier) {
        if let Some((_, predicate, _)) = barrier.reduction {
            self.block.tally.0 += self.lanes_with(predicate).count_ones();
            self.block.tally.1 += self.active.count_ones();
        }
        while self.path.lanes != 0 {
            let (path, number) = self.split_by(barrier.number, u32::MAX.into());
            self.warp.add(Path { state: State::AtBarrier(number as u32), ..path });
        }
    }

    /// Lets other paths and warps run, since one of them may hold what this path polls for.
    pub fn make_way(&mut self) {
        (self.path.state, self.limit) = (State::Spinning, 0);
    }

    fn fence(&mut self, ordering: Ordering) {
        self.launch.counts.fences += 1;
        if let Some(detector) = &mut self.launch.detector {
            for lane in lanes(self.active) {
                detector.fence(
                    &mut self.block.history,
                    Thread::new(self.warp.index, lane),
                    ordering,
                );
            }
        }
    }

    #[inline]
    pub fn frame(&mut self) -> Frame<'_> {
        self.warp.frame(self.launch.program, &self.path, self.active)
    }

    #[inline]
    fn lanes_with(&mut self, Predicate { source, is_negated }: Predicate) -> Mask {
        self.frame().lanes_with(source) ^ if is_negated { self.active } else { 0 }
    }

    #[inline]
    pub fn thread(&self, lane: usize) -> Thread {
        Thread::new(self.warp.index, lane)
    }

    pub fn first_lane(&self) -> usize {
        self.path.lanes.trailing_zeros() as usize
    }

    /// Adds the thread and the instruction to a failure.
    #[cold]
    pub fn blame(&self, lane: usize, failure: Failure) -> Failure {
        failure.at(self.launch.describe(self.block.number, self.thread(lane), self.path.pc))
    }
}
