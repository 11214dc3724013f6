#access_group = #llvm.access_group<id = distinct[0]<>>
#loop_annotation = #llvm.loop_annotation<parallelAccesses = #access_group>
module {
  func.func private @omp_get_num_threads() -> i32
  func.func private @omp_get_thread_num() -> i32
  func.func private @acc_kernel_main_0(%arg0: index, %arg1: index, %arg2: memref<i64>, %arg3: memref<100xi64>) attributes {llvm.linkage = #llvm.linkage<internal>, melior_acc_kernel = "host"} {
    %c0 = arith.constant 0 : index
    %c100 = arith.constant 100 : index
    %alloca = memref.alloca() : memref<i64>
    %alloca_0 = memref.alloca() : memref<i64>
    memref.copy %arg2, %alloca_0 : memref<i64> to memref<i64>
    %c0_1 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c1_2 = arith.constant 1 : index
    %0 = arith.cmpi slt, %c0, %c100 : index
    %1 = arith.select %0, %c100, %c0_1 : index
    %c1_3 = arith.constant 1 : index
    %2 = arith.divui %1, %arg1 : index
    %3 = arith.remui %1, %arg1 : index
    %4 = arith.muli %arg0, %2 : index
    %5 = arith.minui %arg0, %3 : index
    %6 = arith.addi %4, %5 : index
    %c1_4 = arith.constant 1 : index
    %7 = arith.addi %arg0, %c1_4 : index
    %8 = arith.muli %7, %2 : index
    %9 = arith.minui %7, %3 : index
    %10 = arith.addi %8, %9 : index
    %c1_5 = arith.constant 1 : index
    scf.for %arg4 = %6 to %10 step %c1_5 {
      %11 = arith.index_cast %arg4 : index to i64
      %12 = memref.load %alloca_0[] {access_groups = [#access_group]} : memref<i64>
      %13 = arith.muli %11, %12 : i64
      memref.store %13, %alloca[] : memref<i64>
      %14 = memref.load %alloca[] : memref<i64>
      memref.store %14, %arg3[%arg4] {access_groups = [#access_group]} : memref<100xi64>
    } {loop_annotation = #loop_annotation}
    return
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
    omp.parallel {
      %1 = func.call @omp_get_thread_num() : () -> i32
      %2 = arith.index_cast %1 : i32 to index
      %3 = func.call @omp_get_num_threads() : () -> i32
      %4 = arith.index_cast %3 : i32 to index
      func.call @acc_kernel_main_0(%2, %4, %alloca_0, %alloca) : (index, index, memref<i64>, memref<100xi64>) -> ()
      omp.terminator
    }
    %0 = scf.for %arg0 = %c0 to %c100 step %c1 iter_args(%arg1 = %c0_i64) -> (i64) {
      %1 = memref.load %alloca[%arg0] : memref<100xi64>
      %2 = arith.addi %arg1, %1 : i64
      scf.yield %2 : i64
    }
    vector.print %0 : i64
    return
  }
}

