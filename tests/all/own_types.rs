//! Models of types and operations that are defined at run time.

use crate::support::*;
use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
    thread::{self, ThreadId},
};

pub const TOY: &str = "
irdl.dialect @toy {
  irdl.type @cell { %0 = irdl.any  irdl.parameters(content: %0) }
  irdl.type @unmodelled
  irdl.operation @new { %0 = irdl.any  irdl.results(cell: %0) }
  irdl.operation @get { %0 = irdl.any  %1 = irdl.any  irdl.operands(cell: %0)  irdl.results(content: %1) }
  irdl.operation @set { %0 = irdl.any  %1 = irdl.any  irdl.operands(content: %0, cell: %1) }
  irdl.operation @part { %0 = irdl.any  %1 = irdl.any  irdl.operands(whole: %0)  irdl.results(part: %1) }
  irdl.operation @same { %0 = irdl.any  irdl.operands(from: %0)  irdl.results(to: %0) }
  irdl.operation @global
  irdl.operation @address { %0 = irdl.any  irdl.results(cell: %0) }
}";

/// Notes the threads that call it.
#[derive(Default)]
pub struct Cell(pub Arc<Mutex<HashSet<ThreadId>>>);

impl PointerLikeModel for Cell {
    fn element_type<'a>(&self, cell: Type<'a>) -> Option<Type<'a>> {
        self.0.lock().unwrap().insert(thread::current().id());
        if let [Parameter::Type(content)] = DynamicType::of(cell)?.parameters[..] {
            Some(content)
        } else {
            None
        }
    }

    fn category<'a>(
        &self,
        acc: Acc<'a>,
        cell: Value<'a>,
        _: Option<Type<'a>>,
    ) -> Result<TypeCategory> {
        Ok(if acc.views(cell).all(|view| view.is_whole) {
            TypeCategory::SCALAR
        } else {
            TypeCategory::COMPOSITE
        })
    }

    fn allocate<'a>(
        &self,
        builder: &Builder<'a>,
        request: &AllocationRequest<'a>,
    ) -> Result<Allocation<'a>> {
        builder.op("toy.new").value(request.pointer_type).map(Allocation::stack)
    }

    fn load<'a>(
        &self,
        builder: &Builder<'a>,
        cell: Value<'a>,
        content: Type<'a>,
    ) -> Result<Value<'a>> {
        builder.op("toy.get").operands(&[cell]).value(content)
    }

    fn store<'a>(&self, builder: &Builder<'a>, content: Value<'a>, cell: Value<'a>) -> Result<()> {
        builder.op("toy.set").operands(&[content, cell]).build().map(drop)
    }
}

/// Makes a cell a rank-0 memref.
struct ToMemRef;

impl Lowering for ToMemRef {
    fn lower_op<'a>(&self, builder: &Builder<'a>, op: Op<'a>) -> Result<Option<Vec<Value<'a>>>> {
        let cell = |index| {
            builder.reinterpret(op.operand(index).unwrap(), ty(builder.acc(), "memref<i64>"))
        };
        Ok(Some(match op.name() {
            "toy.new" => vec![builder.cell(-1)?],
            "toy.get" => vec![builder.get(cell(0)?)?],
            "toy.set" => builder.set(cell(1)?, op.operand(0).unwrap()).map(|()| vec![])?,
            _ => return Ok(None),
        }))
    }

