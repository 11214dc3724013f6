//! Device code for `check`, from kernels that are written by hand as a lowering would leave them.

use crate::support::*;

const LIBRARY: &str = r#"
func.func private @macc_map(!llvm.ptr, i64, !llvm.ptr, i64, i32) -> !llvm.ptr
func.func private @macc_unmap(!llvm.ptr, i64, !llvm.ptr, i64, i32)
func.func private @copy_in(%host: !llvm.ptr, %bytes: i64) -> !llvm.ptr {
  %site = llvm.mlir.zero : !llvm.ptr
  %sync = arith.constant -2 : i64
  %in = arith.constant 1 : i32
  %device = call @macc_map(%site, %sync, %host, %bytes, %in) : (!llvm.ptr, i64, !llvm.ptr, i64, i32) -> !llvm.ptr
  return %device : !llvm.ptr
}
func.func private @copy_out(%host: !llvm.ptr, %bytes: i64) {
  %site = llvm.mlir.zero : !llvm.ptr
  %sync = arith.constant -2 : i64
  %out = arith.constant 2 : i32
  call @macc_unmap(%site, %sync, %host, %bytes, %out) : (!llvm.ptr, i64, !llvm.ptr, i64, i32) -> ()
  return
}
"#;

const MARK: &str = r#"attributes {melior_acc_kernel = "check"}"#;

const CONSTANTS: &str = "%0 = arith.constant 0 : i64
  %1 = arith.constant 1 : i64
  %4 = arith.constant 4 : i64
  %8 = arith.constant 8 : i64
  %32 = arith.constant 32 : i64
  %sync = arith.constant -2 : i64";

/// `main` maps four numbers, 10 to 13, launches the first of `kernels` if it has no argument, the
/// second if it has one and so on, and returns their sum. A kernel's `%a` is the device's copy.
fn module(top: &str, kernels: &[&str]) -> String {
    let mut text = format!("{LIBRARY}{top}\n");
    let mut launches = String::new();
    for (number, body) in kernels.iter().enumerate() {
        text += &format!(
            r#"func.func private @acc_device_kernel_{number}(%queue: i64, %small: i8,
                %a: !llvm.ptr loc("a"), %host: !llvm.ptr loc("host")) {MARK} {{
              {CONSTANTS}
              {body}
              return
            }}
            "#
        );
        launches += &format!(
            "case {} {{ func.call @acc_device_kernel_{number}(%sync, %small, %a, %host)
               : (i64, i8, !llvm.ptr, !llvm.ptr) -> () loc(\"launch.src\":7:1)\n scf.yield }}\n",
            number + 1
        );
    }
    text + &format!(
        "func.func @main(%count: i32) -> i32 {{
          {CONSTANTS}
          %small = arith.constant 5 : i8
          %host = llvm.alloca %4 x i64 : (i64) -> !llvm.ptr
          %numbers = arith.constant dense<[10, 11, 12, 13]> : vector<4xi64>
          llvm.store %numbers, %host {{alignment = 8}} : vector<4xi64>, !llvm.ptr
          %a = call @copy_in(%host, %32) : (!llvm.ptr, i64) -> !llvm.ptr
          %case = arith.index_cast %count : i32 to index
          scf.index_switch %case {launches} default {{ scf.yield }}
          call @copy_out(%host, %32) : (!llvm.ptr, i64) -> ()
          %results = llvm.load %host {{alignment = 8}} : !llvm.ptr -> vector<4xi64>
          %sum = \"llvm.intr.vector.reduce.add\"(%results) : (vector<4xi64>) -> i64
          %status = arith.trunci %sum : i64 to i32
          return %status : i32
        }}"
    )
}

enum Outcome {
    Sum(i32),
    Stops(&'static [&'static str]),
}
use Outcome::{Stops, Sum};

