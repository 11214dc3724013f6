//! The solver: a data region around an iteration of three kernels, and an argmax.

use crate::{
    problem::{MOST_ITERATIONS, TOLERANCE},
    program::{address, value, vector_of},
};
use melior_acc::{
    Builder, Comparison, ReductionOperator, Result, Value,
    directive::{Construct, DataClause, Directive},
    melior::{
        dialect::arith,
        ir::{Type, ValueLike, r#type::MemRefType},
    },
};

/// The `declare`d global that is added to the matrix's diagonal.
pub const SHIFT: &str = "shift";

pub fn real<'a>(builder: &Builder<'a>) -> Type<'a> {
    Type::float64(builder.context())
}

/// Defines `solve(row_starts, columns, values, b, x)`, which returns the number of iterations and
/// the index of the greatest element of `x`.
pub fn define(top: &Builder<'_>) -> Result<()> {
    let [integers, reals] =
        [top.integer_type(32), real(top)].map(|element| vector_of(element).into());
    let routine = top.function(
        "row_times",
        &[integers, integers, reals, reals, top.index_type()],
        row_times,
    )?;
    top.routine(routine).sequential().build()?;
    top.function("solve", &[integers, integers, reals, reals, reals], solve).map(drop)
}

/// One row of the shifted matrix times a vector.
fn row_times<'a>(builder: &Builder<'a>, arguments: &[Value<'a>]) -> Result<Vec<Value<'a>>> {
    let &[row_starts, columns, values, x, row] = arguments else { unreachable!() };
    let index_in = |builder: &Builder<'a>, table, at| {
        builder.integer_cast(builder.load(table, &[at])?, builder.index_type())
    };
    let shift = builder.load(address(builder, SHIFT, real(builder), &[])?, &[])?;
    let sum = scalar(builder, builder.multiply(shift, builder.load(x, &[row])?)?)?;
    let start = index_in(builder, row_starts, row)?;
    let end = index_in(builder, row_starts, builder.add(row, builder.index(1)?)?)?;
    builder.for_range(start, end, |builder, k| {
        let element = builder.load(x, &[index_in(builder, columns, k)?])?;
        add_product(builder, sum, &[], builder.load(values, &[k])?, element).map(drop)
    })?;
    Ok(vec![builder.load(sum, &[])?])
}

fn solve<'a>(builder: &Builder<'a>, arguments: &[Value<'a>]) -> Result<Vec<Value<'a>>> {
    let &[row_starts, columns, values, b, x] = arguments else { unreachable!() };
    let (size, zero) = (builder.dim(b, 0)?, builder.float(real(builder), 0.0)?);
    let vector = || builder.alloc(b.r#type(), &[size]);
    let (r, p, q) = (vector()?, vector()?, vector()?);
    let (rho, curvature) = (scalar(builder, zero)?, scalar(builder, zero)?);
    let (iterations, peak) =
        (scalar(builder, builder.index(0)?)?, scalar(builder, builder.index(0)?)?);
    let summing = |builder: &Builder<'a>, sum| {
        builder.store(zero, sum, &[])?;
        Result::<_>::Ok(builder.parallel().reduction(sum, ReductionOperator::Add))
    };

    let goes_on = |builder: &Builder<'a>| {
        let tolerance = builder.float(real(builder), TOLERANCE)?;
        let is_far = builder.compare(builder.load(rho, &[])?, Comparison::Greater, tolerance)?;
        let most = builder.index(MOST_ITERATIONS as i64)?;
        let has_time = builder.compare(builder.load(iterations, &[])?, Comparison::Less, most)?;
        value(builder, arith::andi(is_far, has_time, builder.location()))
    };
    let iterate = |builder: &Builder<'a>| {
        for_each(summing(builder, curvature)?, size, |builder, i| {
            let arguments = [row_starts, columns, values, p, i];
            let call = builder.call_external("row_times", &arguments, &[real(builder)])?;
            let product = call.result(0).expect("the routine has a result");
            builder.store(product, q, &[i])?;
            add_product(builder, curvature, &[], builder.load(p, &[i])?, product).map(drop)
        })?;
        let old_rho = builder.load(rho, &[])?;
        let alpha = builder.divide(old_rho, builder.load(curvature, &[])?)?;
        for_each(summing(builder, rho)?, size, |builder, i| {
            add_product(builder, x, &[i], alpha, builder.load(p, &[i])?)?;
            let minus_alpha = value(builder, arith::negf(alpha, builder.location()))?;
            let residual = add_product(builder, r, &[i], minus_alpha, builder.load(q, &[i])?)?;
            add_product(builder, rho, &[], residual, residual).map(drop)
        })?;
        let beta = builder.divide(builder.load(rho, &[])?, old_rho)?;
        for_each(builder.parallel(), size, |builder, i| {
            let kept = builder.multiply(beta, builder.load(p, &[i])?)?;
            builder.store(builder.add(builder.load(r, &[i])?, kept)?, p, &[i])
        })?;
        let count = builder.add(builder.load(iterations, &[])?, builder.index(1)?)?;
        builder.store(count, iterations, &[])
    };

    let mut region = builder.data_region().data(DataClause::CopyOut, x);
    for input in [row_starts, columns, values, b] {
        region = region.data(DataClause::CopyIn, input);
    }
    for temporary in [r, p, q] {
        region = region.data(DataClause::Create, temporary);
    }
    region.build(|builder| {
        for_each(summing(builder, rho)?, size, |builder, i| {
            let element = builder.load(b, &[i])?;
            builder.store(zero, x, &[i])?;
            builder.store(element, r, &[i])?;
            builder.store(element, p, &[i])?;
            add_product(builder, rho, &[], element, element).map(drop)
        })?;
        builder.while_loop(goes_on, iterate)?;
        builder.store(argmax(builder, x)?, peak, &[])
    })?;
    [r, p, q].into_iter().try_for_each(|temporary| builder.dealloc(temporary))?;
    Ok(vec![builder.load(iterations, &[])?, builder.load(peak, &[])?])
}

