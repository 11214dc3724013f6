//! Puts an operation in a `kernels` construct, with a managed clause for each of its arrays.

use super::overwrites::{self, Overwritten};
use crate::{
    Acc, Op, Result, Value, Variable,
    abi::Usage,
    analysis::arrays::Arrays,
    dialect::{DataClause, DirectiveOp, Group, Kind, Mapping, marks::MANAGED},
    ffi::{ValueExt, types::MemRef},
    lower::{Frames, lower_affine_in},
    outline::outside_uses,
};
use melior::ir::{Attribute, ValueLike};
use rustc_hash::FxHashMap;

pub fn make_all<'a>(acc: Acc<'a>, ops: &[Op<'a>]) -> Result<()> {
    let (mut arrays, mut frames) = (Arrays::new(acc), Frames::default());
    ops.iter().try_for_each(|&op| {
        let location = op.location();
        make(acc, &mut arrays, &mut frames, op).map_err(|error| error.at(location))
    })
}

fn make<'a>(
    acc: Acc<'a>,
    arrays: &mut Arrays<'a>,
    frames: &mut Frames<'a>,
    op: Op<'a>,
) -> Result<()> {
    let builder = acc.before(op);
    let construct = DirectiveOp::build(&builder, Kind::Kernels, &[])?;
    let (inside, _) = builder.open_block(construct.op, &[], Kind::Kernels.terminator().name())?;
    op.move_to(inside.position());
    hoist_globals(arrays, construct.op);
    let mut cells = Vec::new();
    for result in op.results().filter(|result| result.is_used()) {
        let r#type = MemRef::contiguous(result.r#type(), &[], None).r#type();
        let cell = acc.before(construct.op).alloca(r#type, &[])?;
        frames.hoist_all(Op::defining(cell).as_slice());
        result.replace_with(acc.after(construct.op).load(cell, &[])?);
        inside.store(result, cell, &[])?;
        cells.push(cell);
    }
    // The rules for affine symbols would not hold for a clause's result.
    lower_affine_in(acc, construct.op)?;

    let mut results = FxHashMap::default();
    for (array, usage) in arrays.used_by(construct.op).arrays {
        if !arrays.is_constant(array) {
            let (clause, bounds) = clause_for(acc, construct.op, array, usage, &cells)?;
            let name = acc.variable_name(array);
            let variable = Variable { name, bounds, ..Variable::new(array) };
            results.insert(array.key(), add_clause(acc, construct, clause, &variable)?);
        }
    }
    for (r#use, value) in outside_uses(construct.op) {
        results.get(&value.key()).inspect(|&&result| r#use.set(result));
    }
    Ok(())
}

/// Takes the address of each variable global once, ahead of the construct, where a clause can name it.
fn hoist_globals<'a>(arrays: &mut Arrays<'a>, construct: Op<'a>) {
    let mut hoisted = FxHashMap::default();
    for op in construct.descendants_where(|op| op.name() == "memref.get_global") {
        let address = op.result(0).expect("it gives an address");
        if arrays.is_constant(address) {
            continue;
        }
        match *hoisted.entry(op.attribute("name")).or_insert(address) {
            first if first == address => op.move_to(construct.before()),
            first => {
                address.replace_with(first);
                op.erase();
            }
        }
    }
}

/// The clause that moves no more of `array` than the construct needs, and the clause's bounds.
fn clause_for<'a>(
    acc: Acc<'a>,
    construct: Op<'a>,
    array: Value<'a>,
    usage: Usage,
    cells: &[Value<'a>],
) -> Result<(DataClause, Vec<Value<'a>>)> {
    let clause = match (usage.contains(Usage::READ), usage.contains(Usage::WRITE)) {
        (true, true) => DataClause::Copy,
        (true, false) => DataClause::CopyIn,
        (false, false) => DataClause::Create,
        (false, true) if cells.contains(&array) => DataClause::CopyOut,
        (false, true) => match overwrites::find(acc, construct, array)? {
            Overwritten::Unknown => DataClause::Copy,
            Overwritten::Whole => DataClause::CopyOut,
            Overwritten::Section(bounds) => return Ok((DataClause::CopyOut, bounds)),
        },
    };
    Ok((clause, Vec::new()))
}

fn add_clause<'a>(
    acc: Acc<'a>,
    construct: DirectiveOp<'a>,
    clause: DataClause,
    variable: &Variable<'a>,
) -> Result<Value<'a>> {
    let Some((entry, Some(exit))) = clause.operations(Kind::Kernels) else {
        unreachable!("a construct takes the clauses that copy, and `create`")
    };
    let mapping = Mapping { clause: Some(clause.kind()), ..acc.mapping(variable)? };
    let entry = mapping.enter(&acc.before(construct.op), entry)?;
    entry.op.set_attribute(MANAGED, Attribute::unit(acc.context()));
    construct.extend(Group::Data, &[entry.result()]);
    mapping.exit(&acc.after(construct.op), exit, entry.result()).map(|_| entry.result())
}
