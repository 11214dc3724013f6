//! Lowers OpenACC to code for the host, whose memory is the device's too.

mod access;
mod atomics;
mod cleanup;
mod data;
mod gangs;
mod hazards;
mod implicit;
mod language;
mod launch;
mod loop_mode;
mod loops;
mod normalize;
mod privatize;
mod shared_reductions;
mod stack;

use crate::{
    Acc, Op, Result,
    dialect::module,
    dialect::{is_compute, is_loop},
    model::DEFAULT_STACK_LIMIT,
    outline::{OUTLINED, Outliner},
    recipe::{Replace, assign_recipes},
};
pub use language::HostStage;
use launch::Launches;
use melior::ir::Module;

/// Options of [`Acc::lower_to_host`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct HostOptions {
    pub(crate) threads: bool,
    pub(crate) stack_limit: u64,
}

impl Default for HostOptions {
    fn default() -> Self {
        Self { threads: false, stack_limit: DEFAULT_STACK_LIMIT }
    }
}

impl HostOptions {
    /// The defaults, which run one gang.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs gangs on threads, through the `omp` dialect. The program then needs `libomp`.
    pub fn threads(self, threads: bool) -> Self {
        Self { threads, ..self }
    }

    /// Puts private copies of more than `bytes` on the heap. The default is 64 KiB.
    pub fn stack_limit(self, bytes: u64) -> Self {
        Self { stack_limit: bytes, ..self }
    }
}

impl<'a> Acc<'a> {
    /// Replaces all of OpenACC in `module` by code for the host, or leaves the module as it was.
    pub fn lower_to_host(self, module: &mut Module<'_>, options: &HostOptions) -> Result<()> {
        self.lower_to_host_in(Op::of_module(module), options)
    }

    pub(crate) fn lower_to_host_in(self, module: Op<'a>, options: &HostOptions) -> Result<()> {
        module::check(self, module)?;
        module::change_or_restore(self, module, || {
            normalize::inline_kernels(self, module)?;
            assign_recipes(self, module, Replace::Rejected, options.stack_limit)?;
            self.run_language_steps(module, HostStage::Before)?;
            normalize::rebind_clauses(self, module)?;
            implicit::add_firstprivates(self, module)?;
            assign_recipes(self, module, Replace::None, options.stack_limit)?;
            data::share_memory(self, module)?;
            let launches = if options.threads {
                launch::on_threads(self, module)?
            } else {
                Launches::default()
            };
            stack::bound_loops(self, module)?;
            privatize::apply_recipes(self, module, &launches)?;
            data::resolve_bounds(self, module)?;
            atomics::lower_all(self, module, options.threads)?;
            for op in module.descendants_where(|&op| is_loop(op)) {
                loops::lower(self, op, launches.shares.get(&op).copied())?;
            }
            self.call_kernels(module, &launches)?;
            cleanup::remove_the_rest(self, module)?;
            self.run_language_steps(module, HostStage::After)
        })
    }

    /// Replaces each compute construct by a call of its outlined body.
    fn call_kernels(self, module: Op<'a>, launches: &Launches<'a>) -> Result<()> {
        let mut outliner = Outliner::new(self);
        let internal = self.own_attribute("#llvm.linkage<internal>");
        for construct in module.post_order_where(is_compute) {
            let gang = launches.gangs.get(&construct).map(|gang| [gang.number, gang.count]);
            let function =
                outliner.outline(construct, gang.as_ref().map_or(&[], |gang| gang))?.function;
            function.remove_attribute(OUTLINED);
            // LLVM then inlines the kernel at its only call, and other files cannot clash with it.
            function.set_attribute("llvm.linkage", internal);
            self.before(construct).splice_region(construct.region(0), &[])?;
            construct.erase();
        }
        Ok(())
    }
}
