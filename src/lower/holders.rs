//! Finds the operations that may allocate a variable anew, or aim a pointer elsewhere.
//!
//! No front end marks those. So any operation counts that is given the variable's *holder*, which is
//! the memory that has the address of its data, and that does more than read.

use crate::{
    Acc, Op, Value,
    analysis::Transfer,
    dialect::{ComputeOp, LoopMode, LoopOp, PrivateClause, is_acc_op},
    ffi::Trait,
    model::addressed_global,
};
use melior::ir::ValueLike;

/// A chain of selections is followed no further, which also ends a cycle in unreachable code.
const LONGEST_CHAIN: usize = 256;

/// An operation of a construct that may write the holder of a variable from outside.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub op: Op<'a>,
    pub holder: Value<'a>,
    /// Whether the variable is an allocatable, and no pointer.
    pub owns_data: bool,
    /// Whether it is a variable of its own, and no component.
    pub is_whole: bool,
}

/// The holders that `op` may write. An allocatable is given as it was ahead of any cast.
pub fn written_by<'a>(acc: Acc<'a>, op: Op<'a>) -> Vec<Value<'a>> {
    let mut holders = Vec::from_iter(op.operands().filter(|&it| acc.holds_address(it)));
    if holders.is_empty()
        || op.regions().len() > 0
        || is_acc_op(op)
        || op.has_trait(Trait::Terminator)
        || acc.can_repeat(op)
    {
        return Vec::new();
    }
    if let Ok(Some(store)) = Transfer::of(acc, op) {
        holders.retain(|&it| it == store.variable);
    }
    let allocatable =
        |&it: &Value<'a>| acc.aliases(it).into_iter().find(|it| acc.owns_data(it.r#type()));
    holders.iter().map(|it| allocatable(it).unwrap_or(*it)).collect()
}

pub fn changes_in<'a>(acc: Acc<'a>, construct: ComputeOp<'a>) -> Vec<Change<'a>> {
    let mut changes = Vec::new();
    for op in construct.op().descendants() {
        for holder in written_by(acc, op) {
            let owns_data = acc.owns_data(holder.r#type());
            let is_whole = outside(acc, construct.op(), holder);
            changes.extend(is_whole.map(|is_whole| Change { op, holder, owns_data, is_whole }));
        }
    }
    changes
}

/// If `value` is a variable from outside `construct` or a part of one, whether it is all of it.
fn outside<'a>(acc: Acc<'a>, construct: Op<'a>, mut value: Value<'a>) -> Option<bool> {
    let mut is_whole = true;
    for _ in 0..LONGEST_CHAIN {
        let Some(op) = Op::defining(value) else { break };
        let loaded = Transfer::of(acc, op).ok().flatten().map(|load| load.variable);
        (value, is_whole) = match (acc.view(op), loaded) {
            _ if PrivateClause::of(op).is_some() => return None,
            _ if addressed_global(op).is_some() => return Some(is_whole),
            (Some(view), _) => (view.base, is_whole && view.is_whole),
            // An internal procedure loads the address of its host's variable.
            (None, Some(holder)) => (holder, is_whole && !acc.holds_address(holder)),
            (None, None) => break,
        };
    }
    (!construct.defines_inside(value)).then_some(is_whole)
}

impl<'a> Change<'a> {
    /// The operations around the change, up to its construct.
    pub fn scopes(self) -> impl Iterator<Item = Op<'a>> {
        self.op.ancestors().take_while(|&op| ComputeOp::of(op).is_none())
    }

    /// The outermost loop around the change of which the program says that it is independent.
    pub fn independent_loop(self) -> Option<LoopOp<'a>> {
        let is_promised = |it: &LoopOp| it.mode() == LoopMode::Independent && !it.is_proved();
        self.scopes().filter_map(LoopOp::of).filter(is_promised).last()
    }
}
