//! Outlining, and the analysis behind it.

use crate::support::*;

const THREE_CONSTRUCTS: &str = r#"
func.func private @record(i64)
func.func @main() {
  %shared = arith.constant 2 : i64
  %only_inside = arith.constant 3 : i64
  %sum = arith.addi %shared, %shared : i64
  %cell = memref.alloca() {acc.var_name = #acc.var_name<"cell">} : memref<i64>
  acc.kernels {
    memref.store %sum, %cell[] : memref<i64> loc("kernel.src":7:9)
    func.call @record(%only_inside) : (i64) -> ()
    func.call @record(%shared) : (i64) -> ()
    acc.terminator
  }
  acc.serial {
    %is_less = arith.cmpi slt, %shared, %sum : i64
    cf.cond_br %is_less, ^less, ^other
  ^less:
    %value = memref.load %cell[] : memref<i64>
    func.call @record(%value) : (i64) -> ()
    acc.yield
  ^other:
    acc.yield
  }
  acc.parallel {
    acc.yield
  }
  return
}"#;

#[test]
fn kernels_report_their_arguments_and_what_was_rebuilt() {
    let context = Context::new();
    let acc = set_up(&context);
    let mut module = acc.parse(THREE_CONSTRUCTS).unwrap();
    let kernels = acc.outline(&mut module, &OutlineOptions::new()).unwrap();
    assert_eq!(
        kernels.iter().map(|kernel| &kernel.name[..]).collect::<Vec<_>>(),
        ["acc_kernel_main_0", "acc_kernel_main_1", "acc_kernel_main_2"]
    );
    let arguments: Vec<_> = kernels[0]
        .arguments
        .iter()
        .map(|argument| (argument.r#type.to_string(), argument.name.as_deref()))
        .collect();
    assert_eq!(arguments, [("i64".into(), None), ("memref<i64>".into(), Some("cell"))]);
    assert_eq!(
        kernels[0].rebuilt.iter().map(|op| (op.name, op.was_moved)).collect::<Vec<_>>(),
        [("arith.constant", true), ("arith.constant", false)]
    );
    assert!(ops_named(&module, "memref.store")[0].location().to_string().contains("kernel.src"));
    file_check(
        &llvm_tool("mlir-opt").pipe(text(&module)),
        "CHECK: func.func private @acc_kernel_main_1(%{{.*}}: i64, %{{.*}}: memref<i64>)
         CHECK: cf.cond_br
         CHECK: func.func @main
         CHECK-NOT: arith.constant 3
         CHECK: acc.kernels {
         CHECK-NEXT: call @acc_kernel_main_0
         CHECK-NEXT: acc.terminator",
    );
    let unmarked = acc.parse(&text(&module).replace("acc.outlined", "kept")).unwrap();
    for module in [module, unmarked] {
        assert_eq!(run(acc, module, HostOptions::new()).values, [3, 2, 4]);
    }
}

#[test]
fn only_selected_constructs_are_outlined() {
    let context = Context::new();
    let acc = set_up(&context);
    let mut module = acc.parse(THREE_CONSTRUCTS).unwrap();
    let kernels = acc
        .outline(
            &mut module,
            &OutlineOptions::new().select(|construct| construct.name() == "acc.serial"),
        )
        .unwrap();
    assert_eq!(kernels.len(), 1);
    assert_eq!(ops_named(&module, "memref.store")[0].parent().unwrap().name(), "acc.kernels");
}

#[test]
fn the_analysis_changes_nothing() {
    let context = Context::new();
    let acc = set_up(&context);
    let module = acc.parse(THREE_CONSTRUCTS).unwrap();
    let before = text(&module);
    let live_ins = acc.live_ins(ops_named(&module, "acc.kernels")[0]).unwrap();
    assert_eq!(
        live_ins.arguments,
        ["arith.addi", "memref.alloca"].map(|name| ops_named(&module, name)[0].result(0).unwrap())
    );
    assert_eq!((live_ins.rebuilt.len(), text(&module)), (2, before));
}

#[test]
fn bounds_are_rebuilt_with_what_they_use() {
    let context = Context::new();
    let acc = set_up(&context);
    let source = "func.func @f(%n: index) {
      %zero = arith.constant 0 : index
      %bounds = acc.bounds lowerbound(%zero : index) extent(%n : index)
      acc.parallel {
        %extent = acc.get_extent %bounds : (!acc.data_bounds_ty) -> index
        acc.yield
      }
      return
    }";
    let kernels = acc.outline(&mut acc.parse(source).unwrap(), &OutlineOptions::new()).unwrap();
    assert_eq!(
        kernels[0].rebuilt.iter().map(|op| op.name).collect::<Vec<_>>(),
        ["arith.constant", "acc.bounds"]
    );
    assert_eq!(kernels[0].arguments.len(), 1);
}

#[test]
fn a_synthetic_block_argument_is_an_error_and_nothing_is_outlined() {
    let context = Context::new();
    let acc = set_up(&context);
    let source = "func.func @f(%bounds: !acc.data_bounds_ty) {
      acc.serial { acc.yield }
      acc.parallel {
        %extent = acc.get_extent %bounds : (!acc.data_bounds_ty) -> index
        acc.yield
      }
      return
    }";
    let mut module = acc.parse(source).unwrap();
    let before = text(&module);
    let error = assert_fails(
        acc.outline(&mut module, &OutlineOptions::new()),
        ErrorKind::Unsupported,
        "a block argument",
    );
    assert_eq!((error.location().unwrap().line, text(&module)), (4, before));
}
