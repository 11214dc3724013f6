//! The steps that languages add to lowering.

use crate::{Acc, Lowering, Op, Result, ffi::AppendList};

/// When a language's own step of host lowering runs; see [`Acc::add_host_lowering`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HostStage {
    /// On the input.
    Before,
    /// Once no `acc` operation remains.
    After,
}

#[derive(Default)]
struct Lowerings(AppendList<HostStage, Box<dyn Lowering>>);

impl<'a> Acc<'a> {
    /// Adds a step to [`Self::lower_to_host`] for what is particular to a language.
    pub fn add_host_lowering(self, stage: HostStage, lowering: impl Lowering) {
        self.state::<Lowerings>().0.push(stage, Box::new(lowering));
    }

    /// Returns whether any applied.
    pub(super) fn run_language_steps(self, module: Op<'a>, stage: HostStage) -> Result<bool> {
        let steps = self.state::<Lowerings>().0.iter().filter(|&(&own, _)| own == stage);
        let (mut steps, mut any) = (steps.peekable(), false);
        while let Some((_, lowering)) = steps.next() {
            // The pipeline verifies what its very last step leaves.
            any |= match stage == HostStage::After && steps.peek().is_none() {
                true => self.rewrite(module, lowering.as_ref())?,
                false => self.run_lowering(module, lowering.as_ref())?,
            };
        }
        Ok(any)
    }
}
