//! Generated programs give what a plain evaluation in Rust gives. `PROPTEST_CASES` sets how many,
//! and `PROPTEST_RNG_SEED` which.

use crate::support::*;
use proptest::{
    collection::vec,
    option,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

#[derive(Clone, Debug)]
struct Range {
    start: i64,
    end: i64,
    step: i64,
    is_inclusive: bool,
    r#type: &'static str,
}

impl Range {
    fn values(&self) -> Vec<i64> {
        let goes_on =
            |value: &i64| (self.end - value) * self.step.signum() > -i64::from(self.is_inclusive);
        (0..).map(|count| self.start + count * self.step).take_while(goes_on).collect()
    }
}

#[derive(Clone, Copy, Debug)]
enum Clause {
    Private,
    Firstprivate,
    Reduction(ReductionOperator),
}

#[derive(Clone, Debug)]
struct Program {
    storage: Storage,
    element: &'static str,
    extents: Vec<i64>,
    section: Option<Vec<(i64, i64)>>,
    clause: Clause,
    is_clause_on_loop: bool,
    construct: &'static str,
    /// Each is a loop over collapsed ranges, with its mode.
    nest: Vec<(Vec<Range>, &'static str)>,
    gangs: Option<i64>,
}

fn programs(storages: Vec<Storage>) -> impl Strategy<Value = Program> {
    let dimension = (0..4_i64)
        .prop_flat_map(|extent| (Just(extent), 0..extent.max(1), -1..extent))
        .prop_map(|(extent, first, last)| (extent, (first, last.max(first - 1))));
    let range = (
        -3..4_i64,
        -3..4_i64,
        select(&[1, 1, 2, -1, -3][..]),
        any::<bool>(),
        select(&["index", "i32", "i8"][..]),
    )
        .prop_map(|(start, end, step, is_inclusive, r#type)| Range {
            start,
            end: if step > 0 { end + 3 } else { end - 3 },
            step,
            is_inclusive,
            r#type,
        });
    let clause = prop_oneof![
        Just(Clause::Private),
        Just(Clause::Firstprivate),
        select(ReductionOperator::ALL).prop_map(Clause::Reduction)
    ];
    let nest =
        vec((vec(range, 1..3), select(&["independent", "independent", "seq", "auto"][..])), 1..3);
    let variable =
        (select(storages), select(&["i64", "i32", "i16"][..]), vec(dimension, 0..4), any::<bool>());
    (
        variable,
        clause,
        any::<bool>(),
        select(&["parallel", "parallel", "serial", "kernels"][..]),
        nest,
        option::of(1..6_i64),
    )
        .prop_map(
            |(
                (storage, element, dimensions, has_section),
                clause,
                is_clause_on_loop,
                construct,
                nest,
                gangs,
            )| {
                let (extents, section) = dimensions.into_iter().unzip();
                // Only the outermost loop can be the gangs', and every gang would run one that is not.
                let is_divided = nest[0].1 == "independent";
                let gangs = gangs.filter(|_| is_divided && construct != "serial");
                let is_clause_on_loop = is_clause_on_loop || construct == "kernels";
                Program {
                    storage,
                    element,
                    extents,
                    section: has_section.then_some(section),
                    clause,
                    is_clause_on_loop,
                    construct,
                    nest,
                    gangs,
                }
            },
        )
}

fn number_of(at: &[i64]) -> i64 {
    at.iter().fold(1, |number, index| 4 * number + index)
}

impl Program {
    fn chosen(&self) -> Vec<Vec<i64>> {
        elements(self.section.as_ref().unwrap_or(&whole(&self.extents)))
    }

    /// Each iteration folds a number of its own into the array, or through it into a sum.
    fn evaluate(&self) -> Vec<i64> {
        let spare_bits = 64 - self.element[1..].parse::<u32>().unwrap();
        let narrow = |value: i64| value << spare_bits >> spare_bits;
        let ranges = self.nest.iter().flat_map(|(ranges, _)| ranges);
        let iterations = ranges.fold(vec![0], |outer, range| {
            outer
                .iter()
                .flat_map(|number| range.values().into_iter().map(move |value| 3 * number + value))
                .collect()
        });
        let (mut sum, mut array) = (0, Vec::new());
        for at in elements(&whole(&self.extents)) {
            let mut value = number_of(&at);
            for iteration in iterations.iter().filter(|_| self.chosen().contains(&at)) {
                let own = iteration + number_of(&at);
                match self.clause {
                    Clause::Private => sum += own,
                    Clause::Firstprivate => sum += value * iteration,
                    Clause::Reduction(operator) => value = narrow(apply(operator, value, own)),
                }
            }
            // A logical operator turns even its identity into 0 or 1.
            if let (Clause::Reduction(operator), true) = (self.clause, self.chosen().contains(&at))
            {
                use ReductionOperator::*;
                value = if matches!(operator, Equivalent | NotEquivalent | LogicalAnd | LogicalOr) {
                    (value != 0).into()
                } else {
                    value
                };
            }
            array.push(value);
        }
        [vec![sum], array].concat()
    }

    fn with_clause<'a, Kind>(
        &self,
        directive: directive::Directive<'a, Kind>,
        variable: Variable<'a>,
    ) -> directive::Directive<'a, Kind> {
        match self.clause {
            Clause::Private => directive.private(variable),
            Clause::Firstprivate => directive.firstprivate(variable),
            Clause::Reduction(operator) => directive.reduction(variable, operator),
        }
    }

    fn build(&self, builder: &Builder, names_all_data: bool) -> Result<()> {
        let element = ty(builder.acc(), self.element);
        let (array, sum) = (
            Array::new(builder, self.storage, element, &self.extents)?,
            Array::new(builder, self.sum_storage(), builder.integer_type(64), &[])?,
        );
        elements(&whole(&self.extents)).iter().try_for_each(|at| {
            array.store(builder, at, builder.integer(element, number_of(at))?)
        })?;
        sum.store(builder, &[], builder.i64(0)?)?;
        let variable = array.variable(builder, self.section.as_deref())?;
        let mut construct = match self.construct {
            "parallel" => builder.parallel(),
            "serial" => builder.serial(),
            _ => builder.kernels(),
        };
        if let Some(gangs) = self.gangs {
            construct = construct.num_gangs(builder.index(gangs)?);
        }
        if !self.is_clause_on_loop {
            construct = self.with_clause(construct, variable.clone());
        } else if names_all_data {
            construct = construct.data(DataClause::Copy, array.value);
        }
        if names_all_data {
            construct = construct.data(DataClause::Copy, sum.value);
        }
        construct.build(|builder| {
            self.build_nest(builder, 0, builder.index(0)?, [&array, &sum], &variable)
        })?;
        sum.finish(builder)?;
        array.finish(builder)
    }

    fn sum_storage(&self) -> Storage {
        match self.storage {
            Storage::Fortran(dialect, _) => Storage::all_of(dialect)[0],
            _ => Storage::Static,
        }
    }

    fn build_nest<'a>(
        &self,
        builder: &Builder<'a>,
        depth: usize,
        iteration: Value<'a>,
        arrays: [&Array<'a>; 2],
        variable: &Variable<'a>,
    ) -> Result<()> {
        let Some((ranges, mode)) = self.nest.get(depth) else {
            return self
                .chosen()
                .iter()
                .try_for_each(|at| self.build_step(builder, iteration, arrays, at));
        };
        let range = |range: &Range| {
            let [start, end, step] = [range.start, range.end, range.step]
                .map(|value| builder.integer(ty(builder.acc(), range.r#type), value).unwrap());
            if range.is_inclusive {
                LoopRange::from(start..=end)
            } else {
                LoopRange::from(start..end)
            }
            .step(step)
        };
        let mut r#loop = builder
            .loop_over(ranges.iter().map(range))
            .reduction(arrays[1].value, ReductionOperator::Add);
        r#loop = match *mode {
            "seq" => r#loop.sequential(),
            "auto" => r#loop.auto(),
            _ => r#loop,
        };
        if self.is_clause_on_loop {
            r#loop = self.with_clause(r#loop, variable.clone());
        }
        let body = |builder: &Builder<'a>, indices: &[Value<'a>]| {
            let next = |number, &index| {
                builder.add(
                    builder.multiply(number, builder.index(3)?)?,
                    builder.index_cast(index, builder.index_type())?,
                )
            };
            self.build_nest(
                builder,
                depth + 1,
                indices.iter().try_fold(iteration, next)?,
                arrays,
                variable,
            )
        };
        r#loop.build(body).map(drop)
    }

    fn build_step<'a>(
        &self,
        builder: &Builder<'a>,
        iteration: Value<'a>,
        [array, sum]: [&Array<'a>; 2],
        at: &[i64],
    ) -> Result<()> {
        let own = builder.index_cast(
            builder.add(iteration, builder.index(number_of(at))?)?,
            ty(builder.acc(), self.element),
        )?;
        let load = || builder.index_cast(array.load(builder, at)?, builder.index_type());
        let term = match self.clause {
            Clause::Private => array.store(builder, at, own).and_then(|()| load())?,
            Clause::Firstprivate => builder.multiply(load()?, iteration)?,
            Clause::Reduction(operator) => {
                return array.store(
                    builder,
                    at,
                    Reduction::from(operator).combine(builder, array.load(builder, at)?, own)?,
                );
            }
        };
        builder.increase(sum.value, builder.index_cast(term, builder.integer_type(64))?)
    }

    fn check(&self, threads: bool, outline_first: bool) -> Result<(), TestCaseError> {
        let context = Context::new();
        let acc = set_up(&context);
        let mut module = program(acc, |builder| self.build(builder, outline_first));
        if outline_first {
            acc.outline(&mut module, &OutlineOptions::new()).unwrap();
            // Parsing verifies. Without their mark, the kernels stay calls, which hide their
            // reductions from the rules for implicit data.
            module = acc.parse(&text(&module).replace("acc.outlined", "kept")).unwrap();
        }
        acc.lower_to_host(&mut module, &HostOptions::new().threads(threads)).unwrap();
        // Most pipelines do this next, and its folds find what the verifier lets pass.
        run_passes(&context, &mut module, "canonicalize").unwrap();
        prop_assert_eq!(run_lowered(acc, module).values, self.evaluate());
        Ok(())
    }
}

/// One executable holds all the programs, since a device's compiler is slow to start.
fn check_on_devices(programs: &[Program], level: &str) -> Result<(), TestCaseError> {
    let executable = Everywhere::module(level, |top| {
        let names = Vec::from_iter((0..programs.len()).map(|number| format!("program{number}")));
        for (name, program) in names.iter().zip(programs) {
            top.function(name, &[], |builder, _| program.build(builder, false).map(|()| vec![]))?;
        }
        define_main(top, |main| {
            names.iter().try_for_each(|it| main.call_external(it, &[], &[]).map(drop))
        })
    });
    for device in DEVICES {
        let mut recorded = executable.on(device).into_iter();
        for program in programs {
            let expected = program.evaluate();
            let values = Vec::from_iter(recorded.by_ref().take(expected.len()));
            prop_assert_eq!(values, expected, "on {}: {:?}", device, program);
        }
    }
    Ok(())
}

/// The settings of a property that checks many programs at once. Each try is a build, so a failure is
/// not shrunk, and `PROPTEST_CASES` counts builds.
pub fn batch_config() -> Config {
    Config { max_shrink_iters: 0, ..config(1) }
}

pub fn config(cases: u32) -> Config {
    let given = Config::default();
    let is_set = |name| std::env::var_os(name).is_some();
    Config {
        cases: if is_set("PROPTEST_CASES") { given.cases } else { cases },
        rng_seed: if is_set("PROPTEST_RNG_SEED") { given.rng_seed } else { RngSeed::Fixed(1) },
        failure_persistence: None,
        max_shrink_iters: 200,
        ..given
    }
}

proptest! {
    #![proptest_config(config(48))]

    #[test]
    fn one_gang_gives_the_plain_result(program in programs(Storage::all())) {
        program.check(false, false)?;
    }

    #[test]
    fn threads_give_the_plain_result(program in programs(Storage::all())) {
        program.check(true, false)?;
    }

    #[test]
    fn outlining_keeps_the_result(program in programs(Storage::all())) {
        program.check(false, true)?;
    }
}

proptest! {
    #![proptest_config(batch_config())]

    #[test]
    fn every_device_gives_the_plain_result(programs in vec(programs(Storage::all()), 24)) {
        check_on_devices(&programs, "-O2")?;
    }

    #[cfg(feature = "flang")]
    #[test]
    fn fir_gives_the_plain_result_on_every_device(
        programs in vec(programs(Storage::all_of("fir").into()), 12),
    ) {
        check_on_devices(&programs, "-O0")?;
    }
}

#[cfg(feature = "flang")]
proptest! {
    #![proptest_config(config(12))]

    #[test]
    fn fir_gives_the_plain_result(program in programs(Storage::all_of("fir").into()), threads: bool) {
        program.check(threads, false)?;
    }
}
