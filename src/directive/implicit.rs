//! The data clauses that lowering gives a construct for a variable that the program did not name.

use super::DataClause;
use crate::{
    Acc, Result, Rewriter, Value, Variable,
    dialect::{ComputeOp, Group, Mapping},
};

impl<'a> Acc<'a> {
    /// Builds the operations of a `copy` or a `present` around a construct, and returns the operand
    /// that the construct must then be given.
    pub(crate) fn implicit_clause(
        self,
        construct: ComputeOp<'a>,
        clause: DataClause,
        value: Value<'a>,
    ) -> Result<Value<'a>> {
        let variable = Variable { name: self.variable_name(value), ..Variable::new(value) };
        let mapping = Mapping {
            clause: Some(clause.kind()),
            queues: construct.directive().queues(),
            is_implicit: true,
            ..self.mapping(&variable)?
        };
        let Some((entry, Some(exit))) = clause.operations(construct.kind()) else {
            unreachable!("a construct takes `copy` and `present`")
        };
        let mapped = mapping.enter(&self.before(construct.op()), entry)?.result();
        mapping.exit(&self.after(construct.op()), exit, mapped).map(|_| mapped)
    }
}

impl<'a> Rewriter<'a> {
    /// Gives a construct an implicit `copy` of `variable`, which a scalar would otherwise not get.
    pub fn add_implicit_copy(&self, construct: ComputeOp<'a>, variable: Value<'a>) -> Result<()> {
        self.check_inside(construct.op())?;
        let clause = self.acc().implicit_clause(construct, DataClause::Copy, variable)?;
        construct.directive().extend(Group::Data, &[clause]);
        Ok(())
    }
}
