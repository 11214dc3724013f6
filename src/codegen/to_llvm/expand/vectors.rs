//! Expands operations on vectors of several dimensions, which LLVM holds as arrays of rows.

use crate::{
    Builder, Op, Result, Rewriter, Value, element_of,
    ffi::{attribute, types::vector_shape},
};
use melior::ir::{Type, TypeLike, ValueLike, attribute::DenseI64ArrayAttribute};

/// In a static position, this stands for the next operand.
const DYNAMIC: i64 = i64::MIN;

/// The shape of a vector type, which is empty for a number.
fn shape_of(r#type: Type<'_>) -> Vec<i64> {
    vector_shape(r#type).unwrap_or_default()
}

fn with_length(vector: Type<'_>, length: i64) -> Type<'_> {
    Type::vector(&[length as u64], element_of(vector).unwrap_or(vector))
}

/// The vector of one dimension with as many elements. Other types stay as they are.
pub fn flat_type(r#type: Type<'_>) -> Type<'_> {
    vector_shape(r#type).map_or(r#type, |shape| with_length(r#type, shape.iter().product()))
}

pub fn reshape<'a>(builder: &Builder<'a>, value: Value<'a>, to: Type<'a>) -> Result<Value<'a>> {
    if value.r#type() == to {
        return Ok(value);
    }
    builder.op("vector.shape_cast").operands(&[value]).value(to)
}

