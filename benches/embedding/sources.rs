//! Each kernel in each form that a front end might emit.
//!
//! `@kernel` takes two flat arrays. `%a` has `%n` rows of `%m`, and `%b` has rows of `%w`.

#[derive(Clone, Copy, PartialEq)]
pub enum Kernel {
    Map,
    MapAndSum,
    Stencil,
    RowSums,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Linalg,
    ScfParallel,
    AccLoop,
}

impl Kernel {
    pub const ALL: [Self; 4] = [Self::Map, Self::MapAndSum, Self::Stencil, Self::RowSums];

    /// Its name in C.
    pub fn name(self) -> &'static str {
        ["map", "map_and_sum", "stencil", "row_sums"][self as usize]
    }

    pub fn title(self, form: Form) -> String {
        let form = ["linalg", "scf.parallel", "acc.loop"][form as usize];
        format!("{} from `{form}`", self.name().replace('_', " "))
    }

    /// The elements that it reads at one point, as an array and two subscripts each.
    fn reads(self) -> &'static [[&'static str; 3]] {
        match self {
            Self::Map | Self::RowSums => &[["a", "i", "j"]],
            Self::MapAndSum => &[["a", "i", "j"], ["b", "i", "j"]],
            Self::Stencil => {
                &[["a", "i", "j1"], ["a", "i2", "j1"], ["a", "i1", "j"], ["a", "i1", "j2"]]
            }
        }
    }

    /// The element that it writes at one point.
    fn write(self) -> Option<[&'static str; 3]> {
        match self {
            Self::Map => Some(["b", "i", "j"]),
            Self::Stencil => Some(["b", "i1", "j1"]),
            Self::MapAndSum | Self::RowSums => None,
        }
    }

    /// Computes `%y` from the elements `%x0` and so on.
    fn arithmetic(self) -> &'static str {
        match self {
            Self::Map => "%t = arith.mulf %x0, %quarter : f64\n%y = arith.addf %t, %one : f64\n",
            Self::MapAndSum => "%y = arith.mulf %x0, %x1 : f64\n",
            Self::Stencil => {
                "%t = arith.addf %x0, %x1 : f64\n%u = arith.addf %t, %x2 : f64
                 %v = arith.addf %u, %x3 : f64\n%y = arith.mulf %v, %quarter : f64\n"
            }
            Self::RowSums => "%y = arith.bitcast %x0 : f64 to f64\n",
        }
    }
}

const NEIGHBOURS: &str = "
    %i1 = arith.addi %i, %c1 : index
    %i2 = arith.addi %i, %c2 : index
    %j1 = arith.addi %j, %c1 : index
    %j2 = arith.addi %j, %c2 : index
";

const SUM_RECIPE: &str = "
    acc.reduction.recipe @sum : memref<f64> reduction_operator <add> init {
    ^bb0(%original: memref<f64>):
      %zero = arith.constant 0.0 : f64
      %copy = memref.alloca() : memref<f64>
      memref.store %zero, %copy[] : memref<f64>
      acc.yield %copy : memref<f64>
    } combiner {
    ^bb0(%original: memref<f64>, %copy: memref<f64>):
      %l = memref.load %original[] : memref<f64>
      %r = memref.load %copy[] : memref<f64>
      %t = arith.addf %l, %r : f64
      memref.store %t, %original[] : memref<f64>
      acc.yield %original : memref<f64>
    }";

/// A module with `@kernel`, which has an assertion for each subscript if `is_checked`.
pub fn module(kernel: Kernel, form: Form, is_checked: bool) -> String {
    let body = body(kernel, form, is_checked);
    let construct = match form {
        Form::AccLoop => format!("acc.parallel {{ {body} acc.yield }}"),
        _ => format!("acc.kernels {{ {body} acc.terminator }}"),
    };
    function(kernel, &construct) + if form == Form::AccLoop { SUM_RECIPE } else { "" }
}

/// The same loops with no construct around them.
pub fn plain_module(kernel: Kernel, form: Form) -> String {
    function(kernel, &body(kernel, form, false))
}

