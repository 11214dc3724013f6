//! Gives a new pointer type a model, and has MLIR's own `acc-implicit-data` pass call it.
//! `docs/own-types.md` walks through this file.
#![forbid(unsafe_code)]

use anyhow::Context as _;
use melior_acc::{
    Acc, Allocation, AllocationRequest, Builder, DynamicType, Effect, Op, OpModel, Parameter,
    PointerLikeModel, Recipe, Result, TypeCategory, Value,
    melior::{
        Context,
        ir::{Location, Module, Type, TypeLike},
        pass::PassManager,
        utility::{parse_pass_pipeline, register_all_passes},
    },
};

const DIALECT: &str = r#"
irdl.dialect @toy {
  irdl.type @cell { %content = irdl.any  irdl.parameters(content: %content) }
  irdl.operation @new { %cell = irdl.base @toy::@cell  irdl.results(cell: %cell) }
  irdl.operation @get {
    %content = irdl.any
    %cell = irdl.parametric @toy::@cell<%content>
    irdl.operands(cell: %cell)
    irdl.results(content: %content)
  }
  irdl.operation @set {
    %content = irdl.any
    %cell = irdl.parametric @toy::@cell<%content>
    irdl.operands(content: %content, cell: %cell)
  }
}"#;

struct CellModel;

impl PointerLikeModel for CellModel {
    fn element_type<'a>(&self, cell: Type<'a>) -> Option<Type<'a>> {
        match DynamicType::of(cell)?.parameters[..] {
            [Parameter::Type(content)] => Some(content),
            _ => None,
        }
    }

    fn category<'a>(
        &self,
        _: Acc<'a>,
        _: Value<'a>,
        content: Option<Type<'a>>,
    ) -> Result<TypeCategory> {
        let is_number = content.is_some_and(|content| content.is_integer() || content.is_float());
        Ok(if is_number { TypeCategory::SCALAR } else { TypeCategory::COMPOSITE })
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

fn main() -> anyhow::Result<()> {
    let context = Context::new();
    let acc = Acc::new(&context)?;
    acc.load_irdl(DIALECT)?;

    let real = Type::float64(&context);
    let cell = acc.dynamic_type("toy", "cell", &[Parameter::Type(real)])?;
    acc.attach_pointer_like(cell, CellModel)?;
    acc.describe_op("toy.new", OpModel::new().effects(&[Effect::AllocateStack(0)]))?;
    acc.describe_op("toy.get", OpModel::new().effects(&[Effect::Read(0)]))?;
    acc.describe_op("toy.set", OpModel::new().effects(&[Effect::Write(1)]))?;

    // A region that reads a scalar, which no clause names.
    let location = Location::unknown(&context);
    let mut module = Module::new(location);
    acc.module_builder(&module, location)?.function("main", &[], |builder, _| {
        let scale = builder.op("toy.new").variable_name(Some("scale")).value(cell)?;
        builder.parallel().build(|builder| builder.op("toy.get").operands(&[scale]).value(real))?;
        Ok(vec![])
    })?;

    register_all_passes();
    let manager = PassManager::new(&context);
    parse_pass_pipeline(manager.as_operation_pass_manager(), "builtin.module(acc-implicit-data)")?;
    manager.run(&mut module)?;

    let recipe = Op::from(&module).descendants().into_iter().find_map(Recipe::of);
    println!("{}", recipe.context("the pass built no recipe")?.op());
    Ok(())
}
