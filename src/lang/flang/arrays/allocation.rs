//! Allocates the target of an assignment ahead of its `kernels` construct.
//!
//! `a = b + 1` gives an allocatable `a` the shape of `b`, but a device cannot allocate the host's
//! memory. So the host does that first, and the assignment then finds that `a` conforms. Nothing can
//! tell the difference if the assignment is certain to run, no code before it uses `a`, and the
//! shape is the same ahead of the construct.

use super::{
    super::{
        components::replace_operands,
        designator::{Step, designator, key},
        dialect::Fir,
        memory::flags_of,
    },
    operands::{self, array_type, has_elements, is_expression},
};
use crate::{
    Acc, Builder, Comparison, Op, Result, Rewriter, Value,
    dialect::ComputeOp,
    lang::fortran::{AddressKind, Dialect, Form, definitions},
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
    // The device's copy of a scalar may differ from the host's, and a pointer may lead to a TARGET's
    // old data. In those cases the host only allocates what is unallocated, which loses nothing.
    let reads_scalar = |op: &Op| {
        op.name() == "fir.load" && op.results().any(|it| !acc.is_variable_type(it.r#type()))
    };
    let is_certain = !ops.iter().any(reads_scalar) && !is_target(acc, target);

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
    let is_needed = is_unfit(&builder, descriptor, if is_certain { &extents } else { &[] })?;
    builder.if_then(is_needed, |builder| {
        allocate(builder, ahead(target), variable.map(ahead), &extents)
    })?;
    Ok(true)
}

/// Whether `variable` is no part of another, and cannot be absent.
fn is_whole_and_there<'a>(acc: Acc<'a>, variable: Value<'a>) -> bool {
    designator(acc, variable).len() == 1 && !definitions(acc, variable).any(Fir::is_optional)
}

fn is_target<'a>(acc: Acc<'a>, variable: Value<'a>) -> bool {
    definitions(acc, variable).any(|op| flags_of(op, "fortran_attrs")("target"))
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

/// An `i1` that says whether an allocatable is unallocated, or has other extents than these.
fn is_unfit<'a>(
    builder: &Builder<'a>,
    descriptor: Value<'a>,
    extents: &[Value<'a>],
) -> Result<Value<'a>> {
    let Form::Descriptor(r#type) = Fir::form(descriptor.r#type()) else {
        unreachable!("an allocatable holds a descriptor")
    };
    let address = Fir::descriptor_address(builder, descriptor, r#type)?;
    let address = Fir::convert(builder, address, builder.index_type())?;
    let mut any = builder.compare(address, Comparison::Equal, builder.index(0)?)?;
    for (&wanted, own) in extents.iter().zip(operands::extents(builder, descriptor)?) {
        any = builder.binary(
            "arith.ori",
            any,
            builder.compare(own, Comparison::NotEqual, wanted)?,
        )?;
    }
    Ok(any)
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
