module {
  acc.reduction.recipe @add : memref<i64> reduction_operator <add> init {
  ^bb0(%arg0: memref<i64>):
    %c0_i64 = arith.constant 0 : i64
    %alloca = memref.alloca() : memref<i64>
    memref.store %c0_i64, %alloca[] : memref<i64>
    acc.yield %alloca : memref<i64>
  } combiner {
  ^bb0(%arg0: memref<i64>, %arg1: memref<i64>):
    %0 = memref.load %arg0[] : memref<i64>
    %1 = memref.load %arg1[] : memref<i64>
    %2 = arith.addi %0, %1 : i64
    memref.store %2, %arg0[] : memref<i64>
    acc.yield %arg0 : memref<i64>
  }
  func.func private @acc_kernel_main_0(%arg0: memref<i64>) attributes {acc.outlined} {
    %c0 = arith.constant 0 : index
    %c100 = arith.constant 100 : index
    %c1 = arith.constant 1 : index
    %0 = acc.reduction varPtr(%arg0 : memref<i64>) recipe(@add) -> memref<i64>
    acc.loop gang reduction(%0 : memref<i64>) control(%arg1 : index) = (%c0 : index) to (%c100 : index)  step (%c1 : index) {
      %1 = arith.index_cast %arg1 : index to i64
      %2 = memref.load %0[] : memref<i64>
      %3 = arith.addi %2, %1 : i64
      memref.store %3, %0[] : memref<i64>
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    return
  }
  func.func @main() {
    %c0_i64 = arith.constant 0 : i64
    %alloca = memref.alloca() : memref<i64>
    memref.store %c0_i64, %alloca[] : memref<i64>
    affine.for %arg0 = 0 to 2 {
      acc.parallel {
        func.call @acc_kernel_main_0(%alloca) : (memref<i64>) -> ()
        acc.yield
      }
    }
    %0 = memref.load %alloca[] : memref<i64>
    vector.print %0 : i64
    return
  }
}

