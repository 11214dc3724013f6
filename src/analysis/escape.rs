//! Escape analysis: whether code that is not visibly given a local variable's address may find it.
//!
//! The search follows the address, and each value that is derived from it, through all their uses.
//! A use is harmless only if it is known to access the memory without keeping the address, or to
//! derive another address, which is followed in turn. Any other use lets the address escape. So no
//! address of unknown origin can lead to a variable that does not escape.

use super::Analysis;
use crate::{
    Op, Provenance, Result, Value,
    dialect::{AtomicOp, Change, DataEntry, Kind, PrivateClause},
    ffi::{Trait, ValueExt, op_interface},
};
use rustc_hash::FxHashSet;

/// What an operation does with an address that it is given.
enum Flow {
    /// The operation is done with the address.
    Ends,
    /// The operation's results may hold the address.
    IntoResults,
    Escapes,
}

impl<'a> Analysis<'a> {
    /// Whether the address escapes that `origin` makes, which allocates or is a private clause.
    pub(super) fn escapes(&mut self, origin: Op<'a>) -> Result<bool> {
        if let Some(&known) = self.escapes.get(&origin) {
            return Ok(known);
        }
        let (mut pending, mut seen) = (vec![origin], FxHashSet::default());
        let mut escapes = false;
        'search: while let Some(op) = pending.pop() {
            for value in op.results().filter(|&result| self.may_hold_address(result)) {
                for user in value.uses().into_iter().map(|r#use| r#use.user) {
                    match self.flow(user, value)? {
                        Flow::IntoResults if seen.insert(user) => pending.push(user),
                        Flow::IntoResults | Flow::Ends => {}
                        Flow::Escapes => {
                            escapes = true;
                            break 'search;
                        }
                    }
                }
            }
        }
        self.escapes.insert(origin, escapes);
        Ok(escapes)
    }

    fn flow(&self, user: Op<'a>, address: Value<'a>) -> Result<Flow> {
        if let Some(kind) = Kind::of(user) {
            let is_stored = || {
                let atomic = AtomicOp::of(user).or_else(|| AtomicOp::of(user.parent()?));
                atomic.is_some_and(
                    |atomic| matches!(atomic.change, Change::Write(value) if value == address),
                )
            };
            return Ok(match DataEntry::of(user) {
                Some(_) if PrivateClause::of(user).is_none() => Flow::IntoResults,
                _ if kind == Kind::Yield || kind.is_atomic() && is_stored() => Flow::Escapes,
                _ => Flow::Ends,
            });
        }
        if self.acc.view(user).is_some()
            || matches!(self.acc.provenance(user)?, Some(Provenance::OwnedBy(_)))
        {
            return Ok(Flow::IntoResults);
        }
        let Some(effects) = op_interface::effects(user) else { return Ok(Flow::Escapes) };
        let is_accessed = effects.iter().any(|&(_, on)| on == Some(address))
            && user.operands().filter(|&operand| operand == address).count() == 1;
        let only_derives = effects.is_empty()
            && user.regions().len() == 0
            && !user.has_trait(Trait::Terminator)
            && user.results().all(|result| self.may_hold_address(result));
        Ok(match () {
            _ if is_accessed || user.name() == "memref.dim" => Flow::Ends,
            _ if only_derives => Flow::IntoResults,
            _ => Flow::Escapes,
        })
    }
}
