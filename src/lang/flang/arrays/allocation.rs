//! Allocates the target of an assignment ahead of its `kernels` construct.
//!
//! `a = b + 1` gives an allocatable `a` the shape of `b`, and where it must allocate, the host runs
//! it in a device's place. That is slow for a temporary that each call allocates. So the host
//! allocates an unallocated `a` first, and the assignment then finds that it conforms. Nothing can
//! tell the difference if the assignment is certain to run, and no code before it uses `a`.

use super::{
    super::{
        components::replace_operands,
        designator::{Step, designator, key},
        dialect::Fir,
        meaning::is_plain,
    },
    operands::{self, array_type, has_elements, is_expression},
};
use crate::{
    Acc, Builder, Comparison, Op, Result, Rewriter, Value,
    dialect::ComputeOp,
    lang::fortran::{AddressKind, Dialect, Form, address_in, definitions},
};
use melior::ir::ValueLike;
use rustc_hash::{FxHashMap, FxHashSet};
use std::iter;

/// What the code of a construct has done to variables, up to some statement.
#[derive(Default)]
struct History<'a> {
    used: FxHashSet<Vec<Step<'a>>>,
    /// The variables that an operation takes which may write them. An allocatable is among them
    /// only if its descriptor may have changed.
    changed: FxHashSet<Vec<Step<'a>>>,
}

/// A scalar cannot give an array a shape, so its assignment never allocates.
pub fn fix_shapes<'a>(rewriter: &Rewriter<'a>, construct: ComputeOp<'a>) -> Result<()> {
    let may_allocate = |op: &Op| op.name() == "hlfir.assign" && op.attribute("realloc").is_some();
    for op in construct.op().descendants_where(may_allocate) {
        let Some((source, target)) = op.operand(0).zip(op.operand(1)) else { continue };
        if is_plain(source.r#type()) && array_type(Fir::pointee(target)).is_some() {
            let builder = rewriter.acc().builder_before(op)?;
            rewriter.set_operand(op, 1, Fir::load(&builder, target, Fir::pointee(target))?)?;
            rewriter.remove_attribute(op, "realloc")?;
        }
    }
    Ok(())
}

pub fn allocate_ahead<'a>(rewriter: &Rewriter<'a>, kernels: ComputeOp<'a>) -> Result<()> {
    let (acc, mut history) = (rewriter.acc(), History::default());
    let statements = kernels.op().operations_in(0);
    let first_block = statements.first().and_then(|op| op.block());
    for statement in statements.into_iter().take_while(|op| op.block() == first_block) {
        if statement.name() == "hlfir.assign"
            && statement.attribute("realloc").is_some()
            && try_allocating(rewriter, kernels.op(), statement, &history)?
        {
            history.used.extend(statement.operands().map(|it| designator(acc, it)));
            continue;
        }
        for op in iter::once(statement).chain(statement.descendants()) {
            // A procedure of the program's may use any variable by name.
            let is_intrinsic = op.text("callee").is_some_and(|name| name.starts_with("_FortranA"));
            if op.name() == "fir.dispatch" || op.name() == "fir.call" && !is_intrinsic {
                return Ok(());
            }
            for variable in op.operands().filter(|it| acc.is_variable_type(it.r#type())) {
                if !acc.can_repeat(op) {
                    history.changed.insert(designator(acc, variable));
                }
                if acc.view(op).is_none() {
                    history.used.insert(designator(acc, variable));
                }
            }
        }
    }
    Ok(())
}

