//! A language of its own brings its run-time library to devices, as Flang does.

use crate::support::*;
use melior_acc::language::{Access, CheckedCall, DeviceLibrary, GpuCall, SourceName, llvm};

/// The host's versions of the library. Each calls `getpid`, which no GPU could.
const LIBRARY: &str = r#"
  llvm.func @getpid() -> i32
  llvm.func @malloc(i64) -> !llvm.ptr
  llvm.func @free(!llvm.ptr)
  llvm.func @exit(i32)
  llvm.mlir.global internal constant @"demo$type"(0 : i8) : i8
  llvm.func @demo_last(%numbers: !llvm.ptr, %count: i64) -> i64 {
    %0 = llvm.call @getpid() : () -> i32
    %end = llvm.getelementptr %numbers[%count] : (!llvm.ptr, i64) -> !llvm.ptr, i64
    %last = llvm.getelementptr %end[-1] : (!llvm.ptr) -> !llvm.ptr, i64
    %value = llvm.load %last : !llvm.ptr -> i64
    llvm.return %value : i64
  }
  llvm.func @demo_box(%value: i64) -> !llvm.ptr {
    %0 = llvm.call @getpid() : () -> i32
    %bytes = llvm.mlir.constant(8 : i64) : i64
    %box = llvm.call @malloc(%bytes) : (i64) -> !llvm.ptr
    llvm.store %value, %box : i64, !llvm.ptr
    llvm.return %box : !llvm.ptr
  }
  llvm.func @demo_is_gpu() -> i64 {
    %0 = llvm.call @getpid() : () -> i32
    %no = llvm.mlir.constant(0 : i64) : i64
    llvm.return %no : i64
  }
  llvm.func @demo_panic() {
    %status = llvm.mlir.constant(101 : i32) : i32
    llvm.call @exit(%status) : (i32) -> ()
    llvm.return
  }
  llvm.func @demo_print() {
    llvm.return
  }
  llvm.func @"demo$type_id"() -> i64 {
    %address = llvm.mlir.addressof @"demo$type" : !llvm.ptr
    %number = llvm.ptrtoint %address : !llvm.ptr to i64
    llvm.return %number : i64
  }
  llvm.func @"demo$report"() {
    llvm.call @demo_print() : () -> () loc("report.demo":2:1)
    llvm.return
  }"#;

const GPU_CODE: &str = "
  declare ptr @malloc(i64)
  declare void @acc_gpu_stop()
  define i64 @demo_last(ptr %numbers, i64 %count) {
    %index = sub i64 %count, 1
    %last = getelementptr i64, ptr %numbers, i64 %index
    %value = load i64, ptr %last
    ret i64 %value
  }
  define ptr @demo_box(i64 %value) {
    %box = call ptr @malloc(i64 8)
    store i64 %value, ptr %box
    ret ptr %box
  }
  define void @demo_panic() {
    call void @acc_gpu_stop()
    ret void
  }";

const HELPERS: &str = "
  llvm.func @bytes_of(%count: i64) -> i64 {
    %size = llvm.mlir.constant(8 : i64) : i64
    %bytes = llvm.mul %count, %size : i64
    llvm.return %bytes : i64
  }";

#[derive(Clone, Copy, PartialEq)]
enum Demo {
    Sound,
    /// Its guard panics, and its rewrite gives no value.
    Faulty,
    /// Its code for GPUs does not parse.
    Garbled,
}

impl Language for Demo {
    fn name(&self) -> &'static str {
        "demo"
    }

    fn load(&self, _: Acc<'_>) -> Result<()> {
        Ok(())
    }

    fn source_name<'s>(&self, symbol: &'s str) -> Option<SourceName<'s>> {
        symbol.strip_prefix("demo$").map(SourceName::Named)
    }

    fn device_library(&self) -> Option<&dyn DeviceLibrary> {
        Some(self)
    }
}

impl DeviceLibrary for Demo {
    fn has_function(&self, symbol: &str) -> bool {
        matches!(symbol, "demo_last" | "demo_box" | "demo_is_gpu" | "demo_panic" | "demo_print")
    }

    fn gpu_code(&self) -> &[u8] {
        if *self == Self::Garbled { b"define" } else { GPU_CODE.as_bytes() }
    }

    fn rewrite_for_gpu<'a>(&self, call: &GpuCall<'_, 'a>) -> Result<Option<Vec<Value<'a>>>> {
        Ok(match call.callee() {
            "demo_is_gpu" if *self == Self::Faulty => Some(vec![]),
            "demo_is_gpu" => Some(vec![llvm::constant(&call.builder(), 64, 1)?]),
            _ => None,
        })
    }

    fn describe(&self, symbol: &str) -> Option<String> {
        (symbol == "demo_print").then(|| "printing".into())
    }

    fn is_opaque_constant(&self, symbol: &str) -> bool {
        symbol == "demo$type"
    }

    fn guard(&self, call: &mut CheckedCall<'_, '_>) -> Result<()> {
        assert!(*self != Self::Faulty, "the guard is out of order");
        let (op, operands) = (call.op(), Vec::from_iter(call.op().operands()));
        match call.callee() {
            "demo_last" => {
                let bytes = call.call_helper(&call.before(), "bytes_of", &operands[1..])?;
                let name = call.variable_name(operands[0]);
                call.check(Access::Read, operands[0], bytes.result(0).unwrap(), &name)
            }
            "demo_box" => call.adopt(op.result(0).unwrap(), llvm::constant(&call.after(), 64, 8)?),
            _ => Ok(()),
        }
    }

    fn check_helpers(&self) -> &str {
        HELPERS
    }
}

