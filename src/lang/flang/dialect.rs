//! FIR's types and operations, for the shared Fortran models.

use super::{
    designator::{DESIGNATE, SUBSCRIPTS},
    memory::flags_of,
    records,
};
use crate::{
    Acc, Builder, Error, Op, Result, Value,
    lang::fortran::{AddressKind, Dialect, Form, definitions, owns_memory},
    language::shims::flang::{self, FirType, Kind},
};
use melior::ir::{Type, TypeLike, ValueLike, attribute::DenseI32ArrayAttribute, r#type::TupleType};

pub struct Fir;

impl Dialect for Fir {
    const SHAPE: &str = "fir.shape";
    const SHAPE_SHIFT: &str = "fir.shape_shift";
    const ALLOCA: &str = "fir.alloca";
    const ALLOCMEM: &str = "fir.allocmem";
    const STRIDES_ARE_BYTES: bool = true;

    fn form(r#type: Type<'_>) -> Form<'_> {
        let parts = flang::describe(r#type);
        match (parts.kind, parts.element) {
            (Kind::Ref, Some(pointee)) => Form::Address(AddressKind::Reference, pointee),
            (Kind::Heap, Some(pointee)) => Form::Address(AddressKind::Heap, pointee),
            (Kind::Pointer, Some(pointee)) => Form::Address(AddressKind::Pointer, pointee),
            (Kind::Box, Some(inner)) => Form::Descriptor(inner),
            (Kind::Class, Some(inner)) => {
                Form::Unsized("polymorphic", Form::Descriptor(inner).into())
            }
            (Kind::Array, Some(element)) if parts.extents.is_empty() => {
                Form::Unsized("assumed-rank", Form::Array(element, Vec::new()).into())
            }
            (Kind::Array, Some(element)) => Form::Array(element, parts.extents),
            (Kind::Record, _) if parts.length != Some(0) => {
                Form::Unsized("length-parameterized", Form::Record(parts.fields).into())
            }
            (Kind::Record, _) => Form::Record(parts.fields),
            (Kind::Character, _) => Form::Character(
                parts.length.map(|length| (length as u64).saturating_mul(parts.width.into())),
            ),
            (Kind::Logical, _) => Form::Logical(parts.width.max(1).into()),
            _ => match r#type.is_tuple().then(|| TupleType::try_from(r#type)) {
                Some(Ok(tuple)) => Form::Record(
                    (0..tuple.type_count()).filter_map(|index| tuple.r#type(index).ok()).collect(),
                ),
                _ => Form::Other,
            },
        }
    }

    fn address_type<'a>(_: Acc<'a>, kind: AddressKind, pointee: Type<'a>) -> Result<Type<'a>> {
        match kind {
            AddressKind::Reference => wrap(Kind::Ref, pointee, &[]),
            AddressKind::Heap => wrap(Kind::Heap, pointee, &[]),
            AddressKind::Pointer => wrap(Kind::Pointer, pointee, &[]),
        }
    }

    fn buffer_type<'a>(_: Acc<'a>, element: Type<'a>) -> Result<Type<'a>> {
        wrap(Kind::Array, element, &[None])
    }

    fn pair_type<'a>(acc: Acc<'a>, field: Type<'a>) -> Result<Type<'a>> {
        Ok(TupleType::new(acc.context(), &[field, field]).into())
    }

    fn is_optional(op: Op<'_>) -> bool {
        op.name() == "fir.absent" || flags_of(op, "fortran_attrs")("optional")
    }

    fn may_rename<'a>(acc: Acc<'a>, op: Op<'a>) -> bool {
        match op.name() {
            "fir.declare" | "hlfir.declare" => {
                ["target", "cray_pointee"].into_iter().any(flags_of(op, "fortran_attrs"))
            }
            DESIGNATE => !op.operand_group(SUBSCRIPTS).is_empty() || op.text("component").is_none(),
            "fir.address_of" | Self::ALLOCA | Self::ALLOCMEM => false,
            _ => acc.view(op).is_none_or(|view| !view.is_whole),
        }
    }

    fn allocate<'a>(
        builder: &Builder<'a>,
        kind: AddressKind,
        data: Type<'a>,
        extents: &[Value<'a>],
        length: Option<Value<'a>>,
        name: Option<&str>,
    ) -> Result<Value<'a>> {
        builder
            .op(if kind == AddressKind::Heap { Self::ALLOCMEM } else { Self::ALLOCA })
            .type_attribute("in_type", data)
            .operand_groups(&[length.as_slice(), extents])
            .variable_name(name)
            .value(Self::address_type(builder.acc(), kind, data)?)
    }

    fn free<'a>(builder: &Builder<'a>, address: Value<'a>) -> Result<()> {
        builder.op("fir.freemem").operands(&[address]).build().map(drop)
    }

    fn load<'a>(builder: &Builder<'a>, address: Value<'a>, pointee: Type<'a>) -> Result<Value<'a>> {
        builder.op("fir.load").operands(&[address]).value(pointee)
    }

    fn store<'a>(builder: &Builder<'a>, value: Value<'a>, address: Value<'a>) -> Result<()> {
        builder.op("fir.store").operands(&[value, address]).build().map(drop)
    }

    fn convert<'a>(builder: &Builder<'a>, value: Value<'a>, to: Type<'a>) -> Result<Value<'a>> {
        if value.r#type() == to {
            return Ok(value);
        }
        builder.op("fir.convert").operands(&[value]).value(to)
    }

    fn absent<'a>(builder: &Builder<'a>, r#type: Type<'a>) -> Result<Value<'a>> {
        builder.op("fir.absent").value(r#type)
    }

    fn is_present<'a>(builder: &Builder<'a>, variable: Value<'a>) -> Result<Value<'a>> {
        builder.op("fir.is_present").operands(&[variable]).value(builder.integer_type(1))
    }

    fn shape_shift<'a>(
        builder: &Builder<'a>,
        dimensions: &[(Value<'a>, Value<'a>)],
    ) -> Result<Value<'a>> {
        let operands: Vec<Value> =
            dimensions.iter().flat_map(|&(lower, extent)| [lower, extent]).collect();
        builder.op(Self::SHAPE_SHIFT).operands(&operands).value(ranked(
            builder,
            "shapeshift",
            dimensions.len(),
        )?)
    }

    fn shift<'a>(builder: &Builder<'a>, lower_bounds: &[Value<'a>]) -> Result<Value<'a>> {
        builder.op("fir.shift").operands(lower_bounds).value(ranked(
            builder,
            "shift",
            lower_bounds.len(),
        )?)
    }

    fn element<'a>(
        builder: &Builder<'a>,
        array: Value<'a>,
        shape: Value<'a>,
        subscripts: &[Value<'a>],
        length: Option<Value<'a>>,
        element: Type<'a>,
    ) -> Result<Value<'a>> {
        let groups: [&[Value]; 5] = [&[array], &[shape], &[], subscripts, length.as_slice()];
        builder.op("fir.array_coor").operand_groups(&groups).value(wrap(Kind::Ref, element, &[])?)
    }

    fn field<'a>(
        builder: &Builder<'a>,
        record: Value<'a>,
        index: usize,
        field: Type<'a>,
    ) -> Result<Value<'a>> {
        let address = builder
            .op("fir.coordinate_of")
            .type_attribute("baseType", record.r#type())
            .operands(&[record]);
        // A tuple takes the number as an operand.
        let address = match flang::describe(record.r#type())
            .element
            .is_some_and(|pointee| pointee.is_tuple())
        {
            true => address.operands(&[builder.integer(builder.integer_type(32), index as i64)?]),
            false => address.attribute(
                "field_indices",
                DenseI32ArrayAttribute::new(builder.context(), &[index as i32]),
            ),
        };
        address.value(wrap(Kind::Ref, field, &[])?)
    }

    fn embox<'a>(
        builder: &Builder<'a>,
        address: Value<'a>,
        shape: Option<Value<'a>>,
        length: Option<Value<'a>>,
        descriptor: Type<'a>,
    ) -> Result<Value<'a>> {
        builder
            .op("fir.embox")
            .operand_groups(&[&[address], shape.as_slice(), &[], length.as_slice(), &[]])
            .value(descriptor)
    }

    fn embox_like<'a>(
        builder: &Builder<'a>,
        address: Value<'a>,
        shape: Option<Value<'a>>,
        model: Value<'a>,
    ) -> Result<Value<'a>> {
        let groups: [&[Value]; 5] = [&[address], shape.as_slice(), &[], &[], &[model]];
        builder.op("fir.embox").operand_groups(&groups).value(model.r#type())
    }

    fn extensions<'a>(builder: &Builder<'a>, record: Type<'a>) -> Vec<Type<'a>> {
        let family = builder.parent().into_iter().flat_map(|it| records::family(it, record));
        family.map(|(r#type, _)| r#type).filter(|&it| it != record).collect()
    }

    fn has_type<'a>(
        builder: &Builder<'a>,
        descriptor: Value<'a>,
        record: Type<'a>,
    ) -> Result<Value<'a>> {
        records::has_type(builder, descriptor, record)
    }

    fn descriptor_address<'a>(
        builder: &Builder<'a>,
        descriptor: Value<'a>,
        address: Type<'a>,
    ) -> Result<Value<'a>> {
        builder.op("fir.box_addr").operands(&[descriptor]).value(address)
    }

    fn dimension<'a>(
        builder: &Builder<'a>,
        descriptor: Value<'a>,
        dimension: usize,
    ) -> Result<[Value<'a>; 3]> {
        let operands = [descriptor, builder.index(dimension as i64)?];
        let op = builder
            .op("fir.box_dims")
            .operands(&operands)
            .results(&[builder.index_type(); 3])
            .build()?;
        Ok([0, 1, 2].map(|index| op.result(index).expect("it was given three results")))
    }

    fn character_length<'a>(
        builder: &Builder<'a>,
        descriptor: Value<'a>,
        element: Type<'a>,
    ) -> Result<Option<Value<'a>>> {
        let FirType { kind: Kind::Character, length: None, width, .. } = flang::describe(element)
        else {
            return Ok(None);
        };
        let bytes =
            builder.op("fir.box_elesize").operands(&[descriptor]).value(builder.index_type())?;
        builder.binary("arith.divui", bytes, builder.index(width.into())?).map(Some)
    }

    /// The descriptor of a record, or of an assumed type, ends with the type's description and a
    /// length parameter.
    fn descriptor_words(element: Type<'_>, rank: usize) -> usize {
        let has_addendum = element.is_none() || flang::describe(element).kind == Kind::Record;
        3 + 3 * rank + if has_addendum { 2 } else { 0 }
    }

    fn element_size<'a>(
        builder: &Builder<'a>,
        variable: Value<'a>,
        element: Type<'a>,
    ) -> Result<Option<Value<'a>>> {
        if !matches!(Self::form(variable.r#type()), Form::Address(..)) {
            return builder
                .op("fir.box_elesize")
                .operands(&[variable])
                .value(builder.index_type())
                .map(Some);
        }
        let FirType { kind: Kind::Character, length: None, width, .. } = flang::describe(element)
        else {
            return Ok(None);
        };
        let length_in = |op: Op<'a>| match op.name() {
            "hlfir.declare" | "fir.declare" => op.operand_group(2).pop(),
            "hlfir.designate" => op.operand_group(5).pop(),
            "fir.unboxchar" => op.result(1),
            _ => None,
        };
        let size = |length| {
            builder.multiply(
                Self::convert(builder, length, builder.index_type())?,
                builder.index(width.into())?,
            )
        };
        definitions(builder.acc(), variable).find_map(length_in).map(size).transpose()
    }

    fn assign<'a>(
        builder: &Builder<'a>,
        source: Value<'a>,
        destination: Value<'a>,
        element: Type<'a>,
        length: Option<Value<'a>>,
    ) -> Result<()> {
        let is_polymorphic = matches!(Self::form(source.r#type()), Form::Unsized(..));
        let variable = |address: Value<'a>| {
            if is_polymorphic {
                return Ok(address);
            }
            let address = Self::convert(builder, address, wrap(Kind::Ref, element, &[])?)?;
            let Some(length) = length else { return Ok(address) };
            let r#type = ranked(builder, "boxchar", flang::describe(element).width as usize)?;
            builder.op("fir.emboxchar").operands(&[address, length]).value(r#type)
        };
        let operands = [variable(source)?, variable(destination)?];
        // An assignment to a temporary finalizes nothing.
        match is_polymorphic || length.is_some() || owns_memory::<Self>(element) {
            true => builder
                .op("hlfir.assign")
                .operands(&operands)
                .flag("temporary_lhs", true)
                .build()
                .map(drop),
            false => builder
                .op("fir.copy")
                .operands(&operands)
                .flag("no_overlap", true)
                .build()
                .map(drop),
        }
    }

    fn needs_initializing<'a>(builder: &Builder<'a>, record: Type<'a>) -> Result<bool> {
        let name = flang::describe(record).name;
        match builder.parent().and_then(|parent| Self::type_info(parent, record)) {
            Some(type_info) => Ok(type_info.attribute("no_init").is_none()),
            // The run-time library has a description of each type that Flang named, and of no other.
            None if name.starts_with("_Q") => Ok(true),
            None if owns_memory::<Self>(record) => {
                Err(Error::unsupported("it has allocatable components, but no `fir.type_info`"))
            }
            None => Ok(false),
        }
    }

    fn initialize<'a>(builder: &Builder<'a>, record: Value<'a>) -> Result<()> {
        call_with_place(builder, "_FortranAInitialize", &[record])
    }

    fn allocate_components<'a>(
        builder: &Builder<'a>,
        record: Value<'a>,
        model: Value<'a>,
    ) -> Result<()> {
        call_with_place(builder, "_FortranAInitializeClone", &[record, model])
    }

    fn release<'a>(builder: &Builder<'a>, record: Value<'a>) -> Result<()> {
        builder
            .call_external(
                "_FortranADestroyWithoutFinalization",
                &[for_runtime(builder, record)?],
                &[],
            )
            .map(drop)
    }

    /// Flang's recipes are shared by name, whether or not a variable is OPTIONAL, so even those
    /// that look right may not be.
    fn rejects_recipe(name: &str) -> bool {
        ["privatization_", "firstprivatization_", "reduction_"]
            .iter()
            .any(|prefix| name.starts_with(prefix))
    }
}

