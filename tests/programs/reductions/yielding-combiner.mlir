// A combiner that yields its result, in a clause that a construct and its loop share.
// With no operator, the recipe is never rebuilt.
// EXPECT: 145
acc.reduction.recipe @add : memref<i64> reduction_operator <none> init {
^bb0(%original: memref<i64>):
  %zero = arith.constant 0 : i64
  %copy = memref.alloca() : memref<i64>
  memref.store %zero, %copy[] : memref<i64>
  acc.yield %copy : memref<i64>
} combiner {
^bb0(%original: memref<i64>, %copy: memref<i64>):
  %left = memref.load %original[] : memref<i64>
  %right = memref.load %copy[] : memref<i64>
  %both = arith.addi %left, %right : i64
  %result = memref.alloca() : memref<i64>
  memref.store %both, %result[] : memref<i64>
  acc.yield %result : memref<i64>
}

func.func @main() {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c10 = arith.constant 10 : i64
  %c100 = arith.constant 100 : i64
  %sum = memref.alloca() : memref<i64>
  memref.store %c100, %sum[] : memref<i64>
  %partial = acc.reduction varPtr(%sum : memref<i64>) recipe(@add) -> memref<i64>
  acc.parallel reduction(%partial : memref<i64>) {
    acc.loop gang reduction(%partial : memref<i64>) control(%i : i64) = (%c0 : i64) to (%c10 : i64) step (%c1 : i64) {
      %old = memref.load %partial[] : memref<i64>
      %new = arith.addi %old, %i : i64
      memref.store %new, %partial[] : memref<i64>
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  %total = memref.load %sum[] : memref<i64>
  vector.print %total : i64
  return
}
