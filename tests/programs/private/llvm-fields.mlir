// A clause on a field or a global covers `getelementptr` and `addressof` that the body repeats.
// SKIP: check opencl nvidia: it never copies the record back
// EXPECT: 1
// EXPECT: 1
// EXPECT: 1
// EXPECT: 1
// EXPECT: 7
// EXPECT: 4951
!record = !llvm.struct<(i32, array<4 x i32>, i32)>
llvm.mlir.global internal @g() : !record {
  %zero = llvm.mlir.zero : !record
  llvm.return %zero : !record
}
func.func @show(%p: !llvm.ptr) {
  %v = llvm.load %p : !llvm.ptr -> i32
  vector.print %v : i32
  return
}
acc.reduction.recipe @add : !llvm.ptr reduction_operator <add> init {
^bb0(%o: !llvm.ptr):
  %n = arith.constant 1 : i64
  %z = arith.constant 0 : i32
  %c = llvm.alloca %n x i32 : (i64) -> !llvm.ptr
  llvm.store %z, %c : i32, !llvm.ptr
  acc.yield %c : !llvm.ptr
} combiner {
^bb0(%l: !llvm.ptr, %r: !llvm.ptr):
  %x = llvm.load %l : !llvm.ptr -> i32
  %y = llvm.load %r : !llvm.ptr -> i32
  %s = arith.addi %x, %y : i32
  llvm.store %s, %l : i32, !llvm.ptr
  acc.yield %l : !llvm.ptr
}
acc.private.recipe @own : !llvm.ptr init {
^bb0(%o: !llvm.ptr):
  %n = arith.constant 4 : i64
  %c = llvm.alloca %n x i32 : (i64) -> !llvm.ptr
  acc.yield %c : !llvm.ptr
}
func.func @main() {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %seven = arith.constant 7 : i32
  %hundred = arith.constant 100 : i32
  %g = llvm.mlir.addressof @g : !llvm.ptr
  %first = llvm.getelementptr %g[0, 0] : (!llvm.ptr) -> !llvm.ptr, !record
  %row = llvm.getelementptr %g[0, 1] : (!llvm.ptr) -> !llvm.ptr, !record
  %element = llvm.getelementptr %g[0, 1, 2] : (!llvm.ptr) -> !llvm.ptr, !record
  %last = llvm.getelementptr %g[0, 2] : (!llvm.ptr) -> !llvm.ptr, !record
  llvm.store %one, %element : i32, !llvm.ptr
  llvm.store %one, %last : i32, !llvm.ptr
  %all = acc.copyin varPtr(%g : !llvm.ptr) varType(!record) -> !llvm.ptr

  %p = acc.private varPtr(%last : !llvm.ptr) varType(i32) recipe(@own) -> !llvm.ptr
  acc.serial dataOperands(%all : !llvm.ptr) private(%p : !llvm.ptr) {
    %again = llvm.mlir.addressof @g : !llvm.ptr
    %field = llvm.getelementptr inbounds %again[0, 2] : (!llvm.ptr) -> !llvm.ptr, !record
    llvm.store %seven, %field : i32, !llvm.ptr
    acc.yield
  }
  call @show(%last) : (!llvm.ptr) -> ()

  %q = acc.private varPtr(%row : !llvm.ptr) varType(!llvm.array<4 x i32>) recipe(@own) -> !llvm.ptr
  acc.serial dataOperands(%all : !llvm.ptr) private(%q : !llvm.ptr) {
    %through = llvm.getelementptr %g[0, 1, %two] : (!llvm.ptr, i32) -> !llvm.ptr, !record
    llvm.store %seven, %through : i32, !llvm.ptr
    acc.yield
  }
  call @show(%element) : (!llvm.ptr) -> ()

  %r = acc.private varPtr(%row : !llvm.ptr) varType(!llvm.array<4 x i32>) recipe(@own) -> !llvm.ptr
  acc.serial dataOperands(%all : !llvm.ptr) private(%r : !llvm.ptr) {
    llvm.store %seven, %element : i32, !llvm.ptr
    acc.yield
  }
  call @show(%element) : (!llvm.ptr) -> ()

  %s = acc.private varPtr(%g : !llvm.ptr) varType(!record) recipe(@whole) -> !llvm.ptr
  acc.serial private(%s : !llvm.ptr) {
    llvm.store %seven, %last : i32, !llvm.ptr
    acc.yield
  }
  call @show(%last) : (!llvm.ptr) -> ()

  %t = acc.private varPtr(%last : !llvm.ptr) varType(i32) recipe(@own) -> !llvm.ptr
  acc.serial dataOperands(%all : !llvm.ptr) private(%t : !llvm.ptr) {
    %other = llvm.getelementptr %g[0, 0] : (!llvm.ptr) -> !llvm.ptr, !record
    llvm.store %seven, %other : i32, !llvm.ptr
    acc.yield
  }
  call @show(%first) : (!llvm.ptr) -> ()

  %sum = acc.reduction varPtr(%last : !llvm.ptr) varType(i32) recipe(@add) -> !llvm.ptr
  acc.parallel dataOperands(%all : !llvm.ptr) reduction(%sum : !llvm.ptr) {
    acc.loop gang control(%i : i32) = (%zero : i32) to (%hundred : i32) step (%one : i32) {
      %field = llvm.getelementptr %all[%zero, 2] : (!llvm.ptr, i32) -> !llvm.ptr, !record
      %old = llvm.load %field : !llvm.ptr -> i32
      %new = arith.addi %old, %i : i32
      llvm.store %new, %field : i32, !llvm.ptr
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  call @show(%last) : (!llvm.ptr) -> ()
  return
}
acc.private.recipe @whole : !llvm.ptr init {
^bb0(%o: !llvm.ptr):
  %n = arith.constant 1 : i64
  %c = llvm.alloca %n x !record : (i64) -> !llvm.ptr
  acc.yield %c : !llvm.ptr
}
