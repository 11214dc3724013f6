//! Generated regions of several loops, with calls, aliases and code between the loops, give what
//! plain Rust gives, and use all threads where nothing stands in the way.

use crate::{
    properties::{batch_config, config},
    support::*,
};
use proptest::{collection::vec, prelude::*, sample::select};

const LENGTH: usize = 12;
const THREADS: usize = 4;

/// Variables are numbered: first the arrays, of which the last is a global, then two shared scalars.
const ARRAYS: usize = 4;
const GLOBAL: usize = ARRAYS - 1;
const VARIABLES: usize = ARRAYS + 2;

/// How code gets at an array.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Direct,
    Cast,
    /// Chosen at run time over another array.
    Select(usize),
    If(usize),
    /// Loaded from memory.
    Stored,
    Call,
    IndirectCall,
    /// By a callee that is not given it. The array is the global.
    Unseen,
}

#[derive(Clone, Copy, Debug)]
struct Name {
    array: usize,
    way: Way,
}

#[derive(Clone, Copy, Debug)]
enum Work {
    /// `to[i] = 3 * from[i] + t + i`, or with `from` reversed if it is another array.
    Map {
        to: Name,
        from: Name,
        is_reversed: bool,
    },
    Sum {
        scalar: usize,
        from: Name,
        is_atomic: bool,
    },
}

#[derive(Clone, Copy, Debug)]
enum Statement {
    Loop {
        work: Work,
        levels: &'static str,
        is_independent: bool,
        repeats: usize,
    },
    /// `t = from[at]`, where `t` is named in no clause.
    Fetch {
        from: Name,
        at: usize,
    },
    FetchScalar(usize),
    Increase {
        to: Name,
        at: usize,
    },
    IncreaseScalar(usize),
}

#[derive(Clone, Debug)]
struct Program {
    machine: Machine,
    construct: &'static str,
    statements: Vec<Statement>,
    /// Whether the region is in a function that is given the first array under two names.
    has_aliased_arguments: bool,
    is_outlined_first: bool,
    level: u8,
}

/// Where a program is to run.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Machine {
    /// It also notes which thread ran each iteration.
    Threads,
    /// A device can follow no address of the host's, to code or to data.
    AnyDevice,
}

fn names(machine: Machine) -> impl Strategy<Value = Name> {
    let host_only = u32::from(machine == Machine::Threads);
    let way = prop_oneof![
        6 => select(&[Way::Direct, Way::Cast, Way::Call][..]),
        host_only => select(&[Way::Stored, Way::IndirectCall][..]),
        host_only => Just(Way::Unseen),
        1 => (0..ARRAYS).prop_map(Way::Select),
        1 => (0..ARRAYS).prop_map(Way::If),
    ];
    (0..ARRAYS, way).prop_map(|(array, way)| Name {
        array: if way == Way::Unseen { GLOBAL } else { array },
        way,
    })
}

fn programs(machine: Machine) -> impl Strategy<Value = Program> {
    let names = || names(machine);
    let scalar = || ARRAYS..VARIABLES;
    let work = prop_oneof![
        (names(), names(), any::<bool>()).prop_map(|(to, from, is_reversed)| Work::Map {
            to,
            from,
            is_reversed
        }),
        (scalar(), names(), prop::bool::weighted(0.3))
            .prop_map(|(scalar, from, is_atomic)| Work::Sum { scalar, from, is_atomic }),
    ];
    let levels =
        select(&["", "", "gang", "worker", "vector", "gang vector", "gang worker vector"][..]);
    let r#loop = (work, levels, prop::bool::weighted(0.9), select(&[1, 1, 1, 1, 1, 2][..]))
        .prop_map(|(work, levels, is_independent, repeats)| Statement::Loop {
            work,
            levels,
            is_independent,
            repeats,
        });
    let statement = prop_oneof![
        12 => r#loop,
        3 => (names(), 0..LENGTH).prop_map(|(from, at)| Statement::Fetch { from, at }),
        1 => scalar().prop_map(Statement::FetchScalar),
        1 => (names(), 0..LENGTH).prop_map(|(to, at)| Statement::Increase { to, at }),
        1 => scalar().prop_map(Statement::IncreaseScalar),
    ];
    let construct =
        select(&["parallel", "parallel", "parallel", "parallel", "kernels", "serial"][..]);
    (
        construct,
        vec(statement, 1..5),
        prop::bool::weighted(0.2),
        prop::bool::weighted(0.2),
        select(&[0, 2][..]),
    )
        .prop_map(
            move |(construct, statements, has_aliased_arguments, is_outlined_first, level)| {
                Program {
                    machine,
                    construct,
                    statements,
                    has_aliased_arguments,
                    is_outlined_first,
                    level,
                }
            },
        )
}

