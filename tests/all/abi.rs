//! The ABI's table: the calls that are built from it, the names that it reserves, and its version.

use crate::support::*;
use melior_acc::{
    Finding, JitOptions,
    abi::{self, Kind, Runtime},
};

const REGION: &str = "func.func @region() { acc.serial { acc.yield } return }";

fn for_check() -> DeviceOptions {
    DeviceOptions::new().device(DeviceTarget::Check)
}

#[test]
fn each_function_is_declared_as_the_table_says() {
    let context = Context::new();
    let acc = set_up(&context);
    let module = acc.parse("module {}").unwrap();
    let top = acc.module_builder(&module, Location::unknown(&context)).unwrap();
    for (number, &function) in Runtime::ALL.iter().enumerate() {
        assert_eq!([function.name(), function.symbol()].map(Runtime::named), [Some(function); 2]);
        assert_eq!(function.name() != function.symbol(), function.kind() == Kind::Library);
        let type_of = |&parameter: &abi::Type| match parameter {
            abi::Type::Pointer => ty(acc, "!llvm.ptr"),
            integer => top.integer_type(8 * integer.bytes() as u16),
        };
        let types = Vec::from_iter(function.parameters().iter().map(type_of));
        let caller = top.function(&format!("caller{number}"), &types, |builder, arguments| {
            builder.call_runtime(function, arguments)?;
            Ok(builder.call_runtime(function, arguments)?.results().collect())
        });
        caller.unwrap();
    }
    assert_eq!(ops_named(&module, "llvm.func").len(), Runtime::ALL.len());
    let checks = format!(
        "CHECK-DAG: llvm.func @macc_wait_abi{0}(!llvm.ptr, i64, i64)
         CHECK-DAG: @macc_check_access_abi{0}(!llvm.ptr, i64, !llvm.ptr, i32) -> !llvm.struct<(i64, i64)>
         CHECK-DAG: llvm.func @acc_on_device(i32) -> i32",
        abi::VERSION
    );
    file_check(&text(&module), &checks);
}

#[test]
fn a_call_that_does_not_fit_the_table_is_refused() {
    for (existing, bits, kind, words) in [
        ("", 64, ErrorKind::InvalidArgument, "do not fit `acc_wait`"),
        ("llvm.func @acc_wait(i64)", 32, ErrorKind::Unsupported, "`acc_wait` differs"),
        ("func.func private @acc_wait()", 32, ErrorKind::Unsupported, "is needed as a function"),
        ("func.func @acc_wait(%0: i32) { return }", 32, ErrorKind::Unsupported, "another name"),
    ] {
        let context = Context::new();
        let acc = set_up(&context);
        let module = acc.parse(&format!("module {{ {existing} }}")).unwrap();
        let before = text(&module);
        let top = acc.module_builder(&module, Location::unknown(&context)).unwrap();
        let result = top.function("f", &[top.integer_type(bits)], |builder, queue| {
            builder.call_runtime(Runtime::AccWait, queue).map(|_| vec![])
        });
        assert_fails(result, kind, words);
        assert_eq!(text(&module), before);
    }
}

#[test]
fn a_definition_under_a_name_of_the_table_is_refused_where_it_stands() {
    let names = ["macc_map", "acc_wait", "acc_on_device", "acc_gpu_barrier", "acc_support_lock"];
    let functions = names.into_iter().chain([Runtime::CurrentDeviceType.symbol()]);
    let functions = functions.map(|name| format!("func.func @{name}() {{ return }}"));
    let global = "memref.global @macc_launch : memref<i32> = dense<1>".into();
    for definition in functions.chain([global]) {
        let context = Context::new();
        let acc = set_up(&context);
        let mut module = acc.parse(&format!("{REGION}\n{definition}")).unwrap();
        let result = (acc.lower_to_device(&mut module, &for_check()))
            .and_then(|()| acc.compile(&mut module, &JitOptions::new()).map(drop));
        let error = assert_fails(result, ErrorKind::Unsupported, "give this another name");
        assert_eq!(error.location().unwrap().line, 2, "{definition}");
    }
}

#[test]
fn a_module_that_does_not_use_the_library_may_define_its_names() {
    let context = Context::new();
    let acc = set_up(&context);
    let source =
        "func.func @acc_malloc(%x: i64) -> i64 { %y = arith.addi %x, %x : i64 return %y : i64 }
        func.func @twice(%x: i64) -> i64 attributes {llvm.emit_c_interface} {
          %y = call @acc_malloc(%x) : (i64) -> i64
          return %y : i64
        }";
    let mut module = acc.parse(&[source, REGION].concat()).unwrap();
    acc.lower_to_host(&mut module, &HostOptions::new()).unwrap();
    let program = acc.compile(&mut module, &JitOptions::new()).unwrap();
    // SAFETY: the function only adds.
    assert_eq!(unsafe { program.call::<i64>("twice", (21_i64,)) }.unwrap(), 42);
}

/// The lowering and the hand-written code both call `macc_device_type`, under its two spellings.
#[test]
fn an_object_calls_the_library_only_by_symbols_that_have_the_version() {
    let by_hand = |result: &str| {
        format!(
            "func.func private @macc_device_type() -> {result}
             func.func @ask() -> {result} {{
               %0 = call @macc_device_type() : () -> {result}
               return %0 : {result}
             }}
             {REGION}"
        )
    };
    let (context, project) = (Context::new(), Project::new(&[]));
    let acc = set_up(&context);
    let write = |source: String| {
        let mut module = acc.parse(&source)?;
        acc.lower_to_device(&mut module, &for_check())?;
        acc.write_object(&module, project.path("a.o"), &ObjectOptions::new())
    };
    write(by_hand("i32")).unwrap();
    let listing = llvm_tool("llvm-nm").arg("-uj").arg(project.path("a.o")).pipe("");
    let called = [
        Runtime::CheckBeginConstruct,
        Runtime::CheckIsCurrent,
        Runtime::CheckLeave,
        Runtime::CheckRegister,
        Runtime::CurrentDeviceType,
        Runtime::LacksDeviceCode,
        Runtime::Launch,
        Runtime::RegisterTarget,
    ];
    assert_eq!(Vec::from_iter(listing.lines()), called.map(Runtime::symbol));

    let error = assert_fails(write(by_hand("i64")), ErrorKind::Unsupported, "differs");
    assert_eq!(error.location().unwrap().line, 1);
}

#[test]
fn the_analysis_takes_the_effects_of_a_call_from_the_table() {
    let is_parallel = |callee: &str| {
        let source = format!(
            "func.func private @{callee}(i32) -> i32
             func.func @f(%x: i32, %n: index) {{
               %c0 = arith.constant 0 : index
               %c1 = arith.constant 1 : index
               %a = memref.alloca() : memref<99xi32>
               acc.parallel {{
                 acc.loop control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {{
                   %y = func.call @{callee}(%x) : (i32) -> i32
                   memref.store %y, %a[%i] : memref<99xi32>
                   acc.yield
                 }} attributes {{auto_ = [#acc.device_type<none>]}}
                 acc.yield
               }}
               return
             }}"
        );
        let context = Context::new();
        let acc = set_up(&context);
        let options = DeviceOptions::new().host(HostOptions::new().threads(true));
        let remarks = acc.report(&acc.parse(&source).unwrap(), &options).unwrap();
        remarks.iter().any(|remark| matches!(remark.finding, Finding::Parallel { .. }))
    };
    assert!(is_parallel("acc_on_device"));
    for callee in ["acc_get_device_num", "acc_async_test", "acc_on_device_too"] {
        assert!(!is_parallel(callee), "{callee}");
    }
}
