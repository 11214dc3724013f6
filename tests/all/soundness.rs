//! Safe code that misbehaves gets an error, and never a crash or a dangling handle.

use crate::{
    own_types::{Cell, functions, in_parallel, load_toy},
    support::*,
};
use melior::{
    ir::{
        BlockLike, OperationRef,
        attribute::DenseI32ArrayAttribute,
        operation::{OperationBuilder, OperationMutLike},
        r#type::TypeId,
    },
    pass::{ExternalPass, PassManager, create_external},
};
use std::{
    cell::RefCell,
    ptr,
    rc::Rc,
    sync::atomic::{AtomicPtr, Ordering},
};

fn refusal<T>() -> Result<T> {
    Err(Error::new(ErrorKind::Other, "mine"))
}

fn before_return<'a>(acc: Acc<'a>, module: &'a Module) -> Builder<'a> {
    acc.builder_before(ops_named(module, "func.return")[0]).unwrap()
}

#[test]
fn a_malformed_operation_reaches_no_accessor() {
    let context = Context::new();
    let acc = set_up(&context);
    let module = module_with(acc, "memref<f32>");
    let builder = before_return(acc, &module);
    let mut cases = vec![
        ("memref.view", "memref<f32>"),
        ("memref.subview", "memref<f32>"),
        ("memref.reinterpret_cast", "memref<f32>"),
        ("memref.collapse_shape", "memref<f32>"),
        ("llvm.getelementptr", "!llvm.ptr"),
    ];
    if cfg!(feature = "flang") {
        cases.extend([("fir.array_coor", "!fir.ref<f32>"), ("hlfir.designate", "!fir.ref<f32>")]);
    }
    for (name, r#type) in cases {
        let value = builder.op(name).value(ty(acc, r#type)).unwrap();
        assert_eq!(acc.views(value).count(), 0, "{name}");
        let error = assert_fails(acc.category(value), ErrorKind::InvalidIr, name);
        assert!(error.location().is_some());
        // The directive follows the variable's views, and its errors look for a name there.
        let _ = builder.parallel().private(value).build(|builder| builder.get(value));
    }
    let table = builder.op("builtin.module").build().unwrap();
    assert_eq!(table.lookup_symbol("f"), None);
    let sizes = DenseI32ArrayAttribute::new(&context, &[i32::MAX, i32::MAX, -1, 1]);
    let op = builder.op("arith.addi").attribute("operandSegmentSizes", sizes).build().unwrap();
    assert!((0..5).all(|group| op.operand_group(group).is_empty()));
}

#[cfg(feature = "flang")]
#[test]
fn a_malformed_operation_reaches_no_native_model() {
    let context = Context::new();
    let acc = set_up(&context);
    let module = module_with(acc, "i32");
    let (builder, r#type) = (before_return(acc, &module), ty(acc, "!fir.ref<f32>"));
    let element = builder.op("fir.array_coor").value(r#type).unwrap();
    let cast = builder.op("fir.convert").operands(&[element]).value(r#type).unwrap();
    let native = acc.pointer_like(r#type).unwrap().native().unwrap();
    let with_region = builder.op("fir.array_coor").regions(1).value(r#type).unwrap();
    for value in [element, cast, with_region] {
        assert_fails(native.category(value), ErrorKind::InvalidArgument, "fir.array_coor");
    }
}

#[test]
fn a_type_without_a_layout_anywhere_inside_has_no_size() {
    let context = Context::new();
    let acc = set_up(&context);
    let layout = DataLayout::at(None);
    for source in [
        "!llvm.struct<(memref<f32>, i32)>",
        "!llvm.array<2 x struct<(i8, array<3 x tuple<i32>>)>>",
        "!llvm.struct<(i32, vector<[4]xf32>)>",
        "!llvm.struct<(i8, i0)>",
        "!llvm.struct<(vector<f32>)>",
        "complex<i0>",
        "!llvm.struct<\"opaque\", opaque>",
        "!llvm.struct<\"endless\", (i32, struct<\"endless\">)>",
        "!llvm.array<4294967296 x array<4294967296 x i8>>",
    ] {
        let r#type = ty(acc, source);
        assert_eq!((layout.size_of(r#type), layout.alignment_of(r#type)), (None, None), "{source}");
    }
    let nest = |depth: usize, copies: usize| {
        (0..depth).fold(ty(acc, "i8"), |inner, _| {
            melior::dialect::llvm::r#type::r#struct(&context, &vec![inner; copies], false)
        })
    };
    assert_eq!(layout.size_of(nest(100_000, 1)), None);
    assert_eq!(layout.size_of(nest(40, 2)), Some(1 << 40));
    assert_eq!(layout.size_of(nest(70, 2)), None);
    assert_eq!(layout.size_of(ty(acc, "!llvm.struct<(i8, array<3 x f64>, ptr)>")), Some(40));
}

#[test]
fn a_malformed_layout_gives_no_size() {
    let context = Context::new();
    let acc = set_up(&context);
    // MLIR verifies the attribute under its usual name alone, but reads it under any.
    let module =
        acc.parse("module attributes {my.layout = #dlti.dl_spec<i32 = \"x\">} {}").unwrap();
    assert_eq!(DataLayout::at(Some(Op::from(&module))).size_of(ty(acc, "i32")), None);
}

type Rewrite = for<'a> fn(&Rewriter<'a>, Op<'a>) -> Result<Option<Vec<Value<'a>>>>;

/// Rewrites the operation that is marked `it`.
struct OnMarked(Rewrite);

impl Lowering for OnMarked {
    fn rewrite_op<'a>(&self, with: &Rewriter<'a>, op: Op<'a>) -> Result<Option<Vec<Value<'a>>>> {
        if op.attribute("it").is_some() { self.0(with, op) } else { Ok(None) }
    }
}

const REGIONS: &str = "func.func @f(%c: i1, %x: i64) -> i64 {
  scf.if %c { %early = arith.constant 3 : i64 }
  %r = scf.execute_region -> i64 no_inline {
    %inner = arith.constant 1 : i64
    %sum = arith.addi %inner, %x : i64
    scf.yield %sum : i64
  } {it}
  %late = arith.muli %r, %r : i64
  return %late : i64
}";

/// The first operation of that name in the function of `op`.
fn sibling<'a>(op: Op<'a>, name: &str) -> Op<'a> {
    op.parent().unwrap().descendants().into_iter().find(|op| op.name() == name).unwrap()
}

fn result_of<'a>(op: Op<'a>, name: &str) -> Value<'a> {
    sibling(op, name).result(0).unwrap()
}

#[test]
fn a_lowering_cannot_leave_a_use_of_what_is_freed() {
    let context = Context::new();
    let acc = set_up(&context);
    let faults: [(Rewrite, ErrorKind, &str); 9] = [
        (|_, op| Ok(Some(vec![result_of(op, "arith.addi")])), ErrorKind::Model, "not in scope"),
        (|_, op| Ok(Some(vec![result_of(op, "arith.constant")])), ErrorKind::Model, "not in scope"),
        (|_, op| Ok(Some(vec![result_of(op, "arith.muli")])), ErrorKind::InvalidIr, "dominate"),
        (
            |with, op| Ok(Some(vec![with.add(result_of(op, "arith.addi"), with.i64(2)?)?])),
            ErrorKind::Model,
            "still used",
        ),
        (
            |with, op| {
                with.set_operand(sibling(op, "func.return"), 0, result_of(op, "arith.addi"))?;
                Ok(Some(vec![with.i64(2)?]))
            },
            ErrorKind::Model,
            "still used",
        ),
        (
            |with, _| {
                let mut kept = Vec::new();
                let _ =
                    with.verified::<()>(|| with.i64(2).map(|two| kept.push(two)).and(refusal()));
                Ok(Some(kept))
            },
            ErrorKind::InvalidArgument,
            "undone",
        ),
        (
            |with, op| {
                let change = || with.set_operand(sibling(op, "arith.muli"), 0, with.i64(2)?);
                let _ = with.verified::<()>(|| change().and(refusal()));
                Ok(None)
            },
            ErrorKind::Model,
            "changed in place",
        ),
        (
            |with, op| {
                let module = op.parent().unwrap().parent().unwrap();
                with.remove_attribute(module, "sym_name").map(|()| None)
            },
            ErrorKind::InvalidArgument,
            "not inside the module",
        ),
        (
            |with, op| {
                let sizes = DenseI32ArrayAttribute::new(with.context(), &[7]);
                with.set_attribute(op, "operandSegmentSizes", sizes)?;
                with.set_operand_group(op, 0, &[]).map(|()| None)
            },
            ErrorKind::InvalidArgument,
            "no operand group",
        ),
    ];
    let mut module = acc.parse(REGIONS).unwrap();
    let before = text(&module);
    for (rewrite, kind, words) in faults {
        let error = assert_fails(acc.apply_lowering(&mut module, &OnMarked(rewrite)), kind, words);
        assert!(error.location().is_some());
        assert_eq!(text(&module), before);
    }
}

#[test]
fn operations_that_go_with_a_replaced_one_are_not_lowered_later() {
    let context = Context::new();
    let acc = set_up(&context);
    let source = "func.func @f(%c: i1) {
      scf.if %c { } else { %gone = arith.constant {it} 3 : i64 }
      scf.if %c { } {it}
      return
    }";
    let mut module = acc.parse(source).unwrap();
    let rewrite: Rewrite = |with, op| {
        with.move_region(sibling(op, "scf.if"), 1, op, 1)?;
        Ok(Some(vec![]))
    };
    acc.apply_lowering(&mut module, &OnMarked(rewrite)).unwrap();
    assert_eq!(ops_named(&module, "scf.if").len(), 1);
    assert_eq!(ops_named(&module, "arith.constant"), []);
}

#[test]
fn a_language_s_step_is_verified_before_the_next_runs() {
    let context = Context::new();
    let acc = set_up(&context);
    let rewrite: Rewrite = |with, _| with.op("acc.parallel").build().map(|_| None);
    acc.add_host_lowering(HostStage::Before, OnMarked(rewrite));
    let mut module = acc.parse(REGIONS).unwrap();
    let before = text(&module);
    let lowered = acc.lower_to_host(&mut module, &HostOptions::new());
    assert_fails(lowered, ErrorKind::InvalidIr, "acc.parallel");
    assert_eq!(text(&module), before);
}

#[test]
fn a_lowered_type_is_of_the_same_context() {
    struct ToForeign;
    // The other context must live for good, which is no leak while this points to it.
    static KEPT: AtomicPtr<Context> = AtomicPtr::new(ptr::null_mut());
    impl Lowering for ToForeign {
        fn lower_type<'a>(&self, _: Acc<'a>, r#type: Type<'a>) -> Result<Option<Type<'a>>> {
            Ok(r#type.is_index().then(|| {
                let other = Box::leak(Box::default());
                KEPT.store(other, Ordering::Relaxed);
                Type::index(other)
            }))
        }
    }
    let context = Context::new();
    let acc = set_up(&context);
    let mut module = module_with(acc, "index");
    assert_fails(acc.apply_lowering(&mut module, &ToForeign), ErrorKind::WrongContext, "type");
}

#[test]
fn a_fold_gives_a_value_that_is_defined_ahead_of_it() {
    for name in ["arith.addi", "arith.muli"] {
        let context = Context::new();
        let acc = set_up(&context);
        let fold = OpModel::new().fold(move |_, op| Ok(Some(result_of(op, name))));
        acc.describe_op("scf.execute_region", fold).unwrap();
        let mut module = acc.parse(REGIONS).unwrap();
        let messages = run_passes(&context, &mut module, "canonicalize").unwrap_err();
        assert!(messages.contains("not in scope"), "{messages}");
        assert_eq!(ops_named(&module, "scf.execute_region").len(), 1);
    }
}

type Allocate = for<'a> fn(&Builder<'a>, Type<'a>) -> Result<Value<'a>>;

/// Builds whatever its function does.
struct Careless(Allocate);

impl PointerLikeModel for Careless {
    fn element_type<'a>(&self, cell: Type<'a>) -> Option<Type<'a>> {
        Cell::default().element_type(cell)
    }

    fn category<'a>(&self, _: Acc<'a>, _: Value<'a>, _: Option<Type<'a>>) -> Result<TypeCategory> {
        Ok(TypeCategory::SCALAR)
    }

    fn allocate<'a>(
        &self,
        builder: &Builder<'a>,
        request: &AllocationRequest<'a>,
    ) -> Result<Allocation<'a>> {
        self.0(builder, request.pointer_type).map(Allocation::stack)
    }
}

