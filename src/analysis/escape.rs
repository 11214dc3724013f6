//! Escape analysis: whether code that is not visibly given a local variable's address may find it.
//!
//! The search follows the address, and each value that is derived from it, through all their uses.
//! A use is harmless only if it is known to access the memory without keeping the address, or to
//! derive another address, which is followed in turn. Any other use lets the address escape. So no
//! address of unknown origin can lead to a variable that does not escape.

use super::{Analysis, effects::MARKERS};
use crate::{
    Op, Provenance, Result, Value,
    dialect::{AtomicOp, Change, DataEntry, Kind, PrivateClause},
    ffi::{Trait, Use, ValueExt, op_interface},
};
use melior::ir::{TypeLike, ValueLike};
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
        let (mut pending, mut seen) = (Vec::from_iter(origin.results()), FxHashSet::default());
        let mut escapes = false;
        'search: while let Some(value) = pending.pop() {
            if !self.may_hold_address(value) || !seen.insert(value.key()) {
                continue;
            }
            for r#use in value.uses() {
                match self.flow(r#use.user, value)? {
                    Flow::IntoResults => pending.extend(r#use.user.results()),
                    Flow::Ends => {}
                    Flow::Escapes if let Some(parameter) = self.parameter_for(r#use) => {
                        pending.push(parameter)
                    }
                    Flow::Escapes => {
                        escapes = true;
                        break 'search;
                    }
                }
            }
        }
        self.escapes.insert(origin, escapes);
        Ok(escapes)
    }

    /// The parameter that gets an `!llvm.ptr`, if `use` is in a call of a function of the module.
    fn parameter_for(&mut self, Use { user, index }: Use<'a>) -> Option<Value<'a>> {
        let is_followed = matches!(user.name(), "llvm.call" | "func.call")
            && user.operand(index)?.r#type().is_llvm_pointer_type();
        let callee = self.symbols.resolve(user, "callee").filter(|_| is_followed)?;
        callee.regions().next()?.entry()?.arguments().get(index).copied()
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
        if MARKERS.contains(&user.name()) {
            return Ok(Flow::Ends);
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