#[track_caller]
fn assert_outcomes(project: &Project, cases: &[(&str, Outcome)]) {
    for (number, (body, outcome)) in cases.iter().enumerate() {
        let output = project.program("check").args(vec!["x"; number]).feed("");
        match outcome {
            Sum(sum) => assert_eq!(output.status.code(), Some(*sum), "{body}\n{output:?}"),
            Stops(parts) => {
                let message = Project::message(output);
                assert!(parts.iter().all(|part| message.contains(part)), "{body}\n{message}");
            }
        }
    }
}

fn bodies<'c>(cases: &[(&'c str, Outcome)]) -> Vec<&'c str> {
    cases.iter().map(|&(body, _)| body).collect()
}

const HELPERS: &str = r#"
llvm.func @malloc(i64) -> !llvm.ptr
llvm.func @free(!llvm.ptr)
llvm.func @labs(i64) -> i64
llvm.mlir.global internal @counter(1 : i64) : i64
llvm.mlir.global internal constant @table(dense<[20, 30]> : tensor<2xi64>) : !llvm.array<2 x i64>
llvm.mlir.global internal constant @callback() : !llvm.ptr {
  %0 = llvm.mlir.addressof @clear : !llvm.ptr
  llvm.return %0 : !llvm.ptr
}
llvm.func @clear(%p: !llvm.ptr loc("p")) {
  %0 = llvm.mlir.constant(0 : i64) : i64
  llvm.store %0, %p : i64, !llvm.ptr loc("clear.src":2:1)
  llvm.return
}
llvm.func @strnlen(!llvm.ptr, i64) -> i64
"#;

