// The region takes the address of a private global again.
// EXPECT: 1
llvm.mlir.global internal @g(1 : i32) : i32
acc.private.recipe @own : !llvm.ptr init {
^bb0(%o: !llvm.ptr):
  %n = arith.constant 1 : i64
  %c = llvm.alloca %n x i32 : (i64) -> !llvm.ptr
  acc.yield %c : !llvm.ptr
}
func.func @main() {
  %seven = arith.constant 7 : i32
  %g = llvm.mlir.addressof @g : !llvm.ptr
  %p = acc.private varPtr(%g : !llvm.ptr) varType(i32) recipe(@own) -> !llvm.ptr
  acc.serial private(%p : !llvm.ptr) {
    %again = llvm.mlir.addressof @g : !llvm.ptr
    llvm.store %seven, %again : i32, !llvm.ptr
    acc.yield
  }
  %v = llvm.load %g : !llvm.ptr -> i32
  vector.print %v : i32
  return
}
