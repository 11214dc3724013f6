//! Copies and frees what a record owns, component by component.

use super::super::dialect::Fir;
use crate::{
    Builder, Comparison, Result, Value,
    dialect::ELSE_REALLOCATES,
    lang::fortran::{
        AddressKind, Data, Dialect, Form, Layout, address_in, for_each_field, for_each_record,
        has_descriptors, owns_memory,
    },
};
use melior::ir::{Type, ValueLike};

/// How much of the original a new record gets.
#[derive(Clone, Copy, PartialEq)]
pub enum Contents {
    Values,
    /// Its allocatable components are allocated as the original's are.
    Shapes,
}

/// Whether all that a value of this type owns has a type and a depth that are known here. That rules
/// out a polymorphic allocatable, and a type that owns values of its own type.
pub fn is_static(r#type: Type<'_>) -> bool {
    fn check<'a>(r#type: Type<'a>, path: &mut Vec<Type<'a>>) -> bool {
        if path.contains(&r#type) {
            return false;
        }
        let parts = match Fir::form(r#type) {
            Form::Unsized(_, form) => {
                return matches!(*form, Form::Descriptor(_)) && !owns_memory::<Fir>(r#type);
            }
            Form::Record(fields) => fields,
            Form::Descriptor(part)
            | Form::Array(part, _)
            | Form::Address(AddressKind::Heap, part) => vec![part],
            _ => Vec::new(),
        };
        path.push(r#type);
        let is_static = parts.into_iter().all(|part| check(part, path));
        path.pop();
        is_static
    }
    check(r#type, &mut Vec::new())
}

/// A descriptor with no data.
pub fn null_descriptor<'a>(builder: &Builder<'a>, descriptor: Type<'a>) -> Result<Value<'a>> {
    let (layout, zero) = (Layout::of_any::<Fir>(descriptor)?, builder.index(0)?);
    let address = Fir::address_type(builder.acc(), layout.kind, layout.data)?;
    let null = builder.op("fir.zero_bits").value(address)?;
    let dimensions = vec![(builder.index(1)?, zero); layout.extents.len()];
    let length = matches!(Fir::form(layout.element), Form::Character(None)).then_some(zero);
    describe(builder, null, &dimensions, length, descriptor)
}

fn describe<'a>(
    builder: &Builder<'a>,
    address: Value<'a>,
    dimensions: &[(Value<'a>, Value<'a>)],
    length: Option<Value<'a>>,
    descriptor: Type<'a>,
) -> Result<Value<'a>> {
    let shape = (!dimensions.is_empty()).then(|| Fir::shape_shift(builder, dimensions));
    Fir::embox(builder, address, shape.transpose()?, length, descriptor)
}

/// Makes each allocatable and pointer in a new record null.
pub fn nullify<'a>(builder: &Builder<'a>, record: Value<'a>, r#type: Type<'a>) -> Result<()> {
    for_each_field::<Fir, 1>(builder, [record], r#type, &mut |builder, [address], field| {
        match has_descriptors::<Fir>(field) {
            true => Fir::store(builder, null_descriptor(builder, field)?, address),
            false => Ok(()),
        }
    })
}

/// Frees what a record owns. Of a component that is not [static](is_static), it frees only the
/// component's own data.
pub fn release<'a>(builder: &Builder<'a>, record: Value<'a>, r#type: Type<'a>) -> Result<()> {
    for_each_field::<Fir, 1>(builder, [record], r#type, &mut |builder, [holder], field| {
        if !owns_memory::<Fir>(field) {
            return Ok(());
        }
        let (layout, data) = read(builder, holder)?;
        if owns_memory::<Fir>(layout.element) && is_static(field) {
            for_each_record::<Fir, 1>(
                builder,
                [holder],
                &[],
                &mut |builder, [element], r#type| release(builder, element, r#type),
            )?;
        }
        data.if_exists::<Fir>(builder, &layout, |builder| {
            Fir::free(builder, address_in::<Fir>(builder, data.base)?)?;
            Fir::store(builder, null_descriptor(builder, field)?, holder)
        })
    })
}

