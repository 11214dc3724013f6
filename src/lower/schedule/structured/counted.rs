//! Turns an `scf.for` into an `auto` loop, and what it carries into variables.

use super::{Site, exclusive_range, new_cell, strides};
use crate::{
    Op, Result, Value, constant_integer,
    dialect::{Iterations, Level, LoopMode, LoopOp, marks::STANDS_FOR},
    ffi::ValueExt,
    ir::is_unsigned,
};
use melior::ir::{TypeLike, ValueLike};
use rustc_hash::FxHashSet;

pub fn can_convert(op: Op<'_>) -> bool {
    let is_number = |value: Value| {
        let r#type = value.r#type();
        r#type.is_index() || r#type.is_float() || r#type.is_integer() && !is_unsigned(r#type)
    };
    op.name() == "scf.for"
        && op.attribute("unsignedCmp").is_none()
        && op.operands().all(is_number)
        && op.operand(2).is_some_and(|step| {
            Iterations::check_type(step.r#type()).is_ok()
                && constant_integer(step).is_none_or(|it| it > 0)
        })
}

/// Replaces one `scf.for`. `cells` are the variables that were made for the values which the loops
/// around it carry.
pub fn convert<'a>(site: &Site<'_, 'a>, op: Op<'a>, cells: &mut FxHashSet<Op<'a>>) -> Result<()> {
    let acc = site.acc;
    let (builder, operands) = (acc.before(op), Vec::from_iter(op.operands()));
    let body = op.region(0).entry().expect("`scf.for` has a block");
    let (arguments, exit) = (body.arguments(), body.last().expect("it has a terminator"));
    let top = builder.moved_to(body.start());
    for (index, result) in op.results().enumerate() {
        let first = operands[3 + index];
        let cell = match outer_cell(first, result, cells) {
            Some((cell, [load, store])) => {
                store.erase();
                // The load can go only once the loop, which is erased below, lets go of it.
                first.replace_with(arguments[0]);
                load.erase();
                cell
            }
            None => {
                let cell = new_cell(&builder, first.r#type(), &[])?;
                cells.extend(Op::defining(cell));
                builder.store(first, cell, &[])?;
                result.replace_with(acc.after(op).load(cell, &[])?);
                cell
            }
        };
        arguments[1 + index].replace_with(top.load(cell, &[])?);
        let next = exit.operand(index).expect("it yields each value");
        acc.before(exit).store(next, cell, &[])?;
    }
    let range = exclusive_range([operands[0], operands[1], operands[2]]);
    let new = site.open_loop(&builder, &[range], LoopMode::Auto)?;
    super::move_body(op, &new.body, &new.inductions);
    // The remarks call a plain loop just that.
    if op.attribute(STANDS_FOR).is_none() {
        new.r#loop.op().remove_attribute(STANDS_FOR);
    }
    let is_in_structured = op.ancestors().find_map(LoopOp::of).is_some_and(LoopOp::is_structured);
    let is_inner_sum = op.results().len() > 0 && is_in_structured && site.construct.is_kernels();
    if site.has_lanes && is_inner_sum && strides::suits_lanes(new.r#loop) {
        new.r#loop.add_level(acc.context(), Level::Vector);
    }
    op.erase();
    Ok(())
}

/// Finds the variable of an outer loop whose value this loop only carries on, so that a whole nest
/// needs just one. Returns the variable, and the load and the store around this loop.
fn outer_cell<'a>(
    first: Value<'a>,
    result: Value<'a>,
    cells: &FxHashSet<Op<'a>>,
) -> Option<(Value<'a>, [Op<'a>; 2])> {
    let load = Op::defining(first).filter(|op| op.name() == "memref.load")?;
    let cell =
        load.operand(0).filter(|&cell| Op::defining(cell).is_some_and(|it| cells.contains(&it)))?;
    let ([_], [r#use]) = (&first.uses()[..], &result.uses()[..]) else { return None };
    let store = r#use.user;
    let is_handed_on = store.name() == "memref.store" && store.operand(1) == Some(cell);
    (is_handed_on && load.block() == result.block()).then_some((cell, [load, store]))
}
