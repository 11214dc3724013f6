//! Finds which elements of an array a construct is certain to write, and whether it writes no others.
//! Such elements need not be sent to the device.
//!
//! The array must have one use, which is one of these:
//!
//! - an output of a structured operation whose subscripts are its loops, in any order;
//! - a store that no branch guards, whose subscripts are the counters of all the loops around it.
//!   Each loop must step by 1 between bounds that can be computed ahead of the construct.

use crate::{
    Acc, Builder, Op, Result, Value, constant_integer,
    directive::Bounds,
    ffi::{
        affine::{self, Expression},
        attribute,
    },
    ir::Copies,
    outline::outside_uses,
};
use melior::ir::{TypeLike, ValueLike};

/// These can be computed ahead of a construct, whether or not it would have come to them.
const SPECULATABLE: [&str; 8] = [
    "arith.addi",
    "arith.constant",
    "arith.index_cast",
    "arith.maxsi",
    "arith.minsi",
    "arith.muli",
    "arith.subi",
    "memref.dim",
];

/// A bound that takes more operations than this is not worth computing twice.
const MOST_OPERATIONS: usize = 32;

/// MLIR's marker for a bound of `scf.forall` that is an operand.
const DYNAMIC: i64 = i64::MIN;

pub enum Overwritten<'a> {
    Unknown,
    Whole,
    /// These bounds select just the elements that are written.
    Section(Vec<Value<'a>>),
}

#[derive(Clone, Copy)]
enum Bound<'a> {
    Constant(i64),
    Value(Value<'a>),
}

/// A loop's counter, with its start, its end and its step.
type Counter<'a> = (Value<'a>, [Bound<'a>; 3]);

pub fn find<'a>(acc: Acc<'a>, construct: Op<'a>, array: Value<'a>) -> Result<Overwritten<'a>> {
    let mut uses = outside_uses(construct);
    uses.retain(|&(r#use, value)| value == array && r#use.user.name() != "memref.dim");
    let [(only, _)] = uses[..] else { return Ok(Overwritten::Unknown) };
    let (user, is_outermost) = (only.user, only.user.parent() == Some(construct));
    if user.name() == "memref.store" {
        let counters = counters_around(user, construct).filter(|all| are_subscripts(user, all));
        return counters
            .map_or(Ok(Overwritten::Unknown), |all| section(acc, construct, user, &all));
    }
    let is_whole = user.name() == "memref.copy" || is_pointwise(user, only.index);
    Ok(if is_outermost && is_whole { Overwritten::Whole } else { Overwritten::Unknown })
}

/// Whether each point of a structured operation has an element of an operand to itself.
fn is_pointwise(op: Op<'_>, operand: usize) -> bool {
    let maps =
        if op.name().starts_with("linalg.") { affine::indexing_maps(op) } else { Vec::new() };
    let Some(subscripts) = maps.get(operand) else { return false };
    let is_own =
        |it: &Expression| matches!(it, Expression::Input(r#loop) if *r#loop < subscripts.len());
    (0..subscripts.len()).all(|r#loop| subscripts.contains(&Expression::Input(r#loop)))
        && maps.iter().flatten().all(|it| is_own(it) || matches!(it, Expression::Constant(_)))
}

/// The counters of the loops around `op`, if nothing but loops is around it.
fn counters_around<'a>(op: Op<'a>, construct: Op<'a>) -> Option<Vec<Counter<'a>>> {
    let loops = op.ancestors().take_while(|&outer| outer != construct);
    Some(loops.map(counters_of).collect::<Option<Vec<_>>>()?.concat())
}

fn counters_of(r#loop: Op<'_>) -> Option<Vec<Counter<'_>>> {
    let group = |group: usize| -> Option<Vec<Bound>> {
        let mut operands = r#loop.operand_group(group).into_iter().map(Bound::Value);
        match r#loop.name() {
            "scf.for" if r#loop.attribute("unsignedCmp").is_none() => {
                Some(vec![Bound::Value(r#loop.operand(group)?)])
            }
            "scf.parallel" => Some(operands.collect()),
            "scf.forall" => {
                let fixed = r#loop
                    .attribute(["staticLowerBound", "staticUpperBound", "staticStep"][group])?;
                let bound =
                    |it| if it == DYNAMIC { operands.next() } else { Some(Bound::Constant(it)) };
                attribute::i64_array(fixed).into_iter().map(bound).collect()
            }
            _ => None,
        }
    };
    let (starts, ends, steps) = (group(0)?, group(1)?, group(2)?);
    let counters = r#loop.region(0).entry()?.arguments().into_iter().take(starts.len()).enumerate();
    Some(counters.map(|(at, counter)| (counter, [starts[at], ends[at], steps[at]])).collect())
}

fn are_subscripts<'a>(store: Op<'a>, counters: &[Counter<'a>]) -> bool {
    let steps_by_one = |&(counter, [.., step]): &Counter<'a>| {
        let step = match step {
            Bound::Constant(step) => Some(step),
            Bound::Value(step) => constant_integer(step),
        };
        step == Some(1)
            && counter.r#type().is_index()
            && store.operands().skip(2).any(|it| it == counter)
    };
    store.operands().len() - 2 == counters.len() && counters.iter().all(steps_by_one)
}

fn section<'a>(
    acc: Acc<'a>,
    construct: Op<'a>,
    store: Op<'a>,
    counters: &[Counter<'a>],
) -> Result<Overwritten<'a>> {
    let values =
        counters.iter().flat_map(|(_, bounds)| &bounds[..2]).filter_map(|bound| match bound {
            Bound::Value(value) => Some(*value),
            Bound::Constant(_) => None,
        });
    let Some(inputs) = inputs_ahead(construct, values) else { return Ok(Overwritten::Unknown) };
    let (builder, mut copies) = (acc.before(construct), Copies::default());
    inputs.into_iter().for_each(|op| _ = copies.insert(op, builder.position()));
    let mut bounds = Vec::new();
    // The bounds of a clause are innermost first.
    for subscript in Vec::from_iter(store.operands().skip(2)).into_iter().rev() {
        let (_, [start, end, _]) =
            counters.iter().find(|it| it.0 == subscript).expect("it is a counter");
        bounds.push(range(&builder, &copies, [*start, *end])?);
    }
    Ok(if bounds.is_empty() { Overwritten::Whole } else { Overwritten::Section(bounds) })
}

fn range<'a>(
    builder: &Builder<'a>,
    copies: &Copies<'a>,
    ends: [Bound<'a>; 2],
) -> Result<Value<'a>> {
    let [start, end] = ends.map(|bound| match bound {
        Bound::Constant(value) => builder.index(value),
        Bound::Value(value) => Ok(copies.value(value)),
    });
    let start = start?;
    let count = builder.subtract(builder.binary("arith.maxsi", end?, start)?, start)?;
    builder.bounds(Bounds::counted(start, count))
}

/// The operations of the construct that compute `values`, in order, if they can run ahead of it.
fn inputs_ahead<'a>(
    construct: Op<'a>,
    values: impl Iterator<Item = Value<'a>>,
) -> Option<Vec<Op<'a>>> {
    let (mut inputs, mut pending) = (Vec::new(), Vec::from_iter(values));
    while let Some(value) = pending.pop() {
        if construct.defines_inside(value) {
            let op = Op::defining(value).filter(|op| SPECULATABLE.contains(&op.name()))?;
            inputs.push(Some(op).filter(|_| inputs.len() < MOST_OPERATIONS)?);
            pending.extend(op.operands());
        }
    }
    inputs.reverse();
    Some(inputs)
}
