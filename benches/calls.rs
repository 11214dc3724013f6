//! Categories and recipes, against the same calls from C++.

use crate::measure::{ROOT, compare, output_of, seconds, time};
use anyhow::Result;
use melior_acc::{
    Acc, Op, Value,
    melior::{Context, ir::Module},
};
use std::{hint::black_box, process::Command, time::Duration};

const VARIABLES: u32 = 3;
const MODULE: &str = "
func.func @f(%a: memref<f32>, %b: memref<8x8xf32>, %c: memref<?xf32>)
    -> (memref<f32>, memref<8x8xf32>, memref<?xf32>) {
  return %a, %b, %c : memref<f32>, memref<8x8xf32>, memref<?xf32>
}";

pub fn run() -> Result<()> {
    let build = format!("{ROOT}/target/cmake");
    output_of(Command::new("cmake").args(["-S", &format!("{ROOT}/cmake"), "-B", &build]))?;
    output_of(Command::new("cmake").args(["--build", &build, "--target", "baseline"]))?;

    // A module makes each recipe once, so recipes take many modules.
    let jobs = [
        ("category query", "category", 100, 30_000),
        ("private recipe", "private", 5000, 1),
        ("firstprivate recipe", "firstprivate", 5000, 1),
    ];
    jobs.into_iter().try_for_each(|(title, work, copies, rounds)| {
        let calls = VARIABLES * copies * rounds;
        let mut baseline = Command::new(format!("{build}/baseline"));
        baseline.args([work, MODULE, &copies.to_string(), &rounds.to_string()]);
        compare(
            &format!("1,000 x {title}, against C++"),
            15,
            || Ok(call_ours(work, copies, rounds)? * 1000 / calls),
            || Ok(seconds(&output_of(&mut baseline)?)? * 1000 / calls),
        )
    })
}

fn call_ours(work: &str, copies: u32, rounds: u32) -> Result<Duration> {
    let context = Context::new();
    let acc = Acc::new(&context)?;
    let modules: Vec<Module> = (0..copies).map(|_| acc.parse(MODULE)).collect::<Result<_, _>>()?;
    let mut variables = Vec::new();
    for module in &modules {
        let operands = Op::from(module).descendants().into_iter().flat_map(Op::operands);
        variables.extend(operands.map(|variable| (module, variable)));
    }
    match work {
        "category" => time_each(&variables, rounds, |_, variable| acc.category(variable)),
        "private" => {
            time_each(&variables, rounds, |module, variable| acc.recipes(module)?.private(variable))
        }
        _ => time_each(&variables, rounds, |module, variable| {
            acc.recipes(module)?.firstprivate(variable)
        }),
    }
}

fn time_each<'a, T>(
    variables: &[(&'a Module<'a>, Value<'a>)],
    rounds: u32,
    call: impl Fn(&'a Module<'a>, Value<'a>) -> melior_acc::Result<T>,
) -> Result<Duration> {
    time(|| {
        for _ in 0..rounds {
            for &(module, variable) in variables {
                black_box(call(module, variable)?);
            }
        }
        Ok(())
    })
}