/// A set of variables, one bit each.
type Set = u32;

impl Program {
    fn storage(&self, name: Name) -> usize {
        if self.has_aliased_arguments && name.array == 1 { 0 } else { name.array }
    }

    /// What a compiler that does not run the program must take a name to reach.
    fn may_reach(&self, name: Name) -> Set {
        match name.way {
            _ if self.has_aliased_arguments => Set::MAX,
            Way::Stored | Way::IndirectCall => Set::MAX,
            Way::Select(other) | Way::If(other) => 1 << name.array | 1 << other,
            _ => 1 << name.array,
        }
    }

    /// Whether the statements could run in any order, with each gang running those outside loops.
    fn is_free_of_races(&self, reach: impl Fn(Name) -> Set) -> bool {
        let (mut read, mut written) = (0, 0);
        self.statements.iter().all(|&statement| {
            let (reads, writes) = match statement {
                Statement::Loop { work, is_independent: true, repeats: 1, .. } => match work {
                    Work::Map { to, from, .. } => (reach(from), reach(to)),
                    Work::Sum { scalar, from, .. } => (reach(from), 1 << scalar),
                },
                Statement::Fetch { from, .. } => (reach(from), 0),
                Statement::FetchScalar(scalar) => (1 << scalar, 0),
                _ => return false,
            };
            let clashes = writes & (read | written) | reads & written != 0;
            (read, written) = (read | reads, written | writes);
            !clashes
        })
    }

    /// In `parallel`, a program that says `gang` answers for its races.
    fn may_say_gang(&self) -> bool {
        self.construct != "parallel" || self.is_free_of_races(|name| 1 << self.storage(name))
    }

    /// Whether each independent loop must be divided among all threads.
    fn needs_threads(&self) -> bool {
        let is_known = |name: Name| self.may_reach(name) != Set::MAX;
        let knows_all = self.statements.iter().all(|statement| match *statement {
            Statement::Loop { work: Work::Map { to, from, .. }, .. } => {
                is_known(to) && is_known(from)
            }
            Statement::Loop { work: Work::Sum { from, .. }, .. }
            | Statement::Fetch { from, .. } => is_known(from),
            _ => true,
        });
        match self.construct {
            "kernels" => true,
            "parallel" => {
                (knows_all || matches!(self.statements[..], [Statement::Loop { .. }]))
                    && self.is_free_of_races(|name| self.may_reach(name))
            }
            _ => false,
        }
    }

    fn is_reversed(&self, work: Work) -> bool {
        matches!(work, Work::Map { to, from, is_reversed: true } if self.storage(to) != self.storage(from))
    }