    fn lower_type<'a>(&self, acc: Acc<'a>, r#type: Type<'a>) -> Result<Option<Type<'a>>> {
        Ok(DynamicType::of(r#type).map(|_| ty(acc, "memref<i64>")))
    }
}

pub fn load_toy(context: &Context) -> (Acc<'_>, Type<'_>) {
    let acc = Acc::new(context).unwrap();
    acc.load_irdl(TOY).unwrap();
    (acc, acc.dynamic_type("toy", "cell", &[Parameter::Type(ty(acc, "i64"))]).unwrap())
}

/// Functions whose regions increase a cell named `x` that no clause names.
pub fn functions(count: usize) -> String {
    let function = |name: String| {
        format!(
            r#"func.func @{name}() {{
              %x = "toy.new"() {{acc.var_name = #acc.var_name<"x">}} : () -> !toy.cell<i64>
              %one = arith.constant 1 : i64
              "toy.set"(%one, %x) : (i64, !toy.cell<i64>) -> ()
              acc.parallel {{
                %old = "toy.get"(%x) : (!toy.cell<i64>) -> i64
                %new = arith.addi %old, %one : i64
                "toy.set"(%new, %x) : (i64, !toy.cell<i64>) -> ()
                func.call @record(%new) : (i64) -> ()
                acc.yield
              }}
              %after = "toy.get"(%x) : (!toy.cell<i64>) -> i64
              func.call @record(%after) : (i64) -> ()
              return
            }}"#
        )
    };
    let names =
        (0..count).map(|index| if index == 0 { "main".into() } else { format!("f{index}") });
    format!("func.func private @record(i64) {}", names.map(function).collect::<String>())
}

#[test]
fn dynamic_types_are_built_and_read_without_text() {
    let context = Context::new();
    let (acc, cell) = load_toy(&context);
    assert_eq!(cell, ty(acc, "!toy.cell<i64>"));
    let unit = melior::ir::Attribute::unit(&context);
    let parameters = [Parameter::List(vec![
        Parameter::Integer(-3),
        Parameter::Text("\"\0é".into()),
        Parameter::Text(String::new()),
        Parameter::Other(unit),
    ])];
    let parts = DynamicType::of(acc.dynamic_type("toy", "cell", &parameters).unwrap()).unwrap();
    assert_eq!(
        (&*parts.dialect, &*parts.name, &parts.parameters[..]),
        ("toy", "cell", &parameters[..])
    );
    assert!(DynamicType::of(ty(acc, "f32")).is_none());
    assert_fails(acc.dynamic_type("toy", "cell", &[]), ErrorKind::InvalidIr, "expected 1");
    assert_fails(acc.dynamic_type("toy", "other", &[]), ErrorKind::NotLoaded, "!toy.other");
}

#[test]
fn the_recipe_that_stock_implicit_data_builds_from_rust_runs() {
    let context = Context::new();
    let (acc, cell) = load_toy(&context);
    acc.attach_pointer_like(cell, Cell::default()).unwrap();
    acc.add_host_lowering(HostStage::After, ToMemRef);
    let mut module = acc.parse(&functions(1)).unwrap();
    run_passes(&context, &mut module, "acc-implicit-data").unwrap();
    assert_eq!(ops_named(&module, "acc.firstprivate.recipe").len(), 1);
    assert_eq!(run(acc, module, HostOptions::new()).values, [2, 1]);
}

/// Nested modules, which a pass manager hands to its worker threads.
pub fn in_parallel(acc: Acc<'_>) -> Module<'_> {
    acc.parse(&format!("module {{ {} }}", functions(2)).repeat(32)).unwrap()
}

#[test]
fn worker_threads_call_the_model() {
    let context = Context::new();
    let (acc, cell) = load_toy(&context);
    let callers = Arc::default();
    acc.attach_pointer_like(cell, Cell(Arc::clone(&callers))).unwrap();
    let mut module = in_parallel(acc);
    run_passes(&context, &mut module, "builtin.module(acc-implicit-data, acc-outline)").unwrap();
    assert_eq!(ops_named(&module, "acc.firstprivate.recipe").len(), 32);
    assert!(callers.lock().unwrap().iter().any(|&caller| caller != thread::current().id()));
}

#[test]
fn a_model_is_attached_once_and_dropped_with_its_context() {
    let (context, shared) = (Context::new(), Arc::default());
    let (acc, cell) = load_toy(&context);
    acc.attach_pointer_like(cell, Cell(Arc::clone(&shared))).unwrap();
    assert_fails(
        acc.attach_pointer_like(ty(acc, "!toy.cell<f32>"), Cell::default()),
        ErrorKind::AlreadyAttached,
        "already",
    );
    assert_fails(
        acc.attach_pointer_like(ty(acc, "memref<*xf32>"), Cell::default()),
        ErrorKind::AlreadyAttached,
        "already",
    );
    assert_fails(acc.load_irdl(TOY), ErrorKind::AlreadyAttached, "already");
    assert!(!acc.is_variable_type(ty(acc, "!toy.unmodelled")));
    assert_eq!(Arc::strong_count(&shared), 2);
    drop(context);
    assert_eq!(Arc::strong_count(&shared), 1);
}

/// Its info is the attribute `tag` of the variable's definition, which each region stores.
struct Tagged;

fn store_tag<'a>(builder: &Builder<'a>, cell: Value<'a>, tag: &Option<i64>) -> Result<()> {
    builder.set(cell, builder.i64(tag.unwrap_or(0))?)
}

impl MappableModel for Tagged {
    type Info = Option<i64>;

