//! Outlining: moves the bodies of compute constructs into functions, and moves them back.
//!
//! The construct and its clauses stay where they are, around a call. This folder decides nothing
//! about gangs, data or targets, and knows a language only through its models.

mod debug_info;
mod inline;
mod kernel;
mod live_ins;

pub(crate) use inline::inline_kernels;
pub(crate) use kernel::{KERNEL_PREFIX, Outliner};
pub use kernel::{Kernel, KernelArgument, Rebuilt};
pub use live_ins::LiveIns;
pub(crate) use live_ins::{inputs_of, outside_uses};

use crate::{
    Acc, Error, Op, Result,
    dialect::{DataEntry, Progress, is_compute, module},
    ir::{PostOrder, symbols::Symbols},
    model::DEFAULT_STACK_LIMIT,
    recipe::{Replace, assign_recipes, rebind_all},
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
    /// A construct that is outlined already stays as it is.
    ///
    /// # Errors
    /// Those of [`Self::create_recipes`] and [`Self::live_ins`], and
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) for a module that is half lowered.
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
        self.check_op(module)?;
        if let Some(progress) = Progress::of(module)?.filter(|progress| !progress.is_complete()) {
            let stage = progress.stage.name();
            let message = format!("the module is half lowered: it has been through `{stage}`");
            return Err(Error::invalid(message).at(module.location()));
        }
        let (mut order, mut has_clauses): (PostOrder, bool) = Default::default();
        module::check_and_visit(self, module, |op, depth| {
            has_clauses |= DataEntry::of(op).is_some();
            order.visit(op, depth, is_compute(op));
        })?;
        let mut constructs = order.finish();
        constructs.retain(|&op| options.selector.as_ref().is_none_or(|selects| selects(op)));
        let mut symbols = Symbols::default();
        constructs.retain(|&op| inline::kernel_of(op, &mut symbols).is_none());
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
            for &construct in constructs.iter().skip(1) {
                kernel::check_callable(self, construct)?;
                live_ins::analyze(self, construct, &[])?;
            }
            return outline_all();
        }
        module::change_or_restore(self, module, || {
            assign_recipes(self, module, Replace::Rejected, DEFAULT_STACK_LIMIT)?;
            constructs.iter().rev().try_for_each(|&construct| rebind_all(self, construct))?;
            outline_all()
        })
    }
}
