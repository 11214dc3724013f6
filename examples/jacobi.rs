//! Builds a Jacobi sweep with a private scratch row and a max reduction, shows what becomes of
//! it, runs it on the host and on the `check` device, and checks the results against plain Rust.

use anyhow::ensure;
use melior_acc::{
    Acc, Builder, DeviceOptions, DeviceTarget, JitOptions, Op, OutlineOptions, Recipe,
    ReductionOperator, Result, Value, Variable,
    directive::DataClause,
    melior::{
        Context,
        ir::{Location, Module, Type, r#type::MemRefType},
    },
};
use melior_acc_runtime::{Device, DeviceType};

const SIZE: usize = 32;
const SWEEPS: usize = 50;

type Grid = [[f64; SIZE]; SIZE];

fn main() -> anyhow::Result<()> {
    let context = Context::new();
    let acc = Acc::new(&context)?;
    let location = Location::new(&context, "jacobi", 1, 1);
    let mut module = Module::new(location);

    println!("== Categories");
    let grid = array(&context, &[SIZE; 2]);
    let builder = acc.module_builder(&module, location)?;
    let sweep = builder.function("sweep", &[grid, grid], |builder, grids| {
        build_sweep(builder, grids[0], grids[1])
    })?;
    builder.export(sweep)?;

    println!("\n== Recipes");
    for recipe in Op::from(&module).descendants().into_iter().filter_map(Recipe::of) {
        println!("{}", recipe.op());
    }

    println!("\n== Outlined");
    for kernel in acc.outline(&mut module, &OutlineOptions::new())? {
        let names: Vec<&str> =
            kernel.arguments.iter().filter_map(|argument| argument.name.as_deref()).collect();
        println!("// takes {}; rebuilds {} operations", names.join(", "), kernel.rebuilt.len());
        Op::from(&module).lookup_symbol(&kernel.name).inspect(|function| println!("{function}"));
    }

    acc.lower_to_device(&mut module, &DeviceOptions::new().device(DeviceTarget::Check))?;
    let program = acc.compile(&mut module, &JitOptions::new().optimization_level(2))?;
    for device_type in [DeviceType::Host, DeviceType::Check] {
        println!("\n== Run on {device_type}");
        let device = Device::select(device_type)?;
        device.start_recording();
        // SAFETY: `sweep` stays inside its grids, and writes only the second.
        let (grid, change) = relax(|old, new| unsafe { program.call("sweep", (old, new)) })?;
        ensure!(
            (grid, change) == relax(|old, new| Ok(sweep_in_rust(old, new)))?,
            "the JIT and Rust disagree"
        );
        println!(
            "After {SWEEPS} sweeps the largest change is {change:.6}, and the grid equals plain Rust's."
        );
        let events = device.stop_recording();
        events.iter().take(events.len() / SWEEPS).for_each(|event| println!("Each sweep: {event}"));
    }
    Ok(())
}

fn array<'a>(context: &'a Context, shape: &[usize]) -> Type<'a> {
    let shape: Vec<i64> = shape.iter().map(|&size| size as i64).collect();
    MemRefType::new(Type::float64(context), &shape, None, None).into()
}

/// Averages the neighbours of each inner cell of `old` into `new`. Returns the largest change.
fn build_sweep<'a>(
    builder: &Builder<'a>,
    old: Value<'a>,
    new: Value<'a>,
) -> Result<Vec<Value<'a>>> {
    let real = Type::float64(builder.context());
    let row = builder.alloca(array(builder.context(), &[SIZE]), &[])?;
    let change = builder.alloca(array(builder.context(), &[]), &[])?;
    for (name, variable) in [("old", old), ("new", new), ("row", row), ("change", change)] {
        println!("{name}: {}", builder.acc().category(variable)?);
    }
    builder.store(builder.float(real, 0.0)?, change, &[])?;
    let (one, last) = (builder.index(1)?, builder.index(SIZE as i64 - 1)?);

    let sweep_row = |builder: &Builder<'a>, i: Value<'a>| {
        let (above, below) = (builder.subtract(i, one)?, builder.add(i, one)?);
        builder.for_range(one, last, |builder, j| {
            let mut sum = builder.load(old, &[above, j])?;
            for neighbour in [[below, j], [i, builder.subtract(j, one)?], [i, builder.add(j, one)?]]
            {
                sum = builder.add(sum, builder.load(old, &neighbour)?)?;
            }
            builder.store(builder.multiply(sum, builder.float(real, 0.25)?)?, row, &[j])
        })?;
        builder.for_range(one, last, |builder, j| {
            let average = builder.load(row, &[j])?;
            builder.store(average, new, &[i, j])?;
            let step = builder.subtract(average, builder.load(old, &[i, j])?)?;
            let step = builder.op("math.absf").operands(&[step]).value(real)?;
            builder.store(
                builder.binary("arith.maxnumf", builder.load(change, &[])?, step)?,
                change,
                &[],
            )
        })
    };
    builder
        .parallel()
        .data(DataClause::CopyIn, Variable::new(old).name("old"))
        .data(DataClause::Copy, Variable::new(new).name("new"))
        .reduction(Variable::new(change).name("change"), ReductionOperator::Max)
        .build(|builder| {
            let rows =
                builder.loop_over([one..last]).gang().private(Variable::new(row).name("row"));
            rows.build(|builder, indices| sweep_row(builder, indices[0]))
        })?;
    Ok(vec![builder.load(change, &[])?])
}

fn sweep_in_rust(old: &Grid, new: &mut Grid) -> f64 {
    let mut change: f64 = 0.0;
    for i in 1..SIZE - 1 {
        for j in 1..SIZE - 1 {
            new[i][j] = (old[i - 1][j] + old[i + 1][j] + old[i][j - 1] + old[i][j + 1]) * 0.25;
            change = change.max((new[i][j] - old[i][j]).abs());
        }
    }
    change
}

/// Relaxes a grid with one hot edge. Returns it, and the last sweep's largest change.
fn relax(sweep: impl Fn(&Grid, &mut Grid) -> Result<f64>) -> Result<(Grid, f64)> {
    let mut old = [[0.0; SIZE]; SIZE];
    old[0] = [100.0; SIZE];
    let (mut new, mut change) = (old, 0.0);
    for _ in 0..SWEEPS {
        change = sweep(&old, &mut new)?;
        old = new;
    }
    Ok((old, change))
}

#[test]
fn each_step_agrees_with_rust() {
    main().unwrap();
}
