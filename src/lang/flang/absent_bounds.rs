//! Keeps the bounds of a clause from reading the descriptor of an absent OPTIONAL.
//!
//! For `copy(p(1:n))`, Flang guards its reads of the extent and the stride, but not that of the lower
//! bound.

use super::dialect::Fir;
use crate::{Acc, Builder, Op, Result, Rewriter, Value, lang::fortran::Dialect, language::uses};
use melior::ir::ValueLike;

/// Guards each read of a descriptor from which `bounds`, an `acc.bounds`, is computed.
pub fn guard_reads<'a>(rewriter: &Rewriter<'a>, bounds: Op<'a>) -> Result<()> {
    let inputs = |op: Op<'a>| op.operands().filter_map(Op::defining);
    // A bound is the read itself, or a subscript less that.
    let differences = inputs(bounds).filter(|op| op.name() == "arith.subi").flat_map(inputs);
    let mut reads = Vec::new();
    for op in inputs(bounds).chain(differences).filter(|op| op.name() == "fir.box_dims") {
        if !reads.contains(&op) {
            reads.push(op);
        }
    }
    reads.into_iter().try_for_each(|read| guard(rewriter, read))
}

fn guard<'a>(rewriter: &Rewriter<'a>, read: Op<'a>) -> Result<()> {
    let Some(descriptor) = read.operand(0) else { return Ok(()) };
    let load = Op::defining(descriptor).filter(|op| op.name() == "fir.load");
    let variable = load.and_then(|load| load.operand(0)).unwrap_or(descriptor);
    if !is_optional(rewriter.acc(), variable) {
        return Ok(());
    }
    let builder = rewriter.acc().builder_before(read)?;
    let is_present = Fir::is_present(&builder, variable)?;
    let guarded = |(index, result): (usize, Value<'a>)| {
        let repeat = |inside: &Builder<'a>| {
            let load = load.map(|load| rewriter.copy_with(inside, load)).transpose()?;
            let copy = rewriter.copy_with(inside, read)?;
            rewriter.set_operand(
                copy,
                0,
                load.and_then(|it| it.result(0)).unwrap_or(descriptor),
            )?;
            Ok(copy.result(index).expect("it is a copy"))
        };
        builder.if_else(is_present, result.r#type(), repeat, |inside| inside.index(0))
    };
    let values: Vec<Value> = read.results().enumerate().map(guarded).collect::<Result<_>>()?;
    rewriter.replace(read, &values)?;
    load.filter(|_| uses(descriptor).is_empty()).map_or(Ok(()), |load| rewriter.erase(load))
}

fn is_optional<'a>(acc: Acc<'a>, variable: Value<'a>) -> bool {
    let bases = acc.views(variable).take_while(|view| view.is_whole).map(|view| view.base);
    bases.chain([variable]).filter_map(Op::defining).any(Fir::is_optional)
}
