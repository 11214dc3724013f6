//! A device's construct that the host runs in its place, on data that it borrows from the device.

use super::{
    clauses::Clause,
    library::{self, Library, number_of},
};
use crate::{
    Builder, Op, Result, Value,
    abi::{Flags, Runtime},
    dialect::{ComputeOp, DataEntry, KEEPS_TO_ARGUMENTS, is_acc_op, marks::DECLARE},
    ffi::{ValueExt, op_interface::effects},
    lower::holders::{Change, changes_in},
    outline::outside_uses,
};
use melior::ir::ValueLike;
use rustc_hash::FxHashSet;

/// `clauses` have been entered ahead of the construct, so its variables are present.
pub fn surround<'a>(
    library: &mut Library<'a>,
    construct: ComputeOp<'a>,
    clauses: &[Clause<'a>],
) -> Result<()> {
    let (acc, op) = (library.acc, construct.op());
    let before = acc.before(op);
    let site = library.site(&before, "")?;
    // A procedure may use any variable that is present, by name.
    let is_opaque =
        |call: &Op<'a>| match call.text("callee").and_then(|name| call.lookup_symbol(&name)) {
            Some(callee) => callee.attribute(KEEPS_TO_ARGUMENTS).is_none(),
            None => {
                call.regions().len() == 0
                    && call.next().is_some()
                    && !is_acc_op(*call)
                    && !acc.can_repeat(*call)
                    && effects(*call).is_none()
            }
        };
    let (table, count) = match op.descendants_where(is_opaque).len() {
        0 => {
            let numbers = roots(library, &before, op, clauses)?;
            (library::table_with(&before, &numbers)?, numbers.len() / 2)
        }
        _ => (library::null(&before)?, 0),
    };
    let count = before.integer(before.integer_type(64), count as i64)?;
    let loan = before.ask_runtime(Runtime::Borrow, &[site, table, count])?;
    for change in changes_in(acc, construct).into_iter().filter(|it| it.owns_data) {
        report(library, change, loan)?;
    }
    acc.after(op).call_runtime(Runtime::GiveBack, &[site, loan]).map(drop)
}

/// The address and the length of each variable that the construct uses, and of its descriptor.
fn roots<'a>(
    library: &mut Library<'a>,
    builder: &Builder<'a>,
    construct: Op<'a>,
    clauses: &[Clause<'a>],
) -> Result<Vec<Value<'a>>> {
    let (acc, mut clauses, mut seen) = (library.acc, clauses.to_vec(), FxHashSet::default());
    let is_own =
        |value| DataEntry::defining(value).is_some() && construct.operands().any(|it| it == value);
    let reduced = ComputeOp::of(construct).into_iter().flat_map(ComputeOp::private_clauses);
    let used =
        outside_uses(construct).into_iter().map(|(_, value)| value).filter(|&it| !is_own(it));
    for value in used.chain(reduced.map(|it| it.original())) {
        // A declaration may give a string's address only among its other results.
        let forms =
            [value].into_iter().chain(Op::defining(value).into_iter().flat_map(Op::results));
        let variable = forms.into_iter().find(|it| acc.is_variable_type(it.r#type()));
        if let Some(variable) = variable.filter(|&it| seen.insert(it.key())) {
            clauses.push(Clause::new(library, builder, &variable.into(), Flags::NONE, None)?);
        }
    }
    let mut numbers = Vec::new();
    for clause in &clauses {
        numbers.extend(data_of(builder, clause)?);
        numbers.extend(holder_of(builder, clause)?.into_iter().flatten());
    }
    Ok(numbers)
}

fn data_of<'a>(builder: &Builder<'a>, clause: &Clause<'a>) -> Result<[Value<'a>; 2]> {
    let [start, bytes] = clause.range.span(builder)?;
    Ok([number_of(builder, start)?, bytes])
}

fn holder_of<'a>(builder: &Builder<'a>, clause: &Clause<'a>) -> Result<Option<[Value<'a>; 2]>> {
    let numbers =
        |(address, bytes)| Ok([number_of(builder, address)?, builder.index(bytes as i64)?]);
    clause.holder.map(numbers).transpose()
}

/// Tells the library where a variable's data was ahead of a change, and where it is after.
fn report<'a>(library: &mut Library<'a>, change: Change<'a>, loan: Value<'a>) -> Result<()> {
    let acc = library.acc;
    let (before, after) = (acc.before(change.op), acc.after(change.op));
    let old = Clause::new(library, &before, &change.holder.into(), Flags::NONE, None)?;
    let new = Clause::new(library, &after, &change.holder.into(), Flags::NONE, None)?;
    let Some(holder) = holder_of(&after, &new)? else { return Ok(()) };
    let ranges = [holder, data_of(&before, &old)?, data_of(&after, &new)?];
    let mut definitions = acc.aliases(change.holder).into_iter().filter_map(Op::defining);
    let is_declared = definitions.any(|op| op.attribute(DECLARE).is_some());
    let flags = library::bits(&after, if is_declared { Flags::DYNAMIC } else { Flags::NONE })?;
    let arguments =
        [new.range.site, loan, library::table_with(&after, ranges.as_flattened())?, flags];
    after.call_runtime(Runtime::Reallocated, &arguments)?;
    if is_declared { new.range.mark_declared(&after) } else { Ok(()) }
}