fn new_cell<'a>(builder: &Builder<'a>, cell: Type<'a>) -> Result<Value<'a>> {
    builder.op("builtin.unrealized_conversion_cast").value(cell)
}

#[test]
fn what_a_model_builds_is_verified() {
    let faults: [(Allocate, ErrorKind, &str); 4] = [
        (|builder, cell| builder.op("memref.view").value(cell), ErrorKind::Model, "memref.view"),
        (
            |builder, cell| {
                let (zero, mut kept) = (builder.index(0)?, None);
                builder.for_range(zero, zero, |inside, _| {
                    new_cell(inside, cell).map(|new| kept = Some(new))
                })?;
                Ok(kept.unwrap())
            },
            ErrorKind::Model,
            "not in scope",
        ),
        (
            |builder, cell| {
                let mut kept = None;
                let _ = builder.verified::<()>(|| {
                    kept = Some(new_cell(builder, cell)?);
                    refusal()
                });
                Ok(kept.unwrap())
            },
            ErrorKind::InvalidArgument,
            "undone",
        ),
        (
            |builder, cell| {
                let own = builder.parent().unwrap().descendants();
                let later = builder.acc().builder_before(own[own.len() - 1])?;
                new_cell(&later, cell)
            },
            ErrorKind::Model,
            "not in scope",
        ),
    ];
    for (allocate, kind, words) in faults {
        let context = Context::new();
        let (acc, cell) = load_toy(&context);
        acc.attach_pointer_like(cell, Careless(allocate)).unwrap();
        let module = module_with(acc, "i32");
        let builder = acc.builder_before(ops_named(&module, "func.call")[0]).unwrap();
        let allocated =
            acc.pointer_like(cell).unwrap().allocate(&builder, &AllocationRequest::new(cell));
        assert_fails(allocated, kind, words);
        acc.parse(&text(&module)).unwrap();
    }
}

