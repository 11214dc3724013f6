//! What is done to each element of a copy.

use super::{Dialect, Form, data::Data, owns_memory};
use crate::{Builder, Error, Privatization, Result, Value};
use melior::ir::{Type, ValueLike};

pub fn copy<'a, D: Dialect>(
    builder: &Builder<'a>,
    source: &Data<'a>,
    destination: &Data<'a>,
    bounds: &[Value<'a>],
) -> Result<()> {
    source.section(builder, bounds)?.for_each(builder, |builder, indices| {
        let (from, to) = (
            source.element_at::<D>(builder, indices)?,
            destination.element_at::<D>(builder, indices)?,
        );
        match D::form(source.element) {
            Form::Record(_) | Form::Character(_) => {
                if owns_memory::<D>(source.element) {
                    D::release(builder, to)?;
                }
                D::assign(builder, from, to, source.element, source.length)
            }
            _ => D::store(builder, D::load(builder, from, source.element)?, to),
        }
    })
}

/// Stores the request's initial value in its section of `data`.
pub fn fill<'a, D: Dialect>(
    builder: &Builder<'a>,
    data: &Data<'a>,
    request: &Privatization<'a>,
) -> Result<()> {
    for_each_number::<D, 1>(builder, [data], &request.bounds, &|builder, [address], number| {
        let Some(value) = request.initial_value(builder, arithmetic_type::<D>(builder, number))?
        else {
            return Ok(());
        };
        if value.r#type() != number && value.r#type() != arithmetic_type::<D>(builder, number) {
            return Err(Error::invalid(format!(
                "a `{number}` cannot start as a `{}`",
                value.r#type()
            )));
        }
        D::store(builder, D::convert(builder, value, number)?, address)
    })
}

pub fn combine<'a, D: Dialect>(
    builder: &Builder<'a>,
    original: &Data<'a>,
    private: &Data<'a>,
    request: &Privatization<'a>,
) -> Result<()> {
    for_each_number::<D, 2>(
        builder,
        [original, private],
        &request.bounds,
        &|builder, [original, private], number| {
            let read = |address: Value<'a>| {
                D::convert(
                    builder,
                    D::load(builder, address, number)?,
                    arithmetic_type::<D>(builder, number),
                )
            };
            let both = request.combine(builder, read(original)?, read(private)?)?;
            D::store(builder, D::convert(builder, both, number)?, original)
        },
    )
}

fn arithmetic_type<'a, D: Dialect>(builder: &Builder<'a>, number: Type<'a>) -> Type<'a> {
    if matches!(D::form(number), Form::Logical(_)) { builder.integer_type(1) } else { number }
}

type Visitor<'r, 'a, const N: usize> =
    &'r dyn Fn(&Builder<'a>, [Value<'a>; N], Type<'a>) -> Result<()>;

/// Visits the matching numbers and logicals of arrays of one shape, down into their records.
fn for_each_number<'a, D: Dialect, const N: usize>(
    builder: &Builder<'a>,
    arrays: [&Data<'a>; N],
    bounds: &[Value<'a>],
    visit: Visitor<'_, 'a, N>,
) -> Result<()> {
    let element = arrays[0].element;
    arrays[0].section(builder, bounds)?.for_each(builder, |builder, indices| {
        let addresses = try_map(arrays, |array| array.element_at::<D>(builder, indices))?;
        let Form::Record(fields) = D::form(element) else {
            return visit(builder, addresses, element);
        };
        for (index, field) in fields.into_iter().enumerate() {
            let (element, extents) = match D::form(field) {
                Form::Array(element, extents) => (element, extents),
                _ => (field, Vec::new()),
            };
            let extent = |extent: Option<i64>| {
                builder.index(extent.ok_or_else(super::data::unknown_extents)?)
            };
            let extents: Vec<Value> = extents.into_iter().map(extent).collect::<Result<_>>()?;
            let parts = try_map(addresses, |record| {
                Ok(Data::contiguous(
                    D::field(builder, record, index, field)?,
                    element,
                    &extents,
                    None,
                ))
            })?;
            for_each_number::<D, N>(builder, parts.each_ref(), &[], visit)?;
        }
        Ok(())
    })
}

pub fn try_map<T, U, const N: usize>(
    items: [T; N],
    map: impl FnMut(T) -> Result<U>,
) -> Result<[U; N]> {
    let mapped: Vec<U> = items.into_iter().map(map).collect::<Result<_>>()?;
    Ok(mapped.try_into().ok().expect("mapping keeps the length"))
}
