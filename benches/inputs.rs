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
