//! Generated nests in `kernels`, with and without dependences, give what plain Rust gives. On threads,
//! a nest is divided if its subscripts never meet, and is not if they do.

use crate::{
    properties::{batch_config, config},
    support::*,
};
use proptest::{collection::vec, option, prelude::*, sample::select};
use std::{collections::HashMap, fmt::Write};

const ARRAYS: usize = 3;
/// Subscripts are counted from the middle.
const LENGTH: i64 = 256;
const THREADS: i64 = 4;

/// `array[outer * i + inner * j + offset]`
#[derive(Clone, Copy, Debug)]
struct Element {
    array: usize,
    outer: i64,
    inner: i64,
    offset: i64,
    /// Whether the subscript is then cut to three bits, with their sign.
    wraps: bool,
}

#[derive(Clone, Copy, Debug)]
enum Source {
    Element(Element),
    Temporary,
    Total,
}

#[derive(Clone, Copy, Debug)]
enum Target {
    Element(Element),
    Temporary,
    /// The total takes the value in, by this operation.
    Total(&'static str),
}

/// `to = from + i`
#[derive(Clone, Copy, Debug)]
struct Statement {
    to: Target,
    from: Source,
    /// Whether it runs only if `from` is odd.
    is_guarded: bool,
}

#[derive(Clone, Copy, Debug)]
struct Range {
    start: i64,
    count: i64,
    step: i64,
    /// Whether it is written as `scf.for`, where its step allows.
    is_plain: bool,
}

#[derive(Clone, Debug)]
struct Nest {
    outer: Range,
    inner: Option<Range>,
    statements: Vec<Statement>,
}

/// A function that is given the arrays, and runs its nests in one `kernels`.
#[derive(Clone, Debug)]
struct Region {
    nests: Vec<Nest>,
    /// Whether a loop around the nests runs them twice.
    repeats: bool,
    /// Whether it is given the first array as the second too.
    is_aliased: bool,
}

/// `wrapping` is the share of subscripts that are cut to three bits, which OpenCL cannot do.
fn regions(wrapping: f64) -> impl Strategy<Value = Region> {
    let element = || {
        let outer = select(&[1, 1, 1, 2, 3, -1, 0][..]);
        (0..ARRAYS, outer, select(&[0, 0, 1, -1, 4][..]), -2..3_i64, prop::bool::weighted(wrapping))
            .prop_map(|(array, outer, inner, offset, wraps)| Element {
                array,
                outer,
                inner,
                offset,
                wraps,
            })
    };
    let from = prop_oneof![
        12 => element().prop_map(Source::Element),
        3 => Just(Source::Temporary),
        1 => Just(Source::Total),
    ];
    let to = prop_oneof![
        6 => element().prop_map(Target::Element),
        2 => Just(Target::Temporary),
        2 => select(&["addi", "addi", "maxsi", "minsi", "muli"][..]).prop_map(Target::Total),
    ];
    let statement = (to, from, prop::bool::weighted(0.2))
        .prop_map(|(to, from, is_guarded)| Statement { to, from, is_guarded });
    let range = || {
        (
            -2..3_i64,
            select(&[0, 1, 4, 4, 5, 6, 7][..]),
            select(&[1, 1, 2, -1, -2][..]),
            any::<bool>(),
        )
            .prop_map(|(start, count, step, is_plain)| Range {
                start,
                count,
                step,
                is_plain,
            })
    };
    let nest = (range(), option::weighted(0.4, range()), vec(statement, 1..4))
        .prop_map(|(outer, inner, statements)| Nest { outer, inner, statements });
    (vec(nest, 1..4), prop::bool::weighted(0.25), prop::bool::weighted(0.2))
        .prop_map(|(nests, repeats, is_aliased)| Region { nests, repeats, is_aliased })
}

impl Range {
    fn values(self) -> impl Iterator<Item = i64> {
        (0..self.count).map(move |k| self.start + k * self.step)
    }

    /// Returns what ends the loop.
    fn open(self, text: &mut String, name: &str) -> &'static str {
        let end = self.start + self.count * self.step;
        for (part, value) in [("start", self.start), ("end", end), ("step", self.step)] {
            writeln!(text, "{name}_{part} = arith.constant {value} : index").unwrap();
        }
        if self.is_plain && self.step > 0 {
            writeln!(text, "scf.for {name} = {name}_start to {name}_end step {name}_step {{")
                .unwrap();
            return "}\n";
        }
        let control =
            format!("({name}_start : index) to ({name}_end : index) step ({name}_step : index)");
        writeln!(text, "acc.loop control({name} : index) = {control} {{").unwrap();
        "acc.yield } attributes {auto_ = [#acc.device_type<none>]}\n"
    }
}

