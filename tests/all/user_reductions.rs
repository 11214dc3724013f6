//! Reductions from the caller's identity and combiner.

use crate::support::*;
use melior::{dialect::llvm, ir::attribute::DenseI64ArrayAttribute};

const COUNT: i64 = 5000;

/// Its greatest value comes several times, so ties must go to the first.
fn sample(i: i64) -> i64 {
    (i * 7919 + 13) % 1009 - 2000
}

fn build_sample<'a>(builder: &Builder<'a>, i: Value<'a>) -> Result<Value<'a>> {
    let mixed = builder.add(builder.multiply(i, builder.i64(7919)?)?, builder.i64(13)?)?;
    builder.subtract(builder.remainder(mixed, builder.i64(1009)?)?, builder.i64(2000)?)
}

fn better<'a>(
    builder: &Builder<'a>,
    old: [Value<'a>; 2],
    new: [Value<'a>; 2],
) -> Result<[Value<'a>; 2]> {
    let wins = builder.select(
        builder.compare(new[0], Comparison::Equal, old[0])?,
        builder.compare(new[1], Comparison::Less, old[1])?,
        builder.compare(new[0], Comparison::Greater, old[0])?,
    )?;
    Ok([builder.select(wins, new[0], old[0])?, builder.select(wins, new[1], old[1])?])
}

/// A `!llvm.struct<(f32, i64)>`.
fn pack<'a>(builder: &Builder<'a>, fields: [Value<'a>; 2]) -> Result<Value<'a>> {
    let (context, location) = (builder.context(), builder.location());
    let r#type = llvm::r#type::r#struct(context, &fields.map(|field| field.r#type()), false);
    let mut pair = builder.insert(llvm::undef(r#type, location))?;
    for (index, field) in (0..).zip(fields) {
        let position = DenseI64ArrayAttribute::new(context, &[index]);
        pair = builder.insert(llvm::insert_value(
            context,
            pair.result(0).unwrap(),
            position,
            field,
            location,
        ))?;
    }
    Ok(pair.result(0).unwrap())
}

fn unpack<'a>(builder: &Builder<'a>, pair: Value<'a>) -> [Value<'a>; 2] {
    let context = builder.context();
    [(0, Type::float32(context)), (1, builder.integer_type(64))].map(|(index, r#type)| {
        let position = DenseI64ArrayAttribute::new(context, &[index]);
        let field = llvm::extract_value(context, pair, position, r#type, builder.location());
        builder.insert(field).unwrap().result(0).unwrap()
    })
}

/// Runs `body` for each index, with the recipe on the construct, on its loop, or on a nest.
fn reduce<'a>(
    builder: &Builder<'a>,
    form: u8,
    (variable, recipe): (Variable<'a>, Recipe<'a>),
    body: impl FnOnce(&Builder<'a>, Value<'a>) -> Result<()>,
) -> Result<()> {
    let mut construct = builder.parallel().data(DataClause::Copy, variable.clone());
    if form != 1 {
        construct = construct.with_recipe(variable.clone(), recipe);
    }
    construct.build(|builder| {
        let (zero, width) = (builder.i64(0)?, builder.i64(100)?);
        let outer =
            builder.loop_over([zero..builder.i64(if form == 2 { COUNT / 100 } else { COUNT })?]);
        match form {
            0 => outer.gang().vector().build(|builder, i| body(builder, i[0])),
            1 => outer.with_recipe(variable, recipe).build(|builder, i| body(builder, i[0])),
            _ => outer.gang().with_recipe(variable.clone(), recipe).build(|builder, i| {
                let inner = builder.loop_over([zero..width]).vector().with_recipe(variable, recipe);
                inner.build(|builder, j| {
                    body(builder, builder.add(builder.multiply(i[0], width)?, j[0])?)
                })
            }),
        }
    })?;
    Ok(())
}

fn argmax_of_struct<'a>(builder: &Builder<'a>, form: u8) -> Result<()> {
    let (acc, real) = (builder.acc(), Type::float32(builder.context()));
    let identity = |builder: &Builder<'a>| {
        pack(builder, [builder.float(real, f64::NEG_INFINITY)?, builder.i64(i64::MAX)?])
    };
    let combine = |builder: &Builder<'a>, old, new| {
        pack(builder, better(builder, unpack(builder, old), unpack(builder, new))?)
    };
    let first = identity(builder)?;
    let pointer = acc.pointer_like(ty(acc, "!llvm.ptr"))?.with_pointee(Some(first.r#type()))?;
    let best = builder
        .op("llvm.alloca")
        .operands(&[builder.i64(1)?])
        .type_attribute("elem_type", first.r#type());
    let best = best.value(ty(acc, "!llvm.ptr"))?;
    pointer.store(builder, first, best)?;
    let variable = Variable::new(best).pointee(first.r#type());
    let recipe = builder.recipes()?.reduction_with(variable.clone(), identity, combine)?;
    reduce(builder, form, (variable, recipe), |builder, i| {
        let candidate = pack(builder, [builder.float_cast(build_sample(builder, i)?, real)?, i])?;
        pointer.store(builder, combine(builder, pointer.load(builder, best)?, candidate)?, best)
    })?;
    let [value, index] = unpack(builder, pointer.load(builder, best)?);
    builder.record(builder.float_cast(value, index.r#type())?)?;
    builder.record(index)
}

/// The third element counts how often partial results were combined.
fn argmax_in_place<'a>(builder: &Builder<'a>, form: u8) -> Result<()> {
    let read = |builder: &Builder<'a>, variable| {
        [0, 1, 2].map(|at| builder.load(variable, &[builder.index(at).unwrap()]).unwrap())
    };
    let write = |builder: &Builder<'a>, variable, values: &[Value<'a>]| {
        (0..)
            .zip(values)
            .try_for_each(|(at, &value)| builder.store(value, variable, &[builder.index(at)?]))
    };
    let identity = |builder: &Builder<'a>, variable| {
        write(builder, variable, &[builder.i64(i64::MIN)?, builder.i64(i64::MAX)?, builder.i64(0)?])
    };
    let best = builder.alloca(ty(builder.acc(), "memref<3xi64>"), &[])?;
    identity(builder, best)?;
    let recipe = builder.recipes()?.reduction_in_place(best, identity, |builder, into, from| {
        let (old, new) = (read(builder, into), read(builder, from));
        let [value, index] = better(builder, [old[0], old[1]], [new[0], new[1]])?;
        write(
            builder,
            into,
            &[value, index, builder.add(builder.add(old[2], new[2])?, builder.i64(1)?)?],
        )
    })?;
    reduce(builder, form, (best.into(), recipe), |builder, i| {
        let old = read(builder, best);
        write(builder, best, &better(builder, [old[0], old[1]], [build_sample(builder, i)?, i])?)
    })?;
    read(builder, best).into_iter().try_for_each(|value| builder.record(value))
}

#[test]
fn an_argmax_runs_on_every_target() {
    let index = (0..COUNT).rev().max_by_key(|&i| sample(i)).unwrap();
    for level in ["-O0", "-O2"] {
        let program = Everywhere::main(level, |builder| {
            (0..3).try_for_each(|form| {
                argmax_of_struct(builder, form).and_then(|()| argmax_in_place(builder, form))
            })
        });
        for device in DEVICES {
            let values = program.on(device);
            assert_eq!(values.len(), 15);
            for results in values.chunks(5) {
                assert_eq!(results[..4], [sample(index), index].repeat(2), "{device} {level}");
            }
            // One gang would leave one partial result for each clause.
            let fewest = match device {
                "host" => [2, 2],
                "opencl" | "nvidia" => [32, 32],
                _ => [1, 1],
            };
            assert!(values[4] >= fewest[0] && values[9] >= fewest[1], "{device}: {values:?}");
        }
    }
}

fn zero<'a>(builder: &Builder<'a>) -> Result<Value<'a>> {
    builder.i64(0)
}