/// The first index at which `x` is greatest. The reduction's variable is a pair of a value and an
/// index, which an `f64` holds exactly.
fn argmax<'a>(builder: &Builder<'a>, x: Value<'a>) -> Result<Value<'a>> {
    let read = |builder: &Builder<'a>, pair| {
        let field = |at| builder.load(pair, &[builder.index(at)?]);
        Result::<_>::Ok([field(0)?, field(1)?])
    };
    let write = |builder: &Builder<'a>, pair, [value, index]: [Value<'a>; 2]| {
        builder.store(value, pair, &[builder.index(0)?])?;
        builder.store(index, pair, &[builder.index(1)?])
    };
    let reset = |builder: &Builder<'a>, pair| {
        let constant = |value| builder.float(real(builder), value);
        write(builder, pair, [constant(f64::NEG_INFINITY)?, constant(f64::INFINITY)?])
    };
    // Ties go to the lower index, so that the order of combining makes no difference.
    let offer = |builder: &Builder<'a>, pair, [value, index]: [Value<'a>; 2]| {
        let [best, best_index] = read(builder, pair)?;
        let wins = builder.select(
            builder.compare(value, Comparison::Equal, best)?,
            builder.compare(index, Comparison::Less, best_index)?,
            builder.compare(value, Comparison::Greater, best)?,
        )?;
        builder.if_then(wins, |builder| write(builder, pair, [value, index]))
    };

    let best = builder.alloca(MemRefType::new(real(builder), &[2], None, None), &[])?;
    reset(builder, best)?;
    let combine = |builder: &Builder<'a>, into, from| offer(builder, into, read(builder, from)?);
    let recipe = builder.recipes()?.reduction_in_place(best, reset, combine)?;
    for_each(builder.parallel().with_recipe(best, recipe), builder.dim(x, 0)?, |builder, i| {
        offer(builder, best, [builder.load(x, &[i])?, builder.float_cast(i, real(builder))?])
    })?;
    builder.float_cast(read(builder, best)?[1], builder.index_type())
}

/// `parallel loop gang vector default(present)`.
fn for_each<'a>(
    construct: Directive<'a, Construct<'a>>,
    size: Value<'a>,
    body: impl FnOnce(&Builder<'a>, Value<'a>) -> Result<()>,
) -> Result<()> {
    construct.default_present().build(|builder| {
        let elements = builder.loop_over([builder.index(0)?..size]).gang().vector();
        elements.build(|builder, indices| body(builder, indices[0]))
    })?;
    Ok(())
}

fn scalar<'a>(builder: &Builder<'a>, value: Value<'a>) -> Result<Value<'a>> {
    let variable = builder.alloca(MemRefType::new(value.r#type(), &[], None, None), &[])?;
    builder.store(value, variable, &[]).map(|()| variable)
}

/// `variable[at] += left * right`, which gives the new value.
fn add_product<'a>(
    builder: &Builder<'a>,
    variable: Value<'a>,
    at: &[Value<'a>],
    left: Value<'a>,
    right: Value<'a>,
) -> Result<Value<'a>> {
    let sum = builder.add(builder.load(variable, at)?, builder.multiply(left, right)?)?;
    builder.store(sum, variable, at).map(|()| sum)
}
