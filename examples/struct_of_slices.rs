//! Gives a struct of two slices a model, so that one data clause copies both. It runs on the `check`
//! device, or on the one that `--device` names. `docs/own-types.md` walks through this file.

#[path = "shared/device.rs"]
mod device;

use melior_acc::{
    Acc, Builder, DeviceOptions, DynamicType, JitOptions, Lowering, Op, OpModel, Result,
    StructModel, Value, Variable,
    directive::DataClause,
    melior::{
        Context,
        ir::{Location, Module, Type, ValueLike, attribute::DenseI64ArrayAttribute},
    },
};
use melior_acc_runtime::Device;

/// `struct Points { x: &mut [f64], y: &mut [f64] }`
const DIALECT: &str = r#"
irdl.dialect @plane {
  irdl.type @points
  irdl.operation @pack {
    %slice = irdl.is memref<?xf64>
    %points = irdl.base @plane::@points
    irdl.operands(x: %slice, y: %slice)
    irdl.results(points: %points)
  }
  irdl.operation @unpack {
    %slice = irdl.is memref<?xf64>
    %points = irdl.base @plane::@points
    irdl.operands(points: %points)
    irdl.results(x: %slice, y: %slice)
  }
}"#;

/// LLVM's form of a `memref<?xf64>`.
const DESCRIPTOR: &str = "!llvm.struct<(ptr, ptr, i64, array<1 x i64>, array<1 x i64>)>";

fn parse_type<'a>(context: &'a Context, text: &str) -> Type<'a> {
    Type::parse(context, text).expect("it is a type")
}

struct Points;

impl StructModel for Points {
    fn fields<'a>(&self, builder: &Builder<'a>, points: Value<'a>) -> Result<Vec<Variable<'a>>> {
        let slice = parse_type(builder.context(), "memref<?xf64>");
        let slices = builder.op("plane.unpack").operands(&[points]).results(&[slice; 2]).build()?;
        Ok(slices
            .results()
            .zip(["x", "y"])
            .map(|(it, name)| Variable::new(it).name(name))
            .collect())
    }

    fn assemble<'a>(
        &self,
        builder: &Builder<'a>,
        points: Type<'a>,
        slices: &[Value<'a>],
    ) -> Result<Value<'a>> {
        builder.op("plane.pack").operands(slices).value(points)
    }
}

/// The struct becomes an array of two descriptors.
struct ToLlvm;

fn pair_type(context: &Context) -> Type<'_> {
    parse_type(context, &format!("!llvm.array<2 x {DESCRIPTOR}>"))
}

impl Lowering for ToLlvm {
    fn lower_op<'a>(&self, builder: &Builder<'a>, op: Op<'a>) -> Result<Option<Vec<Value<'a>>>> {
        let context = builder.context();
        let at = |name, index| {
            builder.op(name).attribute("position", DenseI64ArrayAttribute::new(context, &[index]))
        };
        match op.name() {
            "plane.pack" => {
                let mut pair = builder.op("llvm.mlir.poison").value(pair_type(context))?;
                for (index, slice) in (0..).zip(op.operands()) {
                    let slice = builder.reinterpret(slice, parse_type(context, DESCRIPTOR))?;
                    pair = at("llvm.insertvalue", index)
                        .operands(&[pair, slice])
                        .value(pair.r#type())?;
                }
                Ok(Some(vec![pair]))
            }
            "plane.unpack" => {
                let points = op.operand(0).expect("it is verified");
                let pair = builder.reinterpret(points, pair_type(context))?;
                let slice = |index| {
                    at("llvm.extractvalue", index)
                        .operands(&[pair])
                        .value(parse_type(context, DESCRIPTOR))
                };
                Ok(Some(vec![slice(0)?, slice(1)?]))
            }
            _ => Ok(None),
        }
    }

    fn lower_type<'a>(&self, acc: Acc<'a>, r#type: Type<'a>) -> Result<Option<Type<'a>>> {
        Ok(DynamicType::of(r#type).map(|_| pair_type(acc.context())))
    }
}

/// Turns each point by a right angle, in parallel.
fn build_turn<'a>(builder: &Builder<'a>, points: Value<'a>, count: Value<'a>) -> Result<()> {
    let (first, zero) = (builder.index(0)?, builder.float(Type::float64(builder.context()), 0.0)?);
    let construct = builder.parallel().data(DataClause::Copy, Variable::new(points).name("points"));
    construct.build(|builder| {
        builder.loop_over([first..count]).gang().build(|builder, i| {
            let slices = Points.fields(builder, points)?;
            let (x, y) = (slices[0].value, slices[1].value);
            let (old_x, old_y) = (builder.load(x, i)?, builder.load(y, i)?);
            builder.store(builder.subtract(zero, old_y)?, x, i)?;
            builder.store(old_x, y, i)
        })
    })?;
    Ok(())
}

fn main() -> anyhow::Result<()> {
    run(device::from_arguments()?).map(drop)
}

fn run((target, device_type): device::Choice) -> anyhow::Result<[[f64; 3]; 2]> {
    let context = Context::new();
    let acc = Acc::new(&context)?;
    acc.load_irdl(DIALECT)?;
    let points = acc.dynamic_type("plane", "points", &[])?;
    acc.attach_struct(points, Points)?;
    acc.describe_op("plane.pack", OpModel::new().view_of_operands())?;
    acc.describe_op("plane.unpack", OpModel::new().part_of(0).effects(&[]))?;

    // `turn` is given the struct, and cannot see what it was made of.
    let location = Location::new(&context, "turn", 1, 1);
    let mut module = Module::new(location);
    let top = acc.module_builder(&module, location)?;
    let (slice, index) = (parse_type(&context, "memref<?xf64>"), top.index_type());
    top.function("turn", &[points, index], |builder, given| {
        build_turn(builder, given[0], given[1]).map(|()| vec![])
    })?;
    top.export(top.function("turn_slices", &[slice, slice, index], |builder, given| {
        let points = Points.assemble(builder, points, &given[..2])?;
        builder.call_external("turn", &[points, given[2]], &[]).map(|_| vec![])
    })?)?;

    acc.lower_to_device(&mut module, &DeviceOptions::new().device(target))?;
    acc.apply_lowering(&mut module, &ToLlvm)?;
    let program = acc.compile(&mut module, &JitOptions::new().optimization_level(2))?;
    let device = Device::select(device_type)?;
    device.start_recording();
    let (mut x, mut y) = ([1.0, 2.0, 3.0], [4.0, 5.0, 6.0]);
    // SAFETY: both slices have that many elements.
    unsafe { program.call::<()>("turn_slices", (&mut x, &mut y, 3_usize)) }?;
    println!("On the {device_type} device, x becomes {x:?} and y {y:?}:");
    device.stop_recording().iter().for_each(|event| println!("  {event}"));
    Ok([x, y])
}

#[test]
fn both_slices_go_to_each_device_and_back() {
    ptx_interpreter::load();
    for device in device::DEVICES {
        assert_eq!(run(device).unwrap(), [[-4.0, -5.0, -6.0], [1.0, 2.0, 3.0]]);
    }
}
