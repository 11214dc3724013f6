//! Moves a loop's loads ahead of the stores that cannot change them.
//!
//! In `y(i) = x(i - 1); s = s + x(i)`, LLVM keeps `x(i)` for the next iteration. It can then
//! vectorize only if no store comes between the two uses.

use super::is_among;
use crate::{
    Op,
    analysis::{Access, Action, Index},
    dialect::{LoopOp, is_acc_op},
    ffi::{Trait, op_interface},
};
use rustc_hash::{FxHashMap, FxHashSet};

/// `accesses` are those of the loop's body, and `is_element` tells a plain store to the iteration's
/// own element.
pub fn hoist<'a>(
    r#loop: LoopOp<'a>,
    accesses: &[&Access<'a>],
    is_element: impl Fn(&Access<'a>) -> bool,
) {
    let by_op = accesses.chunk_by(|first, second| first.op == second.op).map(|it| (it[0].op, it));
    let by_op = FxHashMap::from_iter(by_op);
    let (mut first_store, mut written, mut stuck) =
        (None::<Op>, Index::default(), FxHashSet::default());
    for op in r#loop.op().operations_in(0) {
        let own = by_op.get(&op).copied().unwrap_or_default();
        let is_simple =
            op.regions().len() == 0 && !is_acc_op(op) && !op.has_trait(Trait::Terminator);
        if let [store] = own
            && store.action() == Action::Write
            && is_element(store)
        {
            first_store.get_or_insert(op);
            written.insert(store);
        } else if !is_simple || !op_interface::only_reads(op) {
            (first_store, written) = (None, Index::default());
            stuck.clear();
        } else if let Some(store) = first_store {
            let mut inputs = op.operands().filter_map(Op::defining);
            let may_change = match own {
                [] => !op_interface::is_pure(op),
                _ => own.iter().any(|read| is_among(&written, read)),
            };
            if may_change || inputs.any(|it| stuck.contains(&it)) {
                stuck.insert(op);
            } else {
                op.move_to(store.before());
            }
        }
    }
}