    /// The arrays and then the scalars, at the end.
    fn evaluate(&self) -> Vec<i64> {
        let array =
            |number: usize| Vec::from_iter((0..LENGTH).map(|at| (100 * number + at) as i64));
        let mut memory: Vec<Vec<i64>> = (0..ARRAYS).map(array).chain([vec![1], vec![1]]).collect();
        let mut t = 1;
        for &statement in &self.statements {
            match statement {
                Statement::Loop { work, repeats, .. } => {
                    for i in (0..repeats).flat_map(|_| 0..LENGTH) {
                        let at = if self.is_reversed(work) { LENGTH - 1 - i } else { i };
                        match work {
                            Work::Map { to, from, .. } => {
                                memory[self.storage(to)][i] =
                                    3 * memory[self.storage(from)][at] + t + i as i64
                            }
                            Work::Sum { scalar, from, .. } => {
                                memory[scalar][0] += memory[self.storage(from)][i]
                            }
                        }
                    }
                }
                Statement::Fetch { from, at } => t = memory[self.storage(from)][at],
                Statement::FetchScalar(scalar) => t = memory[scalar][0],
                Statement::Increase { to, at } => memory[self.storage(to)][at] += 1,
                Statement::IncreaseScalar(scalar) => memory[scalar][0] += 1,
            }
        }
        memory.concat()
    }

    /// A function that records the scalars, the owners if there are any, and the arrays.
    fn function(&self, name: &str) -> String {
        let mut text = Text::default();
        for (number, &statement) in self.statements.iter().enumerate() {
            self.write_statement(&mut text, number, statement);
        }
        let each = |range: std::ops::Range<usize>, line: &str| -> String {
            range.map(|number| line.replace('#', &number.to_string()) + "\n").collect()
        };
        let count = if self.machine == Machine::Threads { self.statements.len() } else { 0 };
        let variables = each(0..GLOBAL, "%v# = memref.alloca() : !a");
        let global = format!("%v{GLOBAL} = memref.get_global @global : !a");
        let fill = each(
            0..ARRAYS,
            "%first# = arith.constant #00 : i64  call @fill(%v#, %first#) : (!a, i64) -> ()",
        );
        let show = each(0..ARRAYS, "call @show(%v#) : (!a) -> ()");
        let scalars = each(
            ARRAYS..VARIABLES,
            "%v# = memref.alloca() : !s  memref.store %one, %v#[] : !s
             %shared# = acc.copyin varPtr(%v# : !s) -> !s",
        );
        let owners = each(
            0..count,
            "%owners# = memref.alloca() : !a  call @fill(%owners#, %one) : (!a, i64) -> ()",
        );
        let results = each(
            ARRAYS..VARIABLES,
            "acc.copyout accPtr(%shared# : !s) to varPtr(%v# : !s)
             %end# = memref.load %v#[] : !s  call @record(%end#) : (i64) -> ()",
        ) + &each(0..count, "call @show(%owners#) : (!a) -> ()");
        let (Text { ahead, body, .. }, construct) = (text, self.construct);
        let end = if construct == "kernels" { "acc.terminator" } else { "acc.yield" };
        let region = format!(
            "{scalars} {owners} {ahead}
             %t = memref.alloca() : !s
             memref.store %one, %t[] : !s
             acc.{construct} dataOperands(%shared{ARRAYS}, %shared{} : !s, !s) {{ {body} {end} }}
             {results}",
            ARRAYS + 1
        );
        let constants = format!(
            "%c0 = arith.constant 0 : index
             %c1 = arith.constant 1 : index
             %length = arith.constant {LENGTH} : index
             %last = arith.subi %length, %c1 : index
             %one = arith.constant 1 : i64
             %three = arith.constant 3 : i64
             %true = arith.constant true"
        );
        let (function, work) = match self.has_aliased_arguments {
            true => (
                format!(
                    "func.func @{name}_work(%v0: !a, %v1: !a, %v2: !a) {{ {constants} {global} {region} return }}"
                ),
                format!("call @{name}_work(%v0, %v0, %v2) : (!a, !a, !a) -> ()"),
            ),
            false => (String::new(), region),
        };
        format!(
            "{function}
             func.func @{name}() {{
               {constants} {variables} {global} {fill} {work} {show}
               return
             }}"
        )
    }