impl Fir {
    pub fn type_info<'a>(user: Op<'a>, record: Type<'a>) -> Option<Op<'a>> {
        user.lookup_symbol(&flang::describe(record).name)
    }

    /// The type of what is at an address.
    pub fn pointee(address: Value<'_>) -> Type<'_> {
        flang::describe(address.r#type()).element.expect("it is an address")
    }

    /// An array of any extents.
    pub fn array_type(element: Type<'_>, rank: usize) -> Result<Type<'_>> {
        wrap(Kind::Array, element, &vec![None; rank])
    }

    /// Makes a variable of new memory that holds an `array`.
    pub fn declare_temporary<'a>(
        builder: &Builder<'a>,
        memory: Value<'a>,
        array: Type<'a>,
        extents: &[Value<'a>],
    ) -> Result<Value<'a>> {
        let shape = ranked(builder, "shape", extents.len())?;
        let shape = builder.op(Self::SHAPE).operands(extents).value(shape)?;
        let op = builder
            .op("hlfir.declare")
            .operand_groups(&[&[memory], &[shape], &[], &[], &[]])
            .text("uniq_name", ".tmp.array")
            .results(&[wrap(Kind::Box, array, &[])?, memory.r#type()])
            .build()?;
        Ok(op.result(0).expect("it was given two results"))
    }
}

fn wrap<'a>(kind: Kind, element: Type<'a>, extents: &[Option<i64>]) -> Result<Type<'a>> {
    flang::wrap(kind, element, extents)
        .ok_or_else(|| Error::unsupported(format!("FIR has no such type around `{element}`")))
}

/// A type whose only parameter is a number, which the C API cannot build.
fn ranked<'a>(builder: &Builder<'a>, name: &'static str, number: usize) -> Result<Type<'a>> {
    Type::parse(builder.context(), &format!("!fir.{name}<{number}>"))
        .ok_or_else(|| Error::invalid(format!("FIR has no `{name}<{number}>`")))
}

/// The descriptor of any type that Flang's run-time library takes.
fn for_runtime<'a>(builder: &Builder<'a>, record: Value<'a>) -> Result<Value<'a>> {
    let typed = match Fir::form(record.r#type()) {
        Form::Address(_, pointee) => {
            Fir::embox(builder, record, None, None, wrap(Kind::Box, pointee, &[])?)?
        }
        _ => record,
    };
    Fir::convert(builder, typed, wrap(Kind::Box, Type::none(builder.context()), &[])?)
}

/// Calls a function of Flang's library that takes records, and then a file and a line.
fn call_with_place<'a>(builder: &Builder<'a>, name: &str, records: &[Value<'a>]) -> Result<()> {
    let records = records.iter().map(|&record| for_runtime(builder, record));
    let mut arguments = records.collect::<Result<Vec<_>>>()?;
    let file = wrap(Kind::Ref, builder.integer_type(8), &[])?;
    arguments.push(builder.op("fir.zero_bits").value(file)?);
    arguments.push(builder.integer(builder.integer_type(32), 0)?);
    builder.call_external(name, &arguments, &[]).map(drop)
}
