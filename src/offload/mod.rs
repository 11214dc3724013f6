//! Makes compute constructs of a module's parallel operations; see [`Acc::offload`].
//!
//! Each operation gets a `kernels` construct of its own, with a clause for each array that says what
//! the operation needs of it. The result is right as plain OpenACC. The clauses are also marked as
//! managed, for which the data stage leaves an array on the device until the host needs it.
//!
//! This folder divides no loop and moves no data, and knows no target.

mod construct;
mod obstacles;
mod overwrites;
mod report;
mod trial;

pub use report::{HostReason, Offloaded, Placement};

use crate::{
    Acc, Error, Op, Result, SourceLocation,
    analysis::arrays::{Arrays, runs_once},
    dialect::{Kind, Progress, is_compute, module},
    lower::is_parallel_operation,
};
use melior::ir::{Location, Module};
use rustc_hash::FxHashMap;

/// Options of [`Acc::offload`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct OffloadOptions {
    pub(crate) sequential_loops: bool,
}

impl Default for OffloadOptions {
    fn default() -> Self {
        Self { sequential_loops: true }
    }
}

impl OffloadOptions {
    /// The defaults, which offload all that can be.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether to offload each `scf.for` and `affine.for` that passes the dependence test, as by
    /// default. A sum of floats in such a loop is then added in another order.
    pub fn sequential_loops(self, sequential_loops: bool) -> Self {
        Self { sequential_loops }
    }
}

impl<'a> Acc<'a> {
    /// Makes a compute construct of each parallel operation of `module`, or leaves the module as it
    /// was. Returns where each such operation and each loop runs, in the module's order.
    ///
    /// It takes `linalg` on memrefs, `memref.copy`, `scf.parallel`, `scf.forall`, `affine.parallel`,
    /// and the `scf.for` and `affine.for` loops that pass the dependence test. After
    /// [`Self::lower_to_device`], an array moves only when the other side needs its values.
    ///
    /// ```
    /// # use melior_acc::{melior::Context, *};
    /// # let context = Context::new();
    /// # let acc = Acc::new(&context)?;
    /// let mut module = acc.parse(
    ///     "func.func @clear(%a: memref<?xf32>, %x: f32) {
    ///        linalg.fill ins(%x : f32) outs(%a : memref<?xf32>)
    ///        return
    ///      }",
    /// )?;
    /// let report = acc.offload(&mut module, &OffloadOptions::new())?;
    /// assert_eq!((&*report[0].operation, &report[0].placement), ("linalg.fill", &Placement::Device));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// - [`InvalidIr`](crate::ErrorKind::InvalidIr) if the module does not verify, and
    ///   [`WrongContext`](crate::ErrorKind::WrongContext) if it is another context's.
    /// - [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if lowering has started on it.
    /// - Those of [`Self::lower_to_host`] for the directives that it has already.
    pub fn offload(
        self,
        module: &mut Module<'_>,
        options: &OffloadOptions,
    ) -> Result<Vec<Offloaded>> {
        let report = self.offload_in(Op::of_module(module), options)?;
        Ok(report.into_iter().map(|(_, entry)| entry).collect())
    }

    /// Also gives the location of each entry, for a diagnostic.
    pub(crate) fn offload_in(
        self,
        module: Op<'a>,
        options: &OffloadOptions,
    ) -> Result<Vec<(Location<'a>, Offloaded)>> {
        module::check(self, module)?;
        if Progress::of(module)?.is_some() {
            let message = "the module is lowered already: offload it first";
            return Err(Error::invalid(message).at(module.location()));
        }
        let mut arrays = Arrays::new(self);
        let chosen = choose(self, &mut arrays, module, options)?;
        let report = Vec::from_iter(chosen.iter().map(|(op, placement)| {
            let (location, operation) = (SourceLocation::of(op.location()), op.name().to_owned());
            (op.location(), Offloaded { location, operation, placement: placement.clone() })
        }));
        let ops = chosen.into_iter().filter(|(_, place)| *place == Placement::Device);
        module::change_or_restore(self, module, || {
            construct::make_all(self, &Vec::from_iter(ops.map(|(op, _)| op))).map(|()| report)
        })
    }
}

fn is_sequential_loop(op: Op<'_>) -> bool {
    matches!(op.name(), "scf.for" | "affine.for")
}

/// Whether one thread of the host runs the code in `op`, as it does the code around it.
fn is_host_control(op: Op<'_>) -> bool {
    runs_once(op)
        || is_sequential_loop(op)
        || matches!(op.name(), "builtin.module" | "func.func" | "scf.while")
        || matches!(Kind::of(op), Some(Kind::Data | Kind::Declare))
}

/// Where each candidate runs, the outer ones first. Those inside an offloaded one are left out.
fn choose<'a>(
    acc: Acc<'a>,
    arrays: &mut Arrays<'a>,
    module: Op<'a>,
    options: &OffloadOptions,
) -> Result<Vec<(Op<'a>, Placement)>> {
    let is_candidate = |op: Op| {
        is_parallel_operation(op)
            || obstacles::only_seems_parallel(op)
            || options.sequential_loops && is_sequential_loop(op)
    };
    let mut candidates = Vec::from_iter(module.descendants_where(|&op| is_candidate(op)));
    candidates.retain(|op| {
        !op.ancestors().any(|outer| is_compute(outer) || outer.name().starts_with("linalg."))
    });
    let mut reasons: FxHashMap<Op, HostReason> = FxHashMap::default();
    reasons.extend(candidates.iter().filter_map(|&op| Some((op, obstacles::first(arrays, op)?))));

    let is_tested = |op: &Op<'a>| is_sequential_loop(*op) && !reasons.contains_key(op);
    let loops = Vec::from_iter(candidates.iter().copied().filter(is_tested));
    reasons.extend(trial::sequential_among(acc, module, &loops)?);

    let is_chosen = |op: Op<'a>| is_candidate(op) && !reasons.contains_key(&op);
    candidates.retain(|op| !op.ancestors().any(is_chosen));
    let mut in_kernels = arrays.device_functions(module);
    in_kernels.extend(arrays.called_by(candidates.iter().copied().filter(|&op| is_chosen(op))));
    let place = |op: Op<'a>| match reasons.remove(&op) {
        _ if op.ancestors().any(|outer| in_kernels.contains(&outer)) => {
            Placement::Host(HostReason::InDeviceFunction)
        }
        Some(reason) => Placement::Host(reason),
        None => Placement::Device,
    };
    Ok(candidates.iter().copied().zip(candidates.iter().copied().map(place)).collect())
}
