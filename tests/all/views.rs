//! Reading directives and kernels through the typed views.

use crate::support::*;
use melior_acc::dialect::{
    DefaultClause, DeviceType, DirectiveKind, DirectiveView, KernelOp, LoopMode, Modifiers,
};

#[test]
fn what_is_built_is_read_back() {
    let context = Context::new();
    let acc = set_up(&context);
    program(acc, |builder| {
        let [one, two, three] = [1, 2, 3].map(|value| builder.index(value).unwrap());
        let (cell, sum, yes) =
            (builder.cell(0)?, builder.cell(0)?, builder.integer(builder.integer_type(1), 1)?);
        let modifiers = Modifiers::ALWAYS_OUT | Modifiers::CAPTURE;
        let construct = builder
            .parallel()
            .data_with(DataClause::CopyOutZero, modifiers, Variable::new(cell).name("cell"))
            .reduction(Variable::new(sum).name("sum"), ReductionOperator::Max)
            .condition(yes)
            .on_self(None)
            .default_present()
            .num_gangs_by_dimension(&[one, two])
            .wait(&[])
            .device_type([DeviceType::Nvidia, DeviceType::Radeon])
            .num_gangs(three)
            .asynchronous(Some(two))
            .wait(&[one, two])
            .wait_device(three);
        let construct = construct.build(|builder| {
            let nest = builder.loop_over([one..two, one..three]).gang_dim(2).gang_static(None);
            let nest = nest.tile([Some(two), None]).device_type([DeviceType::Host]).sequential();
            nest.device_type([DeviceType::Star]).vector_length(two).worker().build(|builder, _| {
                builder.atomic_capture(cell, Capture::Old, sum, |_, old| Ok(old))
            })
        })?;
        builder
            .exit_data()
            .data(DataClause::Delete, cell)
            .finalize()
            .wait(&[one])
            .wait_device(two)
            .build()?;
        builder
            .set_directive()
            .device_type([DeviceType::Nvidia])
            .device_number(one)
            .default_async(two)
            .build()?;

        let views = DirectiveView::all_in(builder.parent().unwrap());
        use DirectiveKind::*;
        assert_eq!(
            Vec::from_iter(views.iter().map(|view| view.kind())),
            [Parallel, Loop, Atomic, ExitData, Set]
        );
        let [parallel, nest, atomic, exit, set] = views[..] else { unreachable!() };
        assert_eq!(
            (parallel.op(), nest.parent(), parallel.parent()),
            (construct, Some(parallel), None)
        );
        assert_eq!((parallel.condition(), parallel.on_self()), (Some(yes), Some(None)));
        assert_eq!(parallel.default_clause(), Some(DefaultClause::Present));
        assert_eq!(parallel.device_types(), [DeviceType::Nvidia, DeviceType::Radeon]);
        let (common, radeon) = (parallel.clauses(), parallel.clauses_after(DeviceType::Radeon));
        assert_eq!(
            (common.num_gangs, common.wait, common.asynchronous),
            (vec![one, two], Some(vec![]), None)
        );
        assert_eq!((radeon.num_gangs, radeon.asynchronous), (vec![three], Some(Some(two))));
        assert_eq!((radeon.wait, radeon.wait_device), (Some(vec![one, two]), Some(three)));

        let ([data], [private]) = (&parallel.data_clauses()[..], &parallel.private_clauses()[..])
        else {
            panic!()
        };
        assert_eq!(
            (data.clause(), data.modifiers()),
            (Some(DataClause::CopyOut), modifiers | Modifiers::ZERO)
        );
        assert_eq!(
            (data.variable(), data.name().as_deref(), data.exits().len()),
            (cell, Some("cell"), 1)
        );
        assert_eq!((private.original(), private.name().as_deref()), (sum, Some("sum")));
        assert_eq!(private.recipe().unwrap().reduction_operator(), Some(ReductionOperator::Max));
        assert_eq!(atomic.atomic_variable(), Some(data.result()));

        let (common, star) = (nest.clauses(), nest.clauses_after(DeviceType::Star));
        let gang = common.gang.unwrap();
        assert_eq!((gang.count, gang.dimension, gang.chunk), (None, Some(2), Some(None)));
        assert_eq!(
            (common.tile, common.mode),
            (vec![Some(two), None], Some(LoopMode::Independent))
        );
        assert_eq!((star.worker, star.vector, star.gang), (Some(None), Some(Some(two)), None));
        assert_eq!(nest.clauses_after(DeviceType::Host).mode, Some(LoopMode::Sequential));

        assert!(exit.is_finalize() && !exit.is_if_present());
        assert_eq!(exit.data_clauses()[0].clause(), Some(DataClause::Delete));
        assert_eq!((exit.clauses().wait, exit.clauses().wait_device), (Some(vec![one]), Some(two)));
        assert_eq!((set.device_number(), set.default_async()), (Some(one), Some(two)));
        assert_eq!(set.device_types(), [DeviceType::Nvidia]);
        Ok(())
    });
}

#[test]
fn parsed_routines_and_unverified_operations_are_read() {
    let context = Context::new();
    let acc = set_up(&context);
    let module = acc
        .parse(
            r#"acc.routine @r func(@f) bind("g") gang(dim: 2 : i64) nohost
        func.func private @f()"#,
        )
        .unwrap();
    let [routine] = DirectiveView::all_in(&module)[..] else { panic!() };
    let clauses = routine.clauses();
    assert_eq!((routine.function_name().as_deref(), routine.is_no_host()), (Some("f"), true));
    assert_eq!((clauses.bind.as_deref(), clauses.gang.unwrap().dimension), (Some("g"), Some(2)));

    let builder = acc.module_builder(&module, Location::unknown(&context)).unwrap();
    for name in [
        "acc.parallel",
        "acc.loop",
        "acc.wait",
        "acc.cache",
        "acc.atomic.update",
        "acc.atomic.capture",
    ] {
        let view = DirectiveView::of(builder.op(name).build().unwrap()).unwrap();
        assert!(view.data_clauses().is_empty() && view.private_clauses().is_empty(), "{name}");
        assert_eq!(
            (view.atomic_variable(), view.condition(), view.clauses().gang),
            (None, None, None)
        );
    }
}

#[test]
fn kernels_are_found_with_their_devices() {
    let context = Context::new();
    let acc = set_up(&context);
    let source = "func.func private @acc_kernel_of_my_own()
        func.func @f() {
          acc.serial { acc.yield }
          return
        }";
    let mut module = acc.parse_named(source, "mine.mlir").unwrap();
    let devices = [DeviceTarget::Check, DeviceTarget::OpenCl, DeviceTarget::Nvidia];
    let options = devices.into_iter().fold(DeviceOptions::new(), DeviceOptions::device);
    acc.lower_to_device(&mut module, &options).unwrap();
    let kernels = KernelOp::all_in(&module);
    let launched = Vec::from_iter(
        ops_named(&module, "func.call").into_iter().filter_map(KernelOp::launched_by),
    );
    assert_eq!(
        Vec::from_iter(launched.iter().map(|kernel| kernel.device())),
        [&devices.map(Some)[..], &[None]].concat()
    );
    assert!(kernels.len() == 4 && kernels.iter().all(|kernel| launched.contains(kernel)));
    for kernel in kernels {
        assert_eq!(Op::from(&module).lookup_symbol(&kernel.name()), Some(kernel.op()));
        assert_eq!(kernel.op().location(), Location::new(&context, "mine.mlir", 3, 11));
    }
}