    fn variable_info<'a>(&self, _: Acc<'a>, variable: &Variable<'a>) -> Result<Option<i64>> {
        Ok(Op::defining(variable.value).and_then(|op| op.number("tag")))
    }

    fn private_init<'a>(
        &self,
        builder: &Builder<'a>,
        original: Value<'a>,
        _: &Privatization<'a>,
        tag: &Option<i64>,
    ) -> Result<Allocation<'a>> {
        store_tag(builder, original, tag).map(|()| Allocation::heap(original))
    }

    fn private_destroy<'a>(
        &self,
        builder: &Builder<'a>,
        private: Value<'a>,
        _: &Privatization<'a>,
        tag: &Option<i64>,
    ) -> Result<()> {
        store_tag(builder, private, tag)
    }

    fn copy<'a>(
        &self,
        builder: &Builder<'a>,
        source: Value<'a>,
        _: Value<'a>,
        _: &Privatization<'a>,
        tag: &Option<i64>,
    ) -> Result<()> {
        store_tag(builder, source, tag)
    }

    fn combine<'a>(
        &self,
        builder: &Builder<'a>,
        original: Value<'a>,
        _: Value<'a>,
        _: &Privatization<'a>,
        tag: &Option<i64>,
    ) -> Result<()> {
        store_tag(builder, original, tag)
    }
}

#[test]
fn variable_info_reaches_every_region_and_keys_the_recipe() {
    let context = Context::new();
    let (acc, cell) = load_toy(&context);
    acc.attach_pointer_like(cell, Cell::default()).unwrap();
    acc.attach_mappable(cell, Tagged).unwrap();
    let module = acc
        .parse(
            &[17, 17, 18]
                .map(|tag| format!(r#""toy.new"() {{tag = {tag}}} : () -> !toy.cell<i64>"#))
                .join("\n"),
        )
        .unwrap();
    let [first, twin, other] = marked(&module, "tag")[..] else { panic!() };
    let mut recipes = acc.recipes(&module).unwrap();
    for recipe in [recipes.firstprivate(first), recipes.reduction(first, ReductionOperator::Add)] {
        assert_eq!(recipe.unwrap().op().to_string().matches("arith.constant 17").count(), 3);
    }
    assert_eq!(recipes.private(first).unwrap(), recipes.private(twin).unwrap());
    assert_ne!(recipes.private(first).unwrap(), recipes.private(other).unwrap());
}

#[test]
fn an_existing_type_can_be_given_a_model() {
    struct Values;
    impl MappableModel for Values {
        type Info = ();

        fn category<'a>(&self, _: Acc<'a>, _: Value<'a>) -> Result<TypeCategory> {
            Ok(TypeCategory::ARRAY)
        }
    }
    let context = Context::new();
    let acc = set_up(&context);
    let source = "func.func @f(%t: tensor<2xf32>) { %0 = acc.copyin var(%t : tensor<2xf32>) -> tensor<2xf32>  return }";
    assert_fails(acc.parse(source), ErrorKind::InvalidIr, "mappable");
    acc.attach_mappable(ty(acc, "tensor<1xi1>"), Values).unwrap();
    assert_eq!(
        acc.category(ops_named(&acc.parse(source).unwrap(), "acc.copyin")[0].operand(0).unwrap())
            .unwrap(),
        TypeCategory::ARRAY
    );
}

fn described(context: &Context) -> Acc<'_> {
    let (acc, cell) = load_toy(context);
    acc.attach_pointer_like(cell, Cell::default()).unwrap();
    let fold = OpModel::new()
        .view_of(0)
        .effects(&[])
        .fold(|acc, op| Ok(op.operand(0).filter(|&from| acc.carry_attributes(op, from).unwrap())));
    let models = [
        ("toy.get", OpModel::new().effects(&[Effect::Read(0)])),
        ("toy.set", OpModel::new().effects(&[Effect::Write(1)])),
        ("toy.part", OpModel::new().part_of(0).effects(&[])),
        ("math.absi", OpModel::new().rematerialize()),
        ("toy.same", fold),
        ("toy.global", OpModel::new().global("constant")),
        ("toy.address", OpModel::new().address_of("symbol").effects(&[])),
    ];
    models.into_iter().for_each(|(name, model)| acc.describe_op(name, model).unwrap());
    acc
}