/// Returns whether the host now allocates the target of `assignment`.
fn try_allocating<'a>(
    rewriter: &Rewriter<'a>,
    kernels: Op<'a>,
    assignment: Op<'a>,
    history: &History<'a>,
) -> Result<bool> {
    let acc = rewriter.acc();
    let Some((source, target)) = assignment.operand(0).zip(assignment.operand(1)) else {
        return Ok(false);
    };
    let Form::Address(_, held) = Fir::form(target.r#type()) else { return Ok(false) };
    if array_type(held).is_none()
        || !has_elements(source)
        || !is_whole_and_there(acc, target)
        || history.used.contains(&designator(acc, target))
    {
        return Ok(false);
    }
    let extents = operands::extents(&acc.builder_before(assignment)?, source)?;
    // A variable also gives the target its lower bounds.
    let variable = Some(source).filter(|&source| !is_expression(source));
    let wanted = Vec::from_iter(extents.iter().copied().chain(variable).chain([target]));
    let Some(ops) = code_for(acc, kernels, &wanted, history) else { return Ok(false) };
    let (builder, mut outside) =
        (acc.builder_before(kernels)?.at(assignment.location())?, FxHashMap::default());
    for op in ops {
        let copy = rewriter.copy_with(&builder, op)?;
        replace_operands(rewriter, &[copy], &outside)?;
        outside.extend(op.results().map(key).zip(copy.results()));
    }
    let ahead = |value: Value<'a>| outside.get(&key(value)).copied().unwrap_or(value);
    let extents = Vec::from_iter(extents.into_iter().map(ahead));
    let descriptor = Fir::load(&builder, ahead(target), held)?;
    builder.if_then(is_unallocated(&builder, descriptor)?, |builder| {
        allocate(builder, ahead(target), variable.map(ahead), &extents)
    })?;
    Ok(true)
}

/// Whether `variable` is no part of another, and cannot be absent.
fn is_whole_and_there<'a>(acc: Acc<'a>, variable: Value<'a>) -> bool {
    designator(acc, variable).len() == 1 && !definitions(acc, variable).any(Fir::is_optional)
}

/// The operations of the construct that compute `wanted`, in order, if they can run ahead of it.
fn code_for<'a>(
    acc: Acc<'a>,
    kernels: Op<'a>,
    wanted: &[Value<'a>],
    history: &History<'a>,
) -> Option<Vec<Op<'a>>> {
    let (mut pending, mut needed) = (wanted.to_vec(), FxHashSet::default());
    while let Some(value) = pending.pop() {
        let op = Op::defining(value).filter(|op| op.parent() == Some(kernels));
        let Some(op) = op.filter(|&op| needed.insert(op)) else { continue };
        let is_unchanged = |variable| {
            is_whole_and_there(acc, variable)
                && !history.changed.contains(&designator(acc, variable))
        };
        if !acc.can_repeat(op) || op.name() == "fir.load" && !op.operands().all(is_unchanged) {
            return None;
        }
        pending.extend(op.operands());
    }
    Some(kernels.operations_in(0).into_iter().filter(|op| needed.contains(op)).collect())
}

/// An `i1` that says whether an allocatable is unallocated.
fn is_unallocated<'a>(builder: &Builder<'a>, descriptor: Value<'a>) -> Result<Value<'a>> {
    let address =
        Fir::convert(builder, address_in::<Fir>(builder, descriptor)?, builder.index_type())?;
    builder.compare(address, Comparison::Equal, builder.index(0)?)
}

/// Leaves the allocation to Flang, by assigning `variable` or else a temporary of these extents.
fn allocate<'a>(
    builder: &Builder<'a>,
    target: Value<'a>,
    variable: Option<Value<'a>>,
    extents: &[Value<'a>],
) -> Result<()> {
    let assign = |source| {
        builder
            .op("hlfir.assign")
            .operands(&[source, target])
            .flag("realloc", true)
            .build()
            .map(drop)
    };
    if let Some(variable) = variable {
        return assign(variable);
    }
    let Form::Address(_, held) = Fir::form(target.r#type()) else {
        unreachable!("it is an address")
    };
    let (element, _) = array_type(held).expect("the target is an array");
    let r#type = Fir::array_type(element, extents.len())?;
    let memory = Fir::allocate(builder, AddressKind::Heap, r#type, extents, None, None)?;
    assign(Fir::declare_temporary(builder, memory, r#type, extents)?)?;
    Fir::free(builder, memory)
}
