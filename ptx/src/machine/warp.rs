//! A warp's state, and the paths into which its lanes diverge.

use super::{Launch, stack::Stack};
use crate::{
    address::STACK_BOTTOM,
    program::{Pc, Program},
    registers::{Frame, LANES, Mask, Register, Row},
};

#[derive(Default)]
pub struct Warp {
    pub index: usize,
    /// The lanes that have not ended.
    pub live: Mask,
    /// All paths but the one that is running.
    pub paths: Vec<Path>,
    /// The registers of each active function, one function after another. Paths that are in
    /// different functions may use one row, since they use different lanes of it.
    pub rows: Vec<Row>,
    pub stacks: [Stack; LANES],
    /// The strong accesses since the warp last changed memory or made way.
    pub idle_polls: u32,
}

/// Lanes that are at one instruction, by way of the same calls.
#[derive(Clone)]
pub struct Path {
    pub lanes: Mask,
    pub pc: Pc,
    pub rank: u32,
    pub state: State,
    pub activation: Activation,
    /// Each call that is under way, outermost first.
    pub callers: Vec<(Pc, Activation)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Activation {
    pub function: usize,
    pub first_row: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Ready,
    /// It polls memory, so the warp's other paths go first.
    Spinning,
    AtBarrier(u32),
    AtCollective,
}

impl Path {
    #[inline]
    pub fn go_to(&mut self, program: &Program, target: Pc) {
        let (from, to) = (&program.code[self.pc as usize], &program.code[target as usize]);
        (self.pc, self.rank) =
            (target, if to.rank <= from.rank { to.repeat_rank } else { to.rank });
    }

    /// Goes on after the instruction at which it has waited.
    pub fn resume(&mut self, program: &Program) {
        self.state = State::Ready;
        self.go_to(program, self.pc + 1);
    }

    /// Takes some of the lanes away, as a path of their own.
    pub fn split(&mut self, lanes: Mask) -> Self {
        self.lanes &= !lanes;
        Self { lanes, ..self.clone() }
    }

    /// Paths run in the order of these, so lanes in a call run before those that skipped it.
    fn ranks<'a>(&'a self, program: &'a Program) -> impl Iterator<Item = u32> + 'a {
        self.callers.iter().map(|&(call, _)| program.code[call as usize].rank).chain([self.rank])
    }
}

impl Warp {
    pub fn start(&mut self, launch: &Launch, index: usize, lanes: Mask) {
        let function = &launch.program.functions[launch.kernel.function];
        (self.index, self.live, self.idle_polls) = (index, lanes, 0);
        self.reserve_rows(function.registers);
        self.stacks.iter_mut().for_each(|stack| stack.reset(function.frame_bytes));
        let activation = Activation { function: launch.kernel.function, first_row: 0 };
        let path = Path {
            lanes,
            pc: function.entry,
            rank: 0,
            state: State::Ready,
            activation,
            callers: vec![],
        };
        self.frame(launch.program, &path, lanes).set_all(Register::FRAME, STACK_BOTTOM);
        self.paths.push(path);
    }

    pub fn reserve_rows(&mut self, count: usize) {
        if self.rows.len() < count {
            self.rows.resize(count, Row::UNWRITTEN);
        }
    }

    #[inline]
    pub fn frame<'a>(&'a mut self, program: &'a Program, path: &Path, active: Mask) -> Frame<'a> {
        self.frame_and_stacks(program, path, active).0
    }

    #[inline]
    pub fn frame_and_stacks<'a>(
        &'a mut self,
        program: &'a Program,
        path: &Path,
        active: Mask,
    ) -> (Frame<'a>, &'a mut [Stack; LANES]) {
        let rows = &mut self.rows[path.activation.first_row..];
        (
            Frame { rows, constants: &program.constants, active, is_whole: active == self.live },
            &mut self.stacks,
        )
    }

    /// Adds a path that is not running. It joins another that is at the same point.
    pub fn add(&mut self, path: Path) {
        let is_same = |other: &&mut Path| {
            (other.pc, other.state) == (path.pc, path.state) && other.callers == path.callers
        };
        match self.paths.iter_mut().find(is_same) {
            Some(other) => other.lanes |= path.lanes,
            None => self.paths.push(path),
        }
    }

    /// Takes the path that should run next, and says at which rank it should make way for another.
    pub fn next_path(&mut self, program: &Program) -> Option<(Path, u32)> {
        let ready = self.paths.iter().enumerate().filter(|(_, path)| path.state == State::Ready);
        let (index, _) = ready.min_by(|(_, a), (_, b)| a.ranks(program).cmp(b.ranks(program)))?;
        let path = self.paths.swap_remove(index);
        let is_rival =
            |other: &&Path| other.state == State::Ready && other.callers.starts_with(&path.callers);
        let rivals = self.paths.iter().filter(is_rival);
        let limit = rivals.filter_map(|rival| rival.ranks(program).nth(path.callers.len())).min();
        Some((path, limit.unwrap_or(u32::MAX)))
    }

    /// Makes the spinning paths ready, and returns whether there were any.
    pub fn wake(&mut self) -> bool {
        let spinning =
            Vec::from_iter(self.paths.extract_if(.., |path| path.state == State::Spinning));
        let were_any = !spinning.is_empty();
        spinning.into_iter().for_each(|path| self.add(Path { state: State::Ready, ..path }));
        were_any
    }
}
