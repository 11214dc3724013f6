//! The methods of both interfaces, on our memref model and on upstream's.

use crate::support::*;

fn exercise_pointer_like(builder: &Builder) -> Result<()> {
    let acc = builder.acc();
    let (original, pointer) = (builder.cell(4)?, acc.pointer_like(ty(acc, "memref<i64>"))?);
    assert_eq!(
        (pointer.element_type()?, pointer.category(original)?),
        (Some(builder.integer_type(64)), TypeCategory::SCALAR)
    );
    let copy = pointer.allocate(builder, &AllocationRequest::like(original))?;
    pointer.copy(builder, original, copy.value)?;
    pointer.store(builder, builder.i64(5)?, original)?;
    builder.record(pointer.load(builder, copy.value)?)?;
    pointer.free(builder, copy.value, copy.value)?;

    let array = Array::new(builder, Storage::Dynamic, builder.integer_type(64), &[3])?;
    let pointer = acc.pointer_like(array.value.r#type())?;
    array.store(builder, &[2], builder.i64(6)?)?;
    let on_heap = pointer.allocate(builder, &AllocationRequest::like(array.value))?;
    assert_eq!((copy.needs_free, on_heap.needs_free), (false, true));
    pointer.copy(builder, array.value, on_heap.value)?;
    builder.record(
        builder
            .op("memref.load")
            .operands(&[on_heap.value, builder.index(2)?])
            .value(builder.integer_type(64))?,
    )?;
    pointer.free(builder, on_heap.value, on_heap.value)
}

#[test]
fn pointer_like_methods_build_code_that_runs() {
    for upstream in [false, true] {
        let context = Context::new();
        let acc = if upstream { Acc::with_upstream_models(&context) } else { Acc::new(&context) }
            .unwrap();
        let run = run(acc, program(acc, exercise_pointer_like), HostOptions::new());
        assert_eq!((run.values, run.allocations), (vec![4, 6], vec![24]));
    }
}

#[test]
fn free_and_copy_refuse_what_they_cannot_do() {
    let context = Context::new();
    let acc = set_up(&context);
    let module = module_with(acc, "memref<4xf32>");
    let (unknown, builder) = (
        marked(&module, "v")[0],
        acc.builder_before(ops_named(&module, "func.return")[0]).unwrap(),
    );
    let pointer = acc.pointer_like(unknown.r#type()).unwrap();
    let longer = Array::new(&builder, Storage::Static, ty(acc, "f32"), &[5]).unwrap().value;
    let before = text(&module);
    assert_fails(
        pointer.free(&builder, unknown, unknown),
        ErrorKind::Unsupported,
        "stack or the heap",
    );
    assert_fails(
        pointer.copy(&builder, longer, unknown),
        ErrorKind::InvalidArgument,
        "another shape",
    );
    assert_fails(pointer.load(&builder, unknown), ErrorKind::Unsupported, "not a single element");
    assert_eq!(text(&module), before);
}

#[test]
fn sizes_offsets_and_bounds_follow_the_layout() {
    let context = Context::new();
    let acc = set_up(&context);
    let module = program(acc, |builder| {
        let acc = builder.acc();
        for (storage, whole_size, offset) in [
            (Storage::Static, Some(48), Some(36)),
            (Storage::Strided, Some(48), Some(136)),
            (Storage::Dynamic, None, None),
        ] {
            let array = Array::new(builder, storage, ty(acc, "f32"), &[4, 3])?;
            let (model, section) = (
                acc.mappable(array.value.r#type())?,
                array.variable(builder, Some(&[(1, 3), (2, 2)]))?,
            );
            assert_eq!(
                (model.size_in_bytes(array.value)?, model.size_in_bytes(section.clone())?),
                (whole_size, Some(12))
            );
            assert_eq!(
                (model.offset_in_bytes(array.value)?, model.offset_in_bytes(section)?),
                (Some(0), offset)
            );
            assert_eq!(
                (model.has_unknown_dimensions()?, model.variable_pointer(array.value)?),
                (false, Some(array.value))
            );
            for bound in model.bounds(builder, array.value)? {
                for part in ["acc.get_upperbound", "acc.get_stride"] {
                    builder
                        .record(builder.op(part).operands(&[bound]).value(builder.index_type())?)?;
                }
            }
        }
        Ok(())
    });
    assert_eq!(run(acc, module, HostOptions::new()).values, [3, 1, 2, 4, 3, 2, 2, 16, 3, 1, 2, 4]);
}

#[test]
fn mappable_methods_build_code_that_runs() {
    let context = Context::new();
    let acc = set_up(&context);
    let module = program(acc, |builder| {
        let array =
            Array::new(builder, Storage::DynamicallyStrided, builder.integer_type(64), &[2])?;
        (0..2).try_for_each(|index| array.store(builder, &[index], builder.i64(10 + index)?))?;
        let model = builder.acc().mappable(array.value.r#type())?;
        let mut request = model.privatization(array.value)?;
        (request.fill, request.reduction) =
            (Some(builder.i64(3)?), Some(ReductionOperator::Add.into()));
        let copy = model.private_init(builder, array.value, &request)?.value;
        model.combine(builder, array.value, copy, &request)?;
        model.copy(builder, array.value, copy, &request)?;
        model.combine(builder, array.value, copy, &request)?;
        model.private_destroy(builder, copy, &request)?;
        array.finish(builder)
    });
    assert_eq!(run(acc, module, HostOptions::new()).values, [26, 28]);
}

#[test]
fn stock_implicit_data_uses_the_memref_model() {
    let context = Context::new();
    let acc = set_up(&context);
    let mut module = program(acc, |builder| {
        let scalar = builder.cell(1)?;
        builder.parallel().build(|builder| {
            builder
                .increase(scalar, builder.i64(1)?)
                .and_then(|()| builder.record(builder.get(scalar)?))
        })?;
        builder.record(builder.get(scalar)?)
    });
    run_passes(&context, &mut module, "acc-implicit-data").unwrap();
    assert_eq!(ops_named(&module, "acc.firstprivate.recipe").len(), 1);
    assert_eq!(run(acc, module, HostOptions::new()).values, [2, 1]);
}
