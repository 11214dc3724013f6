//! Rewrites the ways in which Flang reaches a variable that no later stage could follow: through a
//! host's tuple, through a Cray pointer, and through its library's tables of types.

use super::{cray, host_association, records};
use crate::{Lowering, Op, Result, Rewriter, Value};

pub struct ExposeVariables;

impl Lowering for ExposeVariables {
    fn applies_to(&self, module: Op<'_>) -> bool {
        super::holds_fir(module)
    }

    fn rewrite_op<'a>(
        &self,
        rewriter: &Rewriter<'a>,
        op: Op<'a>,
    ) -> Result<Option<Vec<Value<'a>>>> {
        if op.name() == "func.func" {
            cray::repair(rewriter, op)?;
        }
        // These two follow calls, so they see the whole module once, at its first operation.
        if let Some(module) = op.parent().filter(|it| it.name() == "builtin.module")
            && op.previous().is_none()
        {
            host_association::lift_all(rewriter, module)?;
            records::expand_in_device_code(rewriter, module)?;
        }
        Ok(None)
    }
}