#[test]
fn stock_passes_see_effects_folds_and_rematerialization() {
    let context = Context::new();
    let acc = described(&context);
    let source = r#"func.func @f(%v: i64) {
      %x = "toy.new"() : () -> !toy.cell<i64>
      %same = "toy.same"(%x) {acc.kept, accumulate} : (!toy.cell<i64>) -> !toy.cell<i64>
      %part = "toy.part"(%same) : (!toy.cell<i64>) -> !toy.cell<i64>
      %size = math.absi %v : i64
      acc.parallel {
        %unused = "toy.get"(%part) : (!toy.cell<i64>) -> i64
        "toy.set"(%size, %part) : (i64, !toy.cell<i64>) -> ()
        acc.yield
      }
      return
    }"#;
    let mut module = acc.parse(source).unwrap();
    assert_eq!(
        acc.category(ops_named(&module, "toy.part")[0].result(0).unwrap()).unwrap(),
        TypeCategory::COMPOSITE
    );
    run_passes(
        &context,
        &mut module,
        "canonicalize, func.func(offload-livein-value-canonicalization)",
    )
    .unwrap();
    file_check(
        &text(&module),
        "CHECK: \"toy.new\"() {acc.kept} :\nCHECK-NEXT: toy.part\nCHECK-NEXT: acc.parallel\n\
         CHECK-NEXT: math.absi\nCHECK-NEXT: toy.set",
    );
    assert_fails(acc.describe_op("toy.get", OpModel::new()), ErrorKind::AlreadyAttached, "already");
    assert_fails(
        acc.describe_op("memref.load", OpModel::new().effects(&[])),
        ErrorKind::AlreadyAttached,
        "from C++",
    );
}

#[test]
fn a_global_is_known_by_its_symbol_however_often_its_address_is_taken() {
    let context = Context::new();
    let acc = described(&context);
    let source = r#""toy.global"() {sym_name = "g"} : () -> ()
    func.func @f(%v: i64) {
      acc.serial {
        %first = "toy.address"() {symbol = @g} : () -> !toy.cell<i64>
        %second = "toy.address"() {symbol = @g} : () -> !toy.cell<i64>
        "toy.set"(%v, %first) {v} : (i64, !toy.cell<i64>) -> ()
        "toy.set"(%v, %second) {v} : (i64, !toy.cell<i64>) -> ()
        acc.yield
      }
      return
    }"#;
    let mut module = acc.parse(source).unwrap();
    acc.lower_to_host(&mut module, &HostOptions::new()).unwrap();
    file_check(&text(&module), "CHECK: %[[COPY:.*]] = \"toy.new\"\nCHECK-COUNT-2: %[[COPY]]) {v}");

    // The stock pass hoists the address of a global that is not constant.
    for (attribute, parent) in [("", "func.func"), (", constant", "acc.serial")] {
        let mut module =
            acc.parse(&source.replace("\"g\"}", &format!("\"g\"{attribute}}}"))).unwrap();
        run_passes(&context, &mut module, "acc-implicit-declare").unwrap();
        assert_eq!(ops_named(&module, "toy.address")[0].parent().unwrap().name(), parent);
    }
}
