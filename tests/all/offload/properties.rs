//! Random modules give the same results through `offload`, on every device, as they do without it.

use super::*;
use crate::properties::config;
use melior_acc::jit::Argument;
use proptest::{collection::vec, prelude::*};
use std::{cell::Cell, fmt::Write};

/// The length of every array.
const N: usize = 12;

/// A number that chooses among the arrays in scope.
type Pick = usize;

/// The start of a view. The statement gives the length and the stride.
type Part = (Pick, usize);

#[derive(Clone, Debug)]
enum Statement {
    Fill(Part, usize, usize),
    Add([Part; 3], usize, usize),
    /// One of the kinds of loop, over a range, from the first array to the second.
    Map(usize, [usize; 2], [Pick; 2]),
    /// One of the kinds of reduction, into an element.
    Sum(usize, Part, Pick),
    Element([Part; 2]),
    /// Calls one of `CALLEES`.
    Call(usize, [Pick; 2]),
    Directive([Pick; 2], Vec<Statement>),
    Swap([Pick; 2], Vec<Statement>),
    If(Part, Vec<Statement>),
    Select(Part, [Pick; 2], Vec<Statement>),
    Temporary(usize, Pick, Vec<Statement>),
}

const CALLEES: [&str; 6] = ["kernel", "scan", "blocks", "scan_in_blocks", "outside", "remembered"];

const HELPERS: &str = "
  memref.global @g : memref<12xi64> = uninitialized
  func.func private @outside(!v, !v) attributes {llvm.emit_c_interface}
  func.func private @remember(!v) attributes {llvm.emit_c_interface}
  func.func private @poke()
  func.func @kernel(%from: !v, %to: !v) {
    linalg.sub ins(%from, %to : !v, !v) outs(%to : !v)
    return
  }
  func.func private @scan(%from: !v, %to: !v) {
    affine.for %i = 1 to 12 {
      %x = affine.load %from[%i] : !v
      %y = affine.load %to[%i - 1] : !v
      %z = arith.xori %x, %y : i64
      affine.store %z, %to[%i] : !v
    }
    return
  }
  func.func private @blocks(%from: !v, %to: !v) { START
    cf.br ^again(%c0 : index)
  ^again(%i: index):
    call @kernel(%from, %to) : (!v, !v) -> ()
    %x = memref.load %to[%i] : !v
    %next = arith.addi %i, %c1 : index
    memref.store %x, %to[%next] : !v
    %goes_on = arith.cmpi slt, %next, %c2 : index
    cf.cond_br %goes_on, ^again(%next : index), ^done
  ^done:
    return
  }
  func.func private @scan_in_blocks(%from: !v, %to: !v) { START
    call @kernel(%from, %to) : (!v, !v) -> ()
    %n = memref.dim %to, %c0 : !v
    cf.br ^test(%c1 : index)
  ^test(%i: index):
    %goes_on = arith.cmpi slt, %i, %n : index
    cf.cond_br %goes_on, ^body, ^done
  ^body:
    %before = arith.subi %i, %c1 : index
    %x = memref.load %from[%before] : !v
    memref.store %x, %to[%i] : !v
    %next = arith.addi %i, %c2 : index
    cf.br ^test(%next : index)
  ^done:
    call @kernel(%from, %to) : (!v, !v) -> ()
    return
  }
  func.func private @remembered(%from: !v, %to: !v) {
    call @remember(%to) : (!v) -> ()
    call @kernel(%from, %to) : (!v, !v) -> ()
    call @poke() : () -> ()
    call @kernel(%from, %to) : (!v, !v) -> ()
    return
  }
  func.func private @copy(%from: !v) -> !v { START
    %n = memref.dim %from, %c0 : !v
    %new = memref.alloc(%n) : !v
    memref.copy %from, %new : !v to !v
    return %new : !v
  }";

/// The start of the descriptor of a memref with no offset.
type Descriptor = [*mut [i64; N]; 2];

thread_local!(static REMEMBERED: Cell<*mut [i64; N]> = const { Cell::new(std::ptr::null_mut()) });

unsafe extern "C" fn outside(from: &Descriptor, to: &Descriptor) {
    let (from, to) = (from[1], to[1]);
    // SAFETY: both arrays are live, and no reference is made to either.
    (0..N).for_each(|i| unsafe { (*to)[i] = (*from)[N - 1 - i].wrapping_add(1) });
}

extern "C" fn remember(array: &Descriptor) {
    REMEMBERED.set(array[1]);
}

