//! Runs the stages for a target.

use super::report::{Detail, Located, remarks_in};
use crate::{
    Acc, Error, Op, Result,
    dialect::{marks::Mark, module},
    lower::target::{DeviceTarget, Host, Offload, Threads},
    lower::{Stage, Target},
    model::DEFAULT_STACK_LIMIT,
};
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

    /// Lets the private copies of one kernel take `bytes` of stack together, and puts the rest on the
    /// heap. The default is 64 KiB.
    pub fn stack_limit(self, bytes: u64) -> Self {
        Self { stack_limit: bytes, ..self }
    }

    pub(crate) fn target(&self) -> Box<dyn Target> {
        let host = Host { stack_limit: self.stack_limit };
        if self.threads { Box::new(Threads(host)) } else { Box::new(host) }
    }
}

/// Options of [`Acc::lower_to_device`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DeviceOptions {
    pub(crate) devices: Vec<DeviceTarget>,
    pub(crate) host: HostOptions,
}

impl DeviceOptions {
    /// No device yet, and one gang on the host.
    pub fn new() -> Self {
        Self::default()
    }

    /// Generates code for one more kind of device.
    pub fn device(mut self, device: DeviceTarget) -> Self {
        if !self.devices.contains(&device) {
            self.devices.push(device);
        }
        self
    }

    /// The options of the host's code, which is always included. Its stack limit holds for kernels too.
    pub fn host(self, host: HostOptions) -> Self {
        Self { host, ..self }
    }

    pub(crate) fn target(&self) -> Box<dyn Target> {
        Box::new(Offload::new(self.host.target(), &self.devices))
    }
}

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
    /// cannot run on a GPU shows later, when the kernels are compiled.
    pub fn lower_to_device(self, module: &mut Module<'_>, options: &DeviceOptions) -> Result<()> {
        self.run_stages(Op::of_module(module), options.target().as_ref(), None)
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
    ///   variables, and for a variable with no clause under `default(none)`.
    /// - [`Unsupported`](crate::ErrorKind::Unsupported) for valid input with no right code, such as an
    ///   uncategorized variable with no clause.
    /// - [`LimitExceeded`](crate::ErrorKind::LimitExceeded), as for regions that nest too deeply.
    /// - Those of the [models](crate::Mappable) and of [`Self::add_host_lowering`]'s steps.
    pub fn lower_to_host(self, module: &mut Module<'_>, options: &HostOptions) -> Result<()> {
        self.run_stages(Op::of_module(module), options.target().as_ref(), None)
    }

    /// Runs the stages that the module has not been through, or `only` the next one.
    pub(crate) fn run_stages(
        self,
        module: Op<'a>,
        target: &dyn Target,
        only: Option<Stage>,
    ) -> Result<()> {
        self.run_and_report(module, target, only, None).map(drop)
    }

    /// Also returns the remarks of the schedule stage, if it runs.
    pub(crate) fn run_and_report(
        self,
        module: Op<'a>,
        target: &dyn Target,
        only: Option<Stage>,
        detail: Option<Detail>,
    ) -> Result<Located<'a>> {
        module::check(self, module)?;
        let (done, mut stages) = (last_stage(module), stages_after(module));
        if let Some(stage) = only {
            let next = stages.first().copied().unwrap_or(Stage::Prepare);
            if next != stage {
                let message =
                    format!("the module's next stage is `{}`, not `{}`", next.name(), stage.name());
                return Err(Error::invalid(message).at(module.location()));
            }
            stages = vec![stage];
        }
        let last = stages.last().copied();
        let result = module::change_or_restore(self, module, || {
            let mut remarks = Vec::new();
            for &stage in &stages {
                let shows_clauses = stage == Stage::Prepare && detail == Some(Detail::Everything);
                stage.run(self, module, target, Some(stage) == last || shows_clauses)?;
                if let Some(detail) = detail.filter(|_| stage == Stage::Schedule) {
                    remarks = remarks_in(self, module, target, detail);
                }
            }
            Ok(remarks)
        });
        match if result.is_ok() { last } else { done } {
            None | Some(Stage::Compute) => Mark::Stage.remove(module),
            Some(stage) => Mark::Stage.set_text(self.context(), module, stage.name()),
        }
        result
    }
}

fn last_stage(module: Op<'_>) -> Option<Stage> {
    let done = Mark::Stage.text_on(module);
    Stage::ALL.into_iter().find(|stage| done.as_deref() == Some(stage.name()))
}

/// Those that the module has not been through.
pub(crate) fn stages_after(module: Op<'_>) -> Vec<Stage> {
    Stage::ALL.into_iter().filter(|&stage| Some(stage) > last_stage(module)).collect()
}
