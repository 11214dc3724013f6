//! Addresses and descriptors as variables.

use super::{
    Dialect, Form, Model,
    data::{Data, DeclaredShape, address_in, unknown_extents},
    definitions, elements,
    layout::{self, Holder, Layout},
    private::Plan,
    records, storage,
};
use crate::{
    Acc, Allocation, Builder, DataLayout, Error, MappableModel, Op, Privatization, Result,
    StaticSection, Storage, TypeCategory, Value, Variable, constant_integer,
    dialect::{BoundsOp, BoundsPart},
    directive::Bounds,
};
use melior::ir::{Type, ValueLike};

#[derive(Debug, Default, PartialEq)]
pub struct Info {
    is_optional: bool,
}

impl<D: Dialect> MappableModel for Model<D> {
    type Info = Info;

    fn category<'a>(&self, acc: Acc<'a>, variable: Value<'a>) -> Result<TypeCategory> {
        Ok(layout::category::<D>(acc, variable))
    }

    fn variable_info<'a>(&self, acc: Acc<'a>, variable: &Variable<'a>) -> Result<Info> {
        let layout = Layout::of_private::<D>(variable.value.r#type())?;
        StaticSection::new(&variable.bounds, &layout.extents)?;
        check_extents::<D>(acc, variable, &layout)?;
        Ok(Info { is_optional: definitions(acc, variable.value).any(D::is_optional) })
    }

    fn variable_pointer<'a>(&self, acc: Acc<'a>, variable: Value<'a>) -> Result<Option<Value<'a>>> {
        let mut chain = std::iter::once(variable)
            .chain(acc.views(variable).take_while(|view| view.is_whole).map(|view| view.base));
        Ok(chain.find(|value| matches!(D::form(value.r#type()), Form::Address(..))))
    }

    fn size_in_bytes<'a>(
        &self,
        _: Acc<'a>,
        variable: &Variable<'a>,
        sizes: &DataLayout<'a>,
    ) -> Result<Option<u64>> {
        Layout::of::<D>(variable.value.r#type())
            .map_or(Ok(None), |layout| layout.size::<D>(&variable.bounds, sizes))
    }

    fn offset_in_bytes<'a>(
        &self,
        _: Acc<'a>,
        variable: &Variable<'a>,
        sizes: &DataLayout<'a>,
    ) -> Result<Option<i64>> {
        Layout::of::<D>(variable.value.r#type())
            .map_or(Ok(None), |layout| layout.offset::<D>(&variable.bounds, sizes))
    }

    fn has_unknown_dimensions(&self, r#type: Type<'_>) -> bool {
        Layout::of::<D>(r#type).is_ok_and(|layout| layout.has_unknown_extents())
    }

    fn bounds<'a>(&self, builder: &Builder<'a>, variable: Value<'a>) -> Result<Vec<Value<'a>>> {
        let (acc, layout) = (builder.acc(), Layout::of::<D>(variable.r#type())?);
        if layout.extents.is_empty() {
            return Ok(Vec::new());
        }
        let data = match (layout.holder, DeclaredShape::of::<D>(acc, variable, &layout)) {
            (Holder::Address, Some(shape)) => {
                let indices = |values: &[Value<'a>]| {
                    values
                        .iter()
                        .map(|&value| builder.index_cast(value, builder.index_type()))
                        .collect::<Result<Vec<Value>>>()
                };
                Data {
                    lower_bounds: indices(&shape.lower_bounds)?,
                    ..Data::contiguous(variable, layout.element, &indices(&shape.extents)?, None)
                }
            }
            (Holder::Descriptor | Holder::Mutable(_), _)
                if definitions(acc, variable).any(D::is_optional) =>
            {
                return Err(Error::unsupported(
                    "it may be absent, and then has no descriptor to read",
                ));
            }
            _ => Data::of::<D>(builder, variable, &layout, &[])?,
        };
        let is_in_bytes = D::STRIDES_ARE_BYTES && !data.strides.is_empty();
        let strides =
            if data.strides.is_empty() { data.contiguous_strides(builder)? } else { data.strides };
        let bound = |dimension: usize| {
            let start = data
                .lower_bounds
                .get(dimension)
                .map_or_else(|| builder.index(1), |&lower| Ok(lower))?;
            let whole = Bounds::whole(builder, data.extents[dimension])?.start_index(start);
            builder.bounds(if is_in_bytes {
                whole.stride_in_bytes(strides[dimension])
            } else {
                whole.stride(strides[dimension])
            })
        };
        (0..strides.len()).map(bound).collect()
    }

    fn private_init<'a>(
        &self,
        builder: &Builder<'a>,
        original: Value<'a>,
        request: &Privatization<'a>,
        _: &Info,
    ) -> Result<Allocation<'a>> {
        Plan::new::<D>(original.r#type(), request)?.init::<D>(builder, original)
    }

    fn private_destroy<'a>(
        &self,
        builder: &Builder<'a>,
        private: Value<'a>,
        request: &Privatization<'a>,
        _: &Info,
    ) -> Result<()> {
        Plan::new::<D>(private.r#type(), request)?.destroy::<D>(builder, private)
    }

    fn copy<'a>(
        &self,
        builder: &Builder<'a>,
        source: Value<'a>,
        destination: Value<'a>,
        request: &Privatization<'a>,
        _: &Info,
    ) -> Result<()> {
        with_both::<D>(builder, [source, destination], request, |builder, source, destination| {
            if matches!(D::form(source.base.r#type()), Form::Unsized(..)) {
                D::release(builder, destination.base)?;
                return D::assign(builder, source.base, destination.base, source.element, None);
            }
            elements::copy::<D>(builder, source, destination, &request.bounds)
        })
    }

    fn combine<'a>(
        &self,
        builder: &Builder<'a>,
        original: Value<'a>,
        private: Value<'a>,
        request: &Privatization<'a>,
        _: &Info,
    ) -> Result<()> {
        with_both::<D>(builder, [original, private], request, |builder, original, private| {
            elements::combine::<D>(builder, original, private, request)
        })
    }

    fn is_present<'a>(
        &self,
        builder: &Builder<'a>,
        variable: Value<'a>,
        info: &Info,
    ) -> Result<Option<Value<'a>>> {
        info.is_optional.then(|| D::is_present(builder, variable)).transpose()
    }

    fn absent<'a>(&self, builder: &Builder<'a>, r#type: Type<'a>) -> Result<Value<'a>> {
        D::absent(builder, r#type)
    }

    fn cast<'a>(
        &self,
        builder: &Builder<'a>,
        private: Value<'a>,
        to: Type<'a>,
    ) -> Result<Value<'a>> {
        match (D::form(private.r#type()).sized(), D::form(to).sized()) {
            (Form::Address(..), Form::Address(..)) | (Form::Descriptor(_), Form::Descriptor(_)) => {
                D::convert(builder, private, to)
            }
            (Form::Descriptor(_), Form::Address(..)) => {
                let address = |builder: &Builder<'a>| {
                    D::convert(builder, address_in::<D>(builder, private)?, to)
                };
                match definitions(builder.acc(), private).any(D::is_optional) {
                    true => {
                        builder.if_else(D::is_present(builder, private)?, to, address, |builder| {
                            D::absent(builder, to)
                        })
                    }
                    false => address(builder),
                }
            }
            _ => Err(Error::unsupported(format!(
                "the region also uses it as a `{to}`: name that value in the clause"
            ))),
        }
    }

    fn storage<'a>(&self, builder: &Builder<'a>, variable: &Variable<'a>) -> Result<Storage<'a>> {
        storage::locate::<D>(builder, variable)
    }

    fn rebuild<'a>(
        &self,
        builder: &Builder<'a>,
        r#type: Type<'a>,
        base: Value<'a>,
        parameters: &[Value<'a>],
    ) -> Result<Value<'a>> {
        storage::rebuild::<D>(builder, r#type, base, parameters)
    }

    fn pointers<'a>(&self, builder: &Builder<'a>, variable: Value<'a>) -> Result<Vec<Value<'a>>> {
        storage::components::<D>(builder, variable)
    }

    fn for_each_pointer<'a>(
        &self,
        builder: &Builder<'a>,
        variable: &Variable<'a>,
        visit: &mut dyn FnMut(&Builder<'a>, Value<'a>) -> Result<()>,
    ) -> Result<()> {
        records::for_each_pointer::<D>(builder, variable, visit)
    }

    fn rejects_recipe(&self, name: &str) -> bool {
        D::rejects_recipe(name)
    }
}

