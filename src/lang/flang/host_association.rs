//! Finds the calls of internal procedures that use their host's variables. Flang passes those in a
//! tuple of addresses, which a device could not follow.

use super::{dialect::Fir, ops::DECLARE};
use crate::{
    Acc, Op, Result, Rewriter, Value,
    dialect::{ComputeOp, NEEDS_HOST},
    lang::fortran::{Dialect, Form},
    language::uses,
};
use melior::ir::{TypeLike, ValueLike, attribute::StringAttribute};
use rustc_hash::FxHashSet;

pub fn mark_calls<'a>(rewriter: &Rewriter<'a>, construct: ComputeOp<'a>) -> Result<()> {
    for call in construct.op().descendants_where(|op| op.name() == "fir.call") {
        let tuple = call.operands().last().filter(|&it| is_tuple_of_host(it));
        if tuple.is_some_and(|it| !construct.op().defines_inside(it))
            && let Some(name) = used_variable(rewriter.acc(), call)
        {
            let reason = format!(
                "this internal procedure uses {name} of its host, which a device cannot reach: \
                 pass it as an argument"
            );
            let reason = StringAttribute::new(rewriter.context(), &reason);
            rewriter.set_attribute(call, NEEDS_HOST, reason)?;
        }
    }
    Ok(())
}

/// Whether `value` is the tuple of a host's variables. No variable of a program has a tuple for its
/// type.
fn is_tuple_of_host(value: Value<'_>) -> bool {
    matches!(Fir::form(value.r#type()), Form::Address(_, held) if held.is_tuple())
}

/// A variable of the host that the callee uses, for a message. Each internal procedure unpacks and
/// declares all of the tuple whatever it needs, so only a declaration that has uses counts.
fn used_variable<'a>(acc: Acc<'a>, call: Op<'a>) -> Option<String> {
    let (mut pending, mut seen) = (vec![call], FxHashSet::default());
    while let Some(op) = pending.pop() {
        let reached = match op.name() {
            _ if !seen.insert(op) => continue,
            DECLARE if op.results().all(|it| uses(it).is_empty()) => continue,
            DECLARE => return Some(format!("`{}`", acc.source_name(&op.text("uniq_name")?)?)),
            "fir.call" => match tuple_in_callee(op) {
                Some(tuple) => vec![tuple],
                None => return Some("a procedure".into()),
            },
            "fir.result" => Vec::from_iter(op.parent()?.results()),
            _ => Vec::from_iter(op.results()),
        };
        pending.extend(reached.into_iter().flat_map(uses).map(|it| it.user));
    }
    None
}

fn tuple_in_callee(call: Op<'_>) -> Option<Value<'_>> {
    call.lookup_symbol(&call.text("callee")?)?.blocks_in(0).first()?.arguments().pop()
}