fn function(kernel: Kernel, work: &str) -> String {
    let border = if kernel == Kernel::Stencil { "%c2" } else { "%c0" };
    // Row sums go to the start of the second array.
    format!(
        "!m = memref<?x?xf64>
         !v = memref<?xf64>
         !inner = memref<?x?xf64, strided<[?, 1], offset: ?>>
         func.func @kernel(%flat_a: !v, %r: !v, %n: index, %m: index, %w: index) -> f64
             attributes {{llvm.emit_c_interface}} {{
           %c0 = arith.constant 0 : index
           %c1 = arith.constant 1 : index
           %c2 = arith.constant 2 : index
           %zero = arith.constant 0.0 : f64
           %quarter = arith.constant 0.25 : f64
           %one = arith.constant 1.0 : f64
           %length = memref.dim %r, %c0 : !v
           %h = arith.divui %length, %w : index
           %a = memref.reinterpret_cast %flat_a to offset: [0], sizes: [%n, %m], strides: [%m, 1]
             : !v to !m
           %b = memref.reinterpret_cast %r to offset: [0], sizes: [%h, %w], strides: [%w, 1]
             : !v to !m
           %rows = arith.subi %n, {border} : index
           %columns = arith.subi %m, {border} : index
           %s = memref.alloca() : memref<f64>
           memref.store %zero, %s[] : memref<f64>
           {work}
           %result = memref.load %s[] : memref<f64>
           return %result : f64
         }}"
    )
}

fn body(kernel: Kernel, form: Form, is_checked: bool) -> String {
    let checks = if is_checked { checks(kernel) } else { String::new() };
    if form == Form::Linalg {
        return linalg(kernel, &checks);
    }
    let row_check = if is_checked { assertion("row", "i", "length") } else { String::new() };
    let loads = kernel.reads().iter().enumerate();
    let loads = loads.map(|(k, [x, i, j])| format!("%x{k} = memref.load %{x}[%{i}, %{j}] : !m\n"));
    let mut point =
        format!("{NEIGHBOURS}{checks}{}{}", String::from_iter(loads), kernel.arithmetic());
    point.extend(
        kernel.write().map(|[x, i, j]| format!("memref.store %y, %{x}[%{i}, %{j}] : !m\n")),
    );
    match form {
        Form::ScfParallel => scf_parallel(kernel, &point, &row_check),
        _ => acc_loop(kernel, &point, &row_check),
    }
}

fn assertion(name: &str, subscript: &str, size: &str) -> String {
    format!(
        "%fits_{name} = arith.cmpi ult, %{subscript}, %{size} : index
         cf.assert %fits_{name}, \"subscript out of range\"\n"
    )
}

fn checks(kernel: Kernel) -> String {
    let check = |(k, [array, i, j]): (usize, [&str; 3])| {
        let [rows, columns] = if array == "a" { ["n", "m"] } else { ["h", "w"] };
        assertion(&format!("i{k}"), i, rows) + &assertion(&format!("j{k}"), j, columns)
    };
    kernel.reads().iter().copied().chain(kernel.write()).enumerate().map(check).collect()
}