/// Runs `body` on the data of two variables of one type, if both have any.
fn with_both<'a, D: Dialect>(
    builder: &Builder<'a>,
    variables: [Value<'a>; 2],
    request: &Privatization<'a>,
    body: impl FnOnce(&Builder<'a>, &Data<'a>, &Data<'a>) -> Result<()>,
) -> Result<()> {
    let layout = Layout::of_private::<D>(variables[0].r#type())?;
    let [first, second] =
        variables.map(|variable| Data::of::<D>(builder, variable, &layout, &request.bounds));
    let (first, second) = (first?, second?);
    first.if_exists::<D>(builder, &layout, |builder| {
        second.if_exists::<D>(builder, &layout, |builder| body(builder, &first, &second))
    })
}

/// Checks that a recipe will find the extents that it needs.
fn check_extents<'a, D: Dialect>(
    acc: Acc<'a>,
    variable: &Variable<'a>,
    layout: &Layout<'a>,
) -> Result<()> {
    let declared = DeclaredShape::of::<D>(acc, variable.value, layout)
        .map(|shape| shape.extents)
        .unwrap_or_default();
    if variable.bounds.is_empty() {
        let is_assumed = |&extent: &Value| {
            constant_integer(extent) == Some(-1)
                || Op::defining(extent)
                    .is_some_and(|op| op.name().ends_with(".assumed_size_extent"))
        };
        return if layout.has_unknown_extents() || declared.last().is_some_and(is_assumed) {
            Err(unknown_extents())
        } else {
            Ok(())
        };
    }
    // The last extent takes no part in finding an element.
    let inner = 0..layout.extents.len() - 1;
    for dimension in inner.filter(|&dimension| {
        layout.holder == Holder::Address && layout.extents[dimension].is_none()
    }) {
        let given = BoundsOp::defining(variable.bounds[dimension])
            .and_then(|bounds| bounds.given(BoundsPart::Extent));
        // Outlining gives a kernel constants of its own.
        let is_equal = |(given, &declared): (Value<'a>, &Value<'a>)| {
            given == declared
                || constant_integer(given)
                    .is_some_and(|own| constant_integer(declared) == Some(own))
        };
        if !given.zip(declared.get(dimension)).is_some_and(is_equal) {
            let message = format!(
                "the bounds of dimension {} must give, as their extent, the value that the array was declared with",
                dimension + 1
            );
            return Err(Error::unsupported(message));
        }
    }
    Ok(())
}
