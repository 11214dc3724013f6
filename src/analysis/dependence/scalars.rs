//! Classifies the scalars that a loop writes, so that each iteration can have a copy of them.
//!
//! A copy changes nothing if the loop only folds values into the scalar with one associative
//! operator, or if each iteration writes it before reading it. In the second case the original must
//! end up with the last value written, unless it is dead after the loop. Any other scalar carries a
//! value between iterations, and fails the test.

use super::{
    Prover,
    flow::{Flow, without_own_reads},
    updates::Updates,
};
use crate::{
    Op, Result, Value,
    analysis::{Access, Action, Transfer},
    dialect::{LoopOp, schedule::Reason},
    ffi::Use,
    ir::is_in_entry_block,
};

pub struct Scalar<'a> {
    /// The operands by which the loop's body names the scalar.
    pub uses: Vec<Use<'a>>,
    pub role: Role<'a>,
}

pub enum Role<'a> {
    /// The loop only folds values into the scalar.
    Reduction(Updates<'a>),
    /// Each iteration writes the scalar before reading it, and nothing reads it after the loop.
    Temporary,
    /// Each iteration writes the scalar before reading it, and later code may read it. Either the
    /// last iteration writes it or none does.
    LastValue { is_always_set: bool },
}

impl<'a> Scalar<'a> {
    /// The variable as the loop names it now. An outer loop may have been given a copy of it since
    /// the test ran.
    pub fn variable(&self) -> Value<'a> {
        self.uses[0].user.operand(self.uses[0].index).expect("a use has a value")
    }
}

impl<'a> Prover<'_, 'a> {
    /// Finds the role of `variable`. `accesses` are all that the loop does to it, in order.
    pub(super) fn scalar(
        &mut self,
        r#loop: LoopOp<'a>,
        variable: Value<'a>,
        accesses: &[&Access<'a>],
    ) -> Result<Result<Scalar<'a>, Reason>> {
        let acc = self.terms.analysis.acc();
        let mut uses = Vec::new();
        for access in accesses {
            // A callee may keep the address of a variable that pointers can reach.
            let is_plain = access.clause.is_some()
                || Transfer::is_whole(acc, access.op)?
                || access.footprint.place.rules.is_exclusive && access.op.regions().len() == 0;
            if !is_plain || access.action() == Action::Atomic {
                return Ok(Err(Reason::Dependence(access.dependence_with(acc, access))));
            }
            let user = access.clause.map_or(access.op, |clause| clause.op());
            let own = user.operands().enumerate().filter(|&(_, operand)| operand == variable);
            uses.extend(own.map(|(index, _)| Use { user, index }));
        }
        if let Some(updates) = self.terms.updates(accesses)? {
            return Ok(Ok(Scalar { uses, role: Role::Reduction(updates) }));
        }
        let (code, analysis) = (self.terms.code, &mut *self.terms.analysis);
        let accesses = &without_own_reads(analysis, accesses)?;
        let flow = Flow::of(code, accesses, |access| {
            Ok(Transfer::of(acc, access.op)?.is_some()
                || analysis.is_undefined_by(access.op, variable)?)
        })?;
        let start = *code.span(r#loop.op()).start();
        let mut reads =
            accesses.iter().filter(|it| it.action() != Action::Write).zip(&flow.reaches);
        let writes = || accesses.iter().filter(|access| access.action() != Action::Read);
        let write = writes().next().expect("only scalars that are written come here");
        if let Some((read, _)) = reads.find(|(_, reach)| reach.start <= start) {
            return Ok(Err(Reason::Dependence(write.dependence_with(acc, read))));
        }
        if !self.functions.is_live_after(self.terms.analysis, r#loop.op(), write)? {
            return Ok(Ok(Scalar { uses, role: Role::Temporary }));
        }
        let mut setting = Vec::new();
        for &setter in &flow.setters {
            if self.runs_in_all_iterations_or_none(setter, r#loop)? {
                setting.extend(setter.parent());
            }
        }
        let is_within_one =
            |access: &&Access<'a>| access.op.ancestors().any(|it| setting.contains(&it));
        if !writes().all(is_within_one) {
            return Ok(Err(Reason::ConditionalLastValue(write.subject(acc), write.line())));
        }
        let is_always_set = setting.contains(&r#loop.op());
        Ok(Ok(Scalar { uses, role: Role::LastValue { is_always_set } }))
    }

    /// Whether `op` runs in every iteration of the loop or in none: only loops are around it there,
    /// and their bounds are invariant.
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
                if self.terms.varies_in(term.symbols()) >= start {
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
