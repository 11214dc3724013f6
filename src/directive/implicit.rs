//! The data clauses that lowering gives a construct for a variable that the program did not name.

use super::DataClause;
use crate::{
    Acc, Result, Rewriter, Value, Variable,
    dialect::{ComputeOp, DataEntry, Group, Mapping},
};

impl<'a> Acc<'a> {
    /// Builds the operations of a data clause around a construct, and returns the entry, whose result
    /// the construct must then be given.
    pub(crate) fn implicit_clause(
        self,
        construct: ComputeOp<'a>,
        clause: DataClause,
        variable: impl Into<Variable<'a>>,
    ) -> Result<DataEntry<'a>> {
        let mut variable = self.before(construct.op()).with_known_count(variable.into())?;
        variable.name = variable.name.or_else(|| self.variable_name(variable.value));
        let mapping = Mapping {
            clause: Some(clause.kind()),
            queues: construct.directive().queues(),
            is_implicit: true,
            ..self.mapping(&variable)?
        };
        let Some((entry, Some(exit))) = clause.operations(construct.kind()) else {
            unreachable!("a construct takes each clause that is implied")
        };
        let entry = mapping.enter(&self.before(construct.op()), entry)?;
        mapping.exit(&self.after(construct.op()), exit, entry.result()).map(|_| entry)
    }
}

impl<'a> Rewriter<'a> {
    /// Gives a construct an implicit `copy` of `variable`, which a scalar would otherwise not get.
    pub fn add_implicit_copy(&self, construct: ComputeOp<'a>, variable: Value<'a>) -> Result<()> {
        self.check_inside(construct.op())?;
        let clause = self.acc().implicit_clause(construct, DataClause::Copy, variable)?;
        construct.directive().extend(Group::Data, &[clause.result()]);
        Ok(())
    }
}
