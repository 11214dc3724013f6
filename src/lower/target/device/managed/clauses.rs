//! Turns the managed clauses of a device's directive into requests for the data, and `deviceptr`s.

use super::{
    super::library::{Library, shifted_base},
    functions::whole_of,
    requests::Bytes,
};
use crate::{
    Builder, Comparison, Op, Result, Storage, Value, Variable,
    abi::{Runtime, Usage},
    analysis::arrays::{is_array, viewed_array},
    dialect::{
        ClauseKind, ComputeOp, DataEntry, DirectiveOp, Group, Kind, Mapping, PrivateClause,
        marks::MANAGED,
    },
    ffi::ValueExt,
    ir::Copies,
    outline::outside_uses,
    recipe::variable_of,
};
use melior::ir::ValueLike;

pub fn use_on_device<'a>(library: &mut Library<'a>, op: Op<'a>) -> Result<()> {
    let (acc, directive) = (library.acc, DirectiveOp::of(op).expect("it has clauses"));
    let builder = acc.before(op);
    let mut entries =
        Vec::from_iter(directive.entries().filter(|it| it.op.attribute(MANAGED).is_some()));
    // Arrays that overlap must share a block before any has its address. Reads come first, since a
    // write makes the device's copy the valid one.
    entries.sort_by_key(|&entry| (entry.kind != Kind::CopyIn, is_written(entry)));
    for entry in &entries {
        let whole = Variable::new(whole_of(entry.variable()));
        Bytes::of(library, &builder, &whole)?.request(Runtime::Manage, Usage::NONE)?;
    }
    let sections = entries.iter().map(|&entry| Bytes::of(library, &builder, &variable_of(entry)));
    let sections = sections.collect::<Result<Vec<_>>>()?;
    let mut on_device = Copies::default();
    for (&entry, section) in entries.iter().zip(&sections) {
        let mut request =
            section.request_with(Runtime::UseOnDevice, usage_of(&builder, entry, section)?)?;
        let whole = match entry.bounds().is_empty() {
            true => None,
            false => Some(Bytes::of(library, &builder, &entry.variable().into())?),
        };
        if let Some(whole) = &whole {
            request = whole.request(Runtime::UseOnDevice, Usage::NONE)?;
        }
        let Bytes { storage, start, .. } = whole.as_ref().unwrap_or(section);
        let base = shifted_base(
            &builder,
            storage,
            [*start, request.result(0).expect("it gives an address")],
        )?;
        let array = acc.any_mappable(entry.variable().r#type())?.rebuild(
            &builder,
            base,
            &storage.parameters,
        )?;
        let pointer = device_pointer(&builder, entry, array)?;
        [entry.result(), entry.variable()].into_iter().for_each(|old| on_device.set(old, pointer));
    }
    redirect(directive, on_device);
    for entry in entries {
        Vec::from_iter(entry.exits()).into_iter().for_each(|exit| exit.op.erase());
        entry.result().replace_with(entry.variable());
        entry.op.erase();
    }
    Ok(())
}

fn is_written(entry: DataEntry<'_>) -> bool {
    entry.exits().any(|exit| exit.kind == Kind::CopyOut)
}

/// The flags for a clause. A `copyout` overwrites its whole range only if its elements leave no gaps.
fn usage_of<'a>(
    builder: &Builder<'a>,
    entry: DataEntry<'a>,
    section: &Bytes<'a>,
) -> Result<Value<'a>> {
    let both = || section.flags(Usage::READ | Usage::WRITE);
    match (entry.kind == Kind::CopyIn, is_written(entry)) {
        (true, true) => both(),
        (true, false) => section.flags(Usage::READ),
        (false, false) => section.flags(Usage::NONE),
        (false, true) => builder.select(
            is_dense(builder, &section.storage)?,
            section.flags(Usage::WRITE)?,
            both()?,
        ),
    }
}

/// An `i1` that holds if the elements are contiguous, in row-major order.
fn is_dense<'a>(builder: &Builder<'a>, storage: &Storage<'a>) -> Result<Value<'a>> {
    let (mut all, one) = (builder.integer(builder.integer_type(1), 1)?, builder.index(1)?);
    let mut run = storage.size.unwrap_or(one);
    for &(count, stride) in &storage.dimensions {
        let follows = builder.compare(stride, Comparison::Equal, run)?;
        let is_single = builder.compare(count, Comparison::Equal, one)?;
        all =
            builder.binary("arith.andi", all, builder.binary("arith.ori", follows, is_single)?)?;
        run = builder.multiply(run, count)?;
    }
    Ok(all)
}

fn device_pointer<'a>(
    builder: &Builder<'a>,
    entry: DataEntry<'a>,
    array: Value<'a>,
) -> Result<Value<'a>> {
    let variable = Variable { name: variable_of(entry).name, ..Variable::new(array) };
    let mapping =
        Mapping { clause: Some(ClauseKind::DevicePointer), ..builder.acc().mapping(&variable)? };
    Ok(mapping.enter(builder, Kind::DevicePointer)?.result())
}

/// Makes the directive, its private clauses and its body use the device's arrays.
fn redirect<'a>(directive: DirectiveOp<'a>, mut on_device: Copies<'a>) {
    let clauses = directive.get(Group::Data).into_iter().map(|clause| on_device.value(clause));
    directive.set(Group::Data, &Vec::from_iter(clauses));
    for clause in directive.entries().filter(|entry| PrivateClause::of(entry.op).is_some()) {
        clause.set_variable(translate(clause.variable(), &mut on_device, directive.op));
        clause.op.move_to(directive.op.before());
    }
    for (r#use, value) in outside_uses(directive.op) {
        r#use.set(translate(value, &mut on_device, directive.op));
    }
}

/// What stands for `value` on the device. A view that the schedule stage has moved ahead of the
/// directive, such as the element that a loop reduces into, is taken again of the device's array.
fn translate<'a>(value: Value<'a>, on_device: &mut Copies<'a>, directive: Op<'a>) -> Value<'a> {
    let (mut views, mut array) = (Vec::new(), value);
    while on_device.value(array) == array {
        let view =
            Op::defining(array).filter(|&op| DataEntry::of(op).is_none() && !views.contains(&op));
        let Some((view, source)) = view.zip(viewed_array(array)) else { return value };
        views.push(view);
        array = source;
    }
    views.into_iter().rev().for_each(|view| _ = on_device.insert(view, directive.before()));
    on_device.value(value)
}

/// Drops the `deviceptr` clauses on a construct's arrays, which are then looked up in the present
/// table. That finds a device array, and leaves a device's own address as it is.
pub fn look_up_pointers(op: Op<'_>) {
    let Some(directive) = ComputeOp::of(op).map(ComputeOp::directive) else { return };
    let is_pointer = |it: DataEntry| it.kind == Kind::DevicePointer && is_array(it.variable());
    let mut clauses = directive.get(Group::Data);
    clauses.retain(|&clause| !DataEntry::defining(clause).is_some_and(is_pointer));
    directive.set(Group::Data, &clauses);
}