#[test]
fn a_builder_notices_that_melior_moved_its_place() {
    let context = Context::new();
    let acc = set_up(&context);
    let module = acc.parse("func.func @f() { return }\nfunc.func @g() { return }").unwrap();
    let (builder, other) = (before_return(acc, &module), ops_named(&module, "func.return")[1]);
    builder.block().first_operation_mut().unwrap().move_before(other.into());
    assert_fails(builder.index(0), ErrorKind::InvalidArgument, "was moved");
    assert_eq!(ops_named(&module, "arith.constant"), []);
}

#[test]
fn what_uses_a_value_of_a_failed_build_is_undone_with_it() {
    let context = Context::new();
    let acc = set_up(&context);
    let module = module_with(acc, "i32");
    let elsewhere = acc.builder_before(ops_named(&module, "func.call")[0]).unwrap();
    let (builder, before) = (before_return(acc, &module), text(&module));
    let failed = builder.parallel().build::<()>(|inside| {
        let two = inside.index(2)?;
        inside.for_range(two, two, |_, index| {
            elsewhere.add(elsewhere.add(two, index)?, index).map(drop)
        })?;
        refusal()
    });
    assert_fails(failed, ErrorKind::Other, "mine");
    assert_eq!(text(&module), before);
}

#[test]
fn handles_that_escape_a_failed_build_stay_readable_and_are_refused() {
    let context = Context::new();
    let acc = set_up(&context);
    let module = module_with(acc, "memref<i64>");
    let (builder, variable) = (before_return(acc, &module), marked(&module, "v")[0]);
    let (before, mut kept) = (text(&module), None);
    let failed = builder.parallel().build::<()>(|inside| {
        let cell = inside.cell(1)?;
        let beside = acc.builder_before(inside.parent().unwrap())?;
        let recipe = acc.recipes(&module)?.private(cell)?;
        let loose = OperationBuilder::new("memref.dealloc", inside.location());
        let loose = loose.add_operands(&[cell]).build()?;
        kept = Some((cell, inside.get(variable)?, [*inside, beside], recipe, loose));
        refusal()
    });
    assert_fails(failed, ErrorKind::Other, "mine");
    let (cell, loaded, builders, recipe, loose) = kept.unwrap();

    let load = Op::defining(loaded).unwrap();
    assert!(load.to_string().contains("memref.load") && recipe.name().starts_with("acc_private"));
    assert_eq!(
        load.operands().map(|operand| operand.r#type()).collect::<Vec<_>>(),
        [cell.r#type()]
    );
    for refused in [
        builder.get(cell).map(drop),
        builder.add(loaded, loaded).map(drop),
        builder.insert(loose).map(drop),
        builder.inline_region(recipe.op(), 0, &[variable]).map(drop),
        builder.parallel().with_recipe(variable, recipe).build(|_| Ok(())).map(drop),
        builders[0].index(0).map(drop),
        builders[1].index(0).map(drop),
        builders[1].serial().build(|_| Ok(())).map(drop),
        acc.builder_before(load).map(drop),
        acc.category(cell).map(drop),
        acc.recipes(&module).unwrap().private(cell).map(drop),
    ] {
        assert_fails(refused, ErrorKind::InvalidArgument, "undone");
    }
    assert_eq!(text(&module), before);
}

#[test]
fn nothing_is_attached_or_loaded_during_a_foreign_pass() {
    #[repr(align(8))]
    struct Identity;
    static IDENTITY: Identity = Identity;

    // melior never frees a pass that captures anything.
    thread_local!(static CONTEXT: RefCell<Option<Rc<Context>>> = const { RefCell::new(None) });
    thread_local!(static RESULTS: RefCell<Vec<Result<()>>> = const { RefCell::new(Vec::new()) });

    let context = Rc::new(Context::new());
    let (acc, cell) = load_toy(&context);
    CONTEXT.set(Some(context.clone()));
    let meddle = |_: OperationRef, _: ExternalPass| {
        let context = CONTEXT.take().unwrap();
        let acc = Acc::new(&context).unwrap();
        RESULTS.set(vec![
            acc.attach_pointer_like(ty(acc, "!toy.cell<i64>"), Cell::default()),
            acc.describe_op("toy.same", OpModel::new()),
            acc.load_irdl("irdl.dialect @late {}"),
        ]);
    };
    let manager = PassManager::new(&context);
    manager.add_pass(create_external(meddle, TypeId::create(&IDENTITY), "meddle", "", "", "", &[]));
    manager.run(&mut acc.parse(&functions(1)).unwrap()).unwrap();
    let results = RESULTS.take();
    assert_eq!(results.len(), 3);
    for result in results {
        assert_fails(result, ErrorKind::InvalidArgument, "inside a model or a pass");
    }
    acc.attach_pointer_like(cell, Cell::default()).unwrap();
}

#[test]
fn a_model_on_a_worker_thread_parses_loaded_dialects_only() {
    let context = Context::new();
    let (acc, cell) = load_toy(&context);
    let allocate: Allocate = |builder, cell| {
        builder.acc().parse("func.func private @f(!llvm.ptr)")?;
        builder.acc().parse("func.func private @f(!async.token)").and(new_cell(builder, cell))
    };
    acc.attach_pointer_like(cell, Careless(allocate)).unwrap();
    let mut module = in_parallel(acc);
    let messages = run_passes(&context, &mut module, "builtin.module(acc-lower-to-host)");
    let messages = messages.unwrap_err();
    assert!(messages.contains("the dialect \"async\" cannot be loaded"), "{messages}");
}
