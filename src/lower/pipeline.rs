//! Runs the stages in order, from wherever a module is, and verifies what each leaves.

use super::{
    DeviceOptions, HostOptions, StageContext, compute, prepare,
    report::{Detail, Located, remarks_in},
    resolve, schedule,
    verify::verify,
};
use crate::{
    Acc, Error, Op, Result,
    dialect::{Progress, Stage, Targets, module},
};
use melior::ir::Module;

impl<'a> Acc<'a> {
    /// Replaces all of OpenACC in `module` by code that runs on the current device, or leaves the
    /// module as it was. The code calls the run-time library, which the JIT and
    /// [`link_arguments`](crate::link_arguments) supply.
    ///
    /// ```
    /// # use melior_acc::{melior::Context, *};
    /// # let context = Context::new();
    /// # let acc = Acc::new(&context)?;
    /// let mut module = acc.parse(
    ///     "func.func @f(%a: memref<8xf32>, %x: f32, %i: index) {
    ///        acc.serial { memref.store %x, %a[%i] : memref<8xf32>  acc.yield }
    ///        return
    ///      }",
    /// )?;
    /// acc.lower_to_device(&mut module, &DeviceOptions::new().device(DeviceTarget::Check))?;
    /// assert!(Op::from(&module).lookup_symbol("acc_device_kernel_f_0").is_some());
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`Self::lower_to_host`], and [`Unsupported`](crate::ErrorKind::Unsupported) or
    /// [`NoModel`](crate::ErrorKind::NoModel) for a variable whose address or size is unknown. What
    /// cannot run on a GPU shows later, when the kernels are compiled. Without the `offload`
    /// feature, any device is `Unsupported`.
    pub fn lower_to_device(self, module: &mut Module<'_>, options: &DeviceOptions) -> Result<()> {
        self.lower(Op::of_module(module), &options.targets(), None).map(drop)
    }

    /// Replaces all of OpenACC in `module` by code for the host, or leaves the module as it was.
    ///
    /// ```
    /// # use melior_acc::{melior::Context, *};
    /// # let context = Context::new();
    /// # let acc = Acc::new(&context)?;
    /// let mut module = acc.parse("func.func @f() { acc.parallel { acc.yield } return }")?;
    /// acc.lower_to_host(&mut module, &HostOptions::new().threads(true))?;
    /// assert!(Op::from(&module).descendants().iter().all(|op| !op.name().starts_with("acc.")));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// - [`InvalidIr`](crate::ErrorKind::InvalidIr) if the module does not verify, and
    ///   [`WrongContext`](crate::ErrorKind::WrongContext) if it is another context's.
    /// - [`InvalidArgument`](crate::ErrorKind::InvalidArgument) for clauses that do not fit their
    ///   variables, for a variable with no clause under `default(none)`, and for a module that was
    ///   lowered, or half lowered, with other options.
    /// - [`Unsupported`](crate::ErrorKind::Unsupported) for valid input with no right code, such as an
    ///   uncategorized variable with no clause.
    /// - [`LimitExceeded`](crate::ErrorKind::LimitExceeded), as for regions that nest too deeply.
    /// - Those of the [models](crate::Mappable) and of [`Self::add_host_lowering`]'s steps.
    pub fn lower_to_host(self, module: &mut Module<'_>, options: &HostOptions) -> Result<()> {
        self.lower(Op::of_module(module), &options.targets(), None).map(drop)
    }

    /// Runs the stages that the module has not been through. With a `detail`, also returns the
    /// remarks of the schedule stage, if that is among them.
    pub(crate) fn lower(
        self,
        module: Op<'a>,
        targets: &Targets,
        detail: Option<Detail>,
    ) -> Result<Located<'a>> {
        let stages = self.remaining_stages(module, targets)?;
        self.run_stages(module, targets, stages, detail)
    }

    /// Runs one stage, which must be the module's next.
    pub(crate) fn run_stage(self, module: Op<'a>, targets: &Targets, stage: Stage) -> Result<()> {
        let next = self.remaining_stages(module, targets)?[0];
        if next != stage {
            let message =
                format!("the module's next stage is `{}`, not `{}`", next.name(), stage.name());
            return Err(Error::invalid(message).at(module.location()));
        }
        self.run_stages(module, targets, &[stage], None).map(drop)
    }

    /// Checks that `module` can be lowered for `targets`, and returns the stages that this takes.
    /// A fully lowered module takes them all again, since directives may have been added to it.
    pub(super) fn remaining_stages(
        self,
        module: Op<'a>,
        targets: &Targets,
    ) -> Result<&'static [Stage]> {
        let mut nested = Vec::new();
        module::check_and_visit(self, module, |op, _| {
            if op.name() == "builtin.module" {
                nested.push(op);
            }
        })?;
        nested.into_iter().try_for_each(|nested| check_nested_module(nested, targets))?;
        let Some(progress) = Progress::for_devices(module, &targets.devices)? else {
            return Ok(&Stage::ALL);
        };
        progress.check_targets(module, targets)?;
        if progress.is_complete() {
            return Ok(&Stage::ALL);
        }
        verify(&mut StageContext::new(self, module, targets.machine()?.as_ref()), progress.stage)?;
        Ok(&Stage::ALL[progress.stage as usize + 1..])
    }

    /// Runs `stages` on a module that has passed [`Self::remaining_stages`], or leaves it as it was.
    pub(super) fn run_stages(
        self,
        module: Op<'a>,
        targets: &Targets,
        stages: &[Stage],
        detail: Option<Detail>,
    ) -> Result<Located<'a>> {
        let target = targets.machine()?;
        module::change_or_restore(self, module, || {
            let (mut context, mut remarks) =
                (StageContext::new(self, module, target.as_ref()), Vec::new());
            for &stage in stages {
                let is_seen = Some(&stage) == stages.last() || detail == Some(Detail::Everything);
                run(stage, &mut context, is_seen)?;
                verify(&mut context, stage)?;
                Progress { targets: targets.clone(), stage }.record(self.context(), module);
                if let Some(detail) = detail.filter(|_| stage == Stage::Schedule) {
                    remarks = remarks_in(&mut context, detail);
                }
            }
            Ok(remarks)
        })
    }
}

/// Unless its result `is_seen` by the user or by the report, a stage may leave out what the next
/// ones would only replace.
fn run(stage: Stage, context: &mut StageContext<'_, '_>, is_seen: bool) -> Result<()> {
    match stage {
        Stage::Prepare => context.edit(|context| prepare::run(context, is_seen)),
        Stage::Resolve => resolve::run(context),
        Stage::Schedule => schedule::run(context),
        Stage::Data => {
            context.edit(|context| context.target.lower_data(context.acc, context.module))
        }
        Stage::Compute => compute::run(context),
    }
}

/// The stages go through a nested module too, so one that was lowered by itself must fit.
fn check_nested_module(module: Op<'_>, targets: &Targets) -> Result<()> {
    match Progress::of(module)? {
        Some(progress) if progress.is_complete() => progress.check_targets(module, targets),
        Some(_) => Err(Error::invalid("a nested module is half lowered").at(module.location())),
        None => Ok(()),
    }
}
