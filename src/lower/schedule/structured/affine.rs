//! Rewrites `affine` operations as those of `scf`, `memref` and `arith` that they stand for.
//!
//! An affine subscript must come from an affine loop, so none can stay once a loop is an `acc.loop`.
//! MLIR's own lowering takes only whole functions, and writes a division as a chain of selections
//! that the dependence test could not read.

use super::{folds::Fold, mixed_list, move_body};
use crate::{
    Acc, Builder, Comparison, Op, Result, Value,
    dialect::marks::STANDS_FOR,
    ffi::{
        ValueExt,
        affine::{self, Expression, Operator},
        attribute,
    },
    ir::types_of,
};
use melior::ir::ValueLike;

/// The operations that `affine.parallel` reduces with, by their numbers in `arith`'s `AtomicRMWKind`.
const REDUCTIONS: [&str; 16] = [
    "addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxsi", "maxui", "minimumf",
    "minnumf", "minsi", "minui", "mulf", "muli", "ori", "xori",
];

/// Each access with its counterpart, and the position of its memref among the operands.
const ACCESSES: [(&str, &str, usize); 5] = [
    ("affine.load", "memref.load", 0),
    ("affine.store", "memref.store", 1),
    ("affine.prefetch", "memref.prefetch", 0),
    ("affine.vector_load", "vector.load", 0),
    ("affine.vector_store", "vector.store", 1),
];

/// Lowers all that is in `construct`, or else nothing. Returns whether it changed anything.
pub fn lower_all<'a>(acc: Acc<'a>, construct: Op<'a>) -> Result<bool> {
    let is_affine = |op: &Op| op.name().strip_prefix("affine.").is_some_and(|it| it != "yield");
    let ops = Vec::from_iter(construct.descendants_where(is_affine));
    if ops.is_empty() || !ops.iter().all(|&op| can_lower(acc, op)) {
        return Ok(false);
    }
    for op in ops {
        let results = lower(&acc.before(op), op)?;
        op.results().zip(results).for_each(|(old, new)| old.replace_with(new));
        op.erase();
    }
    Ok(true)
}

fn can_lower<'a>(acc: Acc<'a>, op: Op<'a>) -> bool {
    match op.name() {
        "affine.apply" | "affine.min" | "affine.max" | "affine.for" | "affine.if" => true,
        "affine.linearize_index" | "affine.delinearize_index" => true,
        "affine.parallel" => op.results().enumerate().all(|(index, result)| {
            Fold::named(&reduction_name(op, index), result.r#type()).is_some()
        }),
        name => ACCESSES
            .iter()
            .any(|&(old, new, _)| old == name && acc.context().is_registered_operation(new)),
    }
}

/// Builds what replaces `op`, and returns the results of that.
fn lower<'a>(builder: &Builder<'a>, op: Op<'a>) -> Result<Vec<Value<'a>>> {
    let operands = Vec::from_iter(op.operands());
    let extreme = |name| extreme(builder, name, &apply(builder, op, "map", &operands)?);
    let new = match op.name() {
        "affine.apply" => return apply(builder, op, "map", &operands),
        "affine.min" => return Ok(vec![extreme("arith.minsi")?]),
        "affine.max" => return Ok(vec![extreme("arith.maxsi")?]),
        "affine.linearize_index" => return Ok(vec![linearize(builder, op)?]),
        "affine.delinearize_index" => return delinearize(builder, op, &operands),
        "affine.for" => lower_for(builder, op)?,
        "affine.if" => lower_if(builder, op)?,
        "affine.parallel" => lower_parallel(builder, op)?,
        _ => lower_access(builder, op, &operands)?,
    };
    Ok(new.results().collect())
}

fn linearize<'a>(builder: &Builder<'a>, op: Op<'a>) -> Result<Value<'a>> {
    let subscripts = op.operand_group(0);
    let Some((&first, others)) = subscripts.split_first() else { return builder.index(0) };
    let sizes = inner_sizes(builder, op, &op.operand_group(1), others.len())?;
    others.iter().zip(sizes).try_fold(first, |outer, (&subscript, size)| {
        builder.add(builder.multiply(outer, size)?, subscript)
    })
}

