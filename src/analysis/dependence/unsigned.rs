//! Terms for the values that are known to be natural numbers: unsigned ones, and checked subscripts.
//!
//! Each gets a symbol of its own that carries what is known. So a fact that holds only past a
//! bounds check is used only for the accesses that come past it.

use super::{
    polynomial::Polynomial,
    terms::{Key, Terms, narrow_width},
};
use crate::{
    Op, Result, Value, constant_integer,
    ir::integers::{Computation, checked_lengths},
};
use melior::ir::ValueLike;

/// Longer computations are not taken apart, which keeps the recursion short.
const DEEPEST: usize = 6;

impl<'a> Terms<'_, 'a> {
    /// The value of an integer that is taken as unsigned.
    pub fn of_unsigned(&mut self, value: Value<'a>) -> Result<Polynomial> {
        self.unsigned_within(value, DEEPEST)
    }

    fn unsigned_within(&mut self, value: Value<'a>, depth: usize) -> Result<Polynomial> {
        let Some(width) = narrow_width(value.r#type()) else { return self.of(value) };
        if let Some(constant) = constant_integer(value) {
            return Ok(Polynomial::constant(constant.rem_euclid(1 << width)));
        }
        if let Some(computation) = Computation::of(value).filter(|_| depth > 0)
            && let Some(term) = self.without_wrapping(computation, depth - 1)?
        {
            return Ok(term);
        }
        let signed = self.of(value)?;
        Ok(self.natural(signed, 1 << width, true))
    }

    fn without_wrapping(
        &mut self,
        it: Computation<'a>,
        depth: usize,
    ) -> Result<Option<Polynomial>> {
        if it.name != "arith.extui" && !it.cannot_wrap(self.analysis.acc(), true) {
            return Ok(None);
        }
        let inputs = it.op.operands().map(|operand| self.unsigned_within(operand, depth));
        let term = match (it.name, &inputs.collect::<Result<Vec<_>>>()?[..]) {
            ("arith.extui" | "arith.trunci", [only]) => only.clone(),
            ("arith.addi", [left, right]) => left.clone() + right.clone(),
            ("arith.subi", [left, right]) => left.clone() - right.clone(),
            ("arith.muli", [left, right]) => left.clone() * right.clone(),
            _ => return Ok(None),
        };
        Ok(term.if_small())
    }

    /// The value of a subscript where `access` uses it. A check against a constant length keeps it
    /// within its row, which is what tells `a[i][j]` from the `a[i + 1][j]` of another iteration.
    pub fn of_subscript(&mut self, subscript: Value<'a>, access: Op<'a>) -> Result<Polynomial> {
        let term = self.of(subscript)?;
        let lengths = checked_lengths(subscript, access).into_iter().filter_map(constant_integer);
        Ok(match lengths.filter(|length| (1..1 << 31).contains(length)).min() {
            Some(length) => self.natural(term, length, false),
            None => term,
        })
    }

    /// A symbol from 0 to below `limit` that equals `term`, or with `wraps` differs from it by a
    /// multiple of `limit`.
    fn natural(&mut self, term: Polynomial, limit: i64, wraps: bool) -> Polynomial {
        let varies_in = self.varies_in(term.symbols());
        let (symbol, is_new) =
            self.intern(Key::Natural(term.clone(), limit, wraps), varies_in, None);
        let own = Polynomial::symbol(symbol);
        if is_new {
            let lost = match wraps {
                true => self.helper(varies_in) * Polynomial::constant(limit),
                false => Polynomial::default(),
            };
            let facts = &mut self.facts[symbol];
            facts.zero.push(own.clone() + lost - term);
            facts.nonnegative.extend([own.clone(), Polynomial::constant(limit - 1) - own.clone()]);
        }
        own
    }
}
