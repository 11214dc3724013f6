// MLIR's own atomic updates. On a scalar they keep no parallel loop from being divided, and a
// sequential loop of them stays in order.
// SKIP: stock: MLIR converts neither an atomic product nor a region that updates a float
// THREADED: 2
// EXPECT: 499500
// EXPECT: 1000
// EXPECT: 1024
// EXPECT: 59049
// EXPECT: 499500
// EXPECT: 1000
// EXPECT: 998
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index
  %n = arith.constant 1000 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %three = arith.constant 3 : i64
  %f0 = arith.constant 0.0 : f64
  %f1 = arith.constant 1.0 : f64
  %f2 = arith.constant 2.0 : f64
  %next = memref.alloca() : memref<i64>
  %tickets = memref.alloca() : memref<i64>
  %power = memref.alloca() : memref<i64>
  %count = memref.alloca() : memref<f64>
  %products = memref.alloca() : memref<2xf64>
  memref.store %zero, %next[] : memref<i64>
  memref.store %zero, %tickets[] : memref<i64>
  memref.store %one, %power[] : memref<i64>
  memref.store %f0, %count[] : memref<f64>
  memref.store %f1, %products[%c0] : memref<2xf64>
  memref.store %f1, %products[%c1] : memref<2xf64>
  acc.kernels {
    scf.parallel (%i) = (%c0) to (%n) step (%c1) {
      %ticket = memref.atomic_rmw addi %one, %next[] : (i64, memref<i64>) -> i64
      %0 = memref.atomic_rmw addi %ticket, %tickets[] : (i64, memref<i64>) -> i64
      %1 = memref.generic_atomic_rmw %count[] : memref<f64> {
      ^bb0(%old: f64):
        %new = arith.addf %old, %f1 : f64
        memref.atomic_yield %new : f64
      }
      %rest = arith.remui %i, %c100 : index
      %is_round = arith.cmpi eq, %rest, %c0 : index
      scf.if %is_round {
        %2 = memref.atomic_rmw mulf %f2, %products[%c1] : (f64, memref<2xf64>) -> f64
        %3 = memref.atomic_rmw muli %three, %power[] : (i64, memref<i64>) -> i64
      }
    }
    acc.terminator
  }
  %a = memref.load %tickets[] : memref<i64>
  %b = memref.load %count[] : memref<f64>
  %c = memref.load %products[%c1] : memref<2xf64>
  %d = memref.load %power[] : memref<i64>
  vector.print %a : i64
  vector.print %b : f64
  vector.print %c : f64
  vector.print %d : i64

  %sum = llvm.alloca %one x i64 : (i64) -> !llvm.ptr
  llvm.store %zero, %sum : i64, !llvm.ptr
  acc.kernels {
    scf.parallel (%i) = (%c0) to (%n) step (%c1) {
      %x = arith.index_cast %i : index to i64
      %0 = llvm.atomicrmw add %sum, %x monotonic : !llvm.ptr, i64
    }
    acc.terminator
  }
  %e = llvm.load %sum : !llvm.ptr -> i64
  %f = memref.load %next[] : memref<i64>
  vector.print %e : i64
  vector.print %f : i64

  %earlier = memref.alloca() : memref<1000xi64>
  acc.kernels {
    scf.for %i = %c0 to %n step %c1 {
      %x = arith.index_cast %i : index to i64
      %old = memref.atomic_rmw assign %x, %next[] : (i64, memref<i64>) -> i64
      memref.store %old, %earlier[%i] : memref<1000xi64>
    }
    acc.terminator
  }
  %last = arith.subi %n, %c1 : index
  %g = memref.load %earlier[%last] : memref<1000xi64>
  vector.print %g : i64
  return
}