impl Element {
    fn position(self, i: i64, j: i64) -> usize {
        let at = self.outer * i + self.inner * j + self.offset;
        (LENGTH / 2 + if self.wraps { at << 61 >> 61 } else { at }) as usize
    }

    /// Returns the operands of a load or store.
    fn write(self, text: &mut String, name: &str, [i, j]: [&str; 2]) -> String {
        let Self { array, outer, inner, offset, wraps } = self;
        let r#type = if wraps { "i3" } else { "i64" };
        writeln!(
            text,
            "{name}_outer = arith.constant {outer} : index
             {name}_inner = arith.constant {inner} : index
             {name}_offset = arith.constant {offset} : index
             {name}_1 = arith.muli {name}_outer, {i} : index
             {name}_2 = arith.muli {j}, {name}_inner : index
             {name}_3 = arith.addi {name}_1, {name}_2 : index
             {name}_4 = arith.addi {name}_3, {name}_offset : index
             {name}_5 = arith.index_cast {name}_4 : index to {type}
             {name}_6 = arith.index_cast {name}_5 : {type} to index
             {name} = arith.addi {name}_6, %middle : index"
        )
        .unwrap();
        format!("%a{array}[{name}] : !a")
    }
}

impl Statement {
    fn write(self, text: &mut String, name: &str, [i, j]: [&str; 2]) {
        let from = match self.from {
            Source::Element(element) => element.write(text, &format!("{name}_from"), [i, j]),
            Source::Temporary => "%temporary[] : !s".into(),
            Source::Total => "%total[] : !s".into(),
        };
        writeln!(
            text,
            "{name}_read = memref.load {from}
             {name}_i = arith.index_cast {i} : index to i64
             {name}_sum = arith.addi {name}_read, {name}_i : i64
             {name}_odd = arith.trunci {name}_read : i64 to i1"
        )
        .unwrap();
        if self.is_guarded {
            writeln!(text, "scf.if {name}_odd {{").unwrap();
        }
        let (value, to) = match self.to {
            Target::Element(element) => ("sum", element.write(text, &format!("{name}_to"), [i, j])),
            Target::Temporary => ("sum", "%temporary[] : !s".into()),
            Target::Total(operation) => {
                writeln!(text, "{name}_old = memref.load %total[] : !s").unwrap();
                writeln!(text, "{name}_new = arith.{operation} {name}_old, {name}_sum : i64")
                    .unwrap();
                ("new", "%total[] : !s".into())
            }
        };
        let end = if self.is_guarded { "}" } else { "" };
        writeln!(text, "memref.store {name}_{value}, {to} {end}").unwrap();
    }
}

impl Nest {
    fn iterations(&self) -> impl Iterator<Item = (i64, i64)> {
        let inner = self.inner.map_or(vec![0], |range| range.values().collect());
        self.outer.values().flat_map(move |i| inner.clone().into_iter().map(move |j| (i, j)))
    }

    /// Each with whether it is written.
    fn elements(&self) -> impl Iterator<Item = (Element, bool)> {
        self.statements.iter().flat_map(|statement| {
            let from =
                if let Source::Element(it) = statement.from { Some((it, false)) } else { None };
            let to = if let Target::Element(it) = statement.to { Some((it, true)) } else { None };
            from.into_iter().chain(to)
        })
    }

    /// Whether the scalars are plainly a temporary that is set first, and a reduction.
    fn has_plain_scalars(&self) -> bool {
        let (mut is_set, mut operation) = (false, None);
        let is_written = self.statements.iter().any(|it| matches!(it.to, Target::Temporary));
        self.statements.iter().all(|statement| {
            let is_plain = match statement.from {
                Source::Element(_) => true,
                Source::Temporary => is_set || !is_written,
                Source::Total => false,
            };
            is_plain
                && match statement.to {
                    Target::Element(_) => true,
                    Target::Temporary => {
                        is_set |= !statement.is_guarded;
                        is_set
                    }
                    Target::Total(own) => *operation.get_or_insert(own) == own,
                }
        })
    }
}