    fn write_statement(&self, text: &mut Text, number: usize, statement: Statement) {
        match statement {
            Statement::Loop { work, levels, is_independent, repeats } => {
                let (levels, mode) = match is_independent {
                    true if self.may_say_gang() => (levels, "independent"),
                    true => (levels.trim_start_matches("gang"), "independent"),
                    false => ("", "seq"),
                };
                if repeats > 1 {
                    let end = text.index(repeats);
                    text.line(format!("scf.for %round = %c0 to {end} step %c1 {{"));
                }
                let mut clause = String::new();
                if let Work::Sum { scalar, is_atomic: false, .. } = work {
                    let own = text
                        .value(format!("acc.reduction varPtr(%v{scalar} : !s) recipe(@add) -> !s"));
                    clause = format!("reduction({own} : !s)");
                }
                text.line(format!(
                    "acc.loop {levels} {clause} control(%i : index) = (%c0 : index) to (%length : index) step (%c1 : index) {{"
                ));
                if self.machine == Machine::Threads {
                    text.line(format!(
                        "%thread = func.call @omp_get_thread_num() : () -> i32
                         %owner = arith.extsi %thread : i32 to i64
                         memref.store %owner, %owners{number}[%i] : !a"
                    ));
                }
                self.write_work(text, work);
                text.line(format!("acc.yield }} attributes {{{mode} = [#acc.device_type<none>]}}"));
                if repeats > 1 {
                    text.line("}".into());
                }
            }
            Statement::Fetch { from, at } => {
                let at = text.index(at);
                let value = text.load(from, &at);
                text.line(format!("memref.store {value}, %t[] : !s"));
            }
            Statement::FetchScalar(scalar) => {
                let value = text.value(format!("memref.load %v{scalar}[] : !s"));
                text.line(format!("memref.store {value}, %t[] : !s"));
            }
            Statement::Increase { to, at } => {
                let at = text.index(at);
                let old = text.load(to, &at);
                let new = text.add(&old, "%one");
                text.store(&new, to, &at);
            }
            Statement::IncreaseScalar(scalar) => text.increase(scalar, "%one"),
        }
    }

    fn write_work(&self, text: &mut Text, work: Work) {
        match work {
            Work::Map { to, from, .. } => {
                text.line("%reversed = arith.subi %last, %i : index".into());
                let old = text.load(from, if self.is_reversed(work) { "%reversed" } else { "%i" });
                text.line(format!(
                    "%tripled = arith.muli {old}, %three : i64
                     %offset = memref.load %t[] : !s
                     %number = arith.index_cast %i : index to i64"
                ));
                let sum = text.add("%tripled", "%offset");
                let new = text.add(&sum, "%number");
                text.store(&new, to, "%i");
            }
            Work::Sum { scalar, from, is_atomic } => {
                let value = text.load(from, "%i");
                if !is_atomic {
                    return text.increase(scalar, &value);
                }
                text.line(format!(
                    "acc.atomic.update %v{scalar} : !s {{
                     ^bb0(%old: i64):
                       %new = arith.addi %old, {value} : i64
                       acc.yield %new : i64
                     }}"
                ));
            }
        }
    }

    fn check(&self) -> Result<(), TestCaseError> {
        let context = Context::new();
        let acc = Acc::new(&context).unwrap();
        let source = format!(
            "!a = memref<{LENGTH}xi64> {PRELUDE} {}
             func.func private @record(i64)
             func.func private @omp_get_thread_num() -> i32
             func.func private @omp_set_num_threads(i32)
             func.func @main() {{
               %threads = arith.constant {THREADS} : i32
               call @omp_set_num_threads(%threads) : (i32) -> ()
               call @region() : () -> ()
               return
             }}",
            self.function("region")
        );
        let mut module = acc.parse(&source).unwrap_or_else(|error| panic!("{error}\n{source}"));
        if self.is_outlined_first {
            acc.outline(&mut module, &OutlineOptions::new()).unwrap();
        }
        acc.lower_to_host(&mut module, &HostOptions::new().threads(true)).unwrap();
        let values = run_at(acc, module, self.level).values;

        let (scalars, rest) = values.split_at(VARIABLES - ARRAYS);
        let (owners, arrays) = rest.split_at(self.statements.len() * LENGTH);
        prop_assert_eq!([arrays, scalars].concat(), self.evaluate());
        let even_shares = Vec::from_iter((0..LENGTH).map(|i| (i * THREADS / LENGTH) as i64));
        for (statement, owners) in self.statements.iter().zip(owners.chunks(LENGTH)) {
            if self.needs_threads()
                && matches!(statement, Statement::Loop { is_independent: true, .. })
            {
                prop_assert_eq!(owners, &even_shares);
            }
        }
        Ok(())
    }
}

