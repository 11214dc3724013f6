//! Each directive and clause, from its builder to a run on every target.
//!
//! A variable whose copies differ shows which memory a construct used.

use crate::support::*;
use DataClause::*;
use melior::{
    dialect::memref,
    ir::{Attribute, r#type::MemRefType},
};
use melior_acc::directive::{DeviceType, Modifiers};

/// A `memref<?xi64>` whose elements are `value`.
fn filled<'a>(builder: &Builder<'a>, length: i64, value: i64) -> Result<Value<'a>> {
    let length = builder.index(length)?;
    let array = builder.alloca(ty(builder.acc(), "memref<?xi64>"), &[length])?;
    let value = builder.i64(value)?;
    builder.for_range(builder.index(0)?, length, |builder, i| builder.store(value, array, &[i]))?;
    Ok(array)
}

fn add_at<'a>(builder: &Builder<'a>, array: Value<'a>, i: Value<'a>, by: Value<'a>) -> Result<()> {
    builder.store(builder.add(builder.load(array, &[i])?, by)?, array, &[i])
}

/// Records the sum of each element times one more than its index.
fn record_weighted<'a>(builder: &Builder<'a>, array: Value<'a>) -> Result<()> {
    let sum = builder.cell(0)?;
    builder.for_range(builder.index(0)?, builder.dim(array, 0)?, |builder, i| {
        let weight =
            builder.integer_cast(builder.add(i, builder.index(1)?)?, builder.integer_type(64))?;
        builder.increase(sum, builder.multiply(weight, builder.load(array, &[i])?)?)
    })?;
    builder.record(builder.get(sum)?)
}

fn plus<'a>(cell: Value<'a>, by: i64) -> impl FnOnce(&Builder<'a>) -> Result<()> {
    move |builder| builder.increase(cell, builder.i64(by)?)
}

fn address<'a>(builder: &Builder<'a>, variable: Value<'a>) -> Result<Value<'a>> {
    let op = builder.op("memref.extract_aligned_pointer_as_index").operands(&[variable]);
    op.value(builder.index_type())
}

fn global<'a>(builder: &Builder<'a>, name: &str) -> Result<Value<'a>> {
    builder.op("memref.get_global").symbol("name", name).value(ty(builder.acc(), "memref<i64>"))
}

fn truth<'a>(builder: &Builder<'a>, holds: bool) -> Result<Value<'a>> {
    builder.integer(builder.integer_type(1), holds.into())
}

#[test]
fn modifiers_self_and_default_decide_which_copy_is_used() {
    let program = Everywhere::main("-O0", |builder| {
        let cell = builder.cell(1)?;
        let show = |builder: &Builder<'_>| builder.record(builder.load(cell, &[])?);
        builder.data_region().data(CopyIn, cell).build(|builder| {
            builder.serial().data(Copy, cell).build(plus(cell, 1))?;
            show(builder)?;
            builder.serial().data_with(Copy, Modifiers::ALWAYS_OUT, cell).build(plus(cell, 1))?;
            show(builder)?;
            builder.set(cell, builder.i64(10)?)?;
            builder.serial().data_with(CopyIn, Modifiers::ALWAYS, cell).build(plus(cell, 1))?;
            show(builder)?;
            let always = Modifiers::ALWAYS | Modifiers::ZERO;
            builder.serial().data_with(CopyOut, always, cell).build(plus(cell, 1))?;
            show(builder)?;
            for condition in [None, Some(truth(builder, true)?), Some(truth(builder, false)?)] {
                builder.serial().on_self(condition).data(Present, cell).build(plus(cell, 100))?;
                show(builder)?;
            }
            builder.enter_data().data(CopyIn, cell).build()?;
            builder.exit_data().data_with(CopyOut, Modifiers::ALWAYS, cell).build()?;
            show(builder)
        })?;
        builder.set(cell, builder.i64(7)?)?;
        builder.serial().data_with(CopyIn, Modifiers::CAPTURE, cell).build(plus(cell, 1))?;
        let zeroed = Modifiers::ZERO | Modifiers::CAPTURE;
        show(builder)?;
        builder.serial().data_with(CopyOut, zeroed, cell).build(plus(cell, 5))?;
        show(builder)?;
        let sum = builder.cell(0)?;
        let construct = builder.serial().data_with(CopyIn, Modifiers::READ_ONLY, cell);
        construct.data(Copy, sum).build(|builder| builder.set(sum, builder.get(cell)?))?;
        builder.record(builder.get(sum)?)?;

        let (array, zero) = (filled(builder, 1, 0)?, builder.index(0)?);
        builder.enter_data().data(CopyIn, array).build()?;
        let construct = builder.serial().default_present();
        construct.build(|builder| add_at(builder, array, zero, builder.i64(3)?))?;
        record_weighted(builder, array)?;
        builder.exit_data().data(CopyOut, array).finalize().build()?;
        record_weighted(builder, array)
    });
    program.expect(
        &[2, 3, 11, 12, 112, 212, 312, 312, 7, 5, 5, 3, 3],
        &[1, 3, 10, 12, 112, 212, 212, 112, 7, 5, 5, 0, 3],
    );
}

