// Allocas and globals get implicit clauses, and each way to a pointer gives the device's address.
// Each function adds to all 100 elements of its array, and the sum is printed after each.
// THREADED: 8
// EXPECT: 1500
// EXPECT: 4950
// EXPECT: 1600
// EXPECT: 1650
// EXPECT: 1750
// EXPECT: 1850
// EXPECT: 1950
// EXPECT: 2050
// EXPECT: 2150
// EXPECT: 2250
!slice = !llvm.struct<(ptr, i64)>
!owner = !llvm.struct<(i32, !slice)>
!record = !llvm.struct<(i8, array<2 x i64>)>
llvm.mlir.global internal constant @table(dense<[1, 2]> : tensor<2xi64>) : !llvm.array<2 x i64>
llvm.mlir.global internal @scale(3 : i64) : i64
llvm.mlir.global internal @counts(dense<0> : tensor<100xi64>) : !llvm.array<100 x i64>
llvm.mlir.global internal @current() : !slice {
  %none = llvm.mlir.zero : !slice
  llvm.return %none : !slice
}
func.func @show(%a: !llvm.ptr) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %n = arith.constant 100 : i64
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %c0) -> i64 : i64 {
    %p = llvm.getelementptr %a[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i64
    %x = llvm.load %p : !llvm.ptr -> i64
    %t = arith.addi %s, %x : i64
    scf.yield %t : i64
  }
  vector.print %sum : i64
  return
}
func.func @bump(%a: !llvm.ptr, %i: i64) {
  %c1 = arith.constant 1 : i64
  %p = llvm.getelementptr %a[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i64
  %x = llvm.load %p : !llvm.ptr -> i64
  %y = llvm.add %x, %c1 : i64
  llvm.store %y, %p : i64, !llvm.ptr
  return
}
func.func @bump_slice(%s: !slice, %i: i64) {
  %a = llvm.extractvalue %s[0] : !slice
  call @bump(%a, %i) : (!llvm.ptr, i64) -> ()
  return
}
func.func @bump_owner(%self: !llvm.ptr, %i: i64) {
  %field = llvm.getelementptr %self[0, 1] : (!llvm.ptr) -> !llvm.ptr, !owner
  %s = llvm.load %field : !llvm.ptr -> !slice
  call @bump_slice(%s, %i) : (!slice, i64) -> ()
  return
}
// a[i] = table[1] * scale + record.1[1] + t, where the struct `t` is a temporary of the iteration.
func.func @variables(%n: i64, %out: !llvm.ptr) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c8 = arith.constant 8 : i64
  %a = llvm.alloca %n x i64 : (i64) -> !llvm.ptr
  %record = llvm.alloca %c1 x !record : (i64) -> !llvm.ptr
  %t = llvm.alloca %c1 x !record : (i64) -> !llvm.ptr
  %row = llvm.getelementptr %record[0, 1] : (!llvm.ptr) -> !llvm.ptr, !record
  %second = llvm.getelementptr %row[1] : (!llvm.ptr) -> !llvm.ptr, i64
  llvm.store %c8, %second : i64, !llvm.ptr
  func.call @bump(%row, %c1) : (!llvm.ptr, i64) -> ()
  %scale = llvm.mlir.addressof @scale : !llvm.ptr
  acc.parallel {
    acc.loop gang vector control(%i : i64) = (%c0 : i64) to (%n : i64) step (%c1 : i64) {
      llvm.intr.lifetime.start %t : !llvm.ptr
      %own = llvm.getelementptr %t[0, 1] : (!llvm.ptr) -> !llvm.ptr, !record
      llvm.store %i, %own : i64, !llvm.ptr
      func.call @bump(%own, %c0) : (!llvm.ptr, i64) -> ()
      %table = llvm.mlir.addressof @table : !llvm.ptr
      %entry = llvm.getelementptr %table[0, 1] : (!llvm.ptr) -> !llvm.ptr, !llvm.array<2 x i64>
      %two = llvm.load %entry : !llvm.ptr -> i64
      %three = llvm.load %scale : !llvm.ptr -> i64
      %nine = llvm.load %second : !llvm.ptr -> i64
      %six = llvm.mul %two, %three : i64
      %x = llvm.add %six, %nine : i64
      %p = llvm.getelementptr %a[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i64
      llvm.store %x, %p : i64, !llvm.ptr
      %counts = llvm.mlir.addressof @counts : !llvm.ptr
      %q = llvm.getelementptr %counts[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i64
      %bumped = llvm.load %own : !llvm.ptr -> i64
      %y = llvm.sub %bumped, %c1 : i64
      llvm.store %y, %q : i64, !llvm.ptr
      llvm.intr.lifetime.end %t : !llvm.ptr
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  %bytes = arith.constant 800 : i64
  "llvm.intr.memcpy"(%out, %a, %bytes) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  return
}
// The body hands on the whole slice, from which a clause took the pointer.
func.func @by_value(%s: !slice, %first: i64) {
  %c1 = arith.constant 1 : i64
  %a = llvm.extractvalue %s[0] : !slice
  %n = llvm.extractvalue %s[1] : !slice
  %count = llvm.sub %n, %first : i64
  %part = acc.bounds lowerbound(%first : i64) extent(%count : i64)
  %d = acc.copyin varPtr(%a : !llvm.ptr) varType(i64) bounds(%part) -> !llvm.ptr {dataClause = #acc<data_clause acc_copy>}
  acc.parallel dataOperands(%d : !llvm.ptr) {
    acc.loop gang control(%i : i64) = (%first : i64) to (%n : i64) step (%c1 : i64) {
      func.call @bump_slice(%s, %i) : (!slice, i64) -> ()
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  acc.copyout accPtr(%d : !llvm.ptr) bounds(%part) to varPtr(%a : !llvm.ptr) varType(i64) {dataClause = #acc<data_clause acc_copy>}
  return
}
// The body loads the pointer again from `self`, which is not on the device; then a callee does, from
// a `self` that is; then from a local copy that no clause names.
func.func @through_owner(%self: !llvm.ptr) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %n = arith.constant 100 : i64
  %local = llvm.alloca %c1 x !owner : (i64) -> !llvm.ptr
  %all = acc.bounds lowerbound(%c0 : i64) extent(%n : i64)
  %field = llvm.getelementptr %self[0, 1, 0] : (!llvm.ptr) -> !llvm.ptr, !owner
  %a = llvm.load %field : !llvm.ptr -> !llvm.ptr
  %d = acc.copyin varPtr(%a : !llvm.ptr) varType(i64) bounds(%all) -> !llvm.ptr {dataClause = #acc<data_clause acc_copy>}
  acc.parallel dataOperands(%d : !llvm.ptr) {
    acc.loop gang control(%i : i64) = (%c0 : i64) to (%n : i64) step (%c1 : i64) {
      %bytes = llvm.getelementptr %self[8] : (!llvm.ptr) -> !llvm.ptr, i8
      %again = llvm.load %bytes : !llvm.ptr -> !llvm.ptr
      func.call @bump(%again, %i) : (!llvm.ptr, i64) -> ()
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  acc.copyout accPtr(%d : !llvm.ptr) bounds(%all) to varPtr(%a : !llvm.ptr) varType(i64) {dataClause = #acc<data_clause acc_copy>}
  call @show(%a) : (!llvm.ptr) -> ()

  %b = llvm.load %field : !llvm.ptr -> !llvm.ptr
  %owner = acc.copyin varPtr(%self : !llvm.ptr) varType(!owner) -> !llvm.ptr
  %e = acc.copyin varPtr(%b : !llvm.ptr) varType(i64) bounds(%all) -> !llvm.ptr {dataClause = #acc<data_clause acc_copy>}
  acc.data dataOperands(%owner, %e : !llvm.ptr, !llvm.ptr) {
    acc.parallel {
      acc.loop gang control(%i : i64) = (%c0 : i64) to (%n : i64) step (%c1 : i64) {
        func.call @bump_owner(%self, %i) : (!llvm.ptr, i64) -> ()
        acc.yield
      } attributes {independent = [#acc.device_type<none>]}
      acc.yield
    }
    acc.terminator
  }
  acc.copyout accPtr(%e : !llvm.ptr) bounds(%all) to varPtr(%b : !llvm.ptr) varType(i64) {dataClause = #acc<data_clause acc_copy>}
  acc.delete accPtr(%owner : !llvm.ptr) {dataClause = #acc<data_clause acc_copyin>}
  call @show(%a) : (!llvm.ptr) -> ()

  %copy = llvm.load %self : !llvm.ptr -> !owner
  llvm.store %copy, %local : !owner, !llvm.ptr
  %f = acc.copyin varPtr(%a : !llvm.ptr) varType(i64) bounds(%all) -> !llvm.ptr {dataClause = #acc<data_clause acc_copy>}
  acc.parallel dataOperands(%f : !llvm.ptr) {
    acc.loop gang control(%i : i64) = (%c0 : i64) to (%n : i64) step (%c1 : i64) {
      func.call @bump_owner(%local, %i) : (!llvm.ptr, i64) -> ()
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  acc.copyout accPtr(%f : !llvm.ptr) bounds(%all) to varPtr(%a : !llvm.ptr) varType(i64) {dataClause = #acc<data_clause acc_copy>}
  %kept = llvm.getelementptr %local[0, 1, 0] : (!llvm.ptr) -> !llvm.ptr, !owner
  %still = llvm.load %kept : !llvm.ptr -> !llvm.ptr
  call @show(%still) : (!llvm.ptr) -> ()
  return
}
// The slice is in a global, and no clause names anything.
func.func @from_global() {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %n = arith.constant 100 : i64
  acc.kernels {
    acc.loop control(%i : i64) = (%c0 : i64) to (%n : i64) step (%c1 : i64) {
      %current = llvm.mlir.addressof @current : !llvm.ptr
      %s = llvm.load %current : !llvm.ptr -> !slice
      %a = llvm.extractvalue %s[0] : !slice
      %length = llvm.extractvalue %s[1] : !slice
      %fits = llvm.icmp "ult" %i, %length : i64
      cf.assert %fits, "out of range"
      %p = llvm.getelementptr %a[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i64
      %x = llvm.load %p : !llvm.ptr -> i64
      %y = llvm.add %x, %c1 : i64
      llvm.store %y, %p : i64, !llvm.ptr
      acc.yield
    } attributes {auto_ = [#acc.device_type<none>]}
    acc.terminator
  }
  return
}
// The body has the pointer as an integer, from a choice, and under a second name.
func.func @derived(%a: !llvm.ptr, %same: !llvm.ptr, %truth: i1) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %n = arith.constant 100 : i64
  %null = llvm.mlir.zero : !llvm.ptr
  %number = llvm.ptrtoint %a : !llvm.ptr to i64
  %chosen = llvm.select %truth, %same, %null : i1, !llvm.ptr
  %all = acc.bounds lowerbound(%c0 : i64) extent(%n : i64)
  %d = acc.copyin varPtr(%a : !llvm.ptr) varType(i64) bounds(%all) -> !llvm.ptr {dataClause = #acc<data_clause acc_copy>}
  acc.parallel dataOperands(%d : !llvm.ptr) {
    acc.loop gang control(%i : i64) = (%c0 : i64) to (%n : i64) step (%c1 : i64) {
      %is_odd = llvm.trunc %i : i64 to i1
      %made = llvm.inttoptr %number : i64 to !llvm.ptr
      %either = llvm.select %is_odd, %made, %chosen : i1, !llvm.ptr
      func.call @bump(%either, %i) : (!llvm.ptr, i64) -> ()
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  acc.copyout accPtr(%d : !llvm.ptr) bounds(%all) to varPtr(%a : !llvm.ptr) varType(i64) {dataClause = #acc<data_clause acc_copy>}
  return
}
// The data is present, and nothing here says how large it is.
func.func @present(%a: !llvm.ptr) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %n = arith.constant 100 : i64
  acc.parallel {
    acc.loop gang control(%i : i64) = (%c0 : i64) to (%n : i64) step (%c1 : i64) {
      func.call @bump(%a, %i) : (!llvm.ptr, i64) -> ()
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  return
}
func.func @main() {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %half = arith.constant 50 : i64
  %n = arith.constant 100 : i64
  %true = arith.constant true
  %a = llvm.alloca %n x i64 : (i64) -> !llvm.ptr
  %self = llvm.alloca %c1 x !owner : (i64) -> !llvm.ptr
  %empty = llvm.mlir.undef : !slice
  %started = llvm.insertvalue %a, %empty[0] : !slice
  %s = llvm.insertvalue %n, %started[1] : !slice
  call @variables(%n, %a) : (i64, !llvm.ptr) -> ()
  call @show(%a) : (!llvm.ptr) -> ()
  %counts = llvm.mlir.addressof @counts : !llvm.ptr
  call @show(%counts) : (!llvm.ptr) -> ()
  call @by_value(%s, %c0) : (!slice, i64) -> ()
  call @show(%a) : (!llvm.ptr) -> ()
  call @by_value(%s, %half) : (!slice, i64) -> ()
  call @show(%a) : (!llvm.ptr) -> ()
  %field = llvm.getelementptr %self[0, 1] : (!llvm.ptr) -> !llvm.ptr, !owner
  llvm.store %s, %field : !slice, !llvm.ptr
  call @through_owner(%self) : (!llvm.ptr) -> ()
  %current = llvm.mlir.addressof @current : !llvm.ptr
  llvm.store %s, %current : !slice, !llvm.ptr
  call @from_global() : () -> ()
  call @show(%a) : (!llvm.ptr) -> ()
  call @derived(%a, %a, %true) : (!llvm.ptr, !llvm.ptr, i1) -> ()
  call @show(%a) : (!llvm.ptr) -> ()
  %d = acc.copyin varPtr(%a : !llvm.ptr) varType(none) -> !llvm.ptr {dataClause = #acc<data_clause acc_copy>}
  acc.data dataOperands(%d : !llvm.ptr) {
    func.call @present(%a) : (!llvm.ptr) -> ()
    acc.terminator
  }
  acc.copyout accPtr(%d : !llvm.ptr) to varPtr(%a : !llvm.ptr) varType(none) {dataClause = #acc<data_clause acc_copy>}
  call @show(%a) : (!llvm.ptr) -> ()
  return
}
