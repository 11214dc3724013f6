// Nothing tells how much lies behind the pointer, so a device needs the data to be present.
// SKIP: host: its memory is the program's
// ERROR: absent-pointer.mlir:6
func.func @clear(%a: !llvm.ptr) {
  %zero = arith.constant 0 : i64
  acc.serial {
    llvm.store %zero, %a : i64, !llvm.ptr
    acc.yield
  }
  return
}
func.func @main() {
  %one = arith.constant 1 : i64
  %a = llvm.alloca %one x i64 : (i64) -> !llvm.ptr
  call @clear(%a) : (!llvm.ptr) -> ()
  return
}