#[test]
fn host_data_declare_and_the_directives_of_devices_and_queues() {
    let program = Everywhere::main("-O2", |builder| {
        let (zero, one, two) = (builder.index(0)?, builder.index(1)?, builder.index(2)?);
        builder.init().device_number(zero).build()?;
        builder.set_directive().default_async(two).build()?;
        let queue =
            builder.call_external("acc_get_default_async", &[], &[builder.integer_type(32)])?;
        builder.record(queue.result(0).unwrap())?;

        let (cell, resident, absent) = (builder.cell(1)?, builder.cell(0)?, builder.cell(0)?);
        let declare = builder.declare().data(Copy, cell).data(DeviceResident, resident);
        declare.build(|builder| {
            builder
                .serial()
                .asynchronous(Some(one))
                .build(|builder| builder.set(resident, builder.i64(4)?))?;
            builder.wait(&[one]).wait_device(zero).asynchronous(None).build()?;
            builder
                .serial()
                .asynchronous(None)
                .build(|builder| builder.increase(cell, builder.get(resident)?))?;
            builder.wait(&[]).condition(truth(builder, true)?).build()?;
            builder.record(builder.get(cell)?)?;

            for (variable, holds) in [(cell, true), (cell, false), (absent, true)] {
                let on_host = address(builder, variable)?;
                let directive = builder.host_data().data(UseDevice, variable).if_present();
                directive.condition(truth(builder, holds)?).build(|builder| {
                    builder.record(builder.compare(
                        address(builder, variable)?,
                        Comparison::NotEqual,
                        on_host,
                    )?)
                })?;
            }
            builder
                .host_data()
                .data(UseDevice, cell)
                .build(|builder| builder.serial().data(DevicePointer, cell).build(plus(cell, 10)))
        })?;
        builder.record(builder.get(cell)?)?;

        // Shutting down forgets what is present, and `set` then leaves the device for the host.
        builder.enter_data().data(CopyIn, cell).build()?;
        builder.shutdown().condition(truth(builder, false)?).build()?;
        builder.serial().data(Copy, cell).build(plus(cell, 100))?;
        builder.record(builder.get(cell)?)?;
        builder.shutdown().build()?;
        builder.serial().data(Copy, cell).build(plus(cell, 1000))?;
        builder.record(builder.get(cell)?)?;
        builder.init().device_type([DeviceType::Host]).build()?;
        builder.set_directive().device_type([DeviceType::Host]).device_number(zero).build()?;
        builder.serial().data(CopyIn, absent).build(plus(absent, 9))?;
        builder.record(builder.get(absent)?)
    });
    program.expect(&[2, 5, 0, 0, 0, 15, 115, 1115, 9], &[2, 1, 1, 0, 0, 15, 15, 1015, 9]);
}

