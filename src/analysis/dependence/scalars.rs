//! The scalars that a loop writes, and of which its iterations can have copies.

use super::{
    Prover,
    flow::{Flow, Liveness, without_own_reads},
    updates::Updates,
};
use crate::{
    Op, Result, Value,
    analysis::{Action, Touch, Transfer},
    dialect::{LoopOp, schedule::Reason},
    ffi::{Trait, Use},
    ir::is_in_entry_block,
};
use std::collections::hash_map::Entry;

pub struct Scalar<'a> {
    /// Where the loop's body names it.
    pub uses: Vec<Use<'a>>,
    pub role: Role<'a>,
}

pub enum Role<'a> {
    Reduction(Updates<'a>),
    /// Each iteration sets it before reading it, and nothing reads it afterwards.
    Temporary,
    /// The same, but later code may read it. Either the last iteration sets it or none does.
    LastValue {
        is_always_set: bool,
    },
}

impl<'a> Scalar<'a> {
    /// The loops around may have been given copies since it was found.
    pub fn variable(&self) -> Value<'a> {
        self.uses[0].user.operand(self.uses[0].index).expect("a use has a value")
    }
}

impl<'a> Prover<'_, 'a> {
    /// `touches` are all that the loop does to `variable`, in order.
    pub(super) fn scalar(
        &mut self,
        r#loop: LoopOp<'a>,
        variable: Value<'a>,
        touches: &[&Touch<'a>],
    ) -> Result<Result<Scalar<'a>, Reason>> {
        let acc = self.terms.analysis.acc();
        let mut uses = Vec::new();
        for touch in touches {
            // A callee may keep the address of a variable that pointers can reach.
            let is_plain = touch.clause.is_some()
                || Transfer::of(acc, touch.op)?.is_some()
                || touch.access.place.rules.is_exclusive && touch.op.regions().len() == 0;
            if !is_plain || touch.action() == Action::Atomic {
                return Ok(Err(Reason::Dependence(touch.dependence_with(acc, touch))));
            }
            let user = touch.clause.map_or(touch.op, |clause| clause.op());
            let own = user.operands().enumerate().filter(|&(_, operand)| operand == variable);
            uses.extend(own.map(|(index, _)| Use { user, index }));
        }
        if let Some(updates) = self.terms.updates(touches)? {
            return Ok(Ok(Scalar { uses, role: Role::Reduction(updates) }));
        }
        let (code, analysis) = (self.terms.code, &mut *self.terms.analysis);
        let touches = &without_own_reads(analysis, touches)?;
        let flow = Flow::of(code, touches, |touch| {
            Ok(Transfer::of(acc, touch.op)?.is_some()
                || analysis.is_undefined_by(touch.op, variable)?)
        })?;
        let start = *code.span(r#loop.op()).start();
        let mut reads = touches.iter().filter(|it| it.action() != Action::Write).zip(&flow.reaches);
        let writes = || touches.iter().filter(|touch| touch.action() != Action::Read);
        let write = writes().next().expect("only scalars that are written come here");
        if let Some((read, _)) = reads.find(|(_, reach)| reach.start <= start) {
            return Ok(Err(Reason::Dependence(write.dependence_with(acc, read))));
        }
        if !self.is_live_after(r#loop, write)? {
            return Ok(Ok(Scalar { uses, role: Role::Temporary }));
        }
        let mut setting = Vec::new();
        for &setter in &flow.setters {
            if self.runs_in_all_iterations_or_none(setter, r#loop)? {
                setting.extend(setter.parent());
            }
        }
        let is_within_one =
            |touch: &&Touch<'a>| touch.op.ancestors().any(|it| setting.contains(&it));
        if !writes().all(is_within_one) {
            return Ok(Err(Reason::ConditionalLastValue(write.subject(acc), write.line())));
        }
        let is_always_set = setting.contains(&r#loop.op());
        Ok(Ok(Scalar { uses, role: Role::LastValue { is_always_set } }))
    }

    fn is_live_after(&mut self, r#loop: LoopOp<'a>, write: &Touch<'a>) -> Result<bool> {
        let Some(function) = r#loop.op().ancestors().find(|op| op.has_trait(Trait::Isolated))
        else {
            return Ok(true);
        };
        let liveness = match self.functions.0.entry(function) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => slot.insert(Liveness::of(self.terms.analysis, function)?),
        };
        liveness.is_live_after(self.terms.analysis, r#loop.op(), write)
    }

    /// Whether only loops are around it, with bounds that stay the same.
    fn runs_in_all_iterations_or_none(
        &mut self,
        mut op: Op<'a>,
        r#loop: LoopOp<'a>,
    ) -> Result<bool> {
        let start = *self.terms.code.span(r#loop.op()).start();
        while let Some(outer) = op.parent().and_then(LoopOp::of).filter(|_| is_in_entry_block(op)) {
            if outer.op() == r#loop.op() {
                return Ok(true);
            }
            let ranges = outer.ranges();
            for bound in ranges.iter().flat_map(|range| [range.start, range.end, range.step]) {
                let term = self.terms.of(bound)?;
                if self.terms.home(term.symbols()) >= start {
                    return Ok(false);
                }
            }
            if ranges.is_empty() {
                break;
            }
            op = outer.op();
        }
        Ok(false)
    }
}