fn delinearize<'a>(
    builder: &Builder<'a>,
    op: Op<'a>,
    operands: &[Value<'a>],
) -> Result<Vec<Value<'a>>> {
    let (mut rest, mut subscripts) = (operands[0], Vec::new());
    let count = op.results().len().saturating_sub(1);
    for size in inner_sizes(builder, op, &operands[1..], count)?.into_iter().rev() {
        let outer = builder.binary("arith.floordivsi", rest, size)?;
        subscripts.push(builder.subtract(rest, builder.multiply(outer, size)?)?);
        rest = outer;
    }
    subscripts.push(rest);
    subscripts.reverse();
    Ok(subscripts)
}

/// The last `count` sizes of a basis. The outermost size may be given too, but only as a hint.
fn inner_sizes<'a>(
    builder: &Builder<'a>,
    op: Op<'a>,
    given: &[Value<'a>],
    count: usize,
) -> Result<Vec<Value<'a>>> {
    let mut sizes = mixed_list(builder, op.attribute("static_basis"), given.to_vec())?;
    Ok(sizes.split_off(sizes.len() - count))
}

fn lower_access<'a>(builder: &Builder<'a>, op: Op<'a>, operands: &[Value<'a>]) -> Result<Op<'a>> {
    let found = ACCESSES.iter().find(|(old, ..)| *old == op.name());
    let &(_, name, memref) = found.expect("`can_lower` has checked it");
    let (leading, inputs) = operands.split_at(memref + 1);
    let subscripts = apply(builder, op, "map", inputs)?;
    let new = builder.op(name).operands(leading).operands(&subscripts);
    let new = new.results(&result_types(op)).build()?;
    for (name, value) in op.attributes().into_iter().filter(|(name, _)| name != "map") {
        new.set_attribute(&name, value);
    }
    Ok(new)
}

fn lower_for<'a>(builder: &Builder<'a>, op: Op<'a>) -> Result<Op<'a>> {
    let bound = |name, map, group| {
        extreme(builder, name, &apply(builder, op, map, &op.operand_group(group))?)
    };
    let range = [
        bound("arith.maxsi", "lowerBoundMap", 0)?,
        bound("arith.minsi", "upperBoundMap", 1)?,
        builder.index(op.number("step").unwrap_or(1))?,
    ];
    let new = builder.op("scf.for").operands(&range).operands(&op.operand_group(2));
    let new = new.results(&result_types(op)).text(STANDS_FOR, op.name()).regions(1).build()?;
    take_regions(builder.acc(), op, new).map(|()| new)
}

fn lower_if<'a>(builder: &Builder<'a>, op: Op<'a>) -> Result<Op<'a>> {
    let (inputs, zero) = (Vec::from_iter(op.operands()), builder.index(0)?);
    let mut all = builder.integer(builder.integer_type(1), 1)?;
    for (left, is_zero) in op.attribute("condition").into_iter().flat_map(affine::constraints) {
        let comparison = if is_zero { Comparison::Equal } else { Comparison::GreaterOrEqual };
        let holds = builder.compare(evaluate(builder, &left, &inputs)?, comparison, zero)?;
        all = builder.binary("arith.andi", all, holds)?;
    }
    let new =
        builder.op("scf.if").operands(&[all]).results(&result_types(op)).regions(2).build()?;
    take_regions(builder.acc(), op, new).map(|()| new)
}