#[test]
fn routines_use_declared_globals() {
    let program = Everywhere::module("-O2", |top| {
        let (context, location, word) = (top.context(), top.location(), top.integer_type(64));
        let scalar = MemRefType::new(word, &[], None, None);
        let clauses = [("a", CopyIn), ("b", Create), ("c", DeviceResident), ("d \"x", Link)];
        for (name, clause) in clauses {
            let value = Attribute::parse(context, "dense<3> : tensor<i64>");
            let global = memref::global(context, name, None, scalar, value, false, None, location);
            top.declare_global(clause, top.insert(global)?)?;
        }
        let header =
            top.op("llvm.mlir.global").text("sym_name", "e").type_attribute("global_type", word);
        let header = header.attribute("value", Attribute::parse(context, "5 : i64").unwrap());
        let linkage = Attribute::parse(context, "#llvm.linkage<internal>").unwrap();
        top.declare_global(CopyIn, header.attribute("linkage", linkage).regions(1).build()?)?;

        let total = top.function("total", &[], |builder, _| {
            let address = builder.op("llvm.mlir.addressof").symbol("global_name", "e");
            let address = address.value(ty(builder.acc(), "!llvm.ptr"))?;
            let mut sum = builder.op("llvm.load").operands(&[address]).value(word)?;
            for (name, _) in clauses {
                sum = builder.add(
                    builder.multiply(sum, builder.i64(10)?)?,
                    builder.get(global(builder, name)?)?,
                )?;
            }
            Ok(vec![sum])
        })?;
        top.routine(total).sequential().build()?;
        let constant =
            |name, value| top.function(name, &[], |builder, _| Ok(vec![builder.i64(value)?]));
        top.routine(constant("on_device", 2)?).sequential().no_host().build()?;
        top.routine(constant("which", 1)?).sequential().bind("on_device").build()?;

        let row = ty(top.acc(), "memref<?xi64>");
        for (name, level) in [("gang", 0), ("dim", 1), ("worker", 2), ("vector", 3)] {
            let function = top.function(name, &[row], |builder, arguments| {
                let r#loop = builder.loop_over([builder.index(0)?..builder.dim(arguments[0], 0)?]);
                let r#loop = match level {
                    0 => r#loop.gang(),
                    1 => r#loop.gang_dim(1),
                    2 => r#loop.worker(),
                    _ => r#loop.vector(),
                };
                r#loop.build(|builder, i| add_at(builder, arguments[0], i[0], builder.i64(1)?))?;
                Ok(vec![])
            })?;
            let routine = top.routine(function);
            match level {
                0 => routine.gang(),
                1 => routine.gang_dim(1),
                2 => routine.worker(),
                _ => routine.vector(),
            }
            .build()?;
        }

        define_main(top, |builder| {
            builder.init().build()?;
            let [a, b, c, d] = clauses.map(|(name, _)| global(builder, name).unwrap());
            builder.set(a, builder.i64(1)?)?;
            builder.set(b, builder.i64(2)?)?;
            builder.update().data(UpdateDevice, b).build()?;
            builder.serial().build(|builder| builder.set(c, builder.i64(4)?))?;
            builder.set(d, builder.i64(6)?)?;
            for name in ["total", "which"] {
                let result = builder.cell(0)?;
                builder.serial().data(CopyOut, result).data(CopyIn, d).build(|builder| {
                    builder
                        .set(result, builder.call_external(name, &[], &[word])?.result(0).unwrap())
                })?;
                builder.record(builder.get(result)?)?;
            }
            let array = filled(builder, 100, 0)?;
            for (name, gangs) in [("gang", 4), ("dim", 4), ("worker", 1), ("vector", 1)] {
                let construct =
                    builder.parallel().data(Copy, array).num_gangs(builder.index(gangs)?);
                construct.build(|builder| builder.call_external(name, &[array], &[]))?;
            }
            record_weighted(builder, array)
        })
    });
    program.expect(&[51246, 1, 4 * 5050], &[53246, 2, 4 * 5050]);
}

