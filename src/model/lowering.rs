//! Rewriting a module one operation at a time.

use super::{Rewriter, guard};
use crate::{
    Acc, Builder, Error, ErrorKind, Op, Result, Value,
    dialect::module,
    ffi::{ValueExt, types},
};
use melior::ir::{Module, Type, ValueLike};
use rustc_hash::FxHashMap;

/// Rewrites a language's operations and types into others; see [`Acc::apply_lowering`].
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
    pub fn apply_lowering(self, module: &mut Module<'_>, lowering: &impl Lowering) -> Result<()> {
        self.apply_lowering_to(Op::of_module(module), lowering)
    }

    pub(crate) fn apply_lowering_to(self, module: Op<'a>, lowering: &dyn Lowering) -> Result<()> {
        module::check(self, module)?;
        module::change_or_restore(self, module, || self.run_lowering(module, lowering))
    }

    pub(crate) fn run_lowering(self, module: Op<'a>, lowering: &dyn Lowering) -> Result<()> {
        if !guard::catch(|| Ok(lowering.applies_to(module)))? {
            return Ok(());
        }
        for op in module.descendants().into_iter().rev() {
            let builder = self.before(op);
            guard::catch(|| lowering.rewrite_op(&Rewriter::new(builder), op))
                .and_then(|values| values.map_or(Ok(()), |values| replace(&builder, op, &values)))
                .map_err(|error| {
                    error.within(format_args!("cannot lower `{}`", op.name())).at(op.location())
                })?;
        }
        self.lower_types(module, lowering)
    }

    fn lower_types(self, module: Op<'a>, lowering: &dyn Lowering) -> Result<()> {
        let mut failure = None;
        let mut lowered = FxHashMap::default();
        types::replace_all(module, &mut |r#type| {
            *lowered.entry(r#type).or_insert_with(|| {
                guard::catch(|| lowering.lower_type(self, r#type)).unwrap_or_else(|error| {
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
            {
                result.replace_with(source);
                op.erase();
            }
        }
        failure.map_or(Ok(()), |error| Err(error.at(module.location())))
    }
}

fn replace<'a>(builder: &Builder<'a>, op: Op<'a>, values: &[Value<'a>]) -> Result<()> {
    if values.len() != op.results().len() || op.results().any(|result| values.contains(&result)) {
        return Err(Error::new(
            ErrorKind::Model,
            "the lowering must give a new value for each result",
        ));
    }
    for (result, &value) in op.results().zip(values) {
        result.replace_with(builder.reinterpret(value, result.r#type())?);
    }
    op.erase();
    Ok(())
}
