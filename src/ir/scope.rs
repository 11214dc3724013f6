//! Where a value can be used. These checks also work on IR that is unfinished or detached.

use crate::{
    Op, Value,
    ffi::{Block, Position, Trait, ValueExt},
};
use std::iter;

/// How far behind an operation's operands a value is looked for before MLIR is asked.
const NEARBY: usize = 32;

impl<'a> Position<'a> {
    /// Whether the region of `value` is this one or encloses it, whatever the order within it.
    pub(crate) fn sees_region_of(self, value: Value<'a>) -> bool {
        self.sees(value, |_| true)
    }

    /// Like [`Self::sees_region_of`], and in a block that leads here, `value` also comes first.
    /// Takes time in proportion to how far back it is.
    pub(crate) fn comes_after(self, value: Value<'a>) -> bool {
        self.sees(value, |here| {
            Op::defining(value).is_none_or(|source| {
                iter::successors(here.previous(), |op| op.previous()).any(|op| op == source)
            })
        })
    }

    fn sees(mut self, value: Value<'a>, is_in_order: impl FnOnce(Self) -> bool) -> bool {
        let Some(home) = value.block() else { return false };
        while self.block() != home {
            let block = self.block();
            if block.region().is_some() && block.region() == home.region() {
                return true;
            }
            match block.parent() {
                Some(parent) if parent.has_trait(Trait::Isolated) => return false,
                Some(parent) if parent.block().is_some() => self = parent.before(),
                // Detached IR may yet be put where it sees any value but its own inner ones.
                _ => return outermost(home) != block,
            }
        }
        is_in_order(self)
    }
}

fn outermost(block: Block<'_>) -> Block<'_> {
    iter::successors(Some(block), |block| block.parent()?.block()).last().unwrap_or(block)
}

impl<'a> Op<'a> {
    /// Whether `value` is an operand, or is defined in a region around this operation.
    pub(crate) fn sees(self, value: Value<'a>) -> bool {
        self.operands().any(|operand| operand == value)
            || self.block().is_some() && self.before().sees_region_of(value)
    }

    /// Whether `value` could be an operand of this operation, which must be in verified IR.
    pub(crate) fn can_use(self, value: Value<'a>) -> bool {
        self.is_computed_from(value) || self.sees(value) && self.is_dominated_by(value)
    }

    /// Whether `value` is among the nearby sources of the operands. That covers the usual folds,
    /// and spares them MLIR's test of dominance, which takes time in proportion to the region.
    fn is_computed_from(self, value: Value<'a>) -> bool {
        let mut sources = Vec::from_iter(self.operands());
        for next in 0..NEARBY {
            let Some(&source) = sources.get(next) else { break };
            sources
                .extend(Op::defining(source).into_iter().flat_map(|op| op.operands().take(NEARBY)));
        }
        sources.contains(&value)
    }
}