unsafe extern "C" fn poke() {
    // SAFETY: the array was remembered by the function that calls this.
    unsafe { (*REMEMBERED.get())[3] ^= (*REMEMBERED.get())[4] };
}

fn statements() -> impl Strategy<Value = Vec<Statement>> {
    use Statement::*;
    let (pick, part) = (|| 0..60_usize, || (0..60_usize, 0..N));
    let (pair, length) = (move || [pick(), pick()], || prop_oneof![0..=N, Just(N)]);
    let leaf = prop_oneof![
        (part(), length(), 1..3_usize).prop_map(|(to, length, stride)| Fill(to, length, stride)),
        ([part(), part(), part()], length(), 1..3_usize)
            .prop_map(|(all, length, stride)| Add(all, length, stride)),
        (0..5_usize, [0..3_usize, 0..3], pair()).prop_map(|(kind, [a, b], both)| Map(
            kind,
            [a * a, N - b * b * 2],
            both
        )),
        (0..4_usize, part(), pick()).prop_map(|(kind, to, from)| Sum(kind, to, from)),
        [part(), part()].prop_map(Element),
        (0..CALLEES.len(), pair()).prop_map(|(callee, both)| Call(callee, both)),
    ];
    let statement = leaf.prop_recursive(2, 8, 3, move |inner| {
        let body = || vec(inner.clone(), 1..4);
        prop_oneof![
            (pair(), body()).prop_map(|(both, body)| Directive(both, body)),
            (pair(), body()).prop_map(|(both, body)| Swap(both, body)),
            (part(), body()).prop_map(|(test, body)| If(test, body)),
            (part(), pair(), body()).prop_map(|(test, both, body)| Select(test, both, body)),
            (0..3_usize, pick(), body()).prop_map(|(kind, from, body)| Temporary(kind, from, body)),
        ]
    });
    vec(statement, 2..6)
}

#[derive(Default)]
struct Writer {
    text: String,
    /// The first of these is read-only.
    arrays: Vec<String>,
    names: usize,
}

impl Writer {
    /// Adds code, with `$` for the start of names that are its own.
    fn add(&mut self, code: &str) -> String {
        self.names += 1;
        let own = format!("%v{}", self.names);
        writeln!(self.text, "{}", code.replace('$', &own)).unwrap();
        own
    }

    fn source(&self, pick: Pick) -> String {
        self.arrays[pick % self.arrays.len()].clone()
    }

    fn target(&self, pick: Pick) -> String {
        self.arrays[1 + pick % (self.arrays.len() - 1)].clone()
    }

    fn view(&mut self, array: &str, start: usize, length: usize, stride: usize) -> String {
        let stride = if length * stride > N { 1 } else { stride };
        let start = start.min(N - length * stride).min(N - 1);
        self.add(&format!(
            "$o = arith.constant {start} : index $n = arith.constant {length} : index $s = arith.constant {stride} : index
             $ = memref.subview {array}[$o][$n][$s] : !v to !s"
        ))
    }

    fn is_odd(&mut self, (pick, at): Part) -> String {
        let array = self.source(pick);
        self.add(&format!("$x = affine.load {array}[{at}] : !v $ = arith.trunci $x : i64 to i1"))
    }

    fn block(&mut self, new: &[String], body: &[Statement], end: &str) {
        self.arrays.extend_from_slice(new);
        body.iter().for_each(|statement| self.statement(statement));
        self.arrays.truncate(self.arrays.len() - new.len());
        self.add(end);
    }

    fn map(&mut self, kind: usize, [start, end]: [usize; 2], [from, to]: [Pick; 2]) {
        let header = [
            "scf.parallel ($i) = ($a) to ($b) step (%c1)".to_owned(),
            "scf.for $i = $a to $b step %c1".to_owned(),
            "scf.forall ($i) = ($a) to ($b) step (1)".to_owned(),
            format!("affine.for $i = {start} to {end}"),
            format!("affine.parallel ($i) = ({start}) to ({end})"),
        ];
        let (header, from, to) = (&header[kind], self.source(from), self.target(to));
        self.add(&format!(
            "$a = arith.constant {start} : index $b = arith.constant {end} : index
             {header} {{
               $x = memref.load {from}[$i] : !v $k = arith.index_cast $i : index to i64
               $y = arith.addi $x, $k : i64 memref.store $y, {to}[$i] : !v
             }}"
        ));
    }