/// Keeps the value of the greatest magnitude.
fn farthest<'a>(builder: &Builder<'a>, left: Value<'a>, right: Value<'a>) -> Result<Value<'a>> {
    let square = |value| builder.multiply(value, value);
    builder.select(builder.compare(square(left)?, Comparison::Less, square(right)?)?, right, left)
}

#[test]
fn a_section_is_reduced_element_by_element() {
    let program = Everywhere::main("-O2", |builder| {
        let array = builder.alloca(ty(builder.acc(), "memref<?xi64>"), &[builder.index(4)?])?;
        for (at, value) in (0..).zip([1, 1, 9999, 1]) {
            builder.store(builder.i64(value)?, array, &[builder.index(at)?])?;
        }
        let section = Variable::new(array).bounds(&[builder.between(1, 2)?]);
        let recipe = builder.recipes()?.reduction_with(
            section.clone(),
            |builder| builder.i64(0),
            farthest,
        )?;
        reduce(builder, 0, (section, recipe), |builder, i| {
            let at = builder.add(builder.remainder(i, builder.i64(2)?)?, builder.i64(1)?)?;
            let at = [builder.integer_cast(at, builder.index_type())?];
            builder.store(
                farthest(builder, builder.load(array, &at)?, build_sample(builder, i)?)?,
                array,
                &at,
            )
        })?;
        (0..4).try_for_each(|at| builder.record(builder.load(array, &[builder.index(at)?])?))
    });
    let expected = [1, (0..COUNT).step_by(2).map(sample).min().unwrap(), 9999, 1];
    program.expect(&expected, &expected);
}

