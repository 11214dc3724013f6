module {
  llvm.mlir.global internal @g() {addr_space = 0 : i32} : !llvm.struct<(i32, array<4 x i32>, i32)> {
    %0 = llvm.mlir.zero : !llvm.struct<(i32, array<4 x i32>, i32)>
    llvm.return %0 : !llvm.struct<(i32, array<4 x i32>, i32)>
  }
  func.func @show(%arg0: !llvm.ptr) {
    %0 = llvm.load %arg0 : !llvm.ptr -> i32
    vector.print %0 : i32
    return
  }
  acc.reduction.recipe @add : !llvm.ptr reduction_operator <add> init {
  ^bb0(%arg0: !llvm.ptr):
    %c1_i64 = arith.constant 1 : i64
    %c0_i32 = arith.constant 0 : i32
    %0 = llvm.alloca %c1_i64 x i32 : (i64) -> !llvm.ptr
    llvm.store %c0_i32, %0 : i32, !llvm.ptr
    acc.yield %0 : !llvm.ptr
  } combiner {
  ^bb0(%arg0: !llvm.ptr, %arg1: !llvm.ptr):
    %0 = llvm.load %arg0 : !llvm.ptr -> i32
    %1 = llvm.load %arg1 : !llvm.ptr -> i32
    %2 = arith.addi %0, %1 : i32
    llvm.store %2, %arg0 : i32, !llvm.ptr
    acc.yield %arg0 : !llvm.ptr
  }
  acc.private.recipe @own : !llvm.ptr init {
  ^bb0(%arg0: !llvm.ptr):
    %c4_i64 = arith.constant 4 : i64
    %0 = llvm.alloca %c4_i64 x i32 : (i64) -> !llvm.ptr
    acc.yield %0 : !llvm.ptr
  }
  func.func private @acc_kernel_main_0(%arg0: !llvm.ptr) attributes {acc.outlined} {
    %c7_i32 = arith.constant 7 : i32
    %0 = llvm.mlir.addressof @g : !llvm.ptr
    %1 = llvm.getelementptr inbounds %0[0, 2] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(i32, array<4 x i32>, i32)>
    llvm.store %c7_i32, %arg0 : i32, !llvm.ptr
    return
  }
  func.func private @acc_kernel_main_1(%arg0: !llvm.ptr) attributes {acc.outlined} {
    %c2_i32 = arith.constant 2 : i32
    %c7_i32 = arith.constant 7 : i32
    %0 = llvm.getelementptr %arg0[0, %c2_i32] : (!llvm.ptr, i32) -> !llvm.ptr, !llvm.array<4 x i32>
    llvm.store %c7_i32, %0 : i32, !llvm.ptr
    return
  }
  func.func private @acc_kernel_main_2(%arg0: !llvm.ptr, %arg1: !llvm.ptr) attributes {acc.outlined} {
    %c7_i32 = arith.constant 7 : i32
    %0 = llvm.mlir.zero : !llvm.ptr
    %1 = llvm.getelementptr %0[0, 1, 2] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(i32, array<4 x i32>, i32)>
    %2 = llvm.ptrtoint %1 : !llvm.ptr to i64
    %3 = llvm.mlir.zero : !llvm.ptr
    %4 = llvm.getelementptr %3[0, 1] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(i32, array<4 x i32>, i32)>
    %5 = llvm.ptrtoint %4 : !llvm.ptr to i64
    %6 = arith.subi %2, %5 : i64
    %c16_i64 = arith.constant 16 : i64
    %7 = llvm.icmp "ult" %6, %c16_i64 : i64
    %8 = llvm.getelementptr %arg0[%6] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %9 = llvm.select %7, %8, %arg1 {acc.redirected} : i1, !llvm.ptr
    llvm.store %c7_i32, %9 : i32, !llvm.ptr
    return
  }
  func.func private @acc_kernel_main_3(%arg0: !llvm.ptr) attributes {acc.outlined} {
    %c7_i32 = arith.constant 7 : i32
    %0 = llvm.getelementptr %arg0[0, 2] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(i32, array<4 x i32>, i32)>
    llvm.store %c7_i32, %0 : i32, !llvm.ptr
    return
  }
  func.func private @acc_kernel_main_4(%arg0: !llvm.ptr) attributes {acc.outlined} {
    %c7_i32 = arith.constant 7 : i32
    %0 = llvm.getelementptr %arg0[0, 0] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(i32, array<4 x i32>, i32)>
    llvm.store %c7_i32, %0 : i32, !llvm.ptr
    return
  }
  func.func private @acc_kernel_main_5(%arg0: !llvm.ptr, %arg1: !llvm.ptr) attributes {acc.outlined} {
    %c0_i32 = arith.constant 0 : i32
    %c100_i32 = arith.constant 100 : i32
    %c1_i32 = arith.constant 1 : i32
    acc.loop gang control(%arg2 : i32) = (%c0_i32 : i32) to (%c100_i32 : i32)  step (%c1_i32 : i32) {
      %0 = llvm.getelementptr %arg0[%c0_i32, 2] : (!llvm.ptr, i32) -> !llvm.ptr, !llvm.struct<(i32, array<4 x i32>, i32)>
      %1 = llvm.mlir.zero : !llvm.ptr
      %2 = llvm.getelementptr %1[%c0_i32, 2] : (!llvm.ptr, i32) -> !llvm.ptr, !llvm.struct<(i32, array<4 x i32>, i32)>
      %3 = llvm.ptrtoint %2 : !llvm.ptr to i64
      %4 = llvm.mlir.zero : !llvm.ptr
      %5 = llvm.getelementptr %4[0, 2] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(i32, array<4 x i32>, i32)>
      %6 = llvm.ptrtoint %5 : !llvm.ptr to i64
      %7 = arith.subi %3, %6 : i64
      %c4_i64 = arith.constant 4 : i64
      %8 = llvm.icmp "ult" %7, %c4_i64 : i64
      %9 = llvm.getelementptr %arg1[%7] : (!llvm.ptr, i64) -> !llvm.ptr, i8
      %10 = llvm.select %8, %9, %0 {acc.redirected} : i1, !llvm.ptr
      %11 = llvm.load %10 : !llvm.ptr -> i32
      %12 = arith.addi %11, %arg2 : i32
      %13 = llvm.mlir.zero : !llvm.ptr
      %14 = llvm.getelementptr %13[%c0_i32, 2] : (!llvm.ptr, i32) -> !llvm.ptr, !llvm.struct<(i32, array<4 x i32>, i32)>
      %15 = llvm.ptrtoint %14 : !llvm.ptr to i64
      %16 = llvm.mlir.zero : !llvm.ptr
      %17 = llvm.getelementptr %16[0, 2] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(i32, array<4 x i32>, i32)>
      %18 = llvm.ptrtoint %17 : !llvm.ptr to i64
      %19 = arith.subi %15, %18 : i64
      %c4_i64_0 = arith.constant 4 : i64
      %20 = llvm.icmp "ult" %19, %c4_i64_0 : i64
      %21 = llvm.getelementptr %arg1[%19] : (!llvm.ptr, i64) -> !llvm.ptr, i8
      %22 = llvm.select %20, %21, %0 {acc.redirected} : i1, !llvm.ptr
      llvm.store %12, %22 : i32, !llvm.ptr
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    return
  }
  func.func @main() {
    %c1_i32 = arith.constant 1 : i32
    %0 = llvm.mlir.addressof @g : !llvm.ptr
    %1 = llvm.getelementptr %0[0, 0] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(i32, array<4 x i32>, i32)>
    %2 = llvm.getelementptr %0[0, 1] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(i32, array<4 x i32>, i32)>
    %3 = llvm.getelementptr %0[0, 1, 2] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(i32, array<4 x i32>, i32)>
    %4 = llvm.getelementptr %0[0, 2] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(i32, array<4 x i32>, i32)>
    llvm.store %c1_i32, %3 : i32, !llvm.ptr
    llvm.store %c1_i32, %4 : i32, !llvm.ptr
    %5 = acc.copyin varPtr(%0 : !llvm.ptr) varType(!llvm.struct<(i32, array<4 x i32>, i32)>) -> !llvm.ptr
    %6 = acc.private varPtr(%4 : !llvm.ptr) varType(i32) recipe(@own) -> !llvm.ptr
    acc.serial dataOperands(%5 : !llvm.ptr) private(%6 : !llvm.ptr) {
      func.call @acc_kernel_main_0(%6) : (!llvm.ptr) -> ()
      acc.yield
    }
    call @show(%4) : (!llvm.ptr) -> ()
    %7 = acc.private varPtr(%2 : !llvm.ptr) varType(!llvm.array<4 x i32>) recipe(@own) -> !llvm.ptr
    acc.serial dataOperands(%5 : !llvm.ptr) private(%7 : !llvm.ptr) {
      func.call @acc_kernel_main_1(%7) : (!llvm.ptr) -> ()
      acc.yield
    }
    call @show(%3) : (!llvm.ptr) -> ()
    %8 = acc.private varPtr(%2 : !llvm.ptr) varType(!llvm.array<4 x i32>) recipe(@own) -> !llvm.ptr
    acc.serial dataOperands(%5 : !llvm.ptr) private(%8 : !llvm.ptr) {
      func.call @acc_kernel_main_2(%8, %3) : (!llvm.ptr, !llvm.ptr) -> ()
      acc.yield
    }
    call @show(%3) : (!llvm.ptr) -> ()
    %9 = acc.private varPtr(%0 : !llvm.ptr) varType(!llvm.struct<(i32, array<4 x i32>, i32)>) recipe(@whole) -> !llvm.ptr
    acc.serial private(%9 : !llvm.ptr) {
      func.call @acc_kernel_main_3(%9) : (!llvm.ptr) -> ()
      acc.yield
    }
    call @show(%4) : (!llvm.ptr) -> ()
    %10 = acc.private varPtr(%4 : !llvm.ptr) varType(i32) recipe(@own) -> !llvm.ptr
    acc.serial dataOperands(%5 : !llvm.ptr) private(%10 : !llvm.ptr) {
      func.call @acc_kernel_main_4(%5) : (!llvm.ptr) -> ()
      acc.yield
    }
    call @show(%1) : (!llvm.ptr) -> ()
    %11 = acc.reduction varPtr(%4 : !llvm.ptr) varType(i32) recipe(@add) -> !llvm.ptr
    acc.parallel dataOperands(%5 : !llvm.ptr) reduction(%11 : !llvm.ptr) {
      func.call @acc_kernel_main_5(%5, %11) : (!llvm.ptr, !llvm.ptr) -> ()
      acc.yield
    }
    call @show(%4) : (!llvm.ptr) -> ()
    return
  }
  acc.private.recipe @whole : !llvm.ptr init {
  ^bb0(%arg0: !llvm.ptr):
    %c1_i64 = arith.constant 1 : i64
    %0 = llvm.alloca %c1_i64 x !llvm.struct<(i32, array<4 x i32>, i32)> : (i64) -> !llvm.ptr
    acc.yield %0 : !llvm.ptr
  }
}

