//! Offers the dependence test to a language's own lowering.

use super::versions::are_apart;
use crate::{
    Error, Result, Rewriter, Value,
    analysis::{Analysis, dependence::Verdict},
    dialect::{ComputeOp, LoopMode, LoopOp},
};

impl<'a> Rewriter<'a> {
    /// Runs the dependence test on `auto` loops of `construct`. For each, builds ahead of it an `i1`
    /// that holds if its iterations are independent as they stand: a constant, or a test that its
    /// variables do not overlap. Gives none where that cannot be proved.
    pub fn independence(
        &self,
        construct: ComputeOp<'a>,
        loops: &[LoopOp<'a>],
    ) -> Result<Vec<Option<Value<'a>>>> {
        if loops.is_empty() {
            return Ok(Vec::new());
        }
        self.check_inside(construct.op())?;
        let is_own = |it: &LoopOp<'a>| it.op().ancestors().any(|op| op == construct.op());
        if !loops.iter().all(|it| is_own(it) && it.mode() == LoopMode::Auto) {
            let message = "the dependence test takes `auto` loops of the construct";
            return Err(Error::invalid(message).at(construct.op().location()));
        }
        let acc = self.acc();
        Error::capture(acc.context(), "invalid construct", || {
            construct.op().verify().then_some(())
        })?;
        let verdicts = Analysis::new(acc).prove(construct.op(), loops)?;
        let condition = |(r#loop, verdict): (&LoopOp<'a>, Verdict<'a>)| {
            let proof = verdict.ok().filter(|proof| proof.scalars.is_empty())?;
            let builder = acc.before(r#loop.op());
            builder.or_undo(|| are_apart(&builder, r#loop.op(), &proof.alias_checks)).ok()
        };
        Ok(loops.iter().zip(verdicts).map(condition).collect())
    }
}
