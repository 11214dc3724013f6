//! Runs the steps that languages add to lowering.

pub use crate::model::HostStage;
use crate::{Acc, Op, Result};

impl<'a> Acc<'a> {
    /// Runs the languages' repairs for `stage`, and returns whether any of them applied.
    pub(super) fn run_language_steps(self, module: Op<'a>, stage: HostStage) -> Result<bool> {
        let (mut steps, mut any) = (self.repairs(stage).peekable(), false);
        while let Some(step) = steps.next() {
            // The pipeline verifies what its very last step leaves.
            any |= match stage == HostStage::After && steps.peek().is_none() {
                true => self.rewrite(module, step)?,
                false => self.run_lowering(module, step)?,
            };
        }
        Ok(any)
    }
}
