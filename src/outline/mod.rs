//! Moves the bodies of compute constructs into functions.

mod kernel;
mod live_ins;

pub use kernel::{Kernel, KernelArgument, Rebuilt};
pub(crate) use kernel::{OUTLINED, Outliner};
pub use live_ins::LiveIns;
pub(crate) use live_ins::outside_uses;

use crate::{
    Acc, Op, Result,
    dialect::module,
    dialect::{self, is_compute},
    ir::PostOrder,
    model::DEFAULT_STACK_LIMIT,
    recipe::{Replace, assign_recipes, bring_clauses_near, rebind},
};
use melior::ir::Module;
use std::sync::Arc;

type Selector = Arc<dyn Fn(Op<'_>) -> bool + Send + Sync>;

/// Options of [`Acc::outline`].
#[derive(Clone, Default)]
#[must_use]
pub struct OutlineOptions {
    selector: Option<Selector>,
}

impl OutlineOptions {
    /// The defaults, which outline every construct.
    pub fn new() -> Self {
        Self::default()
    }

    /// Outlines only the constructs that `selector` accepts.
    pub fn select(self, selector: impl Fn(Op<'_>) -> bool + Send + Sync + 'static) -> Self {
        Self { selector: Some(Arc::new(selector)) }
    }
}

impl<'a> Acc<'a> {
    /// Moves the body of each `acc.parallel`, `acc.serial` and `acc.kernels` to a private function
    /// and calls that from the construct, or leaves the module as it was.
    ///
    /// First, clauses that lack a sound recipe get one, and bodies are made to use their clauses'
    /// results. The kernels are returned in source order, but a nested one ahead of its parent.
    pub fn outline(
        self,
        module: &mut Module<'_>,
        options: &OutlineOptions,
    ) -> Result<Vec<Kernel<'a>>> {
        let mut kernels = Vec::new();
        self.outline_in(Op::of_module(module), options, Some(&mut kernels))?;
        Ok(kernels)
    }

    pub(crate) fn outline_in(
        self,
        module: Op<'a>,
        options: &OutlineOptions,
        mut kernels: Option<&mut Vec<Kernel<'a>>>,
    ) -> Result<()> {
        let (mut order, mut has_clauses): (PostOrder, bool) = Default::default();
        module::check_and_visit(self, module, |op, depth| {
            has_clauses |= dialect::is_data_entry(op);
            order.visit(op, depth, is_compute(op));
        })?;
        let mut constructs = order.finish();
        constructs.retain(|&op| options.selector.as_ref().is_none_or(|selects| selects(op)));
        let mut outliner = Outliner::new(self);
        let mut outline_all = || {
            constructs.iter().try_for_each(|&construct| {
                let outlined = outliner.outline(construct, &[])?;
                kernels.iter_mut().for_each(|kernels| kernels.push(outlined.describe(self)));
                Ok(())
            })
        };
        if !has_clauses {
            // Only the analysis can fail then, so checking it ahead of the first change saves a copy.
            constructs
                .iter()
                .skip(1)
                .try_for_each(|&construct| live_ins::analyze(self, construct, &[]).map(drop))?;
            return outline_all();
        }
        module::change_or_restore(self, module, || {
            assign_recipes(self, module, Replace::Rejected, DEFAULT_STACK_LIMIT)?;
            for &construct in constructs.iter().rev() {
                // A clause's result cannot reach its directive as an argument.
                construct
                    .descendants_where(|&op| dialect::takes_clauses(op))
                    .try_for_each(bring_clauses_near)?;
                rebind(self, construct)?;
                construct
                    .descendants_where(|&op| dialect::is_loop(op))
                    .try_for_each(|op| rebind(self, op))?;
            }
            outline_all()
        })
    }
}
