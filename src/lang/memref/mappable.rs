//! Memrefs as variables.

use super::{
    MemRefModel, allocation, in_space, memref,
    ops::{load, store},
    pointer_like::{copy_section, for_each_element},
    read_layout, reversed, sizes,
};
use crate::{
    Acc, Allocation, AllocationRequest, Builder, DataLayout, Error, MappableModel, Privatization,
    Result, StaticSection, Storage, TypeCategory, Value, Variable, directive::Bounds,
    language::MemRef,
};
use melior::ir::{Type, TypeLike, ValueLike};

impl MappableModel for MemRefModel {
    type Info = ();

    fn category<'a>(&self, acc: Acc<'a>, variable: Value<'a>) -> Result<TypeCategory> {
        super::category(acc, variable)
    }

    fn variable_info<'a>(&self, _: Acc<'a>, variable: &Variable<'a>) -> Result<()> {
        if variable.bounds.is_empty() { Ok(()) } else { static_section(variable).map(drop) }
    }

    fn size_in_bytes<'a>(
        &self,
        _: Acc<'a>,
        variable: &Variable<'a>,
        layout: &DataLayout<'a>,
    ) -> Result<Option<u64>> {
        let section = static_section(variable)?;
        layout
            .size_of(memref(variable.value.r#type())?.element())
            .map_or(Ok(None), |size| section.size(size))
    }

    fn offset_in_bytes<'a>(
        &self,
        _: Acc<'a>,
        variable: &Variable<'a>,
        layout: &DataLayout<'a>,
    ) -> Result<Option<i64>> {
        let (r#type, section) = (memref(variable.value.r#type())?, static_section(variable)?);
        let known = r#type.strides_and_offset().zip(layout.size_of(r#type.element()));
        Ok(known.and_then(|((strides, _), size)| section.offset(&reversed(&strides), size)))
    }

    fn bounds<'a>(&self, builder: &Builder<'a>, variable: Value<'a>) -> Result<Vec<Value<'a>>> {
        let sizes = sizes(builder, memref(variable.r#type())?, Some(variable))?;
        let (_, strides) = read_layout(builder, variable)?;
        sizes
            .into_iter()
            .zip(strides)
            .rev()
            .map(|(size, stride)| builder.bounds(Bounds::whole(builder, size)?.stride(stride)))
            .collect()
    }

    fn private_init<'a>(
        &self,
        builder: &Builder<'a>,
        original: Value<'a>,
        request: &Privatization<'a>,
        _: &(),
    ) -> Result<Allocation<'a>> {
        let r#type = memref(original.r#type())?;
        let mut wanted = AllocationRequest::like(original);
        (wanted.name, wanted.stack_limit) = (request.label.clone(), request.stack_limit);
        wanted.alignment = request.alignment;
        let copy = allocation::allocate(builder, r#type, &wanted, &request.bounds)?;
        if let Some(value) = request.initial_value(builder, r#type.element())? {
            for_each_element(builder, original, &request.bounds, |builder, indices| {
                store(builder, value, copy.value, indices)
            })?;
        }
        Ok(copy)
    }

    fn private_destroy<'a>(
        &self,
        builder: &Builder<'a>,
        private: Value<'a>,
        request: &Privatization<'a>,
        _: &(),
    ) -> Result<()> {
        match allocation::is_on_stack(memref(private.r#type())?, request.stack_limit)? {
            true => Ok(()),
            false => builder.dealloc(private),
        }
    }

    fn copy<'a>(
        &self,
        builder: &Builder<'a>,
        source: Value<'a>,
        destination: Value<'a>,
        request: &Privatization<'a>,
        _: &(),
    ) -> Result<()> {
        copy_section(builder, source, destination, &request.bounds)
    }

    fn combine<'a>(
        &self,
        builder: &Builder<'a>,
        original: Value<'a>,
        private: Value<'a>,
        request: &Privatization<'a>,
        _: &(),
    ) -> Result<()> {
        let r#type = memref(original.r#type())?;
        let (strides, _) = allocation::strides_and_offset(r#type)?;
        if r#type.shape().into_iter().zip(strides).any(|(size, stride)| {
            stride == Some(0) && !matches!(size, Some(0 | 1)) && !r#type.has_identity_layout()
        }) {
            return Err(Error::unsupported("a stride of zero makes its elements overlap"));
        }
        for_each_element(builder, original, &request.bounds, |builder, indices| {
            let both = request.combine(
                builder,
                load(builder, original, indices)?,
                load(builder, private, indices)?,
            )?;
            store(builder, both, original, indices)
        })
    }

    fn storage<'a>(&self, builder: &Builder<'a>, variable: &Variable<'a>) -> Result<Storage<'a>> {
        super::storage::locate(builder, variable)
    }

    fn rebuild<'a>(
        &self,
        builder: &Builder<'a>,
        r#type: Type<'a>,
        base: Value<'a>,
        parameters: &[Value<'a>],
    ) -> Result<Value<'a>> {
        super::storage::rebuild(builder, r#type, base, parameters)
    }

    fn cast<'a>(
        &self,
        builder: &Builder<'a>,
        mut private: Value<'a>,
        to: Type<'a>,
    ) -> Result<Value<'a>> {
        let from = memref(private.r#type())?;
        if let Some(target) = MemRef::of(to).filter(|target| target.space() != from.space()) {
            private = builder
                .op("memref.memory_space_cast")
                .operands(&[private])
                .value(in_space(from, target.space()))?;
        }
        // A copy chooses its own dynamic strides and offset, which need not be the static ones of `to`.
        let (strides, offset) = allocation::strides_and_offset(from)?;
        let keeps_layout = from.has_identity_layout()
            || to.is_unranked_mem_ref()
            || allocation::strides_and_offset(memref(to)?)? == (strides, offset);
        if !keeps_layout {
            return Err(Error::unsupported(format!(
                "the region also uses it as a `{to}`, whose layout a copy does not have"
            )));
        }
        builder.op("memref.cast").operands(&[private]).value(to)
    }
}

fn static_section(variable: &Variable<'_>) -> Result<StaticSection> {
    StaticSection::new(&variable.bounds, &reversed(&memref(variable.value.r#type())?.shape()))
}
