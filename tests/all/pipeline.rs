//! What holds on every way from a lowered module to code: the JIT, `write_object` and `acc-build`.

use crate::support::*;

const ALL_TARGETS: &str = "check=true opencl=true nvidia=true threads=true";

/// On a device, `which` stands for `on_device`, and the host's `a` is stale until the update. So each
/// number that this prints tells whether a kernel ran on the host. The atomic takes a lock, and no
/// kernel uses its queue or the routines' argument.
const TELLS_WHERE_IT_RAN: &str = "
  acc.routine @routine func(@which) bind(@on_device) seq
  func.func private @which(%unused: i64) -> i64
      attributes {acc.routine_info = #acc.routine_info<[@routine]>} {
    %one = arith.constant 1 : i64
    return %one : i64
  }
  func.func private @on_device(%unused: i64) -> i64 {
    %two = arith.constant 2 : i64
    return %two : i64
  }
  func.func private @scale(%x: i64) -> i64 {
    %factor = func.call @which(%x) : (i64) -> i64
    %product = arith.muli %x, %factor : i64
    return %product : i64
  }
  func.func private @fill(%a: memref<64xi64>, %z: memref<complex<f64>>) {
    %zero = arith.constant 0 : index
    %one = arith.constant 1 : index
    %end = arith.constant 64 : index
    %array = acc.present varPtr(%a : memref<64xi64>) -> memref<64xi64>
    %total = acc.present varPtr(%z : memref<complex<f64>>) -> memref<complex<f64>>
    acc.parallel dataOperands(%array, %total : memref<64xi64>, memref<complex<f64>>) {
      acc.loop gang control(%i : index) = (%zero : index) to (%end : index) step (%one : index) {
        %number = arith.index_cast %i : index to i64
        %value = func.call @scale(%number) : (i64) -> i64
        memref.store %value, %array[%i] : memref<64xi64>
        %term = complex.constant [1.0, 2.0] : complex<f64>
        acc.atomic.update %total : memref<complex<f64>> {
        ^bb0(%old: complex<f64>):
          %new = complex.add %old, %term : complex<f64>
          acc.yield %new : complex<f64>
        }
        acc.yield
      } attributes {independent = [#acc.device_type<none>]}
      acc.yield
    }
    return
  }
  func.func @main() {
    %a = memref.alloca() : memref<64xi64>
    %z = memref.alloca() : memref<complex<f64>>
    %last = arith.constant 63 : index
    %stale = arith.constant -1 : i64
    %origin = complex.constant [0.0, 0.0] : complex<f64>
    memref.store %stale, %a[%last] : memref<64xi64>
    memref.store %origin, %z[] : memref<complex<f64>>
    %array = acc.copyin varPtr(%a : memref<64xi64>) -> memref<64xi64> {dataClause = #acc<data_clause acc_copy>}
    %total = acc.copyin varPtr(%z : memref<complex<f64>>) -> memref<complex<f64>> {dataClause = #acc<data_clause acc_copy>}
    acc.data dataOperands(%array, %total : memref<64xi64>, memref<complex<f64>>) {
      func.call @fill(%a, %z) : (memref<64xi64>, memref<complex<f64>>) -> ()
      %early = memref.load %a[%last] : memref<64xi64>
      vector.print %early : i64
      acc.terminator
    }
    acc.copyout accPtr(%array : memref<64xi64>) to varPtr(%a : memref<64xi64>) {dataClause = #acc<data_clause acc_copy>}
    acc.copyout accPtr(%total : memref<complex<f64>>) to varPtr(%z : memref<complex<f64>>) {dataClause = #acc<data_clause acc_copy>}
    %late = memref.load %a[%last] : memref<64xi64>
    vector.print %late : i64
    %sum = memref.load %z[] : memref<complex<f64>>
    %imaginary = complex.im %sum : complex<f64>
    vector.print %imaginary : f64
    return
  }";

fn lowered_and_then(passes: &str, source: &str) -> Project {
    let lower = format!("acc-lower-to-device{{{ALL_TARGETS}}}");
    let module =
        acc_opt().arg(format!("--pass-pipeline=builtin.module({lower},{passes})")).pipe(source);
    Project::new(&[("main.mlir", &module)])
}

#[test]
fn a_kernel_stays_a_kernel_under_the_users_passes() {
    for passes in [
        "inline,symbol-dce",
        "sccp,canonicalize,cse,loop-invariant-code-motion,mem2reg",
        "remove-dead-values",
        "duplicate-function-elimination,inline,sccp,remove-dead-values,canonicalize,symbol-dce",
        "convert-scf-to-cf,convert-func-to-llvm,inline,sccp,symbol-dce",
    ] {
        let project = lowered_and_then(passes, TELLS_WHERE_IT_RAN);
        project.build(&format!("--acc-targets=check,opencl,nvidia main.mlir {RUNNER_LIBRARY}"));
        assert_eq!(project.run_on("host"), "63\n63\n128\n", "{passes}");
        for device in ["check", "opencl", "nvidia"] {
            assert_eq!(project.run_on(device), "-1\n126\n128\n", "{device} after {passes}");
        }
    }
}

/// The private copies of all iterations would take 100 MB.
#[test]
fn the_inliner_does_not_make_a_hosts_kernel_fill_the_stack() {
    let source = "func.func @main() {
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %c7 = arith.constant 7 : index
          %n = arith.constant 100000 : index
          %t = memref.alloca() : memref<128xindex>
          %r = memref.alloca() : memref<1xindex>
          scf.for %i = %c0 to %n step %c1 {
            %p = acc.private varPtr(%t : memref<128xindex>) -> memref<128xindex>
            acc.serial private(%p : memref<128xindex>) {
              %k = arith.andi %i, %c7 : index
              memref.store %i, %p[%k] : memref<128xindex>
              %x = memref.load %p[%k] : memref<128xindex>
              memref.store %x, %r[%c0] : memref<1xindex>
              acc.yield
            }
          }
          %v = memref.load %r[%c0] : memref<1xindex>
          vector.print %v : index
          return
        }";
    let lowered = acc_opt().args(["--acc-lower-to-host=threads=true", "--inline"]).pipe(source);
    let project = Project::new(&[("main.mlir", &lowered)]);
    project.build(&format!("main.mlir {RUNNER_LIBRARY}"));
    assert_eq!(project.run_on("host"), "99999\n");
    // LLVM is free to inline it.
    let context = Context::new();
    let acc = Acc::new(&context).unwrap();
    let mut module = acc.parse(&lowered).unwrap();
    acc.lower_to_llvm(&mut module).unwrap();
    assert!(lowered.contains("no_inline") && !text(&module).contains("no_inline"));
}

#[test]
fn a_kernel_whose_type_was_changed_is_refused() {
    // The first pass takes away what kept the second from dropping the kernel's queue.
    let passes =
        "symbol-privatize{exclude=main,acc_support_lock,acc_support_unlock},remove-dead-values";
    let source = "func.func @main() { acc.serial { acc.yield } return }";
    let message =
        lowered_and_then(passes, source).refusal("--acc-targets=check,opencl,nvidia main.mlir");
    assert!(message.contains("_kernel_main_") && message.contains("changed its type"), "{message}");
}

#[test]
fn a_launch_on_a_device_leads_to_its_kernel() {
    let context = Context::new();
    let acc = Acc::new(&context).unwrap();
    let mut module = acc.parse("func.func @f() { acc.serial { acc.yield } return }").unwrap();
    acc.lower_to_device(&mut module, &DeviceOptions::new().device(DeviceTarget::Check)).unwrap();
    let kernels =
        ops_named(&module, "func.call").into_iter().filter_map(dialect::KernelOp::launched_by);
    let devices = Vec::from_iter(kernels.map(dialect::KernelOp::device));
    assert_eq!(devices, [Some(DeviceTarget::Check), None]);
}

/// `NAME` returns what its file's private routine, function and globals give on the device. Every
/// file has those under the same names.
const WITH_PRIVATE_SYMBOLS: &str = r#"
  memref.global "private" constant @table : memref<1xi32> = dense<NUMBER00>
  llvm.mlir.global external constant @tens(NUMBER0 : i32) {sym_visibility = "private"} : i32
  llvm.func @ones() -> i32 attributes {sym_visibility = "private"} {
    %0 = llvm.mlir.constant(NUMBER : i32) : i32
    llvm.return %0 : i32
  }
  acc.routine @routine func(@helper) seq
  func.func private @helper() -> i32
      attributes {llvm.emit_c_interface, acc.routine_info = #acc.routine_info<[@routine]>} {
    %first = arith.constant 0 : index
    %table = memref.get_global @table : memref<1xi32>
    %hundreds = memref.load %table[%first] : memref<1xi32>
    %address = llvm.mlir.addressof @tens : !llvm.ptr
    %tens = llvm.load %address : !llvm.ptr -> i32
    %ones = llvm.call @ones() : () -> i32
    %some = arith.addi %hundreds, %tens : i32
    %all = arith.addi %some, %ones : i32
    return %all : i32
  }
  func.func @NAME() -> i32 {
    %result = memref.alloca() : memref<i32>
    %out = acc.create varPtr(%result : memref<i32>) -> memref<i32> {dataClause = #acc<data_clause acc_copyout>}
    acc.serial dataOperands(%out : memref<i32>) {
      %value = func.call @helper() : () -> i32
      memref.store %value, %out[] : memref<i32>
      acc.yield
    }
    acc.copyout accPtr(%out : memref<i32>) to varPtr(%result : memref<i32>)
    %value = memref.load %result[] : memref<i32>
    return %value : i32
  }"#;

const PRINTS_BOTH: &str = r#"int printf(const char *, ...);
  int first(void), second(void);
  int main(void) { printf("%d %d\n", first(), second()); }"#;

fn compile_c(project: &Project, file: &str) {
    project.command(format!("{LLVM}/bin/clang")).args(["-c", file]).pipe("");
}

#[test]
fn private_symbols_stay_in_their_file() {
    let [first, second] = [("first", "1"), ("second", "2")]
        .map(|(name, number)| WITH_PRIVATE_SYMBOLS.replace("NAME", name).replace("NUMBER", number));
    let project = Project::new(&[("a.mlir", &first), ("b.mlir", &second), ("main.c", PRINTS_BOTH)]);
    compile_c(&project, "main.c");
    project.build("--acc-targets=check,opencl,nvidia a.mlir b.mlir main.o");
    DEVICES
        .into_iter()
        .for_each(|device| assert_eq!(project.run_on(device), "111 222\n", "{device}"));
}

/// With no device, Flang's own back end takes FIR all the way.
#[cfg(feature = "flang")]
#[test]
fn private_functions_of_fir_stay_in_their_file() {
    let file = |name: &str, number: i32| {
        format!(
            "func.func private @helper() -> i32 {{
               %0 = arith.constant {number} : i32
               return %0 : i32
             }}
             func.func @{name}() -> i32 {{
               %0 = fir.call @helper() : () -> i32
               return %0 : i32
             }}"
        )
    };
    let (first, second) = (file("first", 1), file("second", 2));
    let project = Project::new(&[("a.mlir", &first), ("b.mlir", &second), ("main.c", PRINTS_BOTH)]);
    compile_c(&project, "main.c");
    project.build("a.mlir b.mlir main.o");
    assert_eq!(project.run_on("host"), "1 2\n");
}

/// These are names that the compiler or the GPUs' prelude gives to something of its own, or that
/// start as such names do.
const TEMPTING_NAMES: [&str; 20] = [
    "acc_device_kernel_x",
    "acc_opencl_kernel_x",
    "acc_nvidia_kernel_x",
    "acc_stub_acc_device_kernel_main_0",
    "acc_support_x",
    "acc_gpu_x",
    "macc_x",
    "macc_check_x",
    "macc_leave",
    "macc_status",
    "macc_stack_allocate",
    "macc_device_type_here",
    "macc.main",
    "macc.text",
    "macc.construct",
    "macc.check_cached",
    "macc.register_check",
    "macc.user.macc_x",
    "__macc_check.macc_x",
    "_FortranAx",
];

/// Each function adds 1 to a global that only the device's copy of may change. `main` calls them all
/// from a kernel that also uses the heap, and prints the global before and after it is updated.
fn with_tempting_names(names: &[&str], visibility: &str) -> [String; 2] {
    let declare = "memref.global @total : memref<i32>";
    let mut routines = format!("{declare} = dense<0>\n");
    let (mut declarations, mut calls) = (format!("{declare}\n"), String::new());
    for (number, name) in names.iter().enumerate() {
        routines += &format!(
            r#"acc.routine @routine{number} func(@"{name}") seq
            func.func {visibility} @"{name}"(%step: i64)
                attributes {{acc.routine_info = #acc.routine_info<[@routine{number}]>}} {{
              %total = memref.get_global @total : memref<i32>
              %old = memref.load %total[] : memref<i32>
              %narrow = arith.trunci %step : i64 to i32
              %new = arith.addi %old, %narrow : i32
              memref.store %new, %total[] : memref<i32>
              return
            }}
            "#
        );
        declarations += &format!("func.func private @\"{name}\"(i64)\n");
        calls += &format!("func.call @\"{name}\"(%step) : (i64) -> ()\n");
    }
    let main = format!(
        "func.func @main() {{
          %total = memref.get_global @total : memref<i32>
          %in = acc.copyin varPtr(%total : memref<i32>) -> memref<i32> {{dataClause = #acc<data_clause acc_copy>}}
          acc.data dataOperands(%in : memref<i32>) {{
            acc.serial {{
              %large = memref.alloca() : memref<4096xi64>
              %one = arith.constant 1 : i64
              %last = arith.constant 4095 : index
              memref.store %one, %large[%last] : memref<4096xi64>
              %step = memref.load %large[%last] : memref<4096xi64>
              {calls}
              acc.yield
            }}
            %early = memref.load %total[] : memref<i32>
            vector.print %early : i32
            acc.terminator
          }}
          acc.copyout accPtr(%in : memref<i32>) to varPtr(%total : memref<i32>) {{dataClause = #acc<data_clause acc_copy>}}
          %late = memref.load %total[] : memref<i32>
          vector.print %late : i32
          return
        }}"
    );
    [routines, if visibility == "private" { main } else { declarations + &main }]
}

#[track_caller]
fn assert_counts(project: &Project, count: usize) {
    assert_eq!(project.run_on("host"), format!("{count}\n{count}\n"));
    for device in ["check", "opencl", "nvidia"] {
        assert_eq!(project.run_on(device), format!("0\n{count}\n"), "{device}");
    }
}

#[test]
fn a_users_function_may_have_any_name_outside_the_table() {
    let context = Context::new();
    let acc = Acc::new(&context).unwrap();
    let project = Project::new(&[]);
    let options = DeviceOptions::new().device(DeviceTarget::Check).device(DeviceTarget::OpenCl);
    let options = options.device(DeviceTarget::Nvidia);
    let mut module = acc.parse(&with_tempting_names(&TEMPTING_NAMES, "private").concat()).unwrap();
    acc.lower_to_device(&mut module, &options).unwrap();
    acc.write_object(&module, project.path("main.o"), &ObjectOptions::new()).unwrap();
    let mut link = project.command("cc");
    link.arg("main.o").args(link_arguments(project.path("lib"), &options).unwrap());
    link.arg(format!("-L{LLVM}/lib")).args(RUNNER_LIBRARY.split(' ')).pipe("");
    assert_counts(&project, TEMPTING_NAMES.len());
    acc.compile(&mut module, &JitOptions::new()).unwrap();
}

#[test]
fn so_may_a_routine_of_another_file() {
    // Across files, the last two are taken: by the checked version of `macc_x`, and by Flang.
    let names = &TEMPTING_NAMES[..TEMPTING_NAMES.len() - 2];
    let [routines, main] = with_tempting_names(names, "");
    let project = Project::new(&[("routines.mlir", &routines), ("main.mlir", &main)]);
    project.build(&format!(
        "--acc-targets=check,opencl,nvidia routines.mlir main.mlir {RUNNER_LIBRARY}"
    ));
    assert_counts(&project, names.len());

    let [routines, _] = with_tempting_names(&["f", "__macc_check.f"], "");
    let message = Project::new(&[("r.mlir", &routines)]).refusal("--acc-targets=check -c r.mlir");
    assert!(message.contains("r.mlir:") && message.contains("needs the name"), "{message}");
}

#[test]
fn device_code_of_another_release_is_refused() {
    // The first release's unit is a level, whether it is finished, and a length.
    let old = r#"__attribute__((section(".macc.device"), used)) const char unit[10] = {2, 1};
        int main(void) { return 0; }"#;
    let project = Project::new(&[("old.c", old)]);
    compile_c(&project, "old.c");
    let message = project.refusal("--acc-targets=opencl old.o");
    assert!(message.contains("another version of the ABI"), "{message}");
    assert!(!project.path("a.out").exists());
}
