//! Rewriting a module one operation at a time.

use super::{Rewriter, guard};
use crate::{
    Acc, Builder, Error, ErrorKind, Op, Result, Value,
    dialect::module,
    ffi::{Region, ValueExt, types},
};
use melior::ir::{Module, Type, ValueLike};
use rustc_hash::{FxHashMap, FxHashSet};

/// Rewrites a language's operations and types into others; see [`Acc::apply_lowering`].
///
/// ```
/// # use melior_acc::{melior::Context, *};
/// /// Makes `x * x` of `demo.square x`.
/// struct Squares;
///
/// impl Lowering for Squares {
///     fn lower_op<'a>(&self, builder: &Builder<'a>, op: Op<'a>) -> Result<Option<Vec<Value<'a>>>> {
///         let Some(x) = op.operand(0).filter(|_| op.name() == "demo.square") else { return Ok(None) };
///         Ok(Some(vec![builder.multiply(x, x)?]))
///     }
/// }
///
/// # let context = Context::new();
/// # let acc = Acc::new(&context)?;
/// # acc.load_irdl("irdl.dialect @demo { irdl.operation @square {
/// #     %0 = irdl.any  irdl.operands(x: %0)  irdl.results(square: %0) } }")?;
/// let mut module = acc.parse(r#"func.func @f(%x: f32) -> f32 {
///     %0 = "demo.square"(%x) : (f32) -> f32
///     return %0 : f32
/// }"#)?;
/// acc.apply_lowering(&mut module, &Squares)?;
/// assert!(Op::from(&module).to_string().contains("arith.mulf %arg0, %arg0"));
/// # Ok::<(), Error>(())
/// ```
pub trait Lowering: Send + Sync + 'static {
    /// Whether the module holds anything to rewrite.
    fn applies_to(&self, _module: Op<'_>) -> bool {
        true
    }

    /// Builds the replacement of `op` ahead of it and returns a value for each of its results, or
    /// returns none to keep it. The module is gone through backwards, so an operation comes after those
    /// nested in it, and before those that it uses.
    ///
    /// Operands still have their old types and the values returned may have the new ones:
    /// [`Builder::reinterpret`] bridges the two.
    fn lower_op<'a>(&self, _builder: &Builder<'a>, _op: Op<'a>) -> Result<Option<Vec<Value<'a>>>> {
        Ok(None)
    }

    /// Like [`Self::lower_op`], which it calls by default, but can also change operations in place.
    fn rewrite_op<'a>(
        &self,
        rewriter: &Rewriter<'a>,
        op: Op<'a>,
    ) -> Result<Option<Vec<Value<'a>>>> {
        self.lower_op(rewriter, op)
    }

    /// The type that replaces `type` everywhere once all operations are done.
    fn lower_type<'a>(&self, _acc: Acc<'a>, _type: Type<'a>) -> Result<Option<Type<'a>>> {
        Ok(None)
    }
}

impl<'a> Acc<'a> {
    /// Rewrites `module` with `lowering`, or leaves it as it was.
    ///
    /// # Errors
    ///
    /// Those that `lowering` returns, and:
    /// - [`ErrorKind::InvalidIr`] if the module does not verify, before or after;
    /// - [`ErrorKind::Model`] if `lowering` panics, or gives values that are too few or out of scope.
    pub fn apply_lowering(self, module: &mut Module<'_>, lowering: &impl Lowering) -> Result<()> {
        self.apply_lowering_to(Op::of_module(module), lowering)
    }

    pub(crate) fn apply_lowering_to(self, module: Op<'a>, lowering: &dyn Lowering) -> Result<()> {
        module::check(self, module)?;
        module::change_or_restore(self, module, || self.rewrite(module, lowering).map(drop))
    }

    /// Runs one step among others, and verifies its result, since the next step takes a valid module
    /// for granted. Returns whether the lowering applied.
    pub(crate) fn run_lowering(self, module: Op<'a>, lowering: &dyn Lowering) -> Result<bool> {
        let applies = self.rewrite(module, lowering)?;
        if applies {
            module::verify(self, module, "a lowering left invalid IR")?;
        }
        Ok(applies)
    }