#[test]
fn each_schedule_of_a_loop_runs_each_iteration_once() {
    const SHAPE: [i64; 2] = [9, 14];
    const SCHEDULES: usize = 8;
    let program = Everywhere::main("-O2", |builder| {
        let [zero, two, four, rows, columns] =
            [0, 2, 4, SHAPE[0], SHAPE[1]].map(|value| builder.index(value).unwrap());
        for schedule in 0..SCHEDULES {
            let array = filled(builder, SHAPE[0] * SHAPE[1], 0)?;
            let construct = match schedule {
                0 | 1 => builder.kernels(),
                2 => builder.parallel().num_gangs_by_dimension(&[two, two]),
                _ => builder
                    .parallel()
                    .num_workers(two)
                    .device_type([DeviceType::Star])
                    .num_gangs(four),
            };
            construct.device_type([DeviceType::None]).data(Copy, array).build(|builder| {
                let nest = builder.loop_over([zero..rows, zero..columns]);
                let nest = match schedule {
                    0 => nest.gang_num(two).worker_num(two).vector_length(four),
                    1 => nest.auto().tile([four, two]),
                    2 => nest.gang_dim(2).collapse(2),
                    3 => nest.gang_static(two).vector(),
                    4 => nest.gang_static(None).collapse(1),
                    5 => nest.gang().vector().tile([None, Some(four)]),
                    6 => nest.gang().tile([two]),
                    _ => nest
                        .gang()
                        .collapse(1)
                        .device_type([DeviceType::Nvidia, DeviceType::Star])
                        .collapse(2)
                        .vector(),
                };
                nest.build(|builder, at| {
                    builder.cache(Modifiers::READ_ONLY, array)?;
                    let i = builder.add(builder.multiply(at[0], columns)?, at[1])?;
                    let value = builder.integer_cast(i, builder.integer_type(64))?;
                    // Along the other dimension of gangs, each would repeat an addition.
                    if schedule == 2 {
                        builder.store(value, array, &[i])
                    } else {
                        add_at(builder, array, i, value)
                    }
                })
            })?;
            record_weighted(builder, array)?;
        }
        Ok(())
    });
    let expected = [(0..SHAPE[0] * SHAPE[1]).map(|i| i * (i + 1)).sum(); SCHEDULES];
    program.expect(&expected, &expected);
}

#[test]
fn device_type_chooses_the_gangs_and_uncollapsed_ranges_keep_their_order() {
    let program = Everywhere::main("-O0", |builder| {
        let [zero, one, two, three, end] =
            [0, 1, 2, 3, 40].map(|value| builder.index(value).unwrap());
        let gangs = builder.cell(0)?;
        let construct = builder.parallel().reduction(gangs, ReductionOperator::Add).num_gangs(one);
        let construct = construct.device_type([DeviceType::Host]).num_gangs(two);
        construct.device_type([DeviceType::Star]).num_gangs(three).build(plus(gangs, 1))?;
        builder.record(builder.get(gangs)?)?;

        // Each element of a row is one more than the last.
        let array = filled(builder, 80, 1)?;
        builder.parallel().build(|builder| {
            builder.loop_over([zero..two, one..end]).gang().vector().collapse(1).build(
                |builder, at| {
                    let i = builder.add(builder.multiply(at[0], end)?, at[1])?;
                    add_at(builder, array, i, builder.load(array, &[builder.subtract(i, one)?])?)
                },
            )
        })?;
        record_weighted(builder, array)
    });
    let sum = (0..80).map(|i| (i + 1) * (i % 40 + 1)).sum();
    for (device, gangs) in [("host", 2), ("check", 1), ("opencl", 3), ("nvidia", 3)] {
        assert_eq!(program.on(device), [gangs, sum], "{device}");
    }
}

