//! What users get wrong gives a typed error or the right result, and changes nothing.

use crate::support::*;
use ErrorKind::*;
use ReductionOperator::Add;
use melior::ir::{Block, BlockLike, operation::OperationBuilder};

const SOURCE: &str = "func.func @f(%n: index) {
  %array = memref.alloca() {v} : memref<4x4xi64>
  %scalar = memref.alloca() {v} : memref<i64>
  %number = arith.constant {v} 1 : i64
  %bounds = acc.bounds extent(%n : index) {v}
  acc.serial { acc.yield }
  return
}";

type Step = fn(Acc, &mut Module) -> Result<()>;

const STEPS: [Step; 5] = [
    |acc, module| acc.create_recipes(module, &RecipeOptions::new()),
    |acc, module| acc.outline(module, &OutlineOptions::new()).map(drop),
    |acc, module| acc.lower_to_host(module, &HostOptions::new().threads(true)),
    |acc, module| acc.lower_to_llvm(module),
    |acc, module| acc.jit(module, 0).map(drop),
];

fn end_of<'a>(acc: Acc<'a>, module: &'a Module) -> Builder<'a> {
    acc.builder_before(ops_named(module, "func.return")[0]).unwrap()
}

fn variables<'a>(module: &'a Module) -> [Value<'a>; 4] {
    marked(module, "v").try_into().unwrap()
}

#[track_caller]
fn assert_all_fail<const N: usize>(results: [Result<()>; N], kinds: &[ErrorKind]) {
    for (number, result) in results.into_iter().enumerate() {
        assert!(
            result.as_ref().is_err_and(|error| kinds.contains(&error.kind())),
            "{number}: {result:?}"
        );
    }
}

