module {
  acc.private.recipe @acc_private_memref_i64 : memref<i64> init {
  ^bb0(%arg0: memref<i64>):
    %alloca = memref.alloca() : memref<i64>
    acc.yield %alloca : memref<i64>
  }
  acc.firstprivate.recipe @acc_firstprivate_memref_i64 : memref<i64> init {
  ^bb0(%arg0: memref<i64>):
    %alloca = memref.alloca() : memref<i64>
    acc.yield %alloca : memref<i64>
  } copy {
  ^bb0(%arg0: memref<i64>, %arg1: memref<i64>):
    memref.copy %arg0, %arg1 : memref<i64> to memref<i64>
    acc.terminator
  }
  func.func @main() {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c100 = arith.constant 100 : index
    %c0_i64 = arith.constant 0 : i64
    %c3_i64 = arith.constant 3 : i64
    %alloca = memref.alloca() : memref<100xi64>
    %alloca_0 = memref.alloca() : memref<i64>
    %alloca_1 = memref.alloca() : memref<i64>
    memref.store %c3_i64, %alloca_0[] : memref<i64>
    %0 = acc.firstprivate varPtr(%alloca_0 : memref<i64>) recipe(@acc_firstprivate_memref_i64) -> memref<i64> {acc.default_recipe = "acc_firstprivate_memref_i64", name = "step"}
    %1 = acc.create varPtr(%alloca : memref<100xi64>) -> memref<100xi64> {dataClause = #acc<data_clause acc_copyout>, name = "values"}
    acc.parallel dataOperands(%1 : memref<100xi64>) firstprivate(%0 : memref<i64>) {
      %3 = acc.private varPtr(%alloca_1 : memref<i64>) recipe(@acc_private_memref_i64) -> memref<i64> {acc.default_recipe = "acc_private_memref_i64", name = "scratch"}
      acc.loop private(%3 : memref<i64>) control(%arg0 : index) = (%c0 : index) to (%c100 : index)  step (%c1 : index) {
        %4 = arith.index_cast %arg0 : index to i64
        %5 = memref.load %alloca_0[] : memref<i64>
        %6 = arith.muli %4, %5 : i64
        memref.store %6, %alloca_1[] : memref<i64>
        %7 = memref.load %alloca_1[] : memref<i64>
        memref.store %7, %alloca[%arg0] : memref<100xi64>
        acc.yield
      } attributes {acc.proved, independent = [#acc.device_type<none>]}
      acc.yield
    }
    acc.copyout accPtr(%1 : memref<100xi64>) to varPtr(%alloca : memref<100xi64>) {name = "values"}
    %2 = scf.for %arg0 = %c0 to %c100 step %c1 iter_args(%arg1 = %c0_i64) -> (i64) {
      %3 = memref.load %alloca[%arg0] : memref<100xi64>
      %4 = arith.addi %arg1, %3 : i64
      scf.yield %4 : i64
    }
    vector.print %2 : i64
    return
  }
}

