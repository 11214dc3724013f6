//! Refuses a BLOCK inside a construct in which Flang took a variable for the outer one that it hides.
//!
//! `acc-build` prevents that, but Flang's own output has it: nothing uses the BLOCK's variable, and
//! its statements use another of the same name, which no program can write.

use super::ops::DECLARE;
use crate::{Error, Op, Result, dialect::DirectiveView, language::uses};
use std::iter;

pub fn check(op: Op<'_>) -> Result<()> {
    let Some(symbol) = op.text("uniq_name").filter(|_| op.name() == DECLARE) else { return Ok(()) };
    // Flang writes the `t` of the first BLOCK of `f` as `_QFfB1Et`.
    let Some((scope, name)) = symbol.rsplit_once('E').filter(|it| it.0.contains('B')) else {
        return Ok(());
    };
    if op.results().any(|result| !uses(result).is_empty())
        || op.ancestors().all(|outer| DirectiveView::of(outer).is_none())
    {
        return Ok(());
    }
    let is_hidden = |other: Op<'_>| {
        let symbol = other.text("uniq_name").unwrap_or_default();
        // A module's variable may have been renamed.
        symbol.rsplit_once('E').is_some_and(|(outer, own)| {
            own == name
                && outer.contains('F')
                && outer.len() < scope.len()
                && scope.starts_with(outer)
        })
    };
    let rest = iter::successors(op.next(), |it| it.next());
    let rest = rest.take_while(|it| it.name() != "llvm.intr.stackrestore");
    let mut users = rest.flat_map(|it| iter::once(it).chain(it.descendants()));
    match users.find(|user| user.operands().filter_map(Op::defining).any(is_hidden)) {
        Some(user) => {
            let message =
                format!("Flang has taken the BLOCK's `{name}` for an outer one: use `acc-build`");
            Err(Error::unsupported(message).at(user.location()))
        }
        None => Ok(()),
    }
}
