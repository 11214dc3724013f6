//! Fortran's kinds of variables, through `firlike`. The JIT checks that the heap balances.

use crate::support::*;
use ReductionOperator::*;
use firlike::{FirType, Ops};

const RECORD: &str = r#"!firlike.record<"t", ["flag", "sums"], [i8, !firlike.array<i64, [2]>]>"#;

/// What a program records, with small copies on the stack and with all on the heap alike.
fn values_of(body: impl for<'a> Fn(&Builder<'a>) -> Result<()>) -> Vec<i64> {
    let context = Context::new();
    let acc = set_up(&context);
    let [on_stack, on_heap] = [1024, 0].map(|limit| {
        let mut module = program(acc, &body);
        acc.create_recipes(&mut module, &RecipeOptions::new().rebuild(true).stack_limit(limit))
            .unwrap();
        run(acc, module, HostOptions::new()).values
    });
    assert_eq!(on_stack, on_heap);
    on_stack
}

/// A descriptor of the `heap` or `ptr` of `i64`s with the given bounds.
fn descriptor_of<'a>(
    builder: &Builder<'a>,
    kind: &str,
    address: Value<'a>,
    (lower, extent): (i64, i64),
) -> Result<Value<'a>> {
    let (acc, ops) = (builder.acc(), Ops::new(builder));
    let held = ty(acc, &format!("!firlike.{kind}<!firlike.array<i64, [-1]>>"));
    let shape = ops.shape_shift(&[(builder.index(lower)?, builder.index(extent)?)])?;
    ops.embox(ops.convert(address, held)?, Some(shape), &[], FirType::Box(held).build(acc)?)
}

