//! Completes what Flang's clauses leave out.

use crate::{
    Acc, Builder, Lowering, Op, RecipeKind, Result, Value,
    dialect::{ANY_DEVICE, Clause, MAY_BE_DECLARED, is_compute, is_loop},
    ffi::ValueExt,
    recipe::Storage,
};
use melior::ir::{Attribute, TypeLike, ValueLike};
use std::{borrow::Cow, iter};

pub struct CompleteClauses;

impl Lowering for CompleteClauses {
    fn applies_to(&self, module: Op<'_>) -> bool {
        super::holds_fir(module)
    }

    fn lower_op<'a>(&self, builder: &Builder<'a>, op: Op<'a>) -> Result<Option<Vec<Value<'a>>>> {
        match op.name() {
            "hlfir.designate" => select_from_private(builder, op),
            "acc.loop" => set_final_value(builder, op).map(|()| None),
            "func.func" => assume_gang_routine(builder, op).map(|()| None),
            "fir.global" => {
                mark_if_from_other_module(builder, op);
                Ok(None)
            }
            _ => Ok(None),
        }
    }
}

/// Flang drops the `routine` directive of an EXTERNAL procedure, which may hold a gang loop.
fn assume_gang_routine<'a>(builder: &Builder<'a>, function: Op<'a>) -> Result<()> {
    let name = function.text("sym_name").unwrap_or_default();
    if !name.starts_with("_QP")
        || function.region(0).entry().is_some()
        || function.attribute("acc.routine_info").is_some()
    {
        return Ok(());
    }
    builder
        .op("acc.routine")
        .text("sym_name", &format!("acc_routine_{name}"))
        .symbol("func_name", &name)
        .own_attribute("gang", ANY_DEVICE)
        .build()
        .map(drop)
}

/// Flang drops the `declare` directives of a module that is compiled apart.
fn mark_if_from_other_module<'a>(builder: &Builder<'a>, global: Op<'a>) {
    let is_defined = global.region(0).entry().is_some() || global.attribute("initVal").is_some();
    if !is_defined && global.text("sym_name").is_some_and(|name| name.starts_with("_QM")) {
        global.set_attribute(MAY_BE_DECLARED, Attribute::unit(builder.context()));
    }
}

/// The operand groups of `hlfir.designate`.
const COMPONENT_SHAPE: usize = 1;
const SUBSCRIPTS: usize = 2;

/// After `private(a%b(1:n))`, Flang's body selects `a%b` again from the original.
fn select_from_private<'a>(
    builder: &Builder<'a>,
    designate: Op<'a>,
) -> Result<Option<Vec<Value<'a>>>> {
    let (acc, Some(component), Some(record)) =
        (builder.acc(), designate.text("component"), designate.operand(0))
    else {
        return Ok(None);
    };
    let path: Vec<Step> =
        iter::once(Step::Component(component)).chain(path_of(acc, record)).collect();
    let mut clauses =
        designate.ancestors().filter(|&op| is_compute(op) || is_loop(op)).flat_map(Clause::all_on);
    let Some(private) =
        clauses.find(|clause| path_of(acc, clause.original()) == path).map(Clause::private)
    else {
        return Ok(None);
    };
    if designate.operand_group(SUBSCRIPTS).is_empty()
        && designate.results().all(|result| result.r#type() == private.r#type())
    {
        return Ok(Some(vec![private]));
    }
    let copy = builder.insert(designate.copy())?;
    copy.remove_attribute("component");
    copy.set_operand_group(COMPONENT_SHAPE, &[]);
    copy.set_operand_group(0, &[private]);
    Ok(Some(copy.results().collect()))
}

/// One step from a variable to a part of it.
#[derive(PartialEq)]
enum Step<'a> {
    Component(Cow<'a, str>),
    Constant(i64),
    Subscript(Value<'a>),
    /// To what a pointer or allocatable holds, or to the value of a subscript's variable.
    Load,
    Variable(Storage<'a>),
}

/// The designator of `value`, last step first.
fn path_of<'a>(acc: Acc<'a>, value: Value<'a>) -> Vec<Step<'a>> {
    let (mut path, mut pending) = (Vec::new(), vec![value]);
    while let Some(value) = pending.pop() {
        let aliases = acc.aliases(value);
        let root = aliases[aliases.len() - 1];
        match Op::defining(root).map(|op| (op.name(), op)) {
            Some(("hlfir.designate", op)) => {
                path.extend(op.text("component").map(Step::Component));
                pending.extend(op.operand(0).into_iter().chain(op.operand_group(SUBSCRIPTS)));
            }
            Some(("fir.load", op)) => {
                path.push(Step::Load);
                pending.extend(op.operand(0));
            }
            Some(("fir.convert", op)) if !acc.is_variable_type(root.r#type()) => {
                pending.extend(op.operand(0))
            }
            _ if acc.is_variable_type(root.r#type()) => {
                path.push(Step::Variable(Storage::at_end_of(&aliases)))
            }
            _ => path
                .push(crate::constant_integer(root).map_or(Step::Subscript(root), Step::Constant)),
        }
    }
    path
}

/// Flang makes the variable of a plain DO private to the loop, so the code after the loop would
/// not find it one step past the end. The loop cannot see the original, so that can be set first.
fn set_final_value<'a>(builder: &Builder<'a>, r#loop: Op<'a>) -> Result<()> {
    let is_plain =
        r#loop.attribute("independent").is_none() && r#loop.attribute("combined").is_none();
    let is_implicit = |clause: &Clause| {
        clause.kind == RecipeKind::Private
            && clause.op.attribute("implicit").is_some_and(|flag| flag.to_string() == "true")
    };
    let variables: Vec<Value> =
        Clause::all_on(r#loop).into_iter().filter(is_implicit).map(Clause::original).collect();
    let [starts, ends, steps] = [0, 1, 2].map(|group| r#loop.operand_group(group));
    let (&[variable], &[start], &[end], &[step]) =
        (&variables[..], &starts[..], &ends[..], &steps[..])
    else {
        return Ok(());
    };
    let scope = r#loop.ancestors().find(|&op| is_compute(op) || op.name() == "func.func");
    let is_used_in_scope = |user: Op<'a>| {
        Clause::of(user).is_none_or(|clause| clause.kind != RecipeKind::Private)
            && user.ancestors().any(|op| Some(op) == scope)
    };
    let is_integer = start.r#type().is_integer()
        && [end, step].iter().all(|bound| bound.r#type() == start.r#type());
    // In a parallel loop, an unread store would only be something for gangs to race for.
    let is_in_parallel_loop =
        r#loop.ancestors().any(|op| is_loop(op) && op.attribute("independent").is_some());
    if !is_plain
        || !is_integer
        || is_in_parallel_loop && !variable.uses().iter().any(|r#use| is_used_in_scope(r#use.user))
    {
        return Ok(());
    }
    let count =
        builder.binary("arith.divsi", builder.add(builder.subtract(end, start)?, step)?, step)?;
    let count = builder.binary("arith.maxsi", count, builder.integer(start.r#type(), 0)?)?;
    let last = builder.add(start, builder.multiply(count, step)?)?;
    builder.acc().pointer_like(variable.r#type())?.store(builder, last, variable)
}
