//! Object files, linked by the system's C compiler.

use crate::support::*;

/// Adds 0 to 99 onto a number. Each object has this function, and so kernels of the same names.
const SUM: &str = "
  func.func private @work(%total: memref<i64>) {
    %zero = arith.constant 0 : index
    %one = arith.constant 1 : index
    %end = arith.constant 100 : index
    %in = acc.copyin varPtr(%total : memref<i64>) -> memref<i64>
    acc.parallel dataOperands(%in : memref<i64>) {
      acc.loop gang control(%i : index) = (%zero : index) to (%end : index) step (%one : index) {
        %term = arith.index_cast %i : index to i64
        acc.atomic.update %in : memref<i64> {
        ^bb0(%old: i64):
          %new = arith.addi %old, %term : i64
          acc.yield %new : i64
        }
        acc.yield
      } attributes {independent = [#acc.device_type<none>]}
      acc.yield
    }
    return
  }";

/// `NAME` gives the sum, and puts in `stale` what the host had before the copy back.
const CALLER: &str = "
  func.func @NAME(%stale: !llvm.ptr) -> i64 {
    %total = memref.alloca() : memref<i64>
    %start = arith.constant START : i64
    memref.store %start, %total[] : memref<i64>
    %in = acc.copyin varPtr(%total : memref<i64>) -> memref<i64> {dataClause = #acc<data_clause acc_copy>}
    acc.data dataOperands(%in : memref<i64>) {
      func.call @work(%total) : (memref<i64>) -> ()
      %early = memref.load %total[] : memref<i64>
      llvm.store %early, %stale : i64, !llvm.ptr
      acc.terminator
    }
    acc.copyout accPtr(%in : memref<i64>) to varPtr(%total : memref<i64>) {dataClause = #acc<data_clause acc_copy>}
    %sum = memref.load %total[] : memref<i64>
    return %sum : i64
  }";

const MAIN: &str = r#"int printf(const char *, ...);
  long first(long *), second(long *);
  int main(void) {
    long stale, a = first(&stale), b = second(&stale);
    printf("%ld %ld %ld\n", a, b, stale);
  }"#;

#[test]
fn two_objects_link_and_run_on_each_device() {
    let context = Context::new();
    let (acc, project) = (Acc::new(&context).unwrap(), Project::new(&[("main.c", MAIN)]));
    let options = DeviceOptions::new().host(HostOptions::new().threads(true));
    let options = options.device(DeviceTarget::Check).device(DeviceTarget::OpenCl);
    let tuned = ObjectOptions::new().optimization_level(2).processor("native");
    for (name, start, object) in [("first", "1", ObjectOptions::new()), ("second", "2", tuned)] {
        let source = [SUM, CALLER].concat().replace("NAME", name).replace("START", start);
        let mut module = acc.parse(&source).unwrap();
        acc.lower_to_device(&mut module, &options).unwrap();
        let before = text(&module);
        acc.write_object(&module, project.path(&format!("{name}.o")), &object).unwrap();
        assert_eq!(text(&module), before);
    }
    let libraries = link_arguments(project.path("lib"), &options).unwrap();
    project.command("cc").args(["main.c", "first.o", "second.o"]).args(libraries).pipe("");
    std::fs::remove_dir_all(project.path("lib")).unwrap();
    assert_eq!(project.run_on("host"), "4951 4952 4952\n");
    assert_eq!(project.run_on("check"), "4951 4952 2\n");
    assert_eq!(project.run_on("opencl"), "4951 4952 2\n");
}

#[test]
fn what_cannot_be_written_is_an_error_and_leaves_no_file() {
    let context = Context::new();
    let (acc, project) = (Acc::new(&context).unwrap(), Project::new(&[("file", "")]));
    let (path, options) = (project.path("a.o"), ObjectOptions::new);
    let mut module = acc.parse(SUM).unwrap();
    assert_fails(acc.write_object(&module, &path, &options()), ErrorKind::Unsupported, "`acc.");
    acc.lower_to_host(&mut module, &HostOptions::new()).unwrap();
    let write = |options| acc.write_object(&module, &path, &options);
    assert_fails(write(options().optimization_level(4)), ErrorKind::InvalidArgument, "at most 3");
    assert_fails(write(options().processor("abacus")), ErrorKind::Unsupported, "abacus");
    assert!(!path.exists());

    let inside_file = project.path("file/a");
    assert_fails(acc.write_object(&module, &inside_file, &options()), ErrorKind::Io, "file/a");
    assert_fails(link_arguments(&inside_file, &DeviceOptions::new()), ErrorKind::Io, "file/a");
}
