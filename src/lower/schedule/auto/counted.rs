//! Turns each `scf.for` in `kernels` into an `auto` loop, and what it carries into variables.

use crate::{
    Acc, Op, Result, Value, constant_integer,
    dialect::{ComputeOp, Iterations, Kind, LoopMode, LoopOp, LoopRangeValues},
    ffi::{ValueExt, types::MemRef},
    ir::is_unsigned,
    lower::stack,
};
use melior::ir::{TypeLike, ValueLike};
use rustc_hash::FxHashSet;

pub fn convert_all<'a>(acc: Acc<'a>, kernels: ComputeOp<'a>) -> Result<()> {
    let mut cells = FxHashSet::default();
    let mut loops = kernels.op().descendants_where(|&op| can_convert(op));
    loops.try_for_each(|op| convert(acc, op, &mut cells))
}

fn can_convert(op: Op<'_>) -> bool {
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
        && op.ancestors().all(|outer| !Kind::of(outer).is_some_and(Kind::is_atomic))
}

/// Replaces one `scf.for`. `cells` are the variables that were made for the values which the loops
/// around it carry.
fn convert<'a>(acc: Acc<'a>, op: Op<'a>, cells: &mut FxHashSet<Op<'a>>) -> Result<()> {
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
                let cell =
                    builder.alloca(MemRef::contiguous(first.r#type(), &[], None).r#type(), &[])?;
                cells.extend(Op::defining(cell));
                stack::bound_added(acc, Op::defining(cell).as_slice())?;
                builder.store(first, cell, &[])?;
                result.replace_with(acc.after(op).load(cell, &[])?);
                cell
            }
        };
        arguments[1 + index].replace_with(top.load(cell, &[])?);
        let next = exit.operand(index).expect("it yields each value");
        acc.before(exit).store(next, cell, &[])?;
    }
    exit.erase();
    let range = LoopRangeValues {
        start: operands[0],
        end: operands[1],
        step: operands[2],
        is_inclusive: false,
    };
    let r#loop = LoopOp::build(&builder, &[range], LoopMode::Auto)?;
    let (inside, induction) =
        builder.open_block(r#loop.op(), &[range.start.r#type()], Kind::Loop.terminator().name())?;
    arguments[0].replace_with(induction[0]);
    body.ops().for_each(|inner| inner.move_to(inside.position()));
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
