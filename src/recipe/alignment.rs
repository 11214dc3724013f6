//! Finds the alignment that a region may assume of a private copy.

use crate::{
    Acc, Op,
    dialect::PrivateClause,
    ffi::{ValueExt, attribute},
    ir::symbols::Symbols,
    model::addressed_global,
};
use rustc_hash::FxHashSet;
use std::iter;

/// The alignment that every allocation has, on the stack too, if its elements need it.
const NATURAL: u64 = 8;

/// The greatest alignment that the original was given or that the region assumes of the copy, if
/// that is above the natural one. Allocations, globals, assumptions and accesses all state theirs
/// in an attribute named `alignment`.
pub fn alignment_of<'a>(
    acc: Acc<'a>,
    clause: PrivateClause<'a>,
    table: Op<'a>,
    symbols: &mut Symbols<'a>,
) -> Option<u64> {
    let mut stated: Vec<Op> =
        acc.aliases(clause.original()).into_iter().filter_map(Op::defining).collect();
    let global = stated.last().and_then(|&root| attribute::text(addressed_global(root)?));
    stated.extend(global.and_then(|name| symbols.lookup(table, &name)));

    let (mut pending, mut seen) = (vec![clause.private()], FxHashSet::default());
    while let Some(value) = pending.pop() {
        for user in value.uses().into_iter().map(|r#use| r#use.user) {
            stated.push(user);
            if acc.view(user).is_some() && PrivateClause::of(user).is_none() && seen.insert(user) {
                pending.extend(user.results());
            }
        }
    }
    let alignments = stated.into_iter().filter_map(|op| op.number("alignment")?.try_into().ok());
    iter::once(0).chain(alignments).max().filter(|&bytes: &u64| bytes > NATURAL)
}
