//! Calls, returns, and the instructions that move the top of the stack.

use super::{
    step::Step,
    warp::{Activation, Path},
};
use crate::{
    Result, Status, address,
    program::{Call, Operation, Stack},
    registers::{Register, Source, lanes},
};

const DEEPEST_CALLS: usize = 1024;

impl Step<'_, '_> {
    /// The lanes of an indirect call may each reach another function.
    pub fn call(&mut self, call: &Call) -> Result {
        while self.path.lanes != 0 {
            let lane = self.first_lane();
            let (path, callee) = self.split_by(call.callee, u64::MAX);
            self.enter(path, call, callee).map_err(|failure| self.blame(lane, failure))?;
        }
        Ok(())
    }

    fn enter(&mut self, mut path: Path, call: &Call, address: u64) -> Result {
        let (program, function) = (self.launch.program, address::function(address));
        let callee = program.functions.get(function).filter(|callee| callee.is_callable);
        let callee = callee
            .ok_or_else(|| Status::InvalidPc.because(format!("{address:#x} is no function")))?;
        if !callee.accepts(call) {
            return Err(Status::IllegalInstruction.because("the function takes other arguments"));
        }
        if path.callers.len() == DEEPEST_CALLS {
            return Err(Status::StackError.because(format!("calls are {DEEPEST_CALLS} deep")));
        }
        let caller = path.activation;
        let first_row = caller.first_row + program.functions[caller.function].registers;
        self.warp.reserve_rows(first_row + callee.registers);
        path.callers.push((path.pc, caller));
        (path.activation, path.pc, path.rank) =
            (Activation { function, first_row }, callee.entry, 0);
        for lane in lanes(path.lanes) {
            let (callers_frame, stack) =
                (self.reserved(caller, Register::FRAME, lane), &mut self.warp.stacks[lane]);
            let (top, start) = (
                stack.top(),
                stack.push(callee.frame_bytes as u64, callee.frame_alignment as u64)?,
            );
            for (to, from) in callee.parameters.iter().zip(&call.arguments) {
                stack.copy(start + to.start as u64, callers_frame + from.start as u64, to.len())?;
            }
            let mut frame = self.warp.frame(program, &path, path.lanes);
            frame.set(Register::FRAME, lane, start);
            frame.set(Register::CALLERS_TOP, lane, top);
        }
        self.warp.add(path);
        Ok(())
    }

    pub fn r#return(&mut self) -> Result {
        let (program, callee) = (self.launch.program, self.path.activation);
        let &(pc, caller) = self.path.callers.last().expect("a kernel's `ret` is an exit");
        let Operation::Call(call) = &program.code[pc as usize].operation else {
            unreachable!("a caller is at a call")
        };
        for lane in lanes(self.path.lanes) {
            let [to_frame, from_frame] =
                [caller, callee].map(|one| self.reserved(one, Register::FRAME, lane));
            let (top, stack) =
                (self.reserved(callee, Register::CALLERS_TOP, lane), &mut self.warp.stacks[lane]);
            let mut results = call.results.iter().zip(&program.functions[callee.function].results);
            let copied = results.try_for_each(|(to, from)| {
                stack.copy(to_frame + to.start as u64, from_frame + from.start as u64, to.len())
            });
            copied.and_then(|()| stack.pop_to(top)).map_err(|failure| self.blame(lane, failure))?;
        }
        self.path.callers.pop();
        (self.path.pc, self.path.activation) = (pc, caller);
        self.path.resume(program);
        Ok(())
    }

    fn reserved(&self, activation: Activation, register: Register, lane: usize) -> u64 {
        self.warp.rows[activation.first_row + register.0 as usize].values[lane]
    }

    pub fn stack(&mut self, operation: Stack) -> Result {
        lanes(self.active).try_for_each(|lane| {
            self.move_top(operation, lane).map_err(|failure| self.blame(lane, failure))
        })
    }

    fn move_top(&mut self, operation: Stack, lane: usize) -> Result {
        let mut value_of = |source: Source| self.frame().row(source).values[lane];
        let (result, value) = match operation {
            Stack::Save(result) => (result, self.warp.stacks[lane].top()),
            Stack::Restore(top) => {
                let top = value_of(top);
                return self.warp.stacks[lane].pop_to(top);
            }
            Stack::Allocate { result, bytes, alignment } => {
                let bytes = value_of(bytes);
                (result, self.warp.stacks[lane].push(bytes, alignment.into())?)
            }
        };
        self.frame().set(result, lane, value);
        Ok(())
    }
}