/// `main` gives a kernel the numbers 1 to 4 as `%numbers`, and the host's address of the type as the
/// integer `%type`. Its status is the `%result` of `body`.
fn program(body: &str) -> String {
    format!(
        r#"{LIBRARY}
        func.func @main() -> i32 {{
          %a = memref.alloca() : memref<4xi64>
          %first = arith.constant 0 : index
          %initial = arith.constant dense<[1, 2, 3, 4]> : vector<4xi64>
          vector.store %initial, %a[%first] : memref<4xi64>, vector<4xi64>
          %number = llvm.call @"demo$type_id"() : () -> i64
          %slot = memref.alloca() : memref<i64>
          memref.store %number, %slot[] : memref<i64>
          %in = acc.copyin varPtr(%a : memref<4xi64>) -> memref<4xi64> {{dataClause = #acc<data_clause acc_copy>}}
          acc.serial dataOperands(%in : memref<4xi64>) {{
            %type = memref.load %slot[] : memref<i64>
            %index = memref.extract_aligned_pointer_as_index %in : memref<4xi64> -> index
            %word = arith.index_cast %index : index to i64
            %numbers = llvm.inttoptr %word : i64 to !llvm.ptr loc("numbers")
            {body}
            memref.store %result, %in[%first] : memref<4xi64>
            acc.yield
          }}
          acc.copyout accPtr(%in : memref<4xi64>) to varPtr(%a : memref<4xi64>) {{dataClause = #acc<data_clause acc_copy>}}
          %wide = memref.load %a[%first] : memref<4xi64>
          %status = arith.trunci %wide : i64 to i32
          return %status : i32
        }}"#
    )
}

fn build(language: Demo, devices: &[DeviceTarget], body: &str) -> Result<Project> {
    let (context, project) = (Context::new(), Project::new(&[]));
    let acc = Acc::new(&context)?;
    acc.add_language(language)?;
    let options = devices.iter().copied().fold(DeviceOptions::new(), DeviceOptions::device);
    let mut module = acc.parse(&program(body))?;
    acc.lower_to_device(&mut module, &options)?;
    acc.write_object(&module, project.path("main.o"), &ObjectOptions::new())?;
    project
        .command("cc")
        .arg("main.o")
        .args(link_arguments(project.path("lib"), &options)?)
        .pipe("");
    Ok(project)
}

const ALL: [DeviceTarget; 3] = [DeviceTarget::Check, DeviceTarget::OpenCl, DeviceTarget::Nvidia];

/// The result is 4 from the array, plus 10 if the type has the host's address, plus 1 on a GPU.
const USES_ALL: &str = r#"
  %count = arith.constant 4 : i64
  %last = llvm.call @demo_last(%numbers, %count) : (!llvm.ptr, i64) -> i64
  %box = llvm.call @demo_box(%last) : (i64) -> !llvm.ptr
  %boxed = llvm.load %box : !llvm.ptr -> i64
  llvm.call @free(%box) : (!llvm.ptr) -> ()
  %here = llvm.call @"demo$type_id"() : () -> i64
  %is_same = arith.cmpi eq, %here, %type : i64
  %ten = arith.constant 10 : i64
  %none = arith.constant 0 : i64
  %tens = arith.select %is_same, %ten, %none : i64
  %gpu = llvm.call @demo_is_gpu() : () -> i64
  %partial = arith.addi %boxed, %tens : i64
  %result = arith.addi %partial, %gpu : i64"#;

#[test]
fn each_device_gets_its_version_of_the_library() {
    let project = build(Demo::Sound, &ALL, USES_ALL).unwrap();
    for (device, status) in [("host", 14), ("check", 14), ("opencl", 15), ("nvidia", 15)] {
        let output = project.program(device).feed("");
        assert_eq!(output.status.code(), Some(status), "{device}: {output:?}");
    }
}

#[test]
fn a_guard_finds_what_the_library_would_overrun() {
    let body = r#"%count = arith.constant 5 : i64
        %result = llvm.call @demo_last(%numbers, %count) : (!llvm.ptr, i64) -> i64 loc("main.demo":7:1)"#;
    let project = build(Demo::Sound, &[DeviceTarget::Check], body).unwrap();
    let message = Project::message(project.program("check").feed(""));
    assert!(
        ["main.demo:7", "`numbers`", "8 bytes past"].iter().all(|it| message.contains(it)),
        "{message}"
    );
}

#[test]
fn the_library_can_stop_a_gpus_kernel() {
    let body = "llvm.call @demo_panic() : () -> ()\n%result = arith.constant 0 : i64";
    let project = build(Demo::Sound, &ALL, body).unwrap();
    assert_eq!(project.program("host").feed("").status.code(), Some(101));
    for device in ["opencl", "nvidia"] {
        let message = Project::message(project.program(device).feed(""));
        assert!(message.to_lowercase().contains("stop"), "{device}: {message}");
    }
}

#[test]
fn what_no_gpu_has_is_refused_in_the_languages_words() {
    let body = "llvm.call @\"demo$report\"() : () -> ()\n%result = arith.constant 0 : i64";
    let words = "printing cannot run on `opencl` (in `report` at report.demo:2";
    assert_fails(build(Demo::Sound, &[DeviceTarget::OpenCl], body), ErrorKind::Unsupported, words);
}

#[test]
fn a_faulty_library_gives_an_error() {
    for (language, device, kind, words) in [
        (Demo::Faulty, DeviceTarget::Check, ErrorKind::Model, "out of order"),
        (Demo::Faulty, DeviceTarget::OpenCl, ErrorKind::Model, "for each result"),
        (Demo::Garbled, DeviceTarget::Nvidia, ErrorKind::Unsupported, "a language's library"),
    ] {
        assert_fails(build(language, &[device], USES_ALL), kind, words);
    }
}