impl Region {
    fn storage(&self, element: Element) -> usize {
        if self.is_aliased && element.array == 1 { 0 } else { element.array }
    }

    /// Whether two iterations of the outer loop may come to one element, and one of them write it.
    fn has_dependence(&self, nest: &Nest) -> bool {
        let mut earlier: HashMap<(usize, usize), Vec<(i64, bool)>> = HashMap::new();
        nest.iterations().any(|(i, j)| {
            nest.elements().any(|(element, writes)| {
                let others =
                    earlier.entry((self.storage(element), element.position(i, j))).or_default();
                others.push((i, writes));
                others.iter().any(|&(other, wrote)| other != i && (wrote || writes))
            })
        })
    }

    /// The arrays and then the scalars, at the end.
    fn evaluate(&self) -> Vec<i64> {
        let array = |number| Vec::from_iter((0..LENGTH).map(|at| 1000 * number as i64 + at));
        let (mut arrays, mut temporary, mut total) =
            (Vec::from_iter((0..ARRAYS).map(array)), 1, 1_i64);
        let rounds = if self.repeats { 2 } else { 1 };
        for nest in (0..rounds).flat_map(|_| &self.nests) {
            for (i, j) in nest.iterations() {
                for statement in &nest.statements {
                    let read = match statement.from {
                        Source::Element(it) => arrays[self.storage(it)][it.position(i, j)],
                        Source::Temporary => temporary,
                        Source::Total => total,
                    };
                    let value = read.wrapping_add(i);
                    match statement.to {
                        _ if statement.is_guarded && read % 2 == 0 => {}
                        Target::Element(it) => arrays[self.storage(it)][it.position(i, j)] = value,
                        Target::Temporary => temporary = value,
                        Target::Total("addi") => total = total.wrapping_add(value),
                        Target::Total("muli") => total = total.wrapping_mul(value),
                        Target::Total("maxsi") => total = total.max(value),
                        Target::Total(_) => total = total.min(value),
                    }
                }
            }
        }
        [arrays.concat(), vec![temporary, total]].concat()
    }

