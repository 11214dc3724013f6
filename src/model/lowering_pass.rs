//! Offers a language's lowering as a pass.

use super::{Lowering, guard};
use crate::{Acc, Op, ffi::pass::PassDefinition};
use melior::{Context, ir::Location, pass::Pass};

/// A pass on `builtin.module` that runs a [`Lowering`], as [`Acc::apply_lowering`] does, and reports
/// a failure as a diagnostic. MLIR tells passes apart by address, so one must be a `static`.
///
/// ```
/// # use melior_acc::{language::LoweringPass, melior::{Context, pass::PassManager}, *};
/// #[derive(Default)]
/// struct NoAsserts;
///
/// impl Lowering for NoAsserts {
///     fn lower_op<'a>(&self, _: &Builder<'a>, op: Op<'a>) -> Result<Option<Vec<Value<'a>>>> {
///         Ok((op.name() == "cf.assert").then(Vec::new))
///     }
/// }
///
/// static NO_ASSERTS: LoweringPass = LoweringPass::new::<NoAsserts>("no-asserts", "Drop assertions");
///
/// # let context = Context::new();
/// # let acc = Acc::new(&context)?;
/// let mut module = acc.parse(r#"func.func @f(%x: i1) { cf.assert %x, "no"  return }"#)?;
/// let manager = PassManager::new(&context);
/// manager.add_pass(NO_ASSERTS.create());
/// manager.run(&mut module)?;
/// assert!(Op::from(&module).descendants().iter().all(|op| op.name() != "cf.assert"));
/// # Ok::<(), Error>(())
/// ```
pub struct LoweringPass(PassDefinition);

impl LoweringPass {
    /// A pass that runs the default value of `L`. MLIR's reports name it by `argument`.
    pub const fn new<L: Lowering + Default>(
        argument: &'static str,
        description: &'static str,
    ) -> Self {
        Self(PassDefinition { argument, description, options: &[], initialize, run: run::<L> })
    }

    /// An instance for a `PassManager`.
    pub fn create(&'static self) -> Pass {
        self.0.create(&[])
    }

    /// Makes the pass known by name, for `melior::utility::parse_pass_pipeline`. MLIR ends the process
    /// if two passes share a name, so only the crate's own are registered.
    pub(crate) fn register(&'static self) {
        self.0.register();
    }
}

fn initialize(context: &Context) -> bool {
    let result = guard::catch(|| Acc::new(context).map(drop));
    result.map_err(|error| error.emit(context, Location::unknown(context))).is_ok()
}

fn run<'a, L: Lowering + Default>(context: &'a Context, module: Op<'a>, _: &[u64]) -> bool {
    let result = guard::serve(|| Acc::new(context)?.apply_lowering_to(module, &L::default()));
    result.map_err(|error| error.emit(context, module.location())).is_ok()
}