/// One executable holds all the programs, since a device's compiler is slow to start.
fn check_on_devices(programs: &[Program]) -> Result<(), TestCaseError> {
    let (mut functions, mut calls) = (String::new(), String::new());
    for (number, program) in programs.iter().enumerate() {
        functions += &program.function(&format!("region{number}"));
        calls += &format!("call @region{number}() : () -> ()\n");
    }
    let main = format!("func.func @main() {{ {calls} return }}");
    let source = format!("!a = memref<{LENGTH}xi64> {PRELUDE} {functions} {main}");
    let executable = Everywhere::source("-O2", &source);
    for device in DEVICES {
        let recorded = executable.on(device);
        let results = recorded.chunks(ARRAYS * LENGTH + VARIABLES - ARRAYS);
        prop_assert_eq!(results.len(), programs.len());
        for (program, values) in programs.iter().zip(results) {
            let (scalars, arrays) = values.split_at(VARIABLES - ARRAYS);
            let values = [arrays, scalars].concat();
            prop_assert_eq!(values, program.evaluate(), "on {}: {:?}", device, program);
        }
    }
    Ok(())
}

/// The code of a region, and what it needs ahead of it.
#[derive(Default)]
struct Text {
    ahead: String,
    body: String,
    values: usize,
}

impl Text {
    fn line(&mut self, line: String) {
        self.body += &(line + "\n");
    }

    fn fresh(&mut self) -> String {
        self.values += 1;
        format!("%x{}", self.values)
    }

    fn value(&mut self, op: String) -> String {
        let name = self.fresh();
        self.line(format!("{name} = {op}"));
        name
    }

    fn index(&mut self, number: usize) -> String {
        self.value(format!("arith.constant {number} : index"))
    }

    fn add(&mut self, left: &str, right: &str) -> String {
        self.value(format!("arith.addi {left}, {right} : i64"))
    }

    fn increase(&mut self, scalar: usize, by: &str) {
        let old = self.value(format!("memref.load %v{scalar}[] : !s"));
        let new = self.add(&old, by);
        self.line(format!("memref.store {new}, %v{scalar}[] : !s"));
    }

    /// Defines another name for an array, ahead of the region or in it by turns.
    fn alias(&mut self, Name { array, way }: Name) -> String {
        let name = self.fresh();
        let definition = match way {
            Way::Cast => format!("{name} = memref.cast %v{array} : !a to !a\n"),
            Way::Select(other) => {
                format!("{name} = arith.select %true, %v{array}, %v{other} : !a\n")
            }
            Way::If(other) => format!(
                "{name} = scf.if %true -> !a {{ scf.yield %v{array} : !a }} else {{ scf.yield %v{other} : !a }}\n"
            ),
            Way::Stored => {
                self.ahead += &format!(
                    "{name}_holder = memref.alloca() : memref<1x!a>
                     memref.store %v{array}, {name}_holder[%c0] : memref<1x!a>\n"
                );
                format!("{name} = memref.load {name}_holder[%c0] : memref<1x!a>\n")
            }
            _ => return format!("%v{array}"),
        };
        *(if self.values.is_multiple_of(2) { &mut self.ahead } else { &mut self.body }) +=
            &definition;
        name
    }

