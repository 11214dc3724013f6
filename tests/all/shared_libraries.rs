//! Shared libraries that are opened apart have one run-time library between them.

use crate::{failures::compile, support::*};
use melior_acc_runtime::{Device, DeviceType, Flags, Queue, Site};

/// `add` works on a queue, on data that must be present.
const LIBRARY: &str = "
    func.func @add(%a: !llvm.ptr) attributes {llvm.emit_c_interface} {
      %queue = arith.constant 5 : i32
      %0 = acc.present varPtr(%a : !llvm.ptr) varType(i64) -> !llvm.ptr
      acc.serial async(%queue : i32) dataOperands(%0 : !llvm.ptr) {
        %old = llvm.load %0 : !llvm.ptr -> i64
        %one = arith.constant 1 : i64
        %new = arith.addi %old, %one : i64
        llvm.store %new, %0 : i64, !llvm.ptr
        acc.yield
      }
      acc.delete accPtr(%0 : !llvm.ptr) async(%queue : i32) {dataClause = #acc<data_clause acc_present>}
      return
    }";

const HOST: &str = r#"
    #include <dlfcn.h>
    #include <stdio.h>
    #include <stdlib.h>
    #define CALL(library, name, ...) ((void (*)())dlsym(library, #name))(__VA_ARGS__)
    int main(int count, char **arguments) {
      long a = 10;
      void *one = dlopen("./one.so", RTLD_NOW), *two = dlopen("./two.so", RTLD_NOW);
      CALL(one, acc_set_device_type, atoi(arguments[1]));
      CALL(one, acc_copyin, &a, sizeof a);
      CALL(one, add, &a);
      CALL(two, add, &a);
      dlclose(one);
      CALL(two, add, &a);
      dlclose(two);
      two = dlopen("./two.so", RTLD_NOW);
      CALL(two, add, &a);
      CALL(two, acc_wait, 5);
      printf("%ld ", a);
      CALL(two, acc_copyout, &a, sizeof a);
      printf("%ld\n", a);
    }"#;

fn libraries() -> Project {
    let project = Project::new(&[("library.mlir", LIBRARY), ("host.c", HOST)]);
    project.build("--acc-targets=check,opencl,nvidia -fPIC -shared library.mlir -o one.so");
    std::fs::copy(project.path("one.so"), project.path("two.so")).unwrap();
    project
}

#[test]
fn two_libraries_share_the_table_the_queues_and_the_device() {
    let project = libraries();
    llvm_tool("clang").current_dir(project.path("")).args(["-w", "-std=c11", "host.c"]).pipe("");
    for device in [DeviceType::Check, DeviceType::OpenCl, DeviceType::Nvidia] {
        let mut program = project.program(device.name());
        program.env_remove("ACC_DEVICE_TYPE").current_dir(project.path(""));
        assert_eq!(program.arg((device as i32).to_string()).pipe(""), "10 14\n", "{device}");
    }
}

#[test]
fn a_library_shares_them_with_rust_and_the_jit() {
    let (project, site) = (libraries(), Site::here("a"));
    let program = compile(LIBRARY, &[DeviceType::Check], &JitOptions::new());
    let (device, mut a) = (Device::select(DeviceType::Check).unwrap(), [10_i64]);
    device.enter(site, &a, Flags::COPY_IN).unwrap();
    // SAFETY: the library is the one above, whose function takes the address of an `i64`.
    unsafe {
        let library = libloading::Library::new(project.path("one.so")).unwrap();
        library.get::<extern "C" fn(*mut i64)>("add").unwrap()(a.as_mut_ptr());
        program.call::<()>("add", (a.as_mut_ptr(),)).unwrap();
    }
    device.wait(Queue::Sync, Queue::Async(5)).unwrap();
    assert_eq!(a, [10]);
    device.exit(site, &mut a, Flags::COPY_OUT).unwrap();
    assert_eq!(a, [12]);
}