fn lower_parallel<'a>(builder: &Builder<'a>, op: Op<'a>) -> Result<Op<'a>> {
    let operands = Vec::from_iter(op.operands());
    let lower_count = op.attribute("lowerBoundsMap").map_or(0, affine::input_count);
    let bounds = |name, map, groups, inputs| {
        let mut rest = &apply(builder, op, map, inputs)?[..];
        let bound = |size| extreme(builder, name, rest.split_off(..size as usize).unwrap_or(&[]));
        let sizes = op.attribute(groups).into_iter().flat_map(affine::group_sizes);
        sizes.map(bound).collect::<Result<Vec<_>>>()
    };
    let (lower, upper) = operands.split_at(lower_count);
    let mut starts = bounds("arith.maxsi", "lowerBoundsMap", "lowerBoundsGroups", lower)?;
    let mut ends = bounds("arith.minsi", "upperBoundsMap", "upperBoundsGroups", upper)?;
    let steps = op.attribute("steps").into_iter().flat_map(attribute::array);
    let steps = steps.map(|step| builder.index(attribute::integer(step).unwrap_or(1)));
    let mut steps = steps.collect::<Result<Vec<_>>>()?;
    // An `affine.parallel` may have no dimension, and then runs once.
    if steps.is_empty() {
        let one = builder.index(1)?;
        (starts, ends, steps) = (vec![builder.index(0)?], vec![one], vec![one]);
    }

    let types = result_types(op);
    let names = Vec::from_iter((0..types.len()).map(|index| reduction_name(op, index)));
    let identities = names.iter().zip(&types).map(|(name, &r#type)| {
        Fold::named(name, r#type).expect("`can_lower` has checked it").identity(builder, r#type)
    });
    let identities = identities.collect::<Result<Vec<_>>>()?;
    let new = builder.op("scf.parallel").operand_groups(&[&starts, &ends, &steps, &identities]);
    let new = new.results(&types).text(STANDS_FOR, op.name()).regions(1).build()?;
    let (body, inductions) = builder.add_block(new, 0, &types_of(&starts))?;
    let yielded = Vec::from_iter(move_body(op, &body, &inductions).operands());
    let reduce = body.op("scf.reduce").operands(&yielded).regions(types.len()).build()?;
    for (index, name) in names.iter().enumerate() {
        let (combiner, both) = body.add_block(reduce, index, &[types[index]; 2])?;
        let combined = combiner.binary(name, both[0], both[1])?;
        combiner.op("scf.reduce.return").operands(&[combined]).build()?;
    }
    Ok(new)
}

fn reduction_name(parallel: Op<'_>, index: usize) -> String {
    let kind =
        parallel.attribute("reductions").and_then(|all| attribute::array_element(all, index));
    let name = kind.and_then(attribute::integer).and_then(|kind| REDUCTIONS.get(kind as usize));
    format!("arith.{}", name.unwrap_or(&""))
}

fn result_types(op: Op<'_>) -> Vec<melior::ir::Type<'_>> {
    op.results().map(|result| result.r#type()).collect()
}

fn take_regions<'a>(acc: Acc<'a>, old: Op<'a>, new: Op<'a>) -> Result<()> {
    for (index, region) in old.regions().enumerate() {
        new.region(index).take_body(region);
        for exit in new.exits_of(index) {
            acc.before(exit).op("scf.yield").operands(&Vec::from_iter(exit.operands())).build()?;
            exit.erase();
        }
    }
    Ok(())
}

fn extreme<'a>(builder: &Builder<'a>, name: &str, values: &[Value<'a>]) -> Result<Value<'a>> {
    let (&first, others) = values.split_first().expect("a bound has an expression");
    others.iter().try_fold(first, |all, &other| builder.binary(name, all, other))
}

/// Builds the results of the map that is the attribute `name` of `op`.
fn apply<'a>(
    builder: &Builder<'a>,
    op: Op<'a>,
    name: &str,
    inputs: &[Value<'a>],
) -> Result<Vec<Value<'a>>> {
    let results = op.attribute(name).into_iter().flat_map(affine::map_results);
    results.map(|result| evaluate(builder, &result, inputs)).collect()
}

/// Builds the value of an expression. Its divisors are positive, as the dialect demands.
pub fn evaluate<'a>(
    builder: &Builder<'a>,
    expression: &Expression,
    inputs: &[Value<'a>],
) -> Result<Value<'a>> {
    let (operator, sides) = match expression {
        Expression::Constant(value) => return builder.index(*value),
        Expression::Input(position) => return Ok(inputs[*position]),
        Expression::Binary(operator, sides) => (operator, sides),
    };
    let (left, right) =
        (evaluate(builder, &sides[0], inputs)?, evaluate(builder, &sides[1], inputs)?);
    let floor = |dividend| builder.binary("arith.floordivsi", dividend, right);
    match operator {
        Operator::Add => builder.add(left, right),
        Operator::Multiply => builder.multiply(left, right),
        Operator::FloorDivide => floor(left),
        Operator::CeilDivide => {
            let one = builder.index(1)?;
            builder.add(floor(builder.subtract(left, one)?)?, one)
        }
        Operator::Modulo => builder.subtract(left, builder.multiply(floor(left)?, right)?),
    }
}