    fn load(&mut self, name: Name, at: &str) -> String {
        let (array, signature) = (self.alias(name), "(!a, index) -> i64");
        let op = match name.way {
            Way::Call => format!("func.call @get({array}, {at}) : {signature}"),
            Way::IndirectCall => {
                let callee = self.value(format!("func.constant @get : {signature}"));
                format!("func.call_indirect {callee}({array}, {at}) : {signature}")
            }
            Way::Unseen => format!("func.call @get_global({at}) : (index) -> i64"),
            _ => format!("memref.load {array}[{at}] : !a"),
        };
        self.value(op)
    }

    fn store(&mut self, value: &str, name: Name, at: &str) {
        let (array, signature) = (self.alias(name), "(i64, !a, index) -> ()");
        let op = match name.way {
            Way::Call => format!("func.call @put({value}, {array}, {at}) : {signature}"),
            Way::IndirectCall => {
                let callee = self.value(format!("func.constant @put : {signature}"));
                format!("func.call_indirect {callee}({value}, {array}, {at}) : {signature}")
            }
            Way::Unseen => format!("func.call @put_global({value}, {at}) : (i64, index) -> ()"),
            _ => format!("memref.store {value}, {array}[{at}] : !a"),
        };
        self.line(op);
    }
}

const PRELUDE: &str = "
!s = memref<i64>
memref.global @global : !a = uninitialized
acc.reduction.recipe @add : !s reduction_operator <add> init {
^bb0(%original: !s):
  %zero = arith.constant 0 : i64
  %copy = memref.alloca() : !s
  memref.store %zero, %copy[] : !s
  acc.yield %copy : !s
} combiner {
^bb0(%original: !s, %copy: !s):
  %x = memref.load %original[] : !s
  %y = memref.load %copy[] : !s
  %sum = arith.addi %x, %y : i64
  memref.store %sum, %original[] : !s
  acc.yield %original : !s
}
func.func @get(%a: !a, %i: index) -> i64 {
  %x = memref.load %a[%i] : !a
  return %x : i64
}
func.func @put(%x: i64, %a: !a, %i: index) {
  memref.store %x, %a[%i] : !a
  return
}
func.func @get_global(%i: index) -> i64 {
  %a = memref.get_global @global : !a
  %x = call @get(%a, %i) : (!a, index) -> i64
  return %x : i64
}
func.func @put_global(%x: i64, %i: index) {
  %a = memref.get_global @global : !a
  call @put(%x, %a, %i) : (i64, !a, index) -> ()
  return
}
func.func @fill(%a: !a, %first: i64) {
  %c0 = arith.constant 0 : index
  %length = memref.dim %a, %c0 : !a
  affine.for %i = 0 to %length {
    %number = arith.index_cast %i : index to i64
    %x = arith.addi %first, %number : i64
    memref.store %x, %a[%i] : !a
  }
  return
}
func.func @show(%a: !a) {
  %c0 = arith.constant 0 : index
  %length = memref.dim %a, %c0 : !a
  affine.for %i = 0 to %length {
    %x = memref.load %a[%i] : !a
    func.call @record(%x) : (i64) -> ()
  }
  return
}";

proptest! {
    #![proptest_config(config(64))]

    #[test]
    fn regions_give_the_plain_result_on_the_threads_that_are_due(program in programs(Machine::Threads)) {
        program.check()?;
    }
}

proptest! {
    #![proptest_config(batch_config())]

    #[test]
    fn regions_give_the_plain_result_on_every_device(
        programs in vec(programs(Machine::AnyDevice), 24),
    ) {
        check_on_devices(&programs)?;
    }
}