/// Every call that takes a variable, given this one.
fn calls_with<'a>(acc: Acc<'a>, module: &'a Module, variable: &Variable<'a>) -> [Result<()>; 9] {
    let (builder, mut recipes) = (end_of(acc, module), acc.recipes(module).unwrap());
    let model = acc.mappable(variable.value.r#type());
    let variable = || variable.clone();
    [
        recipes.private(variable()).map(drop),
        recipes.firstprivate(variable()).map(drop),
        recipes.reduction(variable(), Add).map(drop),
        model.clone().and_then(|model| model.size_in_bytes(variable())).map(drop),
        model.and_then(|model| {
            model
                .private_init(&builder, variable().value, &model.privatization(variable())?)
                .map(drop)
        }),
        builder.parallel().private(variable()).build(|_| Ok(())).map(drop),
        builder.serial().reduction(variable(), Add).build(|_| Ok(())).map(drop),
        builder.parallel().data(DataClause::Copy, variable()).build(|_| Ok(())).map(drop),
        builder.enter_data().data(DataClause::Create, variable()).build().map(drop),
    ]
}

#[test]
fn a_handle_from_another_context_is_refused() {
    let (context, other_context) = (Context::new(), Context::new());
    let (acc, other) = (set_up(&context), set_up(&other_context));
    let (module, mut foreign) = (acc.parse(SOURCE).unwrap(), other.parse(SOURCE).unwrap());
    let before = text(&module);
    assert_all_fail(STEPS.map(|step| step(acc, &mut foreign)), &[WrongContext]);

    let recipe = other.recipes(&foreign).unwrap().firstprivate(variables(&foreign)[1]).unwrap();
    let ([array, scalar, number, _], [their_array, their_scalar, their_number, their_bounds]) =
        (variables(&module), variables(&foreign));
    let (builder, their_builder) = (end_of(acc, &module), end_of(other, &foreign));
    let (their_type, their_op) = (their_number.r#type(), ops_named(&foreign, "acc.serial")[0]);
    let (pointer, model) =
        (acc.pointer_like(scalar.r#type()).unwrap(), acc.mappable(scalar.r#type()).unwrap());
    let request = model.privatization(scalar).unwrap();
    let (mut filled, mut sectioned) = (request.clone(), request.clone());
    (filled.fill, sectioned.bounds) = (Some(their_number), vec![their_bounds]);
    let their_request = other.mappable(their_scalar.r#type()).unwrap().privatization(their_scalar);
    for variable in [
        Variable::new(their_array),
        Variable::new(array).bounds(&[their_bounds; 2]),
        Variable::new(array).pointee(their_type),
    ] {
        assert_all_fail(calls_with(acc, &module, &variable), &[WrongContext]);
    }
    let done = |_: &Builder| Ok(());
    let calls = [
        acc.category(their_array).map(drop),
        acc.recipes(&foreign).map(drop),
        acc.recipes(&module).unwrap().private_from_firstprivate(recipe).map(drop),
        acc.live_ins(their_op).map(drop),
        acc.builder_before(their_op).map(drop),
        acc.module_builder(&foreign, builder.location()).map(drop),
        acc.carry_attributes(their_op, scalar).map(drop),
        acc.dynamic_type("a", "b", &[Parameter::List(vec![Parameter::Type(their_type)])]).map(drop),
        acc.set_kernel_passing(their_type, KernelPassing::Dropped),
        pointer.category(their_scalar).map(drop),
        pointer.load(&their_builder, scalar).map(drop),
        pointer.store(&builder, their_number, scalar),
        pointer.copy(&builder, their_scalar, scalar),
        pointer.free(&builder, scalar, their_scalar),
        pointer.allocate(&builder, &AllocationRequest::like(their_scalar)).map(drop),
        model.bounds(&their_builder, scalar).map(drop),
        model.copy(&builder, scalar, their_scalar, &request),
        model.private_init(&builder, scalar, &filled).map(drop),
        model.private_init(&builder, scalar, &sectioned).map(drop),
        model.private_destroy(&builder, scalar, &their_request.unwrap()),
        builder.at(their_builder.location()).map(drop),
        builder.integer(their_type, 1).map(drop),
        builder.float(Type::float32(&other_context), 1.0).map(drop),
        builder.add(their_number, number).map(drop),
        builder.index_cast(their_number, builder.index_type()).map(drop),
        builder.reinterpret(their_number, number.r#type()).map(drop),
        builder.op("arith.constant").type_attribute("value", their_type).build().map(drop),
        builder.add_block(their_op, 0, &[]).map(drop),
        builder.inline_region(their_op, 0, &[]).map(drop),
        builder.call_external("g", &[their_number], &[]).map(drop),
        builder.function("g", &[their_type], |_, _| Ok(vec![])).map(drop),
        builder.function("g", &[], |_, _| Ok(vec![their_number])).map(drop),
        builder.if_then(their_number, done),
        builder.bounds(Bounds::counted(their_number, their_number)).map(drop),
        builder.atomic_write(scalar, their_number).map(drop),
        builder.parallel().num_gangs(their_number).build(done).map(drop),
        builder.parallel().with_recipe(scalar, recipe).build(done).map(drop),
        builder.parallel().private(scalar).recipes_in(&foreign).build(done).map(drop),
        builder.loop_over([number..their_number]).build(|_, _| Ok(())).map(drop),
        Reduction::from(Add).identity(&builder, their_type).map(drop),
        Reduction::from(Add).combine(&builder, number, their_number).map(drop),
    ];
    assert_all_fail(calls, &[WrongContext, InvalidArgument]);
    assert_eq!(text(&module), before);
}

#[test]
fn a_type_with_no_model_and_wrong_bounds_are_refused() {
    let context = Context::new();
    let acc = set_up(&context);
    let module = acc.parse(SOURCE).unwrap();
    let [array, scalar, number, bounds] = variables(&module);
    let outside = end_of(acc, &module).between(2, 4).unwrap();
    let before = text(&module);
    assert_all_fail(calls_with(acc, &module, &number.into()), &[NoModel]);
    for variable in [
        Variable::new(array).bounds(&[bounds]),
        Variable::new(array).bounds(&[bounds; 3]),
        Variable::new(scalar).bounds(&[bounds]),
        Variable::new(array).bounds(&[number; 2]),
        Variable::new(array).bounds(&[bounds, outside]),
    ] {
        assert_all_fail(calls_with(acc, &module, &variable), &[InvalidArgument]);
    }
    assert_eq!(text(&module), before);
}

#[test]
fn a_size_that_overflows_is_refused() {
    let context = Context::new();
    let acc = set_up(&context);
    let mut types = vec![
        "memref<4294967296x4294967296xf64>",
        "memref<?x4294967296x4294967296xi8>",
        "memref<4xf32, strided<[4611686018427387904]>>",
        "memref<4xf32, strided<[1], offset: 9223372036854775807>>",
    ];
    if cfg!(feature = "firlike") {
        types.push("!firlike.ref<!firlike.array<f64, [4294967296, 4294967296]>>");
    }
    for r#type in types {
        let module = module_with(acc, r#type);
        let before = text(&module);
        let recipe = acc.recipes(&module).unwrap().private(marked(&module, "v")[0]);
        assert_fails(recipe, LimitExceeded, "overflows");
        assert_eq!(text(&module), before);
    }
}

#[test]
fn what_is_not_loaded_is_refused() {
    let context = Context::new();
    let acc = Acc::new(&context).unwrap();
    let module = acc.parse(SOURCE).unwrap();
    let (builder, before) = (end_of(acc, &module), text(&module));
    let calls = [
        builder.op("spirv.Return").build().map(drop),
        builder.op("acc.nothing").build().map(drop),
        builder.op("").build().map(drop),
        acc.describe_op("firlike.load", OpModel::new()),
        acc.dynamic_type("firlike", "field", &[]).map(drop),
        acc.dynamic_type("acc", "field", &[]).map(drop),
    ];
    assert_all_fail(calls, &[NotLoaded]);
    #[cfg(feature = "firlike")]
    assert_fails(firlike::Ops::new(&builder).field_index("a"), NotLoaded, "firlike");
    assert_fails(acc.load_irdl("irdl.dialect @acc {}"), AlreadyAttached, "already loaded");
    assert_fails(acc.load_irdl("irdl.dialect"), InvalidIr, "cannot parse");
    assert_eq!(text(&module), before);
}

#[test]
fn detached_operations_and_blocks_are_refused_or_work() {
    let context = Context::new();
    let acc = set_up(&context);
    let location = Location::unknown(&context);
    let module = Module::new(location);
    let (r#type, block) = (ty(acc, "memref<i64>"), Block::new(&[]));
    let detached = OperationBuilder::new("memref.alloca", location).add_results(&[r#type]);
    let detached = detached.build().unwrap();
    let variable: Value =
        melior::ir::operation::OperationLike::result(&detached, 0).unwrap().into();
    let op = Op::defining(variable).unwrap();
    assert_fails(acc.builder_before(op), InvalidArgument, "not in a block");
    assert_eq!(acc.category(variable).unwrap(), TypeCategory::SCALAR);
    assert_eq!(acc.mappable(r#type).unwrap().size_in_bytes(variable).unwrap(), Some(8));
    assert!(acc.live_ins(op).unwrap().arguments.is_empty() && op.lookup_symbol("f").is_none());

    let builder = acc.builder(&block, location).unwrap();
    let cell = builder.cell(1).unwrap();
    assert_fails(builder.call_external("g", &[], &[]), InvalidArgument, "in a module");
    assert_fails(builder.serial().private(cell).build(|_| Ok(())), InvalidArgument, "recipes_in");
    builder.serial().private(cell).recipes_in(&module).build(|_| Ok(())).unwrap();
    assert_eq!(ops_named(&module, "acc.private.recipe").len(), 1);
    assert!(block.first_operation().is_some());
}

#[test]
fn a_module_that_does_not_verify_is_refused() {
    let context = Context::new();
    let acc = set_up(&context);
    for name in ["acc.parallel", "acc.private", "acc.loop", "acc.bounds", "acc.atomic.update"] {
        let mut module = program(acc, |builder| builder.op(name).build().map(drop));
        let before = Op::from(&module).descendants().len();
        for step in STEPS {
            let error = assert_fails(step(acc, &mut module), InvalidIr, "does not verify");
            assert!(!error.diagnostics().is_empty() && error.location().is_some());
        }
        assert_eq!(Op::from(&module).descendants().len(), before);
    }
}

#[test]
fn any_text_can_be_a_name() {
    let context = Context::new();
    let acc = set_up(&context);
    for name in ["a\"} : () -> (), \\", "a\0b", "größe 名", "", "\n"] {
        let location = Location::unknown(&context);
        let mut module = Module::new(location);
        let builder = acc.module_builder(&module, location).unwrap();
        let function = builder.function(&format!("f{name}"), &[], |builder, _| {
            let cell = builder.cell(5)?;
            let construct = builder.serial().firstprivate(Variable::new(cell).name(name));
            construct.build(|builder| builder.record(builder.get(cell)?)).map(|_| vec![])
        });
        function.unwrap();
        let main = builder.function("main", &[], |builder, _| {
            builder.op("func.call").symbol("callee", &format!("f{name}")).build().map(|_| vec![])
        });
        main.unwrap();
        let kernel = acc.outline(&mut module, &OutlineOptions::new()).unwrap().remove(0);
        assert_eq!(kernel.name, format!("acc_kernel_f{name}_0"));
        assert_eq!(kernel.arguments[0].name.as_deref().unwrap_or_default(), name);
        let module = acc.parse(&text(&module)).unwrap();
        if !name.contains('\0') {
            assert_eq!(run(acc, module, HostOptions::new()).values, [5]);
        }
    }
    assert_fails(acc.parse("\0"), InvalidArgument, "NUL");
}

#[test]
fn a_symbol_that_is_taken_is_left_alone() {
    let context = Context::new();
    let acc = set_up(&context);
    let taken = "func.func private @acc_private_memref_i64()
                 func.func private @acc_kernel_f_0()
                 func.func private @omp_get_num_threads(f32)";
    let mut module = acc.parse(&format!("{taken}\n{SOURCE}")).unwrap();
    let top = acc.module_builder(&module, Location::unknown(&context)).unwrap();
    assert_fails(top.function("f", &[], |_, _| Ok(vec![])), InvalidArgument, "already defined");
    let recipe = acc.recipes(&module).unwrap().private(variables(&module)[1]).unwrap();
    assert_eq!(recipe.name(), "acc_private_memref_i64_1");
    let (builder, number) = (end_of(acc, &module), variables(&module)[2]);
    builder
        .parallel()
        .build(|builder| builder.loop_over([number..number]).build(|_, _| Ok(())).map(drop))
        .unwrap();
    let kernels = acc.outline(&mut module, &OutlineOptions::new()).unwrap();
    assert_eq!(kernels[0].name, "acc_kernel_f_1");

    let before = text(&module);
    let lowered = acc.lower_to_host(&mut module, &HostOptions::new().threads(true));
    assert_fails(lowered, Unsupported, "omp_get_num_threads");
    assert_eq!(text(&module), before);
}

#[test]
fn a_recipe_that_was_undone_with_its_directive_is_made_again() {
    let context = Context::new();
    let acc = set_up(&context);
    let module = acc.parse(SOURCE).unwrap();
    let (before, scalar, mut recipes) =
        (text(&module), variables(&module)[1], acc.recipes(&module).unwrap());
    let failed = end_of(acc, &module)
        .serial()
        .build::<()>(|_| recipes.private(scalar).and(Err(Error::unsupported("no"))));
    assert_fails(failed, Unsupported, "no");
    assert_eq!(text(&module), before);
    let recipe = recipes.private(scalar).unwrap();
    assert_eq!(ops_named(&module, "acc.private.recipe"), [recipe.op()]);
}

#[test]
fn mistakes_that_mlir_s_verifier_lets_pass_are_refused() {
    let context = Context::new();
    let acc = set_up(&context);
    let recipe = "acc.private.recipe @own : memref<i64> init { ^bb0(%x: memref<i64>): acc.yield %x : memref<i64> }";
    let clause = |name: &str| {
        format!(
            "%p = acc.firstprivate varPtr(%s : memref<i64>) {name} -> memref<i64>
             acc.serial firstprivate(%p : memref<i64>) {{ acc.yield }}"
        )
    };
    let function = |body: &str| {
        format!(
            "{recipe} func.func @f(%s: memref<i64>, %a: memref<4xi64>, %v: i64) {{ {body}\nreturn }}"
        )
    };
    let cycle = "%a = acc.copyin varPtr(%b : memref<i64>) -> memref<i64>
                 %b = acc.copyin varPtr(%a : memref<i64>) -> memref<i64>
                 acc.parallel dataOperands(%a : memref<i64>) { acc.yield }";
    for (source, kind, words) in [
        (function(&clause("recipe(@own)")), InvalidArgument, "no firstprivate recipe named"),
        (function(&clause("recipe(@missing)")), InvalidArgument, "no firstprivate recipe named"),
        (
            function(&(clause("") + "memref.store %v, %p[] : memref<i64>")),
            Unsupported,
            "outside the region",
        ),
        (function("acc.atomic.write %a = %v : memref<4xi64>, i64"), Unsupported, "it is an array"),
        (cycle.into(), InvalidArgument, "its own result"),
    ] {
        for threads in [false, true] {
            let mut module = acc.parse(&source).unwrap();
            let before = text(&module);
            let lowered = acc.lower_to_host(&mut module, &HostOptions::new().threads(threads));
            assert!(assert_fails(lowered, kind, words).location().is_some());
            assert_eq!(text(&module), before);
        }
    }
}
