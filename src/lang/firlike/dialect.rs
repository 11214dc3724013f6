//! The dialect's types and operations, for the shared Fortran models.

use super::{FirType, Ops, types::Contents, wide_records::Fields};
use crate::{
    Acc, Builder, Error, Op, Result, Value,
    lang::fortran::{AddressKind, Dialect, Form, owns_memory},
};
use melior::ir::{Type, ValueLike};

pub struct FirLike;

impl Dialect for FirLike {
    const SHAPE: &str = "firlike.shape";
    const SHAPE_SHIFT: &str = "firlike.shape_shift";
    const ALLOCA: &str = "firlike.alloca";
    const ALLOCMEM: &str = "firlike.allocmem";
    const STRIDES_ARE_BYTES: bool = false;

    fn form(r#type: Type<'_>) -> Form<'_> {
        match FirType::of(r#type) {
            Some(FirType::Ref(pointee)) => Form::Address(AddressKind::Reference, pointee),
            Some(FirType::Heap(pointee)) => Form::Address(AddressKind::Heap, pointee),
            Some(FirType::Pointer(pointee)) => Form::Address(AddressKind::Pointer, pointee),
            Some(FirType::Box(inner)) => Form::Descriptor(inner),
            Some(FirType::Array(element, extents)) => Form::Array(element, extents),
            Some(FirType::Record(_, fields)) => {
                Form::Record(fields.into_iter().map(|(_, field)| field).collect())
            }
            Some(FirType::Character(length)) => Form::Character(Some(length.into())),
            Some(FirType::Logical(bytes)) => Form::Logical(bytes.into()),
            _ => Form::Other,
        }
    }

    fn address_type<'a>(acc: Acc<'a>, kind: AddressKind, pointee: Type<'a>) -> Result<Type<'a>> {
        address(kind, pointee).build(acc)
    }

    fn buffer_type<'a>(acc: Acc<'a>, element: Type<'a>) -> Result<Type<'a>> {
        FirType::Array(element, vec![None]).build(acc)
    }

    fn pair_type<'a>(acc: Acc<'a>, field: Type<'a>) -> Result<Type<'a>> {
        FirType::Record("pair".into(), vec![("first".into(), field), ("second".into(), field)])
            .build(acc)
    }

    fn is_optional(op: Op<'_>) -> bool {
        op.name() == "firlike.absent"
            || op.name() == "firlike.declare" && op.attribute("optional").is_some()
    }

    fn allocate<'a>(
        builder: &Builder<'a>,
        kind: AddressKind,
        data: Type<'a>,
        extents: &[Value<'a>],
        _: Option<Value<'a>>,
        name: Option<&str>,
    ) -> Result<Value<'a>> {
        Ops::new(builder).allocate(address(kind, data), extents, name)
    }

    fn free<'a>(builder: &Builder<'a>, address: Value<'a>) -> Result<()> {
        Ops::new(builder).freemem(address)
    }

    fn load<'a>(builder: &Builder<'a>, address: Value<'a>, _: Type<'a>) -> Result<Value<'a>> {
        Ops::new(builder).load(address)
    }

    fn store<'a>(builder: &Builder<'a>, value: Value<'a>, address: Value<'a>) -> Result<()> {
        Ops::new(builder).store(value, address)
    }

    fn convert<'a>(builder: &Builder<'a>, value: Value<'a>, to: Type<'a>) -> Result<Value<'a>> {
        if value.r#type() == to { Ok(value) } else { Ops::new(builder).convert(value, to) }
    }

    fn absent<'a>(builder: &Builder<'a>, r#type: Type<'a>) -> Result<Value<'a>> {
        Ops::new(builder).absent(r#type)
    }

    fn is_present<'a>(builder: &Builder<'a>, variable: Value<'a>) -> Result<Value<'a>> {
        Ops::new(builder).is_present(variable)
    }

    fn shape_shift<'a>(
        builder: &Builder<'a>,
        dimensions: &[(Value<'a>, Value<'a>)],
    ) -> Result<Value<'a>> {
        Ops::new(builder).shape_shift(dimensions)
    }

    fn shift<'a>(builder: &Builder<'a>, lower_bounds: &[Value<'a>]) -> Result<Value<'a>> {
        Ops::new(builder).shift(lower_bounds)
    }

    fn element<'a>(
        builder: &Builder<'a>,
        array: Value<'a>,
        shape: Value<'a>,
        subscripts: &[Value<'a>],
        _: Option<Value<'a>>,
        _: Type<'a>,
    ) -> Result<Value<'a>> {
        Ops::new(builder).element(array, Some(shape), subscripts)
    }

    fn field<'a>(
        builder: &Builder<'a>,
        record: Value<'a>,
        index: usize,
        r#type: Type<'a>,
    ) -> Result<Value<'a>> {
        let (ops, data) = (Ops::new(builder), Contents::of(record.r#type())?.data);
        let field = if let Some(fields) = Fields::of(data) {
            ops.field_index(fields.name(index))?
        } else if let Some(FirType::Record(_, fields)) = FirType::of(data) {
            ops.field_index(&fields[index].0)?
        } else {
            return Err(Error::invalid("it is no record"));
        };
        ops.typed_field(record, field, r#type)
    }

    fn embox<'a>(
        builder: &Builder<'a>,
        address: Value<'a>,
        shape: Option<Value<'a>>,
        _: Option<Value<'a>>,
        descriptor: Type<'a>,
    ) -> Result<Value<'a>> {
        Ops::new(builder).embox(address, shape, &[], descriptor)
    }

    fn descriptor_address<'a>(
        builder: &Builder<'a>,
        descriptor: Value<'a>,
        _: Type<'a>,
    ) -> Result<Value<'a>> {
        Ops::new(builder).box_addr(descriptor)
    }

    fn dimension<'a>(
        builder: &Builder<'a>,
        descriptor: Value<'a>,
        dimension: usize,
    ) -> Result<[Value<'a>; 3]> {
        Ops::new(builder).box_dims(descriptor, dimension)
    }

    fn descriptor_words(_: Type<'_>, rank: usize) -> usize {
        2 + 3 * rank
    }

    fn assign<'a>(
        builder: &Builder<'a>,
        source: Value<'a>,
        destination: Value<'a>,
        element: Type<'a>,
        _: Option<Value<'a>>,
    ) -> Result<()> {
        Self::needs_initializing(builder, element)?;
        Ops::new(builder).store(Ops::new(builder).load(source)?, destination)
    }

    fn needs_initializing<'a>(_: &Builder<'a>, record: Type<'a>) -> Result<bool> {
        if owns_memory::<Self>(record) {
            return Err(Error::unsupported("a record with an allocatable field cannot be copied"));
        }
        Ok(false)
    }
}

fn address(kind: AddressKind, pointee: Type<'_>) -> FirType<'_> {
    match kind {
        AddressKind::Reference => FirType::Ref(pointee),
        AddressKind::Heap => FirType::Heap(pointee),
        AddressKind::Pointer => FirType::Pointer(pointee),
    }
}