#[test]
fn a_clause_that_makes_no_sense_inserts_nothing() {
    let context = Context::new();
    let acc = set_up(&context);
    let module = acc
        .parse(
            "memref.global @g : memref<i64> = dense<0>\nfunc.func @f(%v: memref<i64>) {\nreturn }",
        )
        .unwrap();
    let builder = acc.builder_before(ops_named(&module, "func.return")[0]).unwrap();
    let (function, global) = (builder.parent().unwrap(), ops_named(&module, "memref.global")[0]);
    let (cell, zero, one) =
        (builder.cell(0).unwrap(), builder.index(0).unwrap(), builder.index(1).unwrap());
    let (yes, nvidia) = (truth(&builder, true).unwrap(), [DeviceType::Nvidia]);
    let before = text(&module);
    let construct = |directive: directive::Directive<'_, directive::Construct<'_>>| {
        directive.build(|_| Ok(())).map(drop)
    };
    let nest = || builder.loop_over([zero..one]);
    let r#loop = |directive: directive::Directive<'_, directive::Loop<'_>>| {
        directive.build(|_, _| Ok(())).map(drop)
    };
    for (result, words) in [
        (construct(builder.host_data().data(Copy, cell)), "takes no Copy"),
        (construct(builder.host_data().data(UseDevice, cell).asynchronous(None)), "takes no async"),
        (construct(builder.parallel().data(UseDevice, cell)), "takes no UseDevice"),
        (construct(builder.declare().data(Link, cell)), "takes no Link"),
        (construct(builder.declare().data(Copy, cell).condition(yes)), "takes no if"),
        (construct(builder.declare().data(Copy, cell).default_none()), "takes no default"),
        (construct(builder.data_region().data(Copy, cell).on_self(None)), "takes no self"),
        (construct(builder.serial().if_present()), "takes no if_present"),
        (construct(builder.serial().data_with(Copy, Modifiers::ZERO, cell)), "Copy(zero:)"),
        (construct(builder.kernels().num_gangs_by_dimension(&[one, one])), "dimensions"),
        (construct(builder.parallel().device_type(nvidia).data(Copy, cell)), "cannot follow"),
        (construct(builder.parallel().wait_device(one)), "must name its queues"),
        (r#loop(nest().collapse(2)), "the loop has 1"),
        (r#loop(nest().collapse(0)), "at least one"),
        (r#loop(nest().tile([zero])), "positive"),
        (r#loop(nest().gang_dim(4)), "1, 2 or 3"),
        (r#loop(nest().wait(&[])), "takes no wait"),
        (
            builder.enter_data().data(Create, cell).device_type(nvidia).build().map(drop),
            "takes no device_type",
        ),
        (builder.wait(&[]).device_number(one).build().map(drop), "takes no device_num"),
        (builder.init().default_async(one).build().map(drop), "takes no default_async"),
        (builder.init().data(Copy, cell).build().map(drop), "takes no data"),
        (builder.shutdown().asynchronous(None).build().map(drop), "takes no async"),
        (
            builder.set_directive().device_type([DeviceType::Host, nvidia[0]]).build().map(drop),
            "one type",
        ),
        (builder.cache(Modifiers::ZERO, cell).map(drop), "no modifier"),
        (builder.routine(global).build().map(drop), "is no function"),
        (builder.routine(function).private(cell).build().map(drop), "takes no data"),
        (builder.declare_global(Copy, global), "takes no Copy"),
        (builder.declare_global(Create, function), "is unknown"),
        (builder.declare_global(Create, Op::defining(cell).unwrap()), "no symbol"),
    ] {
        assert!(assert_fails(result, ErrorKind::InvalidArgument, words).location().is_some());
    }
    assert_fails(
        builder.routine(function).gang().vector().build(),
        ErrorKind::InvalidIr,
        "only one",
    );
    assert_fails(builder.set_directive().build(), ErrorKind::InvalidIr, "at least one");
    assert_fails(
        builder.declare_global_with(Create, global, |_| Ok(cell)),
        ErrorKind::InvalidIr,
        "outside",
    );
    assert_eq!(text(&module), before);

    builder.routine(function).build().unwrap();
    builder.declare_global(Create, global).unwrap();
    assert_fails(builder.routine(function).build(), ErrorKind::InvalidArgument, "already");
    assert_fails(builder.declare_global(Create, global), ErrorKind::InvalidArgument, "already");
}

#[test]
fn pointers_are_attached_and_absent_data_is_left_alone() {
    let program = Everywhere::main("-O0", |builder| {
        let (pointer, word) = (ty(builder.acc(), "!llvm.ptr"), builder.integer_type(64));
        let new = |pointee, value| {
            let alloca = builder.op("llvm.alloca").operands(&[builder.i64(1)?]);
            let address = alloca.type_attribute("elem_type", pointee).value(pointer)?;
            builder.op("llvm.store").operands(&[value, address]).build()?;
            Result::<_>::Ok(Variable::new(address).pointee(pointee))
        };
        let target = new(word, builder.i64(1)?)?;
        let holder = new(pointer, target.value)?;
        let store_through = |clause, value| {
            let construct =
                builder.serial().data(Present, holder.clone()).data(clause, holder.clone());
            construct.build(|builder| {
                let address = builder.op("llvm.load").operands(&[holder.value]).value(pointer)?;
                builder.op("llvm.store").operands(&[builder.i64(value)?, address]).build()
            })
        };
        let show =
            || builder.record(builder.op("llvm.load").operands(&[target.value]).value(word)?);
        builder.enter_data().data(CopyIn, holder.clone()).data(CopyIn, target.clone()).build()?;
        store_through(Attach, 2)?;
        show()?;
        let queue = builder.index(3)?;
        let update = builder.update().data(UpdateHost, target.clone());
        update.device_type([DeviceType::Star]).asynchronous(Some(queue)).build()?;
        builder.enter_data().data(Attach, holder.clone()).wait(&[queue]).build()?;
        show()?;
        store_through(NoCreate, 3)?;
        builder.exit_data().data(Detach, holder.clone()).build()?;
        builder.exit_data().data(CopyOut, target.clone()).data(Delete, holder.clone()).build()?;
        show()?;

        let cell = builder.cell(4)?;
        builder.data_region().data(NoCreate, cell).build(|builder| {
            builder.update().data(UpdateHost, cell).if_present().build()?;
            builder.serial().data(Copy, cell).build(plus(cell, 1))?;
            builder.record(builder.get(cell)?)
        })?;
        Ok(())
    });
    program.expect(&[2, 2, 3, 5], &[1, 2, 3, 5]);
}

/// Has a directive of each kind that is about the whole module, a device or a queue.
fn define_sum_of_declared(top: &Builder<'_>) -> Result<()> {
    let (context, word) = (top.context(), top.integer_type(64));
    let (r#type, seven) = (
        MemRefType::new(word, &[], None, None),
        Attribute::parse(context, "dense<7> : tensor<i64>"),
    );
    let seven =
        top.insert(memref::global(context, "g", None, r#type, seven, true, None, top.location()))?;
    top.export(top.function("sum", &[], |builder, _| {
        builder.declare_global(CopyInReadOnly, seven)?;
        builder.init().build()?;
        let sum = builder.cell(0)?;
        builder.declare().data(Copy, sum).build(|builder| {
            builder.parallel().reduction(sum, ReductionOperator::Add).asynchronous(None).build(
                |builder| {
                    builder.loop_over([builder.index(0)?..builder.index(6)?]).build(|builder, _| {
                        builder.cache(Modifiers::empty(), global(builder, "g")?)?;
                        let call = builder.call_external("later", &[], &[word])?;
                        builder
                            .routine(call.lookup_symbol("later").unwrap())
                            .sequential()
                            .build()?;
                        builder.increase(sum, call.result(0).unwrap())
                    })
                },
            )?;
            builder.wait(&[]).build()?;
            builder.host_data().data(UseDevice, sum).build(|_| Ok(()))
        })?;
        Ok(vec![builder.get(sum)?])
    })?)?;
    top.function("later", &[], |builder, _| Ok(vec![builder.get(global(builder, "g")?)?])).map(drop)
}

#[test]
fn declarations_made_on_the_way_run_in_the_jit() {
    for (is_outlined, has_device) in [(false, false), (true, false), (false, true), (true, true)] {
        let context = Context::new();
        let (acc, location) = (Acc::new(&context).unwrap(), Location::unknown(&context));
        let mut module = Module::new(location);
        define_sum_of_declared(&acc.module_builder(&module, location).unwrap()).unwrap();
        if is_outlined {
            acc.outline(&mut module, &OutlineOptions::new()).unwrap();
        }
        let on_check = DeviceOptions::new().device(DeviceTarget::Check);
        match has_device {
            true => acc.lower_to_device(&mut module, &on_check).unwrap(),
            false => acc.lower_to_host(&mut module, &HostOptions::new().threads(true)).unwrap(),
        }
        let program = acc.compile(&mut module, &JitOptions::new()).unwrap();
        if has_device {
            melior_acc_runtime::Device::select(melior_acc_runtime::DeviceType::Check).unwrap();
        }
        // SAFETY: the function uses no memory but its own.
        assert_eq!(unsafe { program.call::<i64>("sum", ()) }.unwrap(), 42);
    }
}