    fn sum(&mut self, kind: usize, (to, at): Part, from: Pick) {
        let (from, to) = (self.source(from), self.target(to));
        let (element, r#type) =
            (format!("{to}[{at}] [1] [1]"), format!("memref<i64, strided<[], offset: {at}>>"));
        self.add(&match kind {
            0 => format!(
                "$ = scf.parallel ($i) = (%c0) to (%n) step (%c1) init (%one) -> i64 {{
                   $x = memref.load {from}[$i] : !v
                   scf.reduce($x : i64) {{ ^bb0($a: i64, $b: i64): $c = arith.addi $a, $b : i64 scf.reduce.return $c : i64 }}
                 }}
                 affine.store $, {to}[{at}] : !v"
            ),
            1 => format!(
                "$ = memref.subview {element} : !v to {type}
                 linalg.dot ins({from}, {from} : !v, !v) outs($ : {type})"
            ),
            2 => format!(
                "affine.for $i = 0 to 12 {{
                   $x = affine.load {from}[$i] : !v $y = affine.load {to}[{at}] : !v
                   $z = arith.addi $x, $y : i64 affine.store $z, {to}[{at}] : !v
                 }}"
            ),
            _ => format!(
                "$f = memref.cast {from} : !v to memref<12xi64>
                 $m = memref.expand_shape $f [[0, 1]] output_shape [3, 4] : memref<12xi64> into memref<3x4xi64>
                 $o = memref.subview {to}[0] [3] [1] : !v to memref<3xi64, strided<[1]>>
                 linalg.reduce {{ arith.addi }} ins($m : memref<3x4xi64>) outs($o : memref<3xi64, strided<[1]>>) dimensions = [1]"
            ),
        });
    }

    fn statement(&mut self, statement: &Statement) {
        use Statement::*;
        match *statement {
            Fill((to, start), length, stride) => {
                let view = self.view(&self.target(to), start, length, stride);
                self.add(&format!(
                    "$ = arith.constant {start} : i64 linalg.fill ins($ : i64) outs({view} : !s)"
                ));
            }
            Add([first, second, third], length, stride) => {
                let arrays = [
                    (self.source(first.0), first.1),
                    (self.source(second.0), second.1),
                    (self.target(third.0), third.1),
                ];
                let [a, b, c] =
                    arrays.map(|(array, start)| self.view(&array, start, length, stride));
                self.add(&format!("linalg.add ins({a}, {b} : !s, !s) outs({c} : !s)"));
            }
            Map(kind, range, both) => self.map(kind, range, both),
            Sum(kind, to, from) => self.sum(kind, to, from),
            Element([(from, i), (to, j)]) => {
                let (from, to) = (self.source(from), self.target(to));
                self.add(&format!("$ = affine.load {from}[{i}] : !v $j = arith.constant {j} : index memref.store $, {to}[$j] : !v"));
            }
            Call(callee, [from, to]) => {
                let (callee, from, to) = (CALLEES[callee], self.source(from), self.target(to));
                self.add(&format!("func.call @{callee}({from}, {to}) : (!v, !v) -> ()"));
            }
            Directive([from, to], ref body) => {
                self.add("acc.kernels {");
                self.map(0, [1, N], [from, to]);
                self.add("acc.terminator }");
                let unused = self.add("$m = memref.alloca(%n) : !v $ = acc.create varPtr($m : !v) -> !v acc.data dataOperands($ : !v) {");
                self.block(
                    &[],
                    body,
                    &format!("acc.terminator }} acc.delete accPtr({unused} : !v)"),
                );
            }
            Swap(both, ref body) => {
                let [a, b] = both.map(|pick| self.target(pick));
                let own = self.add(&format!("$:2 = scf.for $t = %c0 to %c2 step %c1 iter_args($a = {a}, $b = {b}) -> (!v, !v) {{"));
                let new = [format!("{own}a"), format!("{own}b")];
                self.block(&new, body, &format!("scf.yield {own}b, {own}a : !v, !v }}"));
            }
            If(test, ref body) => {
                let test = self.is_odd(test);
                self.add(&format!("scf.if {test} {{"));
                self.block(&[], body, "}");
            }
            Select(test, both, ref body) => {
                let (test, [a, b]) = (self.is_odd(test), both.map(|pick| self.target(pick)));
                let chosen = self.add(&format!("$ = arith.select {test}, {a}, {b} : !v"));
                self.block(&[chosen], body, "");
            }
            Temporary(kind, from, ref body) => {
                let (from, to) = (self.source(from), self.target(from + 1));
                let own = self.add(&match kind {
                    0 => format!("$ = func.call @copy({from}) : (!v) -> !v"),
                    1 => format!("$ = memref.alloc(%n) : !v memref.copy {from}, $ : !v to !v"),
                    _ => format!(
                        "$ = memref.alloca(%n) : !v linalg.copy ins({from} : !v) outs($ : !v)"
                    ),
                });
                let end =
                    if kind < 2 { format!("memref.dealloc {own} : !v") } else { String::new() };
                let end = format!("func.call @kernel({own}, {to}) : (!v, !v) -> () {end}");
                self.block(&[own], body, &end);
            }
        }
    }

    fn function(&mut self, number: usize, body: &[Statement]) {
        self.add(&format!(
            "func.func @f{number}(%a: !v, %b: !v, %c: !v) -> !v EXPORT {{
               %n = memref.dim %a, %c0 : !v
               %fixed = memref.get_global @g : memref<12xi64>
               %g = memref.cast %fixed : memref<12xi64> to !v
               memref.copy %a, %g : !v to !v"
        ));
        let end = "%r = call @copy(%g) : (!v) -> !v return %r : !v }";
        self.block(&["%a", "%b", "%c", "%g"].map(String::from), body, end);
    }
}

