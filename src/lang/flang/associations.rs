//! Keeps a private copy of an ASSOCIATE name apart from the name's selector.
//!
//! A copy replaces every view of its original. But after `associate (s => a)`, `private(s)` leaves
//! `a` as it is, though Flang declares `s` as a view of it.

use super::ops::DECLARE;
use crate::{Op, Result, Rewriter, Value, dialect::PrivateClause};
use std::iter;

pub fn separate<'a>(rewriter: &Rewriter<'a>, clauses: &[PrivateClause<'a>]) -> Result<()> {
    for clause in clauses {
        let declarations = declarations_of(rewriter, clause.original());
        let differ = |pair: &&[Op]| pair[0].text("uniq_name") != pair[1].text("uniq_name");
        if let Some(&[name, _]) = declarations.windows(2).find(differ)
            && let Some(selector) = name.operand(0)
        {
            // A choice between two addresses is a view of neither, and folds once all is lowered.
            let builder = rewriter.acc().builder_before(name)?;
            let always = builder.integer(builder.integer_type(1), 1)?;
            rewriter.set_operand(name, 0, builder.select(always, selector, selector)?)?;
        }
    }
    Ok(())
}

/// The declarations of all that `variable` is a whole view of, as far as any clause, nearest first.
fn declarations_of<'a>(rewriter: &Rewriter<'a>, variable: Value<'a>) -> Vec<Op<'a>> {
    let bases = rewriter.acc().views(variable).take_while(|view| view.is_whole).map(|it| it.base);
    let ops = iter::once(variable).chain(bases).map_while(Op::defining);
    ops.take_while(|&op| PrivateClause::of(op).is_none())
        .filter(|op| op.name() == DECLARE)
        .collect()
}
