//! The globals and `main`. What has nothing to do with OpenACC is built with melior, and inserted.

use crate::{problem::Problem, solver};
use melior_acc::{
    Builder, Op, Result, Value,
    directive::DataClause,
    melior::{
        dialect::memref,
        ir::{
            Attribute, Operation, Type,
            attribute::{DenseElementsAttribute, FloatAttribute, IntegerAttribute},
            r#type::{MemRefType, RankedTensorType},
        },
    },
};

const DYNAMIC: i64 = i64::MIN;

/// `main` prints the number of iterations, the index of the peak, and then the solution.
pub fn define(top: &Builder<'_>, problem: &Problem) -> Result<()> {
    let (context, real, integer) = (top.context(), solver::real(top), top.integer_type(32));
    let reals = |values: &[f64]| {
        Vec::from_iter(values.iter().map(|&value| FloatAttribute::new(context, real, value).into()))
    };
    let integers = |values: &[i32]| {
        Vec::from_iter(
            values.iter().map(|&value| IntegerAttribute::new(integer, value.into()).into()),
        )
    };
    let tables = [
        ("row_starts", integer, integers(&problem.row_starts)),
        ("columns", integer, integers(&problem.columns)),
        ("values", real, reals(&problem.values)),
        ("b", real, reals(&problem.b)),
    ];
    for (name, element, values) in &tables {
        global(top, name, *element, &[values.len() as u64], values)?;
    }
    top.declare_global(DataClause::Create, global(top, solver::SHIFT, real, &[], &reals(&[0.0]))?)?;
    solver::define(top)?;

    top.function("main", &[], |builder, _| {
        let shift = address(builder, solver::SHIFT, real, &[])?;
        builder.store(builder.float(real, problem.shift)?, shift, &[])?;
        builder.update().data(DataClause::UpdateDevice, shift).build()?;

        let mut arguments = Vec::new();
        for (name, element, values) in &tables {
            let table = address(builder, name, *element, &[values.len() as i64])?;
            let cast = memref::cast(table, vector_of(*element), builder.location());
            arguments.push(value(builder, cast)?);
        }
        let size = builder.index(problem.b.len() as i64)?;
        let x = builder.alloc(vector_of(real), &[size])?;
        arguments.push(x);
        for result in
            builder.call_external("solve", &arguments, &[builder.index_type(); 2])?.results()
        {
            builder.call_external("print", &[builder.float_cast(result, real)?], &[])?;
        }
        builder.for_range(builder.index(0)?, size, |builder, i| {
            builder.call_external("print", &[builder.load(x, &[i])?], &[]).map(drop)
        })?;
        builder.dealloc(x).map(|()| vec![])
    })?;
    Ok(())
}

pub fn vector_of(element: Type<'_>) -> MemRefType<'_> {
    MemRefType::new(element, &[DYNAMIC], None, None)
}

fn global<'a>(
    top: &Builder<'a>,
    name: &str,
    element: Type<'a>,
    shape: &[u64],
    values: &[Attribute<'a>],
) -> Result<Op<'a>> {
    let data =
        DenseElementsAttribute::new(RankedTensorType::new(shape, element, None).into(), values)?;
    let shape = Vec::from_iter(shape.iter().map(|&size| size as i64));
    let (r#type, data) = (MemRefType::new(element, &shape, None, None), Some(data.into()));
    top.insert(memref::global(
        top.context(),
        name,
        Some("private"),
        r#type,
        data,
        false,
        None,
        top.location(),
    ))
}

pub fn address<'a>(
    builder: &Builder<'a>,
    name: &str,
    element: Type<'a>,
    shape: &[i64],
) -> Result<Value<'a>> {
    let r#type = MemRefType::new(element, shape, None, None);
    value(builder, memref::get_global(builder.context(), name, r#type, builder.location()))
}

/// Inserts an operation that melior built, and gives its result.
pub fn value<'a>(builder: &Builder<'a>, operation: Operation<'a>) -> Result<Value<'a>> {
    Ok(builder.insert(operation)?.result(0).expect("the operation has a result"))
}