/// Fills a record that owns nothing yet.
pub fn clone<'a>(
    builder: &Builder<'a>,
    records: [Value<'a>; 2],
    r#type: Type<'a>,
    contents: Contents,
) -> Result<()> {
    for_each_field::<Fir, 2>(builder, records, r#type, &mut |builder, [to, from], field| {
        if !owns_memory::<Fir>(field) {
            return if contents == Contents::Values {
                copy(builder, [to, from], field, None)
            } else {
                Ok(())
            };
        }
        let (layout, source) = read(builder, from)?;
        Fir::store(builder, null_descriptor(builder, field)?, to)?;
        source.if_exists::<Fir>(builder, &layout, |builder| {
            let Data { extents, lower_bounds, length, .. } = &source;
            let memory =
                Fir::allocate(builder, AddressKind::Heap, layout.data, extents, *length, None)?;
            let dimensions =
                Vec::from_iter(lower_bounds.iter().copied().zip(extents.iter().copied()));
            Fir::store(builder, describe(builder, memory, &dimensions, *length, field)?, to)?;
            if contents == Contents::Shapes && !has_descriptors::<Fir>(layout.element) {
                return Ok(());
            }
            copy_elements(builder, [to, from], *length, |builder, elements, r#type| {
                clone(builder, elements, r#type, Contents::Values)
            })
        })
    })
}

/// Fortran's assignment of the second record to the first. A component that has the right bounds
/// keeps its memory, which on a device may be a mapping's.
pub fn assign<'a>(builder: &Builder<'a>, records: [Value<'a>; 2], r#type: Type<'a>) -> Result<()> {
    for_each_field::<Fir, 2>(builder, records, r#type, &mut |builder, [to, from], field| {
        if !owns_memory::<Fir>(field) {
            return copy(builder, [to, from], field, None);
        }
        let ((layout, old), (_, source)) = (read(builder, to)?, read(builder, from)?);
        let choice = builder.op("scf.if").operands(&[fits(builder, &layout, &old, &source)?]);
        let choice = choice.flag(ELSE_REALLOCATES, true).regions(2).build()?;
        let (kept, anew) =
            (builder.add_block(choice, 0, &[])?.0, builder.add_block(choice, 1, &[])?.0);
        copy_elements(&kept, [to, from], source.length, assign)?;
        release(&anew, to, field)?;
        clone(&anew, [to, from], field, Contents::Values)?;
        [kept, anew].iter().try_for_each(|it| it.op("scf.yield").build().map(drop))
    })
}

/// An `i1` that says whether two allocatables are both unallocated, or have the same bounds.
fn fits<'a>(
    builder: &Builder<'a>,
    layout: &Layout<'a>,
    old: &Data<'a>,
    new: &Data<'a>,
) -> Result<Value<'a>> {
    let statuses = old.exists::<Fir>(builder, layout)?.zip(new.exists::<Fir>(builder, layout)?);
    let (has_old, has_new) = statuses.expect("an allocatable may be null");
    let same_status = builder.compare(has_old, Comparison::Equal, has_new)?;
    let numbers =
        |it: &Data<'a>| [&it.extents[..], &it.lower_bounds, it.length.as_slice()].concat();
    let mut same_bounds = same_status;
    for (old, new) in numbers(old).into_iter().zip(numbers(new)) {
        let is_equal = builder.compare(old, Comparison::Equal, new)?;
        same_bounds = builder.binary("arith.andi", same_bounds, is_equal)?;
    }
    builder.select(has_new, same_bounds, same_status)
}

fn read<'a>(builder: &Builder<'a>, holder: Value<'a>) -> Result<(Layout<'a>, Data<'a>)> {
    let layout = Layout::of_any::<Fir>(holder.r#type())?;
    Data::of::<Fir>(builder, holder, &layout, &[]).map(|data| (layout, data))
}

/// Copies the elements of the second allocatable to the first, with `deep` if they own memory.
fn copy_elements<'a>(
    builder: &Builder<'a>,
    holders: [Value<'a>; 2],
    length: Option<Value<'a>>,
    deep: impl Fn(&Builder<'a>, [Value<'a>; 2], Type<'a>) -> Result<()>,
) -> Result<()> {
    for_each_record::<Fir, 2>(builder, holders, &[], &mut |builder, elements, r#type| {
        match owns_memory::<Fir>(r#type) {
            true => deep(builder, elements, r#type),
            false => copy(builder, elements, r#type, length),
        }
    })
}

fn copy<'a>(
    builder: &Builder<'a>,
    [to, from]: [Value<'a>; 2],
    r#type: Type<'a>,
    length: Option<Value<'a>>,
) -> Result<()> {
    match Fir::form(r#type) {
        Form::Record(_) | Form::Array(..) | Form::Character(_) => {
            Fir::assign(builder, from, to, r#type, length)
        }
        _ => Fir::store(builder, Fir::load(builder, from, r#type)?, to),
    }
}