#[test]
fn kernels_and_an_element_take_a_recipe() {
    let program = Everywhere::main("-O2", |builder| {
        let array = builder.alloca(ty(builder.acc(), "memref<2xi64>"), &[])?;
        let element = builder.element(array, &[builder.index(1)?])?;
        for (construct, variable) in
            [(builder.kernels(), builder.cell(0)?), (builder.parallel(), element)]
        {
            builder.set(variable, builder.i64(0)?)?;
            let recipe = builder.recipes()?.reduction_with(variable, zero, farthest)?;
            construct.asynchronous(None).build(|builder| {
                let r#loop = builder.loop_over([builder.i64(0)?..builder.i64(COUNT)?]);
                r#loop.with_recipe(variable, recipe).build(|builder, i| {
                    let sample = build_sample(builder, i[0])?;
                    builder.set(variable, farthest(builder, builder.get(variable)?, sample)?)
                })
            })?;
            builder.wait(&[]).build()?;
            builder.record(builder.get(variable)?)?;
        }
        Ok(())
    });
    program.expect(&[-2000; 2], &[-2000; 2]);
}

#[cfg(feature = "firlike")]
#[test]
fn a_fortran_array_is_reduced_and_its_recipe_survives_a_rebuild() {
    let context = Context::new();
    let acc = set_up(&context);
    let mut module = program(acc, |builder| {
        let (ops, word) = (firlike::Ops::new(builder), builder.integer_type(64));
        let array =
            ops.alloca(firlike::FirType::Array(word, vec![Some(1)]).build(builder.acc())?, &[])?;
        let element = ops.element(array, None, &[builder.index(1)?])?;
        ops.store(builder.i64(5)?, element)?;
        let recipe = builder.recipes()?.reduction_with(array, zero, farthest)?;
        reduce(builder, 0, (array.into(), recipe), |builder, i| {
            let ops = firlike::Ops::new(builder);
            let element = ops.element(array, None, &[builder.index(1)?])?;
            ops.store(farthest(builder, ops.load(element)?, build_sample(builder, i)?)?, element)
        })?;
        builder.record(ops.load(element)?)
    });
    acc.create_recipes(&mut module, &RecipeOptions::new().rebuild(true)).unwrap();
    assert_eq!(run(acc, module, HostOptions::new()).values, [-2000]);
}

#[test]
fn equal_reductions_share_a_recipe_and_wrong_ones_leave_none() {
    let context = Context::new();
    let acc = set_up(&context);
    let module = module_with(acc, "memref<i64>");
    let (variable, mut recipes) = (marked(&module, "v")[0], acc.recipes(&module).unwrap());
    let builder = acc.builder_before(ops_named(&module, "func.return")[0]).unwrap();
    let (outside, before) = (builder.i64(1).unwrap(), text(&module));
    for (result, words) in [
        (
            recipes.reduction_with(variable, zero, |builder, _, _| builder.index(0)),
            "gives a `index`",
        ),
        (recipes.reduction_with(variable, |builder| builder.index(0), farthest), "cannot hold"),
        (
            recipes.reduction_with(variable, zero, |builder, left, _| {
                builder.add(left, builder.multiply(outside, outside)?).and(Ok(outside))
            }),
            "outside",
        ),
        (recipes.reduction_with(variable, |_| Ok(outside), farthest), ""),
        (recipes.reduction_with(variable, zero, |_, _, _| Err(Error::invalid("mine"))), "mine"),
        (
            recipes.reduction_in_place(
                variable,
                |_, _| Ok(()),
                |builder, into, _| builder.set(into, outside),
            ),
            "outside",
        ),
    ] {
        let error = result.unwrap_err();
        assert!(error.message().contains(words) && error.location().is_some(), "{error}");
    }
    assert_eq!(text(&module), before);

    let first = recipes.reduction_with(variable, zero, farthest).unwrap();
    assert_eq!(recipes.reduction_with(variable, zero, farthest).unwrap(), first);
    assert_ne!(recipes.reduction_with(variable, zero, Builder::add).unwrap(), first);
    assert_eq!(first.reduction_operator(), None);
}
