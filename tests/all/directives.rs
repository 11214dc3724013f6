//! The typed builders.

use crate::support::*;

#[test]
fn data_clauses_get_their_entry_and_exit_operations() {
    let context = Context::new();
    let acc = set_up(&context);
    let module = program(acc, |builder| {
        use DataClause::*;
        let array = Array::new(builder, Storage::Static, builder.integer_type(64), &[8])?;
        let section = array.variable(builder, Some(&[(1, 2)]))?;
        let (queue, yes) = (builder.index(1)?, builder.integer(builder.integer_type(1), 1)?);
        builder
            .enter_data()
            .data(Create, section.clone())
            .asynchronous(Some(queue))
            .wait(&[])
            .build()?;
        builder.update().data(UpdateDevice, section.clone()).if_present().condition(yes).build()?;
        builder.data_region().data(Copy, section.clone()).wait(&[queue]).build(|builder| {
            let construct = builder
                .kernels()
                .data(Present, section.clone())
                .num_gangs(queue)
                .num_workers(queue)
                .vector_length(queue);
            construct
                .asynchronous(None)
                .default_present()
                .build(|builder| array.store(builder, &[1], builder.i64(9)?))
                .map(drop)
        })?;
        builder.update().data(UpdateHost, section.clone()).build()?;
        for clause in [CopyOut, Detach, Delete] {
            builder.exit_data().data(clause, section.clone()).finalize().build()?;
        }
        builder.record(array.load(builder, &[1])?)
    });
    file_check(
        &llvm_tool("mlir-opt").pipe(text(&module)),
        r#"CHECK: acc.create varPtr(%[[A:[a-z]+]] : {{.*}} bounds({{.*}} async({{.*}}name = "a", structured = false
           CHECK-NEXT: acc.enter_data async({{.*}} wait
           CHECK: acc.update if({{.*}}ifPresent
           CHECK-NEXT: %[[D:.*]] = acc.copyin varPtr(%[[A]] {{.*}}acc_copy>
           CHECK-NEXT: acc.data dataOperands(%[[D]] {{.*}} wait(
           CHECK-NEXT: %[[P:.*]] = acc.present varPtr(%[[D]]
           CHECK-NEXT: acc.kernels dataOperands(%[[P]] {{.*}} async num_gangs({{.*}} num_workers({{.*}} vector_length(
           CHECK: memref.store %{{.*}}, %[[P]]
           CHECK: acc.delete accPtr(%[[P]]
           CHECK: acc.copyout accPtr(%[[D]] {{.*}} to varPtr(%[[A]]
           CHECK: acc.exit_data {{.*}}finalize"#,
    );
    assert_eq!(run(acc, module, HostOptions::new()).values, [9]);
}

#[test]
fn each_data_clause_of_a_construct_has_its_own_operations() {
    use DataClause::*;
    let context = Context::new();
    let acc = set_up(&context);
    for (clause, keyword, entry, exit) in [
        (CopyIn, "copyin", "copyin", Some("delete")),
        (CopyInReadOnly, "copyin_readonly", "copyin", Some("delete")),
        (CopyOut, "copyout", "create", Some("copyout")),
        (CopyOutZero, "copyout_zero", "create", Some("copyout")),
        (Create, "create", "create", Some("delete")),
        (CreateZero, "create_zero", "create", Some("delete")),
        (NoCreate, "no_create", "nocreate", Some("delete")),
        (DevicePointer, "deviceptr", "deviceptr", None),
        (Attach, "attach", "attach", Some("detach")),
    ] {
        let module = program(acc, |builder| {
            let cell = builder.cell(1)?;
            let construct = builder.serial().data(clause, cell);
            let construct = construct.build(|builder| builder.set(cell, builder.i64(2)?))?;
            let is_around =
                |op: &Op| op.name().starts_with("acc.") && op.parent() == builder.parent();
            let ops = Vec::from_iter(
                builder.parent().unwrap().descendants().into_iter().filter(is_around),
            );
            let names = Vec::from_iter(ops.iter().map(|op| op.name().trim_start_matches("acc.")));
            assert_eq!(names, [&[entry, "serial"], exit.as_slice()].concat());

            let mapped = ops[0].result(0).unwrap();
            assert_eq!(ops[0].operand(0), Some(cell));
            assert_eq!(Vec::from_iter(construct.operands()), [mapped]);
            for op in ops.iter().filter(|&&op| op != construct) {
                let said = op.attribute("dataClause").unwrap().to_string();
                assert_eq!(said, format!("#acc<data_clause acc_{keyword}>"));
            }
            if let Some(op) = ops.get(2) {
                let operands =
                    if exit == Some("copyout") { vec![mapped, cell] } else { vec![mapped] };
                assert_eq!(Vec::from_iter(op.operands()), operands);
            }
            builder.record(builder.get(cell)?)
        });
        assert_eq!(run(acc, module, HostOptions::new()).values, [2], "{clause:?}");
    }
}

#[test]
fn a_clause_that_a_directive_does_not_take_inserts_nothing() {
    let context = Context::new();
    let acc = set_up(&context);
    let module = module_with(acc, "memref<i32>");
    let (variable, builder) = (
        marked(&module, "v")[0],
        acc.builder_before(ops_named(&module, "func.return")[0]).unwrap(),
    );
    let one = builder.index(1).unwrap();
    let before = text(&module);
    let refused = [
        builder.kernels().private(variable).build(|_| Ok(())),
        builder.serial().firstprivate(variable).num_gangs(one).build(|_| Ok(())),
        builder.parallel().data(DataClause::Delete, variable).build(|_| Ok(())),
        builder.enter_data().data(DataClause::CopyOut, variable).build(),
        builder.update().data(DataClause::UpdateHost, variable).finalize().build(),
        builder.loop_over([one..one]).data(DataClause::Copy, variable).build(|_, _| Ok(())),
    ];
    refused
        .into_iter()
        .for_each(|result| drop(assert_fails(result, ErrorKind::InvalidArgument, "takes no")));
    assert_fails(
        builder
            .parallel()
            .private(variable)
            .build::<()>(|builder| builder.index(2).and(Err(Error::invalid("mine")))),
        ErrorKind::InvalidArgument,
        "mine",
    );
    assert_fails(
        builder.loop_over([one..one]).gang().sequential().build(|_, _| Ok(())),
        ErrorKind::InvalidIr,
        "seq",
    );
    assert_eq!(text(&module), before);
}

#[test]
fn atomics_of_each_form_run() {
    let context = Context::new();
    let acc = set_up(&context);
    for threads in [false, true] {
        let module = program(acc, |builder| {
            let (target, seen) = (builder.cell(0)?, builder.cell(0)?);
            builder.serial().build(|builder| {
                builder.atomic_write(target, builder.i64(3)?)?;
                builder.atomic_update(target, |builder, old| {
                    builder.add(builder.multiply(old, old)?, builder.i64(1)?)
                })?;
                for capture in [Capture::Old, Capture::New] {
                    builder.atomic_capture(target, capture, seen, |builder, old| {
                        builder.add(old, builder.i64(5)?)
                    })?;
                    builder.record(builder.get(seen)?)?;
                }
                builder.atomic_read(target, seen)?;
                builder.record(builder.get(seen)?)
            })?;
            Ok(())
        });
        assert_eq!(run(acc, module, HostOptions::new().threads(threads)).values, [10, 20, 20]);
    }
}
