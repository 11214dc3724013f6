//! Visits the records of a variable by their dynamic type, and the descriptors inside them.

use super::{
    AddressKind, Dialect, Form,
    data::{Data, unknown_extents},
    elements::try_map,
    layout::Layout,
};
use crate::{Builder, Result, Value, Variable};
use melior::ir::{Type, ValueLike};

/// Builds code for the addresses of matching parts of `N` variables, which have the given type.
pub type Visitor<'r, 'a, const N: usize> =
    &'r mut dyn FnMut(&Builder<'a>, [Value<'a>; N], Type<'a>) -> Result<()>;

/// Visits each element of the first variable, if it has data, with the same one of the others. A
/// scalar stands for all elements. Each has the nearest type that this file knows of.
pub fn for_each_record<'a, D: Dialect, const N: usize>(
    builder: &Builder<'a>,
    variables: [Value<'a>; N],
    bounds: &[Value<'a>],
    visit: Visitor<'_, 'a, N>,
) -> Result<()> {
    let layout_of = |variable: Value<'a>| Layout::of_any::<D>(variable.r#type());
    let layout = layout_of(variables[0])?;
    let all = try_map(variables, |it| Data::of::<D>(builder, it, &layout_of(it)?, bounds))?;
    let mut visit_as = |builder: &Builder<'a>, record: Type<'a>| {
        let address = D::address_type(builder.acc(), AddressKind::Reference, record)?;
        all[0].section(builder, bounds)?.for_each(builder, |builder, indices| {
            let elements = try_map(all.each_ref(), |data| {
                let element = data.element_at::<D>(builder, &indices[..data.extents.len()])?;
                D::convert(builder, element, address)
            })?;
            visit(builder, elements, record)
        })
    };
    all[0].if_exists::<D>(builder, &layout, |builder| {
        let mut builder = *builder;
        for extension in extensions_with_descriptors::<D>(&builder, &layout) {
            let is_one = D::has_type(&builder, all[0].base, extension)?;
            let (_, [inside, otherwise]) = builder.open_branches(is_one)?;
            visit_as(&inside, extension)?;
            builder = otherwise;
        }
        visit_as(&builder, layout.element)
    })
}

/// The dynamic types that have a descriptor which the declared type lacks.
fn extensions_with_descriptors<'a, D: Dialect>(
    builder: &Builder<'a>,
    layout: &Layout<'a>,
) -> Vec<Type<'a>> {
    fn adds_descriptor<'a, D: Dialect>(r#type: Type<'a>, declared: Type<'a>) -> bool {
        let Form::Record(fields) = D::form(r#type) else { return has_descriptors::<D>(r#type) };
        let is_new = |(index, field)| match index {
            0 => adds_descriptor::<D>(field, declared),
            _ => has_descriptors::<D>(field),
        };
        r#type != declared && fields.into_iter().enumerate().any(is_new)
    }
    let extensions = layout.is_polymorphic.then(|| D::extensions(builder, layout.element));
    let extensions = extensions.into_iter().flatten();
    extensions.filter(|&it| adds_descriptor::<D>(it, layout.element)).collect()
}

/// Visits the matching fields of records, and goes into those that hold a descriptor.
pub fn for_each_field<'a, D: Dialect, const N: usize>(
    builder: &Builder<'a>,
    addresses: [Value<'a>; N],
    r#type: Type<'a>,
    visit: Visitor<'_, 'a, N>,
) -> Result<()> {
    match D::form(r#type) {
        Form::Record(fields) if has_descriptors::<D>(r#type) => {
            fields.into_iter().enumerate().try_for_each(|(index, field)| {
                let parts = try_map(addresses, |record| D::field(builder, record, index, field))?;
                for_each_field::<D, N>(builder, parts, field, visit)
            })
        }
        Form::Array(element, extents) if has_descriptors::<D>(element) => {
            let extent = |extent: Option<i64>| builder.index(extent.ok_or_else(unknown_extents)?);
            let extents = extents.into_iter().map(extent).collect::<Result<Vec<_>>>()?;
            let arrays = addresses.map(|it| Data::contiguous(it, element, &extents, None));
            arrays[0].section(builder, &[])?.for_each(builder, |builder, indices| {
                let elements =
                    try_map(arrays.each_ref(), |it| it.element_at::<D>(builder, indices))?;
                for_each_field::<D, N>(builder, elements, element, visit)
            })
        }
        _ => visit(builder, addresses, r#type),
    }
}

/// See [`MappableModel::for_each_pointer`](crate::MappableModel::for_each_pointer).
pub fn for_each_pointer<'a, D: Dialect>(
    builder: &Builder<'a>,
    variable: &Variable<'a>,
    visit: &mut dyn FnMut(&Builder<'a>, Value<'a>) -> Result<()>,
) -> Result<()> {
    let layout = Layout::of_any::<D>(variable.value.r#type())?;
    if !layout.is_polymorphic && !has_descriptors::<D>(layout.element) {
        return Ok(());
    }
    let mut visit_field = |builder: &Builder<'a>, [address]: [Value<'a>; 1], field| {
        if has_descriptors::<D>(field) { visit(builder, address) } else { Ok(()) }
    };
    for_each_record::<D, 1>(
        builder,
        [variable.value],
        &variable.bounds,
        &mut |builder, at, record| for_each_field::<D, 1>(builder, at, record, &mut visit_field),
    )
}

/// Whether the type is or has an allocatable or a pointer.
pub fn has_descriptors<D: Dialect>(r#type: Type<'_>) -> bool {
    match D::form(r#type).sized() {
        Form::Record(fields) => fields.into_iter().any(has_descriptors::<D>),
        Form::Array(element, _) => has_descriptors::<D>(element),
        form => matches!(form, Form::Descriptor(_)),
    }
}