pub fn flatten<'a>(builder: &Builder<'a>, value: Value<'a>) -> Result<Value<'a>> {
    reshape(builder, value, flat_type(value.r#type()))
}

/// Extracts the elements of a vector in row-major order. A number is its own only element.
pub fn elements<'a>(builder: &Builder<'a>, value: Value<'a>) -> Result<Vec<Value<'a>>> {
    let (Some(shape), Some(element)) = (vector_shape(value.r#type()), element_of(value.r#type()))
    else {
        return Ok(vec![value]);
    };
    let results = vec![element; shape.iter().product::<i64>() as usize];
    Ok(builder
        .op("vector.to_elements")
        .operands(&[value])
        .results(&results)
        .build()?
        .results()
        .collect())
}

pub fn from_elements<'a>(
    builder: &Builder<'a>,
    elements: &[Value<'a>],
    r#type: Type<'a>,
) -> Result<Value<'a>> {
    if !r#type.is_vector() {
        return Ok(elements[0]);
    }
    builder.op("vector.from_elements").operands(elements).value(r#type)
}

/// Builds `op` again, with its attributes, on other operands and results.
fn repeat<'a>(
    with: &Rewriter<'a>,
    op: Op<'a>,
    operands: &[Value<'a>],
    results: &[Type<'a>],
) -> Result<Op<'a>> {
    // An alignment is left out, since it holds for the first row alone.
    let kept = ["fastmath", "nontemporal", attribute::GROUP_SIZES];
    let attributes = kept.into_iter().filter_map(|name| Some((name, op.attribute(name)?)));
    let new = with.op(op.name()).operands(operands).results(results);
    attributes.fold(new, |new, (name, value)| new.attribute(name, value)).build()
}

/// Expands an operation that treats each element alike into one on vectors of one dimension.
pub fn flattened<'a>(with: &Rewriter<'a>, op: Op<'a>) -> Result<Vec<Value<'a>>> {
    let operands: Vec<_> =
        op.operands().map(|operand| flatten(with, operand)).collect::<Result<_>>()?;
    let results = Vec::from_iter(op.results().map(|result| flat_type(result.r#type())));
    let new = repeat(with, op, &operands, &results)?;
    new.results().zip(op.results()).map(|(new, old)| reshape(with, new, old.r#type())).collect()
}

/// Whether a load or a store is of a memref of numbers. From a memref of vectors, it takes one whole.
pub fn accesses_numbers(op: Op<'_>) -> bool {
    let memory = op.operands().map(|operand| operand.r#type()).find(TypeLike::is_mem_ref);
    memory.and_then(element_of).is_some_and(|element| !element.is_vector())
}

/// Expands a load or a store into one for each row. Its last subscripts say where the first row is.
pub fn by_rows<'a>(with: &Rewriter<'a>, op: Op<'a>) -> Result<Vec<Value<'a>>> {
    let mut shapes =
        op.operands().chain(op.results()).filter_map(|value| vector_shape(value.r#type()));
    let mut outer = shapes.next().expect("the operation takes or gives a vector");
    let length = outer.pop().expect("the vector has rows");
    let subscripts = op.operands().enumerate().filter(|(_, operand)| operand.r#type().is_index());
    let subscripts = Vec::from_iter(subscripts.map(|(index, _)| index));
    let results = Vec::from_iter(op.results().map(|result| with_length(result.r#type(), length)));
    let mut loaded = Vec::new();
    for number in 0..outer.iter().product() {
        let row = Vec::from_iter((0..outer.len()).map(|dimension| {
            number / outer[dimension + 1..].iter().product::<i64>() % outer[dimension]
        }));
        let row_of = |operand: Value<'a>| match operand.r#type() {
            table if table.is_vector() => {
                extract(with, operand, &row, &[], with_length(table, length))
            }
            _ => Ok(operand),
        };
        let mut operands: Vec<_> = op.operands().map(row_of).collect::<Result<_>>()?;
        for (&index, &offset) in subscripts.iter().rev().skip(1).zip(row.iter().rev()) {
            operands[index] = with.add(operands[index], with.index(offset)?)?;
        }
        for result in repeat(with, op, &operands, &results)?.results() {
            loaded.extend(elements(with, result)?);
        }
    }
    op.results().map(|result| from_elements(with, &loaded, result.r#type())).collect()
}

fn extract<'a>(
    builder: &Builder<'a>,
    vector: Value<'a>,
    position: &[i64],
    dynamic: &[Value<'a>],
    part: Type<'a>,
) -> Result<Value<'a>> {
    let position = DenseI64ArrayAttribute::new(builder.context(), position);
    let op = builder.op("vector.extract").operands(&[vector]).operands(dynamic);
    op.attribute("static_position", position).value(part)
}

/// The vector that `vector.extract` or `vector.insert` reaches into, its number among the operands,
/// and the position.
fn place_of(op: Op<'_>) -> (usize, Value<'_>, Vec<i64>) {
    let number = usize::from(op.name() == "vector.insert");
    let position = op.attribute("static_position").map(attribute::i64_array).unwrap_or_default();
    (number, op.operand(number).expect("the operation was verified"), position)
}

/// Whether `op` picks a row by an operand. LLVM takes a row of an array only by a constant.
pub fn picks_row_at_run_time(op: Op<'_>) -> bool {
    let (_, vector, position) = place_of(op);
    position.iter().take(shape_of(vector.r#type()).len().saturating_sub(1)).any(|&at| at == DYNAMIC)
}

/// Expands `vector.extract` or `vector.insert` into one for each element.
pub fn by_elements<'a>(with: &Rewriter<'a>, op: Op<'a>) -> Result<Vec<Value<'a>>> {
    let (number, vector, position) = place_of(op);
    let (shape, mut dynamic) = (shape_of(vector.r#type()), op.operands().skip(number + 1));
    let size_from = |dimension: usize| shape[dimension..].iter().product::<i64>();
    let mut first = with.index(0)?;
    for (dimension, &at) in position.iter().enumerate() {
        let given = if at == DYNAMIC { dynamic.next() } else { None };
        let at = given.map_or_else(|| with.index(at), Ok)?;
        first = with.add(first, with.multiply(at, with.index(size_from(dimension + 1))?)?)?;
    }
    let places = (0..size_from(position.len())).map(|offset| with.add(first, with.index(offset)?));
    let (mut flat, result) =
        (flatten(with, vector)?, op.result(0).expect("it was verified").r#type());
    let Some(inserted) = op.operand(0).filter(|_| number == 1) else {
        let element = element_of(vector.r#type()).expect("a vector has elements");
        let read = places.map(|place| extract(with, flat, &[DYNAMIC], &[place?], element));
        return Ok(vec![from_elements(with, &read.collect::<Result<Vec<_>>>()?, result)?]);
    };
    let position = DenseI64ArrayAttribute::new(with.context(), &[DYNAMIC]);
    for (element, place) in elements(with, inserted)?.into_iter().zip(places) {
        let insert = with.op("vector.insert").operands(&[element, flat, place?]);
        flat = insert.attribute("static_position", position).value(flat.r#type())?;
    }
    Ok(vec![reshape(with, flat, result)?])
}

/// Expands `vector.scan`. An inclusive scan starts from its first element, and any other from the
/// initial value. The second result is the last element of each line.
pub fn scan<'a>(with: &Rewriter<'a>, op: Op<'a>) -> Result<Vec<Value<'a>>> {
    let [source, initial] = [0, 1].map(|index| op.operand(index).expect("it was verified"));
    let kind = op.attribute("kind").expect("it was verified");
    let is_inclusive = op.number("inclusive") != Some(0);
    let (shape, along) =
        (shape_of(source.r#type()), op.number("reduction_dim").unwrap_or(0) as usize);
    let (length, stride) =
        (shape[along] as usize, shape[along + 1..].iter().product::<i64>() as usize);
    let combine = |total: Value<'a>, term: Value<'a>| {
        let term = from_elements(with, &[term], with_length(source.r#type(), 1))?;
        with.op("vector.reduction")
            .operands(&[term, total])
            .attribute("kind", kind)
            .value(total.r#type())
    };
    let (terms, mut lasts, mut totals) =
        (elements(with, source)?, elements(with, initial)?, Vec::new());
    for (index, &term) in terms.iter().enumerate() {
        let last = &mut lasts[index / (length * stride) * stride + index % stride];
        *last = match (index / stride % length, is_inclusive) {
            (0, true) => term,
            (0, false) => *last,
            (_, true) => combine(*last, term)?,
            (_, false) => combine(*last, terms[index - stride])?,
        };
        totals.push(*last);
    }
    Ok(vec![
        from_elements(with, &totals, source.r#type())?,
        from_elements(with, &lasts, initial.r#type())?,
    ])
}
