//! Generates large modules.

const ARGUMENTS: &str = "%a: memref<?xf32>, %s: memref<f32>, %n: index";
const CONSTANTS: &str = "%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index";
const BODY: &str = "
      %x = memref.load %s[] : memref<f32>
      %y = memref.load %a[%i] : memref<?xf32>
      %z = arith.mulf %x, %y : f32
      memref.store %z, %a[%i] : memref<?xf32>";

fn repeat(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

fn function(number: usize, body: &str) -> String {
    format!("func.func @f{number}({ARGUMENTS}) {{\n{CONSTANTS}\n{body}\nreturn\n}}\n")
}

fn parallel_loop(body: &str) -> String {
    format!(
        "acc.parallel {{
    acc.loop gang control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {{{body}
      acc.yield
    }} attributes {{independent = [#acc.device_type<none>]}}
    acc.yield
  }}\n"
    )
}

/// Functions of one region each.
pub fn functions(count: usize) -> String {
    repeat(count, |number| function(number, &parallel_loop(BODY)))
}

/// The same work in the `gpu` dialect.
pub fn gpu_functions(count: usize) -> String {
    let launch = format!(
        "gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {{
    scf.for %i = %c0 to %n step %c1 {{{BODY}
    }}
    gpu.terminator
  }}"
    );
    repeat(count, |number| function(number, &launch))
}

/// One function of many regions.
pub fn regions(count: usize) -> String {
    function(0, &parallel_loop(BODY).repeat(count))
}

/// One region that uses many scalars from outside.
pub fn live_ins(count: usize) -> String {
    let scalars = repeat(count, |n| format!("%v{n} = memref.alloca() : memref<f32>\n"));
    let loads = repeat(count, |n| format!("\n%x{n} = memref.load %v{n}[] : memref<f32>"));
    function(0, &(scalars + &parallel_loop(&loads)))
}

/// One region that uses the end of a chain of `arith.addi`.
pub fn chain(length: usize) -> String {
    let links = repeat(length, |n| format!("%k{} = arith.addi %k{n}, %c1 : index\n", n + 1));
    let body = format!("\n%y = memref.load %a[%k{length}] : memref<?xf32>");
    function(0, &format!("%k0 = arith.addi %n, %c1 : index\n{links}{}", parallel_loop(&body)))
}

const SCALAR: &str = "memref<f32>";
const CONTROL: &str = "control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index)";
const LOOP_END: &str = "acc.yield\n} attributes {independent = [#acc.device_type<none>]}\n";

const SUM_RECIPE: &str = "
acc.reduction.recipe @sum : memref<f32> reduction_operator <add> init {
^bb0(%original: memref<f32>):
  %zero = arith.constant 0.0 : f32
  %copy = memref.alloca() : memref<f32>
  memref.store %zero, %copy[] : memref<f32>
  acc.yield %copy : memref<f32>
} combiner {
^bb0(%original: memref<f32>, %copy: memref<f32>):
  %x = memref.load %original[] : memref<f32>
  %y = memref.load %copy[] : memref<f32>
  %sum = arith.addf %x, %y : f32
  memref.store %sum, %original[] : memref<f32>
  acc.yield %original : memref<f32>
}\n";

fn list(count: usize, item: impl Fn(usize) -> String) -> String {
    Vec::from_iter((0..count).map(item)).join(", ")
}

fn parallel(clauses: &str, body: &str) -> String {
    format!("acc.parallel {clauses} {{\n{body}acc.yield\n}}\n")
}

/// A function with the scalars `%v0` and on.
fn with_scalars(count: usize, body: &str) -> String {
    let scalars = repeat(count, |n| format!("%v{n} = memref.alloca() : {SCALAR}\n"));
    function(0, &format!("%one = arith.constant 1.0 : f32\n{scalars}{body}"))
}

fn private(n: usize) -> String {
    format!("%p{n} = acc.private varPtr(%v{n} : {SCALAR}) -> {SCALAR}\n")
}

fn reduction(n: usize) -> String {
    format!("%p{n} = acc.reduction varPtr(%v{n} : {SCALAR}) recipe(@sum) -> {SCALAR}\n")
}

fn store(n: usize) -> String {
    format!("memref.store %one, %p{n}[] : {SCALAR}\n")
}