    /// Returns whether the lowering applied. The caller must verify the module.
    pub(crate) fn rewrite(self, module: Op<'a>, lowering: &dyn Lowering) -> Result<bool> {
        if !guard::catch(|| Ok(lowering.applies_to(module)))? {
            return Ok(false);
        }
        // The list may hold operations that are gone by their turn: a lowering can erase them, or
        // move their region into an operation that is then replaced.
        let (mut freed, mut erased) = (FxHashSet::default(), Vec::new());
        for op in module.descendants().into_iter().rev() {
            if freed.contains(&op) || self.is_undone(op) {
                continue;
            }
            let (name, location) = (op.name(), op.location());
            erased.extend(self.rewrite_one(module, op, lowering, &mut freed).map_err(|error| {
                error.within(format_args!("cannot lower `{name}`")).at(location)
            })?);
        }
        // The lowering was lent its handles for one call each, so none is left.
        erased.into_iter().for_each(|region| self.undone().free(region));
        self.lower_types(module, lowering).map(|()| true)
    }

    /// Returns the regions that keep what the lowering erased.
    fn rewrite_one(
        self,
        module: Op<'a>,
        op: Op<'a>,
        lowering: &dyn Lowering,
        freed: &mut FxHashSet<Op<'a>>,
    ) -> Result<FxHashSet<Region<'a>>> {
        let rewriter = Rewriter::new(self.builder_before(op)?, module);
        let values = guard::catch(|| lowering.rewrite_op(&rewriter, op))?;
        let erased = rewriter.finish()?;
        let Some(values) = values else { return Ok(erased) };
        replace_results(&self.builder_before(op)?, op, &values)?;
        freed.extend(op.descendants());
        op.erase();
        Ok(erased)
    }

    fn lower_types(self, module: Op<'a>, lowering: &dyn Lowering) -> Result<()> {
        let mut failure = None;
        let mut lowered = FxHashMap::default();
        types::replace_all(module, &mut |r#type| {
            *lowered.entry(r#type).or_insert_with(|| {
                guard::catch(|| {
                    let new = lowering.lower_type(self, r#type)?;
                    new.map_or(Ok(()), |new| self.check_type(new)).map(|()| new)
                })
                .unwrap_or_else(|error| {
                    failure.get_or_insert(error.within(format_args!("cannot lower `{type}`")));
                    None
                })
            })
        });
        for op in module.descendants() {
            if op.name() == "builtin.unrealized_conversion_cast"
                && (op.operands().len(), op.results().len()) == (1, 1)
                && let (Some(source), Some(result)) = (op.operand(0), op.result(0))
                && source.r#type() == result.r#type()
                && source != result
                && op.regions().len() == 0
            {
                result.replace_with(source);
                op.erase();
            }
        }
        failure.map_or(Ok(()), |error| Err(error.at(module.location())))
    }
}

pub(super) fn replace_results<'a>(
    builder: &Builder<'a>,
    op: Op<'a>,
    values: &[Value<'a>],
) -> Result<()> {
    if values.len() != op.results().len() || op.results().any(|result| values.contains(&result)) {
        return Err(Error::new(
            ErrorKind::Model,
            "the lowering must give a new value for each result",
        ));
    }
    for &value in values {
        builder.acc().check_value(value)?;
        // The order within a region is left to the verifier, which checks it in linear time.
        if !builder.position().sees_region_of(value) {
            return Err(guard::out_of_scope());
        }
    }
    if let Some(user) = op.outside_user() {
        let message = format!("a value from one of its regions is still used by `{}`", user.name());
        return Err(Error::new(ErrorKind::Model, message));
    }
    for (result, &value) in op.results().zip(values) {
        result.replace_with(builder.reinterpret(value, result.r#type())?);
    }
    Ok(())
}
