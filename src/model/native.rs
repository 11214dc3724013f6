//! A C++ model, seen through the Rust traits.

use crate::{
    Acc, Allocation, AllocationRequest, Builder, DataLayout, Error, ErrorKind, MappableModel,
    PointerLikeModel, Privatization, Result, TypeCategory, Value, Variable,
    ffi::{
        type_interface::{Call, Method, Replaced, Reply},
        validity,
    },
};
use melior::ir::{Type, ValueLike};

pub struct NativeModel(Option<Replaced>);

impl NativeModel {
    /// The model that calls whichever C++ model a type has at the time.
    pub fn current() -> &'static Self {
        &Self(None)
    }

    pub fn replaced(table: Replaced) -> Self {
        Self(Some(table))
    }

    fn ask<'a>(&self, call: Call<'_, 'a>) -> Result<Reply<'a>> {
        let given = call.variable.iter().chain(&call.other).chain(call.values);
        if let Some(op) = validity::malformed_source(given.copied()) {
            let message = format!("it comes from a malformed `{}`", op.name());
            return Err(Error::invalid(message).at(op.location()));
        }
        Ok(call.send(self.0.as_ref()))
    }

    fn build<'a>(&self, builder: &Builder<'a>, call: Call<'_, 'a>) -> Result<Reply<'a>> {
        let reply =
            self.ask(Call { position: Some((builder.position(), builder.location())), ..call })?;
        if reply.succeeded { Ok(reply) } else { Err(declined()) }
    }

    fn measure<'a>(
        &self,
        method: Method,
        variable: &Variable<'a>,
        layout: &DataLayout<'a>,
    ) -> Result<Option<i64>> {
        let reply = self.ask(Call {
            values: &variable.bounds,
            layout: Some(layout),
            ..Call::on(method, variable.value)
        })?;
        Ok(reply.succeeded.then_some(reply.number))
    }
}

fn declined() -> Error {
    Error::new(ErrorKind::NoModel, "the type's C++ model declined")
}

fn allocation_in(reply: Reply<'_>) -> Result<Allocation<'_>> {
    Ok(Allocation { value: reply.value.ok_or_else(declined)?, needs_free: reply.flag })
}

fn category_in(reply: Reply<'_>) -> Result<TypeCategory> {
    Ok(TypeCategory::from_bits_truncate(reply.number as u32))
}

impl PointerLikeModel for NativeModel {
    fn element_type<'a>(&self, pointer_type: Type<'a>) -> Option<Type<'a>> {
        self.ask(Call::new(Method::ElementType, pointer_type)).ok()?.r#type
    }

    fn category<'a>(
        &self,
        _: Acc<'a>,
        pointer: Value<'a>,
        pointee: Option<Type<'a>>,
    ) -> Result<TypeCategory> {
        category_in(self.ask(Call { pointee, ..Call::on(Method::PointeeCategory, pointer) })?)
    }

    fn allocate<'a>(
        &self,
        builder: &Builder<'a>,
        request: &AllocationRequest<'a>,
    ) -> Result<Allocation<'a>> {
        let call = Call {
            variable: request.original,
            pointee: request.pointee,
            name: request.name.as_deref().unwrap_or_default(),
            ..Call::new(Method::Allocate, request.pointer_type)
        };
        allocation_in(self.build(builder, call)?)
    }

    fn free<'a>(
        &self,
        builder: &Builder<'a>,
        pointer: Value<'a>,
        allocation: Value<'a>,
    ) -> Result<()> {
        let pointee = self.element_type(pointer.r#type());
        self.build(
            builder,
            Call { other: Some(allocation), pointee, ..Call::on(Method::Free, pointer) },
        )
        .map(drop)
    }

    fn copy<'a>(
        &self,
        builder: &Builder<'a>,
        source: Value<'a>,
        destination: Value<'a>,
        pointee: Type<'a>,
    ) -> Result<()> {
        self.build(
            builder,
            Call {
                other: Some(source),
                pointee: Some(pointee),
                ..Call::on(Method::Copy, destination)
            },
        )
        .map(drop)
    }

    fn load<'a>(
        &self,
        builder: &Builder<'a>,
        pointer: Value<'a>,
        pointee: Type<'a>,
    ) -> Result<Value<'a>> {
        self.build(builder, Call { pointee: Some(pointee), ..Call::on(Method::Load, pointer) })?
            .value
            .ok_or_else(declined)
    }

    fn store<'a>(&self, builder: &Builder<'a>, value: Value<'a>, pointer: Value<'a>) -> Result<()> {
        self.build(builder, Call { other: Some(value), ..Call::on(Method::Store, pointer) })
            .map(drop)
    }
}

/// C++ has no copy or combine, so those keep the defaults.
impl MappableModel for NativeModel {
    type Info = ();

    fn category<'a>(&self, _: Acc<'a>, variable: Value<'a>) -> Result<TypeCategory> {
        category_in(self.ask(Call::on(Method::Category, variable))?)
    }

    fn variable_pointer<'a>(&self, _: Acc<'a>, variable: Value<'a>) -> Result<Option<Value<'a>>> {
        Ok(self.ask(Call::on(Method::VariablePointer, variable))?.value)
    }

    fn size_in_bytes<'a>(
        &self,
        _: Acc<'a>,
        variable: &Variable<'a>,
        layout: &DataLayout<'a>,
    ) -> Result<Option<u64>> {
        Ok(self.measure(Method::SizeInBytes, variable, layout)?.map(|size| size as u64))
    }

    fn offset_in_bytes<'a>(
        &self,
        _: Acc<'a>,
        variable: &Variable<'a>,
        layout: &DataLayout<'a>,
    ) -> Result<Option<i64>> {
        self.measure(Method::OffsetInBytes, variable, layout)
    }

    fn has_unknown_dimensions(&self, r#type: Type<'_>) -> bool {
        self.ask(Call::new(Method::HasUnknownDimensions, r#type)).is_ok_and(|reply| reply.flag)
    }

    fn bounds<'a>(&self, builder: &Builder<'a>, variable: Value<'a>) -> Result<Vec<Value<'a>>> {
        Ok(self.build(builder, Call::on(Method::Bounds, variable))?.values)
    }

    /// Allocates the whole variable, since C++ takes extents but cannot shift subscripts.
    fn private_init<'a>(
        &self,
        builder: &Builder<'a>,
        original: Value<'a>,
        request: &Privatization<'a>,
        _: &(),
    ) -> Result<Allocation<'a>> {
        let initial = match request.fill {
            None if request.has_initial_value() => {
                request.initial_value(builder, request.scalar_type(builder)?)?
            }
            fill => fill,
        };
        let name = request.label.as_deref().unwrap_or_default();
        allocation_in(self.build(
            builder,
            Call { other: initial, name, ..Call::on(Method::PrivateInit, original) },
        )?)
    }

    fn private_destroy<'a>(
        &self,
        builder: &Builder<'a>,
        private: Value<'a>,
        _: &Privatization<'a>,
        _: &(),
    ) -> Result<()> {
        self.build(builder, Call::on(Method::PrivateDestroy, private)).map(drop)
    }
}
