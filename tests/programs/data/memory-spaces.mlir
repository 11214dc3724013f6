// A memref's memory space means nothing on the host, so a GPU must not take it for one of its own.
// EXPECT: 21
// EXPECT: 18
memref.global "private" constant @table : memref<2xi64, 3> = dense<[10, 20]>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %a = memref.alloca() : memref<9xi64, 1>
  %b = memref.alloca() : memref<9xi64, 3>
  %t = memref.alloca() : memref<4xi64, 1>
  acc.parallel {
    %p = acc.private varPtr(%t : memref<4xi64, 1>) -> memref<4xi64, 1>
    acc.loop gang private(%p : memref<4xi64, 1>) control(%i : index) = (%c0 : index) to (%c9 : index) step (%c1 : index) {
      %k = arith.andi %i, %c1 : index
      %n = arith.index_cast %i : index to i64
      %table = memref.get_global @table : memref<2xi64, 3>
      %base = memref.load %table[%k] : memref<2xi64, 3>
      %sum = arith.addi %base, %n : i64
      memref.store %sum, %p[%k] : memref<4xi64, 1>
      %x = memref.load %p[%k] : memref<4xi64, 1>
      memref.store %x, %a[%i] : memref<9xi64, 1>
      memref.store %x, %b[%i] : memref<9xi64, 3>
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  %v = memref.load %a[%c1] : memref<9xi64, 1>
  vector.print %v : i64
  %c8 = arith.constant 8 : index
  %w = memref.load %b[%c8] : memref<9xi64, 3>
  vector.print %w : i64
  return
}