fn hold<'a>(builder: &Builder<'a>, value: Value<'a>) -> Result<Value<'a>> {
    let slot = Ops::new(builder).alloca(value.r#type(), &[])?;
    builder.set(slot, value).map(|()| slot)
}

fn with_copy<'a>(
    builder: &Builder<'a>,
    kind: RecipeKind,
    variable: Value<'a>,
    body: impl FnOnce(&Builder<'a>) -> Result<()>,
) -> Result<()> {
    match kind {
        RecipeKind::Private => builder.serial().private(variable),
        RecipeKind::Firstprivate => builder.serial().firstprivate(variable),
        _ => builder.serial().reduction(variable, Add),
    }
    .build(body)
    .map(drop)
}

#[test]
fn a_category_is_found_through_converts_declares_and_interior_addresses() {
    let context = Context::new();
    program(set_up(&context), |builder| {
        let (acc, ops, one) = (builder.acc(), Ops::new(builder), builder.index(1)?);
        let new = |data: &str| ops.declare(ops.alloca(ty(acc, data), &[])?, "v", None);
        let (number, array, record) = (new("f32")?, new("!firlike.array<f32, [4]>")?, new(RECORD)?);
        let element = ops.element(array, None, &[one])?;
        let sums = ops.field(record, ops.field_index("sums")?)?;
        for (variable, category) in [
            (number, TypeCategory::SCALAR),
            (new("!firlike.logical<4>")?, TypeCategory::SCALAR),
            (ops.convert(number, ty(acc, "!firlike.ref<i32>"))?, TypeCategory::SCALAR),
            (ops.declare(element, "e", None)?, TypeCategory::ARRAY),
            (ops.convert(array, number.r#type())?, TypeCategory::ARRAY),
            (ops.field(record, ops.field_index("flag")?)?, TypeCategory::COMPOSITE),
            (ops.element(sums, None, &[one])?, TypeCategory::COMPOSITE),
            (new("!firlike.char<3>")?, TypeCategory::NONSCALAR),
            (new("!firlike.box<!firlike.heap<f32>>")?, TypeCategory::NONSCALAR),
            (new("!firlike.box<!firlike.ptr<!firlike.array<f32, [-1]>>>")?, TypeCategory::ARRAY),
        ] {
            assert_eq!(acc.category(variable)?, category, "{variable}");
        }
        Ok(())
    });
}

#[test]
fn sizes_offsets_and_bounds_are_column_major() {
    let values = values_of(|builder| {
        let (acc, ops) = (builder.acc(), Ops::new(builder));
        let record = ops.alloca(ty(acc, RECORD), &[])?;
        assert_eq!(acc.mappable(record.r#type())?.size_in_bytes(record)?, Some(24));

        let [lower, rows, columns] = [-2, 10, 4].map(|value| builder.index(value).unwrap());
        let shape = ops.shape_shift(&[(lower, rows), (rows, columns)])?;
        let data = ty(acc, "!firlike.array<f32, [10, 4]>");
        let array = ops.declare(ops.alloca(data, &[])?, "a", Some(shape))?;
        let section =
            Variable::new(array).bounds(&[builder.between(2, 4)?, builder.between(1, 2)?]);
        let model = acc.mappable(array.r#type())?;
        assert_eq!(model.size_in_bytes(array)?, Some(4 * 10 * 4));
        assert_eq!(model.size_in_bytes(section.clone())?, Some(4 * 3 * 2));
        assert_eq!(model.offset_in_bytes(section)?, Some(4 * (2 + 10)));

        let boxed = ops.embox(array, Some(shape), &[], FirType::Box(data).build(acc)?)?;
        for variable in [array, boxed] {
            for bound in acc.mappable(variable.r#type())?.bounds(builder, variable)? {
                Op::defining(bound)
                    .unwrap()
                    .operands()
                    .try_for_each(|part| builder.record(part))?;
            }
        }
        Ok(())
    });
    // Lower and upper bound, extent, stride, and the first subscript.
    assert_eq!(values, [[0, 9, 10, 1, -2], [0, 3, 4, 10, 10]].concat().repeat(2));
}

#[test]
fn an_optional_variable_is_copied_if_present_and_stays_absent_if_not() {
    for (kind, seen, after) in [
        (RecipeKind::Private, None, 7),
        (RecipeKind::Firstprivate, Some(7), 7),
        (RecipeKind::Reduction, Some(0), 7 + 5),
    ] {
        for is_present in [false, true] {
            let values = values_of(|builder| {
                let (ops, index) = (Ops::new(builder), builder.index(1)?);
                let number = hold(builder, builder.i64(7)?)?;
                let array = ops.alloca(ty(builder.acc(), "!firlike.array<i64, [1]>"), &[])?;
                let descriptor = descriptor_of(builder, "ptr", array, (1, 1))?;
                for actual in [number, array, descriptor, hold(builder, descriptor)?] {
                    let given = if is_present { actual } else { ops.absent(actual.r#type())? };
                    let dummy = ops.declare_optional(given, "x", None)?;
                    let first_of = |builder: &_, variable| match actual {
                        _ if actual == number => Ok(variable),
                        _ if actual == array || actual == descriptor => {
                            Ops::new(builder).element(variable, None, &[index])
                        }
                        _ => Ops::new(builder).element(builder.get(variable)?, None, &[index]),
                    };
                    builder.set(first_of(builder, actual)?, builder.i64(7)?)?;
                    with_copy(builder, kind, dummy, |builder| {
                        let is_present = Ops::new(builder).is_present(dummy)?;
                        builder.record(is_present)?;
                        builder.if_then(is_present, |builder| {
                            if seen.is_some() {
                                builder.record(builder.get(first_of(builder, dummy)?)?)?;
                            }
                            builder.set(first_of(builder, dummy)?, builder.i64(5)?)
                        })
                    })?;
                    builder.record(builder.get(first_of(builder, actual)?)?)?;
                }
                Ok(())
            });
            let expected: Vec<i64> = match is_present {
                true => [Some(1), seen, Some(after)].into_iter().flatten().collect(),
                false => vec![0, 7],
            };
            assert_eq!(values, expected.repeat(4), "{kind:?}");
        }
    }
}

#[test]
fn a_private_allocatable_keeps_its_bounds_and_its_status() {
    for kind in [RecipeKind::Private, RecipeKind::Firstprivate, RecipeKind::Reduction] {
        let values = values_of(|builder| {
            let (ops, zero) = (Ops::new(builder), builder.index(0)?);
            let memory = ops.allocmem(ty(builder.acc(), "!firlike.array<i64, [5]>"), &[])?;
            for (address, bounds) in [(memory, (-2, 5)), (zero, (1, 0))] {
                let variable = hold(builder, descriptor_of(builder, "heap", address, bounds)?)?;
                with_copy(builder, kind, variable, |builder| {
                    let (ops, descriptor) = (Ops::new(builder), builder.get(variable)?);
                    let address = ops.convert(ops.box_addr(descriptor)?, zero.r#type())?;
                    let [lower, extent, _] = ops.box_dims(descriptor, 0)?;
                    [builder.compare(address, Comparison::NotEqual, zero)?, lower, extent]
                        .into_iter()
                        .try_for_each(|value| builder.record(value))
                })?;
            }
            ops.freemem(memory)
        });
        assert_eq!(values, [1, -2, 5, 0, 1, 0], "{kind:?}");
    }
}

#[test]
fn a_private_pointer_frees_its_own_target_wherever_it_points_at_the_end() {
    let values = values_of(|builder| {
        let (ops, one) = (Ops::new(builder), builder.index(1)?);
        let data = ty(builder.acc(), "!firlike.array<i64, [1]>");
        let (first, second) = (ops.alloca(data, &[])?, ops.allocmem(data, &[])?);
        let pointer = hold(builder, descriptor_of(builder, "ptr", first, (1, 1))?)?;
        let target = |builder: &_| Ops::new(builder).element(builder.get(pointer)?, None, &[one]);
        builder.set(target(builder)?, builder.i64(1)?)?;
        with_copy(builder, RecipeKind::Private, pointer, |builder| {
            builder.set(target(builder)?, builder.i64(2)?)?;
            builder.set(pointer, descriptor_of(builder, "ptr", second, (1, 1))?)?;
            builder.set(target(builder)?, builder.i64(3)?)
        })?;
        builder.record(builder.get(target(builder)?)?)?;
        builder.record(builder.get(ops.element(second, None, &[one])?)?)?;
        ops.freemem(second)
    });
    assert_eq!(values, [1, 3]);
}

#[test]
fn records_are_copied_and_reduced_field_by_field() {
    let values = values_of(|builder| {
        let record = Ops::new(builder).alloca(ty(builder.acc(), RECORD), &[])?;
        let fields = |builder: &_| -> Result<_> {
            let ops = Ops::new(builder);
            let sums = ops.field(record, ops.field_index("sums")?)?;
            let last = ops.element(sums, None, &[builder.index(2)?])?;
            Ok([(ops.field(record, ops.field_index("flag")?)?, 8), (last, 64)])
        };
        let report_and_set = |builder: &_, value: i64| {
            fields(builder)?.into_iter().try_for_each(|(field, bits)| {
                builder.record(builder.get(field)?)?;
                builder.set(field, builder.integer(builder.integer_type(bits), value)?)
            })
        };
        for (field, bits) in fields(builder)? {
            builder.set(field, builder.integer(builder.integer_type(bits), 3)?)?;
        }
        with_copy(builder, RecipeKind::Firstprivate, record, |builder| report_and_set(builder, 9))?;
        with_copy(builder, RecipeKind::Reduction, record, |builder| report_and_set(builder, 4))?;
        report_and_set(builder, 0)
    });
    assert_eq!(values, [3, 3, 0, 0, 7, 7]);
}

#[test]
fn directives_share_their_recipes() {
    let context = Context::new();
    let module = program(set_up(&context), |builder| {
        let record = Ops::new(builder).alloca(ty(builder.acc(), RECORD), &[])?;
        (0..3).try_for_each(|_| with_copy(builder, RecipeKind::Reduction, record, |_| Ok(())))
    });
    assert_eq!(ops_named(&module, "acc.reduction.recipe").len(), 1);
}

#[test]
fn characters_are_copied_and_logicals_reduced() {
    let values = values_of(|builder| {
        let (acc, ops) = (builder.acc(), Ops::new(builder));
        let bytes = hold(builder, builder.i64(0x0807_0605_0403_0201)?)?;
        let text = ops.convert(bytes, ty(acc, "!firlike.ref<!firlike.char<8>>"))?;
        with_copy(builder, RecipeKind::Firstprivate, text, |builder| {
            builder.record(builder.get(bytes)?)?;
            builder.set(bytes, builder.i64(0)?)
        })?;
        builder.record(builder.get(bytes)?)?;
        let sum = builder.serial().reduction(text, Add).build(|_| Ok(()));
        assert_fails(sum, ErrorKind::Unsupported, "makes no sense");

        let (truth, bit) = (ops.alloca(ty(acc, "!firlike.logical<4>"), &[])?, ty(acc, "i1"));
        for operator in [LogicalAnd, LogicalOr, Equivalent, NotEquivalent] {
            let report = |at: &_| Builder::record(at, Ops::new(at).convert(at.get(truth)?, bit)?);
            builder.set(truth, builder.integer(bit, 1)?)?;
            builder.serial().reduction(truth, operator).build(|builder| {
                report(builder)?;
                builder.set(truth, builder.integer(bit, 0)?)
            })?;
            report(builder)?;
        }
        Ok(())
    });
    assert_eq!(values[..2], [0x0807_0605_0403_0201; 2]);
    assert_eq!(values[2..], [[1, 0], [0, 1], [1, 0], [0, 1]].concat());
}
