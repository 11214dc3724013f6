//! Finds where a memref's data lies, and builds the same memref around data that lies elsewhere.
//!
//! Its parameters are the offset, the sizes and the strides, as in LLVM's descriptor.

use super::{memref, read_layout, reversed, sizes};
use crate::{Builder, DataLayout, Error, Result, Storage, Value, Variable, language::attribute};
use melior::{
    dialect::llvm::r#type::{array, pointer, r#struct},
    ir::{Type, ValueLike, attribute::DenseI64ArrayAttribute},
};

pub fn locate<'a>(builder: &Builder<'a>, variable: &Variable<'a>) -> Result<Storage<'a>> {
    let (value, r#type) = (variable.value, memref(variable.value.r#type())?);
    let size = DataLayout::at(builder.parent()).size_of(r#type.element());
    let size = size.ok_or_else(|| Error::unsupported("the size of its elements is unknown"))?;
    let size = builder.index(size as i64)?;
    let (sizes, (offset, strides)) =
        (sizes(builder, r#type, Some(value))?, read_layout(builder, value)?);
    let base = builder
        .op("memref.extract_aligned_pointer_as_index")
        .operands(&[value])
        .value(builder.index_type())?;
    let base = builder.index_cast(base, builder.integer_type(64))?;
    let base =
        builder.op("llvm.inttoptr").operands(&[base]).value(pointer(builder.context(), 0))?;

    let mut storage = Storage::new(builder, base, Some(size))?;
    storage.parameters = [&[offset], &sizes[..], &strides].concat();
    if !r#type.has_identity_layout() {
        storage.offset = builder.multiply(offset, size)?;
    } else if variable.bounds.is_empty() {
        storage.size =
            Some(sizes.iter().try_fold(size, |bytes, &count| builder.multiply(bytes, count))?);
        return Ok(storage);
    }
    let strides: Vec<_> = strides
        .iter()
        .rev()
        .map(|&stride| builder.multiply(stride, size))
        .collect::<Result<_>>()?;
    storage.select(builder, &variable.bounds, &reversed(&sizes), &strides)
}

pub fn rebuild<'a>(
    builder: &Builder<'a>,
    r#type: Type<'a>,
    mut base: Value<'a>,
    parameters: &[Value<'a>],
) -> Result<Value<'a>> {
    let (context, word, parts) = (builder.context(), builder.integer_type(64), memref(r#type)?);
    let rank = parts.rank();
    if parameters.len() != 1 + 2 * rank {
        return Err(Error::invalid("it needs an offset, its sizes and its strides"));
    }
    if let Some(space) = parts.space() {
        let space = attribute::integer(space)
            .ok_or_else(|| Error::unsupported("its memory space is no number"))?;
        if space != 0 {
            base = builder
                .op("llvm.addrspacecast")
                .operands(&[base])
                .value(pointer(context, space as u32))?;
        }
    }
    let mut fields = vec![base.r#type(), base.r#type(), word];
    fields.extend([array(word, rank as u32); 2].into_iter().filter(|_| rank > 0));
    let mut descriptor = builder.op("llvm.mlir.zero").value(r#struct(context, &fields, false))?;
    let mut insert = |position: &[i64], value: Value<'a>| {
        let op = builder.op("llvm.insertvalue").operands(&[descriptor, value]);
        let op = op.attribute("position", DenseI64ArrayAttribute::new(context, position));
        op.value(descriptor.r#type()).map(|filled| descriptor = filled)
    };
    insert(&[0], base)?;
    insert(&[1], base)?;
    insert(&[2], builder.index_cast(parameters[0], word)?)?;
    for (index, &number) in parameters[1..].iter().enumerate() {
        insert(
            &[3 + (index / rank) as i64, (index % rank) as i64],
            builder.index_cast(number, word)?,
        )?;
    }
    builder.reinterpret(descriptor, r#type)
}