const CASES: [(&str, Outcome); 17] = [
    (
        "scf.for %i = %0 to %4 step %1 : i64 {
           %p = llvm.getelementptr %a[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i64
           %x = arith.extsi %small : i8 to i64
           %old = llvm.atomicrmw add %p, %x monotonic : !llvm.ptr, i64
         }",
        Sum(66),
    ),
    (
        r#"scf.for %i = %0 to %8 step %1 : i64 {
           %p = llvm.getelementptr %a[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i64
           llvm.store %i, %p : i64, !llvm.ptr loc("loop.src":3:1)
         }"#,
        Stops(&["loop.src:3", "`a`", "8 bytes past", "launch.src:7"]),
    ),
    // The cached range must not let an access hang over its end.
    (
        "scf.for %i = %0 to %32 step %1 : i64 {
           %p = llvm.getelementptr %a[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i8
           %x = llvm.load volatile %p {alignment = 1} : !llvm.ptr -> i64
         }",
        Stops(&["1 byte past"]),
    ),
    ("%x = llvm.load volatile %host : !llvm.ptr -> i64", Stops(&["`host`", "host address"])),
    (
        r#"%x = llvm.load volatile %host : !llvm.ptr -> i64 loc("field"("f.src":9:1))"#,
        Stops(&["f.src:9", "`field`"]),
    ),
    ("%x = llvm.cmpxchg %host, %0, %1 monotonic monotonic : !llvm.ptr, i64", Stops(&["`host`"])),
    (
        r#""llvm.intr.memcpy"(%a, %host, %8) {isVolatile = false} : (!llvm.ptr, !llvm.ptr, i64) -> ()"#,
        Stops(&["`host`"]),
    ),
    (
        r#"%n = llvm.load %a : !llvm.ptr -> i64
         %bytes = arith.muli %n, %4 : i64
         "llvm.intr.memset"(%a, %small, %bytes) {isVolatile = false} : (!llvm.ptr, i8, i64) -> ()"#,
        Stops(&["40 bytes"]),
    ),
    ("llvm.call @clear(%a) : (!llvm.ptr) -> ()", Sum(36)),
    ("llvm.call @clear(%host) : (!llvm.ptr) -> ()", Stops(&["clear.src:2", "`p`"])),
    (
        "%c = llvm.mlir.addressof @callback : !llvm.ptr
         %f = llvm.load %c : !llvm.ptr -> !llvm.ptr
         llvm.call %f(%host) : !llvm.ptr, (!llvm.ptr) -> ()",
        Stops(&["clear.src:2"]),
    ),
    // A function with no device version is called as it is.
    (
        "%x = llvm.call @strnlen(%host, %8) : (!llvm.ptr, i64) -> i64
         %y = llvm.call @labs(%sync) : (i64) -> i64
         %z = arith.muli %x, %y : i64
         llvm.store %z, %a : i64, !llvm.ptr",
        Sum(38),
    ),
    (
        "%heap = llvm.call @malloc(%8) : (i64) -> !llvm.ptr
         %stack = llvm.alloca %1 x i64 : (i64) -> !llvm.ptr
         llvm.store %4, %heap : i64, !llvm.ptr
         llvm.call @clear(%stack) : (!llvm.ptr) -> ()
         %x = llvm.load %heap : !llvm.ptr -> i64
         %y = llvm.load %stack : !llvm.ptr -> i64
         %z = arith.addi %x, %y : i64
         llvm.store %z, %a : i64, !llvm.ptr
         llvm.call @free(%heap) : (!llvm.ptr) -> ()",
        Sum(40),
    ),
    (
        r#"%heap = llvm.call @malloc(%8) : (i64) -> !llvm.ptr
         llvm.store %4, %heap : i64, !llvm.ptr
         llvm.call @free(%heap) : (!llvm.ptr) -> ()
         llvm.store %4, %heap : i64, !llvm.ptr loc("late.src":4:1)"#,
        Stops(&["late.src:4", "freed"]),
    ),
    (
        "%g = llvm.mlir.addressof @counter : !llvm.ptr
         llvm.store %4, %g : i64, !llvm.ptr",
        Stops(&["`counter`"]),
    ),
    (
        "%t = llvm.mlir.addressof @table : !llvm.ptr
         %ten = llvm.load %a : !llvm.ptr -> i64
         %i = arith.divui %ten, %8 : i64
         %p = llvm.getelementptr %t[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i64
         %x = llvm.load %p : !llvm.ptr -> i64
         llvm.store %x, %a : i64, !llvm.ptr",
        Sum(66),
    ),
    (
        "%t = llvm.mlir.addressof @table : !llvm.ptr
         llvm.store %4, %t : i64, !llvm.ptr",
        Stops(&["`table`"]),
    ),
];

#[test]
fn each_access_is_checked_at_each_level() {
    let project = Project::new(&[("main.mlir", &module(HELPERS, &bodies(&CASES)))]);
    for level in ["-O0", "-O2 -g"] {
        project.build(&format!("{level} --acc-targets=check main.mlir"));
        assert_outcomes(&project, &CASES);
        // On the host, the same kernels run unchecked.
        assert_eq!(project.program("host").feed("").status.code(), Some(66));
    }
}

#[test]
fn routines_and_bindings_work_across_files() {
    let store = |name: &str, value: i32, attributes: &str| {
        format!(
            r#"func.func @{name}(%p: !llvm.ptr) attributes {{{attributes}}} {{
              %x = arith.constant {value} : i64
              llvm.store %x, %p : i64, !llvm.ptr loc("{name}.src":1:1)
              return
            }}
            "#
        )
    };
    let other = [
        store("marked", 1, "melior_acc.routine"),
        store("unmarked", 2, ""),
        store("bound", 3, "melior_acc.routine = @marked"),
        store("hidden", 4, "melior_acc.routine"),
        "func.func @pointer() -> ((!llvm.ptr) -> ()) {
           %0 = constant @hidden : (!llvm.ptr) -> ()
           return %0 : (!llvm.ptr) -> ()
         }
         func.func @on_host(%p: !llvm.ptr) { call @bound(%p) : (!llvm.ptr) -> () return }"
            .into(),
    ];
    let declarations = "func.func private @marked(!llvm.ptr)
        func.func private @unmarked(!llvm.ptr)
        func.func private @bound(!llvm.ptr)
        func.func private @on_host(!llvm.ptr)
        func.func private @pointer() -> ((!llvm.ptr) -> ())\n"
        .to_owned()
        + &store("local", 5, "melior_acc.routine = @hidden");
    let cases = [
        ("func.call @marked(%a) : (!llvm.ptr) -> ()", Sum(37)),
        ("func.call @marked(%host) : (!llvm.ptr) -> ()", Stops(&["marked.src:1"])),
        ("func.call @unmarked(%a) : (!llvm.ptr) -> ()", Sum(38)),
        ("func.call @bound(%a) : (!llvm.ptr) -> ()", Sum(37)),
        ("func.call @local(%a) : (!llvm.ptr) -> ()", Sum(40)),
        ("func.call @on_host(%a) : (!llvm.ptr) -> ()", Sum(39)),
        (
            "%f = func.call @pointer() : () -> ((!llvm.ptr) -> ())
             func.call_indirect %f(%host) : (!llvm.ptr) -> ()",
            Stops(&["hidden.src:1"]),
        ),
    ];
    let main = module(&declarations, &bodies(&cases));
    let project = Project::new(&[("main.mlir", &main), ("other.mlir", &other.concat())]);
    project.build("-O2 --acc-targets=check main.mlir other.mlir -Wl,--gc-sections");
    assert_outcomes(&project, &cases);
}

