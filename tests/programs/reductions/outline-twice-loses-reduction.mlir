// A reduction survives outlining twice.
// PASSES: --acc-outline --acc-outline --acc-lower-to-host
// EXPECT: 9900
acc.reduction.recipe @add : memref<i64> reduction_operator <add> init {
^bb0(%o: memref<i64>):
  %z = arith.constant 0 : i64
  %c = memref.alloca() : memref<i64>
  memref.store %z, %c[] : memref<i64>
  acc.yield %c : memref<i64>
} combiner {
^bb0(%l: memref<i64>, %r: memref<i64>):
  %x = memref.load %l[] : memref<i64>
  %y = memref.load %r[] : memref<i64>
  %b = arith.addi %x, %y : i64
  memref.store %b, %l[] : memref<i64>
  acc.yield %l : memref<i64>
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 100 : index
  %z = arith.constant 0 : i64
  %s = memref.alloca() : memref<i64>
  memref.store %z, %s[] : memref<i64>
  affine.for %k = 0 to 2 {
    acc.parallel {
      %p = acc.reduction varPtr(%s : memref<i64>) recipe(@add) -> memref<i64>
      acc.loop gang reduction(%p : memref<i64>) control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
        %v = arith.index_cast %i : index to i64
        %x = memref.load %p[] : memref<i64>
        %y = arith.addi %x, %v : i64
        memref.store %y, %p[] : memref<i64>
        acc.yield
      } attributes {independent = [#acc.device_type<none>]}
      acc.yield
    }
  }
  %r = memref.load %s[] : memref<i64>
  vector.print %r : i64
  return
}
