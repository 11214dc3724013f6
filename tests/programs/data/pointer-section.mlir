// A section of an `!llvm.ptr` counts pointees, `always` copies data that is present, and a strided
// memref moves only its elements.
// EXPECT: 1
// EXPECT: 6
// EXPECT: 1
// EXPECT: 9
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1 : i64
  %four = arith.constant 4 : i64
  %five = arith.constant 5 : i64
  %nine = arith.constant 9 : i64
  %p = llvm.alloca %four x i64 : (i64) -> !llvm.ptr
  %second = llvm.getelementptr %p[1] : (!llvm.ptr) -> !llvm.ptr, i64
  llvm.store %one, %p : i64, !llvm.ptr
  llvm.store %one, %second : i64, !llvm.ptr
  %part = acc.bounds lowerbound(%c1 : index) upperbound(%c2 : index)
  %held = acc.copyin varPtr(%p : !llvm.ptr) varType(i64) bounds(%part) -> !llvm.ptr {structured = false}
  acc.enter_data dataOperands(%held : !llvm.ptr)
  llvm.store %five, %second : i64, !llvm.ptr
  %dp = acc.copyin varPtr(%p : !llvm.ptr) varType(i64) bounds(%part) -> !llvm.ptr {dataClause = #acc<data_clause acc_copy>, modifiers = #acc<data_clause_modifier always>}
  acc.serial dataOperands(%dp : !llvm.ptr) {
    %element = llvm.getelementptr %dp[1] : (!llvm.ptr) -> !llvm.ptr, i64
    %old = llvm.load %element : !llvm.ptr -> i64
    %new = arith.addi %old, %one : i64
    llvm.store %new, %element : i64, !llvm.ptr
    acc.yield
  }
  acc.copyout accPtr(%dp : !llvm.ptr) bounds(%part) to varPtr(%p : !llvm.ptr) varType(i64) {dataClause = #acc<data_clause acc_copy>, modifiers = #acc<data_clause_modifier always>}
  %p0 = llvm.load %p : !llvm.ptr -> i64
  vector.print %p0 : i64
  %p1 = llvm.load %second : !llvm.ptr -> i64
  vector.print %p1 : i64

  %a = memref.alloca() : memref<4xi64>
  memref.store %one, %a[%c2] : memref<4xi64>
  %odd = memref.subview %a[1] [2] [2] : memref<4xi64> to memref<2xi64, strided<[2], offset: 1>>
  %dodd = acc.create varPtr(%odd : memref<2xi64, strided<[2], offset: 1>>) -> memref<2xi64, strided<[2], offset: 1>> {dataClause = #acc<data_clause acc_copyout>}
  acc.serial dataOperands(%dodd : memref<2xi64, strided<[2], offset: 1>>) {
    memref.store %nine, %odd[%c0] : memref<2xi64, strided<[2], offset: 1>>
    memref.store %nine, %odd[%c1] : memref<2xi64, strided<[2], offset: 1>>
    acc.yield
  }
  acc.copyout accPtr(%dodd : memref<2xi64, strided<[2], offset: 1>>) to varPtr(%odd : memref<2xi64, strided<[2], offset: 1>>)
  %a2 = memref.load %a[%c2] : memref<4xi64>
  vector.print %a2 : i64
  %a1 = memref.load %a[%c1] : memref<4xi64>
  vector.print %a1 : i64
  return
}