#[test]
fn the_jit_runs_kernels_and_constructors() {
    // The constructor maps the global, so the kernel's store must leave the host's copy alone.
    let source = r#"
      llvm.func @macc_register_global(!llvm.ptr, !llvm.ptr, i64, i32)
      llvm.func @macc_unregister_global(!llvm.ptr)
      llvm.func @macc_update(!llvm.ptr, i64, !llvm.ptr, i64, i32)
      llvm.func @acc_set_device_type(i32)
      func.func private @record(i64)
      llvm.mlir.global internal @g(5 : i64) : i64
      llvm.mlir.global_ctors ctors = [@declare], priorities = [65535 : i32], data = [#llvm.zero]
      llvm.func @declare() {
        %site = llvm.mlir.zero : !llvm.ptr
        %g = llvm.mlir.addressof @g : !llvm.ptr
        %8 = llvm.mlir.constant(8 : i64) : i64
        %in = llvm.mlir.constant(1 : i32) : i32
        llvm.call @macc_register_global(%site, %g, %8, %in) : (!llvm.ptr, !llvm.ptr, i64, i32) -> ()
        llvm.return
      }
      func.func private @acc_device_kernel_0(%queue: i64, %flag: i32, %factor: i64)
          attributes {melior_acc_kernel = "check"} {
        %g = llvm.mlir.addressof @g : !llvm.ptr
        %old = llvm.load %g : !llvm.ptr -> i64
        %new = arith.muli %old, %factor : i64
        llvm.store %new, %g : i64, !llvm.ptr
        return
      }
      func.func @main() {
        %site = llvm.mlir.zero : !llvm.ptr
        %g = llvm.mlir.addressof @g : !llvm.ptr
        %check = arith.constant 7 : i32
        %host = arith.constant 2 : i32
        %out = arith.constant 2 : i32
        %sync = arith.constant -2 : i64
        %8 = arith.constant 8 : i64
        %factor = arith.constant 0x100000001 : i64
        llvm.call @acc_set_device_type(%check) : (i32) -> ()
        call @acc_device_kernel_0(%sync, %out, %factor) : (i64, i32, i64) -> ()
        %before = llvm.load %g : !llvm.ptr -> i64
        call @record(%before) : (i64) -> ()
        llvm.call @macc_update(%site, %sync, %g, %8, %out) : (!llvm.ptr, i64, !llvm.ptr, i64, i32) -> ()
        %after = llvm.load %g : !llvm.ptr -> i64
        call @record(%after) : (i64) -> ()
        llvm.call @macc_unregister_global(%g) : (!llvm.ptr) -> ()
        llvm.call @acc_set_device_type(%host) : (i32) -> ()
        return
      }"#;
    let context = Context::new();
    let acc = set_up(&context);
    assert_eq!(run_lowered(acc, acc.parse(source).unwrap()).values, [5, 0x500000005]);
}

#[test]
fn what_cannot_be_checked_is_refused_and_left_alone() {
    let context = Context::new();
    let acc = set_up(&context);
    for (source, expected) in [
        ("llvm.func @acc_device_kernel_0(i64) MARK", "have a body"),
        (r#"llvm.func @k(i64) attributes {melior_acc_kernel = "chekc"}"#, "an unknown device"),
        ("llvm.func @acc_device_kernel_0(%q: i32) MARK { llvm.return }", "take its queue"),
        ("llvm.func @acc_device_kernel_0(%q: i64) -> i64 MARK { llvm.return %q : i64 }", "have no result"),
        (
            "llvm.func @acc_device_kernel_0(%q: i64) MARK { llvm.return }
             llvm.func @f() -> !llvm.ptr {
               %0 = llvm.mlir.addressof @acc_device_kernel_0 : !llvm.ptr
               llvm.return %0 : !llvm.ptr
             }",
            "plain call",
        ),
        (
            "llvm.func @acc_device_kernel_0(%q: i64, %p: !llvm.ptr, %m: vector<2xi1>, %n: i32) MARK {
               \"llvm.intr.vp.store\"(%m, %p, %m, %n) : (vector<2xi1>, !llvm.ptr, vector<2xi1>, i32) -> ()
               llvm.return
             }",
            "cannot check `llvm.intr.vp.store`",
        ),
    ] {
        let mut module = acc.parse(&source.replace("MARK", MARK)).unwrap();
        let before = text(&module);
        let error = acc.jit(&mut module, 0).err().unwrap();
        assert!(error.message().contains(expected), "{error}");
        assert_eq!((error.kind(), error.location().is_some()), (ErrorKind::Unsupported, true));
        assert_eq!(text(&module), before);
    }
}

/// Writes Flang's IR for `source` to `marked.mlir`, with the procedure that is bound to `name` made a
/// kernel. Fortran itself has no way to say that.
#[cfg(feature = "flang")]
pub fn mark_kernel(project: &Project, source: &str, name: &str, device: &str) {
    project.build(&format!("--acc-keep=front -S -emit-llvm {source}"));
    let module = project.read(&format!("front/{}.acc.mlir", source.split('.').next().unwrap()));
    let binding = format!("fir.bindc_name = \"{name}\"");
    let marked = module.replace(&binding, &format!("{binding}, melior_acc_kernel = \"{device}\""));
    assert_ne!(marked, module);
    std::fs::write(project.path("marked.mlir"), marked).unwrap();
}

/// The conditional line makes Flang's output pass through the lowering.
#[cfg(all(feature = "flang", target_arch = "x86_64"))]
const FORTRAN: &str = "module work
  use iso_c_binding
  real :: unmapped(4)
  external elsewhere
contains
  subroutine kernel(queue, case, z, a, host) bind(c, name='acc_device_kernel_0')
    integer(8), value :: queue
    integer, value :: case
    complex(10), value :: z
    real :: a(4), host(4)
    real, allocatable :: t(:)
    select case (case)
    case (0)
      t = a(4:1:-1)
      t = [t, real(z, 4), real(aimag(z), 4)]
      a(2:4) = a(1:3)
      call add(a, cshift(t, 1))
      print '(a, 4f5.1)', trim('device '), a
    case (1)
      a = host
    case (2)
      print *, host
    case (3)
      call elsewhere(host)
    case (4)
      unmapped(2) = 1
    case (5)
      call add(host, a)
    case (6)
      call allocate_parts(a)
    end select
  end
  subroutine add(x, y)
    real :: x(:), y(:)
    x = x + y(2:size(x) + 1) * nint(exp(x - x))
  end
  subroutine allocate_parts(a)
    type holder
      real, allocatable :: part(:)
      real, pointer :: aimed(:)
    end type
    type(holder) :: h
    real :: a(4)
    allocate(h%part(4), h%aimed(2))
    h%part = a
    h%aimed = [10, 20]
    call add_contiguous(h%part(1:4:2), h%aimed)
    a = h%part
    deallocate(h%aimed)
  end
  subroutine add_contiguous(x, y)
    real :: x(2), y(2)
    x = x + y
  end
end
program main
  use work
  interface
    type(c_ptr) function copy_in(a, bytes) bind(c, name='acc_copyin')
      import
      real :: a(*)
      integer(c_size_t), value :: bytes
    end
    subroutine copy_out(a, bytes) bind(c, name='acc_copyout')
      import
      real :: a(*)
      integer(c_size_t), value :: bytes
    end
  end interface
  real :: a(4) = [1, 2, 3, 4]
  real, pointer :: device(:)
  !@acc call c_f_pointer(copy_in(a, 16_c_size_t), device, [4])
  call kernel(-2_8, command_argument_count(), (50.0_10, 60.0_10), device, a)
  print '(a, 4f5.1)', 'before', a
  call copy_out(a, 16_c_size_t)
  print '(a, 4f5.1)', 'after', a
end
";

#[cfg(all(feature = "flang", target_arch = "x86_64"))]
#[test]
fn fortran_kernels_keep_their_temporaries_and_name_their_variables() {
    // Flang renames both symbols after the mark is made.
    let routines = "subroutine elsewhere(x)\nend\nsubroutine instead(y)\ny = 0\nend\n";
    let routines = String::from_utf8(flang_to_mlir(routines).stdout).unwrap();
    let routines =
        routines.replace("\"x\"}) {", "\"x\"}) attributes {melior_acc.routine = @_QPinstead} {");
    let project = Project::new(&[("main.f90", FORTRAN), ("routines.mlir", &routines)]);
    mark_kernel(&project, "main.f90", "acc_device_kernel_0", "check");
    for level in ["-O0 -g", "-O2"] {
        project.build(&format!("{level} --acc-targets=check marked.mlir routines.mlir"));
        assert_eq!(
            project.program("check").pipe(""),
            "device  3.0  2.0 52.0 63.0\nbefore  1.0  2.0  3.0  4.0\nafter  3.0  2.0 52.0 63.0\n"
        );
        let printed = project.program("check").args(["x"; 6]).pipe("");
        assert!(printed.ends_with("after 11.0  2.0 23.0  4.0\n"), "{printed}");
        let expected = [
            ["main.f90:20", "`host`"],
            ["main.f90:22", "`host`"],
            ["routines.mlir", "`y`"],
            ["main.f90:26", "`unmapped`"],
            ["main.f90:35", "`x`"],
        ];
        for (index, parts) in expected.iter().enumerate() {
            let message =
                Project::message(project.program("check").args(vec!["x"; index + 1]).feed(""));
            assert!(
                parts.iter().all(|part| message.contains(part)),
                "{level} {parts:?}: {message}"
            );
        }
    }
}

#[cfg(feature = "flang")]
#[test]
fn calls_of_flangs_library_raise_no_false_alarm() {
    let project = Project::new(&[("main.f90", include_str!("../kernels/intrinsics.f90"))]);
    project.command(format!("{LLVM}/bin/flang")).arg("main.f90").pipe("");
    let expected = project.program("host").pipe("");
    mark_kernel(&project, "main.f90", "acc_device_kernel_0", "check");
    for level in ["-O0", "-O2"] {
        project.build(&format!("{level} --acc-targets=check marked.mlir"));
        assert_eq!(project.program("check").pipe(""), expected);
    }
}
