// A recipe for a private scalar starts from the original's value, which a device must be sent.
// EXPECT: 42
// EXPECT: 42
acc.private.recipe @doubled : memref<i64> init {
^bb0(%original: memref<i64>):
  %copy = memref.alloca() : memref<i64>
  %value = memref.load %original[] : memref<i64>
  %twice = arith.addi %value, %value : i64
  memref.store %twice, %copy[] : memref<i64>
  acc.yield %copy : memref<i64>
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %start = arith.constant 21 : i64
  %seed = memref.alloca() : memref<i64>
  %out = memref.alloca() : memref<2xi64>
  memref.store %start, %seed[] : memref<i64>
  %own = acc.private varPtr(%seed : memref<i64>) recipe(@doubled) -> memref<i64>
  acc.serial private(%own : memref<i64>) {
    %value = memref.load %own[] : memref<i64>
    memref.store %value, %out[%c0] : memref<2xi64>
    acc.yield
  }
  acc.parallel {
    %each = acc.private varPtr(%seed : memref<i64>) recipe(@doubled) -> memref<i64>
    acc.loop gang private(%each : memref<i64>) control(%i : index) = (%c1 : index) to (%c2 : index) step (%c1 : index) {
      %value = memref.load %each[] : memref<i64>
      memref.store %value, %out[%i] : memref<2xi64>
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  affine.for %i = 0 to 2 {
    %value = memref.load %out[%i] : memref<2xi64>
    vector.print %value : i64
  }
  return
}
