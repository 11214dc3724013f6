//! Puts into Flang's IR what the repairs took out of the source, and what is known of other files.
//!
//! It leaves the module that Flang would have written if it could. It may not lower anything.

mod characters;
mod default_none;
mod notes;
mod other_files;

use super::{facts::Facts, repairs::Repairs};
use crate::{
    Lowering, Op, Result, Rewriter, Value,
    lang::flang::{components::replace_operands, designator::key},
    language::uses,
};
use melior::ir::{Module, attribute::StringAttribute};
use rustc_hash::FxHashMap;
use std::iter;

pub struct Restore {
    pub repairs: Repairs,
    pub facts: Facts,
}

impl Restore {
    /// A lowering copies and verifies the module, which most files can do without.
    pub fn has_work(&self, module: &Module<'_>) -> bool {
        let symbols = Op::from(module).operations_in(0);
        self.repairs.has_changes()
            || symbols.into_iter().any(|op| other_files::is_known(&self.facts, op))
    }

    /// A saved variable keeps its new name, which is its symbol too.
    fn restore_names<'a>(&self, rewriter: &Rewriter<'a>, op: Op<'a>) -> Result<()> {
        let is_saved =
            || op.operand(0).and_then(Op::defining).is_some_and(|it| it.name() == "fir.address_of");
        for attribute in ["uniq_name", "bindc_name", "name"] {
            let Some(name) = op.text(attribute) else { continue };
            let old = self.repairs.with_old_names(&name);
            if old != name && !is_saved() {
                rewriter.set_attribute(
                    op,
                    attribute,
                    StringAttribute::new(rewriter.context(), &old),
                )?;
            }
        }
        Ok(())
    }
}

impl Lowering for Restore {
    fn rewrite_op<'a>(
        &self,
        rewriter: &Rewriter<'a>,
        op: Op<'a>,
    ) -> Result<Option<Vec<Value<'a>>>> {
        if op.parent().is_some_and(|parent| parent.parent().is_none()) {
            other_files::complete(rewriter, &self.facts, op)?;
            if self.repairs.has_changes() {
                notes::replace_all(rewriter, self, op)?;
                op.descendants().into_iter().try_for_each(|op| self.restore_names(rewriter, op))?;
            }
        }
        Ok(None)
    }
}

/// The operation that gives `value`, the one that gives its first operand, and so on. For an address,
/// they lead through its declarations to its storage.
fn sources_of(value: Value<'_>) -> impl Iterator<Item = Op<'_>> {
    iter::successors(Op::defining(value), |op| Op::defining(op.operand(0)?))
}

/// Replaces the first value of each pair by the second, inside `owner`.
fn replace_in<'a>(
    rewriter: &Rewriter<'a>,
    owner: Op<'a>,
    pairs: impl Iterator<Item = (Value<'a>, Value<'a>)>,
) -> Result<()> {
    let replacements = FxHashMap::from_iter(pairs.map(|(old, new)| (key(old), new)));
    let users = if replacements.is_empty() { Vec::new() } else { owner.descendants() };
    replace_operands(rewriter, &users, &replacements)
}

fn erase_if_unused<'a>(rewriter: &Rewriter<'a>, value: Value<'a>) -> Result<()> {
    let unused = Op::defining(value).filter(|op| op.results().all(|it| uses(it).is_empty()));
    unused.map_or(Ok(()), |op| rewriter.erase(op))
}