/// A loop that has one clause on all the copies, and writes each.
fn loop_over_copies(clause: &str, count: usize) -> String {
    let (copies, types) = (list(count, |n| format!("%p{n}")), list(count, |_| SCALAR.into()));
    let body = repeat(count, store);
    format!("acc.loop gang {clause}({copies} : {types}) {CONTROL} {{\n{body}{LOOP_END}")
}

/// A nest in which each loop has a private scalar.
pub fn nested_privates(depth: usize) -> String {
    let open = |n| {
        let control = CONTROL.replace("%i ", &format!("%i{n} "));
        format!("{}acc.loop private(%p{n} : {SCALAR}) {control} {{\n{}", private(n), store(n))
    };
    with_scalars(depth, &parallel("", &(repeat(depth, open) + &LOOP_END.repeat(depth))))
}

/// One region that uses each link of a chain of views.
pub fn view_chain(length: usize) -> String {
    let cast = |to: usize, from: &str| {
        format!("%w{to} = memref.cast {from} : memref<?xf32> to memref<?xf32>\n")
    };
    let links = cast(0, "%a") + &repeat(length, |n| cast(n + 1, &format!("%w{n}")));
    let loads = repeat(length, |n| format!("\n%x{n} = memref.load %w{n}[%i] : memref<?xf32>"));
    function(0, &(links + &parallel_loop(&loads)))
}

/// One loop of many reductions.
pub fn reductions(count: usize) -> String {
    let body = repeat(count, reduction) + &loop_over_copies("reduction", count);
    SUM_RECIPE.to_owned() + &with_scalars(count, &parallel("", &body))
}

/// One region of many loops, each with a reduction.
pub fn reduction_loops(count: usize) -> String {
    let r#loop = |n| {
        let (clause, body) = (reduction(n), store(n));
        format!("{clause}acc.loop gang reduction(%p{n} : {SCALAR}) {CONTROL} {{\n{body}{LOOP_END}")
    };
    SUM_RECIPE.to_owned() + &with_scalars(count, &parallel("", &repeat(count, r#loop)))
}

/// One loop whose many clauses stand outside its construct.
pub fn far_privates(count: usize) -> String {
    with_scalars(
        count,
        &(repeat(count, private) + &parallel("", &loop_over_copies("private", count))),
    )
}

/// A region with a copy of a `firlike` record.
fn record_region(n: usize, clause: &str, r#type: &str) -> String {
    format!(
        "%v{n} = \"firlike.alloca\"() : () -> {type}\n%p{n} = acc.{clause} var(%v{n} : {type}) -> {type}\n{}",
        parallel(&format!("{clause}(%p{n} : {type})"), "")
    )
}

/// One firstprivate record of many fields.
pub fn wide_record(fields: usize) -> String {
    let (names, types) = (list(fields, |n| format!("\"f{n}\"")), list(fields, |_| "i64".into()));
    let body = function(0, &record_region(0, "firstprivate", "!wide"));
    format!("!wide = !firlike.ref<!firlike.record<\"wide\", [{names}], [{types}]>>\n{body}")
}

/// Private records whose names differ only after a long prefix.
pub fn long_type_names(count: usize) -> String {
    let prefix = "a_module_with_a_long_name_".repeat(3);
    let r#type = |n| format!("!firlike.ref<!firlike.record<\"{prefix}{n}\", [\"x\"], [i64]>>");
    function(0, &repeat(count, |n| record_region(n, "private", &r#type(n))))
}

/// Fortran: one loop that copies a component into many private scalars.
pub fn components(count: usize) -> String {
    let declarations = repeat(count, |n| format!("integer v{n}\n"));
    let clauses = repeat(count, |n| format!("!$acc private(v{n}) &\n"));
    let body = repeat(count, |n| format!("v{n} = r%x(i)\n"));
    format!(
        "subroutine s(r)\ntype t\nsequence\ninteger x(9)\nend type\ntype(t) r\n{declarations}\
         !$acc parallel loop &\n{clauses}!$acc gang\ndo i = 1, 9\n{body}end do\nend\n"
    )
}

/// Fortran: one parallel loop around many plain DO loops.
pub fn do_loops(count: usize) -> String {
    let body = "do i = 1, 9\na(i, j) = 1\nend do\n".repeat(count);
    format!(
        "subroutine s(a)\ninteger a(9, 9)\n!$acc parallel loop\ndo j = 1, 9\n{body}end do\nend\n"
    )
}