    /// A function that records what [`Self::evaluate`] gives. `with_owners`, it goes on with the
    /// thread that ran each iteration of each outer loop.
    fn function(&self, name: &str, with_owners: bool) -> String {
        let (mut body, mut ahead, mut after) = (String::new(), String::new(), String::new());
        for (number, nest) in self.nests.iter().enumerate() {
            let (i, j) = (format!("%i{number}"), format!("%j{number}"));
            let end = nest.outer.open(&mut body, &i);
            if with_owners {
                writeln!(ahead, "%owners{number} = memref.alloca() : !a").unwrap();
                writeln!(after, "call @show(%owners{number}) : (!a) -> ()").unwrap();
                writeln!(
                    body,
                    "%thread = func.call @omp_get_thread_num() : () -> i32
                     %owner = arith.extsi %thread : i32 to i64
                     %slot = arith.addi {i}, %middle : index
                     memref.store %owner, %owners{number}[%slot] : !a"
                )
                .unwrap();
            }
            let inner_end = nest.inner.map_or("", |range| range.open(&mut body, &j));
            for (index, statement) in nest.statements.iter().enumerate() {
                let j = if nest.inner.is_some() { &j } else { "%c0" };
                statement.write(&mut body, &format!("%s{index}"), [&i, j]);
            }
            body += &format!("{inner_end}{end}");
        }
        if self.repeats {
            body = format!("scf.for %round = %c0 to %c2 step %c1 {{ {body} }}");
        }
        let second = if self.is_aliased { "%a0" } else { "%a1" };
        let each = |line: &str| {
            String::from_iter((0..ARRAYS).map(|it| line.replace('#', &it.to_string())))
        };
        let fill = each(
            "%a# = memref.alloca() : !a  %first# = arith.constant #000 : i64
             call @fill(%a#, %first#) : (!a, i64) -> ()\n",
        );
        let show = each("call @show(%a#) : (!a) -> ()\n");
        format!(
            "func.func @{name}_work(%a0: !a, %a1: !a, %a2: !a, %temporary: !s, %total: !s) {{
               %c0 = arith.constant 0 : index
               %c1 = arith.constant 1 : index
               %c2 = arith.constant 2 : index
               %middle = arith.constant {} : index
               {ahead} acc.kernels {{ {body} acc.terminator }} {after}
               return
             }}
             func.func @{name}() {{
               {fill}
               %one = arith.constant 1 : i64
               %temporary = memref.alloca() : !s
               %total = memref.alloca() : !s
               memref.store %one, %temporary[] : !s
               memref.store %one, %total[] : !s
               call @{name}_work(%a0, {second}, %a2, %temporary, %total) : (!a, !a, !a, !s, !s) -> ()
               {show}
               %t = memref.load %temporary[] : !s
               call @record(%t) : (i64) -> ()
               %s = memref.load %total[] : !s
               call @record(%s) : (i64) -> ()
               return
             }}\n",
            LENGTH / 2
        )
    }

    fn check_on_host(&self, threads: bool, level: u8) -> Result<(), TestCaseError> {
        let context = Context::new();
        let acc = Acc::new(&context).unwrap();
        let source = format!(
            "{} {}
             func.func private @record(i64)
             func.func private @omp_get_thread_num() -> i32
             func.func private @omp_set_num_threads(i32)
             func.func @main() {{
               %threads = arith.constant {THREADS} : i32
               call @omp_set_num_threads(%threads) : (i32) -> ()
               call @region() : () -> ()
               return
             }}",
            prelude(),
            self.function("region", threads)
        );
        let mut module = acc.parse(&source).unwrap_or_else(|error| panic!("{error}\n{source}"));
        acc.lower_to_host(&mut module, &HostOptions::new().threads(threads)).unwrap();
        let values = run_at(acc, module, level).values;
        let (owners, results) = values.split_at(values.len() - ARRAYS * LENGTH as usize - 2);
        prop_assert_eq!(results, self.evaluate());
        for (nest, owners) in self.nests.iter().zip(owners.chunks(LENGTH as usize)) {
            let is_divided = nest.outer.values().any(|i| owners[(LENGTH / 2 + i) as usize] > 0);
            if self.has_dependence(nest) {
                prop_assert!(!is_divided, "{nest:?}");
            } else if nest.outer.count > 1 && nest.has_plain_scalars() && !self.is_aliased {
                prop_assert!(is_divided, "{nest:?}");
            }
        }
        Ok(())
    }
}

fn prelude() -> String {
    format!(
        "!a = memref<{LENGTH}xi64>
         !s = memref<i64>
         func.func @fill(%a: !a, %first: i64) {{
           affine.for %i = 0 to {LENGTH} {{
             %number = arith.index_cast %i : index to i64
             %x = arith.addi %first, %number : i64
             memref.store %x, %a[%i] : !a
           }}
           return
         }}
         func.func @show(%a: !a) {{
           affine.for %i = 0 to {LENGTH} {{
             %x = memref.load %a[%i] : !a
             func.call @record(%x) : (i64) -> ()
           }}
           return
         }}"
    )
}

/// One program holds all the regions, since a device's compiler is slow to start.
fn check_on_devices(regions: &[Region]) -> Result<(), TestCaseError> {
    let (mut functions, mut calls) = (String::new(), String::new());
    for (number, region) in regions.iter().enumerate() {
        functions += &region.function(&format!("region{number}"), false);
        writeln!(calls, "call @region{number}() : () -> ()").unwrap();
    }
    let program = Everywhere::source(
        "-O2",
        &format!("{} {functions} func.func @main() {{ {calls} return }}", prelude()),
    );
    for device in DEVICES {
        let printed = program.on(device);
        let results = printed.chunks(ARRAYS * LENGTH as usize + 2);
        prop_assert_eq!(results.len(), regions.len());
        for (region, results) in regions.iter().zip(results) {
            prop_assert!(results == region.evaluate(), "on {device}: {region:?}");
        }
    }
    Ok(())
}

proptest! {
    #![proptest_config(config(48))]

    #[test]
    fn nests_are_divided_among_threads_just_if_they_are_independent(
        region in regions(0.05),
        threads in prop::bool::weighted(0.85),
        level in select(&[0, 0, 2][..]),
    ) {
        region.check_on_host(threads, level)?;
    }
}

proptest! {
    #![proptest_config(batch_config())]

    #[test]
    fn nests_give_the_plain_result_on_every_device(regions in vec(regions(0.0), 16)) {
        check_on_devices(&regions)?;
    }
}