/// The arguments and the result after a call. Each bit of `on_device` puts one of them there.
fn outcome(
    program: &Program,
    device: &Device,
    name: &str,
    on_device: usize,
) -> Result<Vec<Vec<i64>>> {
    let mut arrays =
        [3, 5, 11].map(|step| Vec::from_iter((0..N as i64).map(|i| i * i * step % 17)));
    let upload =
        |at: usize| (on_device >> at & 1 == 1).then(|| device.upload(&arrays[at]).unwrap());
    let mut copies = [0, 1, 2].map(upload);
    let pairs = arrays.iter_mut().zip(&mut copies).enumerate();
    let arguments = Vec::from_iter(pairs.map(|(at, (array, copy))| match (at, copy) {
        (0, Some(copy)) => Argument::from(&*copy),
        (0, None) => Argument::from(&*array),
        (_, Some(copy)) => Argument::from(copy),
        (_, None) => Argument::from(array),
    }));
    // SAFETY: the function stays within its arguments, and does not write to the first.
    let result = unsafe {
        match on_device & 8 {
            0 => program.call_on(device, name, arguments)?,
            _ => program.call_on::<DeviceArray<i64>>(device, name, arguments)?.to_vec()?,
        }
    };
    let after = arrays
        .into_iter()
        .zip(copies)
        .map(|(array, copy)| copy.map_or(array, |it| it.to_vec().unwrap()));
    Ok(after.chain([result]).collect())
}

fn compare(functions: &[(Vec<Statement>, usize)]) -> Result<()> {
    let mut writer = Writer::default();
    functions.iter().enumerate().for_each(|(number, (body, _))| writer.function(number, body));
    let source = format!("{HELPERS}\n{}", writer.text);
    let options = JitOptions::new().symbol("_mlir_ciface_outside", outside as _);
    let options = options.symbol("_mlir_ciface_remember", remember as _).symbol("poke", poke as _);

    let context = Context::new();
    let acc = Acc::new(&context)?;
    let mut module = acc.parse(&expand(&source))?;
    acc.lower_to_host(&mut module, &HostOptions::new())?;
    let (plain, offloaded) =
        (acc.compile(&mut module, &options)?, compile(&source, true, &options)?);
    let devices = devices();
    for (number, (body, on_device)) in functions.iter().enumerate() {
        let name = format!("f{number}");
        let expected = outcome(&plain, &devices[0], &name, 0)?;
        for (device, on_device) in
            devices.iter().flat_map(|it| [(it, *on_device), (it, !on_device)])
        {
            let found = outcome(&offloaded, device, &name, on_device)?;
            assert_eq!(found, expected, "{device:?}, {:04b}: {body:?}", on_device & 15);
        }
        assert_eq!(devices[1].free_memory(), devices[1].total_memory());
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 0, ..config(2) })]

    #[test]
    fn offloading_changes_no_result(functions in vec((statements(), 0..16_usize), 8)) {
        compare(&functions).unwrap();
    }
}

#[test]
fn assorted_operations_print_the_same() {
    let project = Project::new(&[("main.mlir", include_str!("assorted.mlir"))]);
    project.build(&format!("main.mlir {RUNNER_LIBRARY}"));
    let expected = project.run_on("host");
    assert_eq!(expected.lines().count(), 16);
    let arguments = format!("-O2 --acc-offload main.mlir {RUNNER_LIBRARY}");
    project.build_for("check,opencl,nvidia", &arguments);
    DEVICES.into_iter().for_each(|device| assert_eq!(project.run_on(device), expected, "{device}"));
}