fn linalg(kernel: Kernel, checks: &str) -> String {
    let view = |name: &str, [array, i, j]: [&str; 3]| {
        let [i, j] = [i, j].map(|subscript| format!("%c{}", subscript.get(1..2).unwrap_or("0")));
        format!(
            "%{name} = memref.subview %{array}[{i}, {j}] [%rows, %columns] [1, 1] : !m to !inner\n"
        )
    };
    let count = kernel.reads().len();
    let each = |item: &dyn Fn(usize) -> String| Vec::from_iter((0..count).map(item)).join(", ");
    let mut views =
        String::from_iter((0..count).map(|k| view(&format!("in{k}"), kernel.reads()[k])));
    let add = "%sum = arith.addf %old, %y : f64\nlinalg.yield %sum : f64";
    let (output, map, iterators, end) = match kernel.write() {
        Some(element) => {
            views += &view("out", element);
            ("%out : !inner", "i, j", ["parallel"; 2], "linalg.yield %y : f64")
        }
        None if kernel == Kernel::MapAndSum => ("%s : memref<f64>", "", ["reduction"; 2], add),
        None => {
            views += "%out = memref.subview %r[0] [%n] [1] : !v to memref<?xf64, strided<[1]>>\n";
            ("%out : memref<?xf64, strided<[1]>>", "i", ["parallel", "reduction"], add)
        }
    };
    let mut checks = checks.to_owned();
    if !checks.is_empty() {
        checks =
            format!("%i = linalg.index 0 : index\n%j = linalg.index 1 : index{NEIGHBOURS}{checks}");
        checks.extend((kernel == Kernel::RowSums).then(|| assertion("row", "i", "length")));
    }
    format!(
        "{views}linalg.generic {{indexing_maps = [{}, affine_map<(i, j) -> ({map})>],
             iterator_types = {iterators:?}}} ins({} : {}) outs({output}) {{
         ^bb0({}, %old: f64):
           {checks}{}{end}
         }}\n",
        each(&|_| "affine_map<(i, j) -> (i, j)>".into()),
        each(&|k| format!("%in{k}")),
        each(&|_| "!inner".into()),
        each(&|k| format!("%x{k}: f64")),
        kernel.arithmetic(),
    )
}

fn scf_parallel(kernel: Kernel, point: &str, row_check: &str) -> String {
    const BOTH: &str = "scf.parallel (%i, %j) = (%c0, %c0) to (%rows, %columns) step (%c1, %c1)";
    const ADD: &str = "scf.reduce(%y : f64) {
        ^bb0(%left: f64, %right: f64):
          %both = arith.addf %left, %right : f64
          scf.reduce.return %both : f64
        }";
    match kernel {
        Kernel::Map | Kernel::Stencil => format!("{BOTH} {{ {point} }}\n"),
        Kernel::MapAndSum => format!(
            "%sum = {BOTH} init (%zero) -> f64 {{ {point} {ADD} }}
             memref.store %sum, %s[] : memref<f64>\n"
        ),
        Kernel::RowSums => format!(
            "scf.parallel (%i) = (%c0) to (%rows) step (%c1) {{
               {row_check}
               %old = memref.load %r[%i] : !v
               %sum = scf.parallel (%j) = (%c0) to (%columns) step (%c1) init (%old) -> f64 {{
                 {point} {ADD}
               }}
               memref.store %sum, %r[%i] : !v
             }}\n"
        ),
    }
}

fn acc_loop(kernel: Kernel, point: &str, row_check: &str) -> String {
    const BOTH: &str = "control(%i : index, %j : index) = (%c0, %c0 : index, index)
        to (%rows, %columns : index, index) step (%c1, %c1 : index, index)";
    const END: &str = "acc.yield } attributes {independent = [#acc.device_type<none>]}\n";
    const ADD: &str = "%so_far = memref.load %part[] : memref<f64>
        %next = arith.addf %so_far, %y : f64
        memref.store %next, %part[] : memref<f64>\n";
    let reduce = |variable: &str, levels: &str| {
        format!(
            "%part = acc.reduction varPtr({variable} : memref<f64>) recipe(@sum) -> memref<f64>
             acc.loop {levels} reduction(%part : memref<f64>)"
        )
    };
    let over = |variable: &str, end: &str| {
        format!("control({variable} : index) = (%c0 : index) to ({end} : index) step (%c1 : index)")
    };
    match kernel {
        Kernel::Map | Kernel::Stencil => format!("acc.loop gang vector {BOTH} {{ {point} {END}"),
        Kernel::MapAndSum => {
            format!("{} {BOTH} {{ {point} {ADD} {END}", reduce("%s", "gang vector"))
        }
        Kernel::RowSums => format!(
            "acc.loop gang {} {{
               {row_check}
               %cell = memref.alloca() : memref<f64>
               %old = memref.load %r[%i] : !v
               memref.store %old, %cell[] : memref<f64>
               {} {} {{ {point} {ADD} {END}
               %sum = memref.load %cell[] : memref<f64>
               memref.store %sum, %r[%i] : !v
             {END}",
            over("%i", "%rows"),
            reduce("%cell", "vector"),
            over("%j", "%columns"),
        ),
    }
}
