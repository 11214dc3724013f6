// The same findings with no Fortran, by the names that clauses give.
// SKIP: host opencl nvidia: only `check` reports these
// EXPECT: 0
func.func @main() {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %8 = arith.constant 8 : index
  %zero = arith.constant 0 : i64
  %a = memref.alloc() : memref<8xi64>
  %b = memref.alloca() : memref<8xi64>
  linalg.fill ins(%zero : i64) outs(%a : memref<8xi64>)
  %in = acc.copyin varPtr(%a : memref<8xi64>) -> memref<8xi64> {name = "a", structured = false}
  %new = acc.create varPtr(%b : memref<8xi64>) -> memref<8xi64> {name = "b", structured = false}
  acc.enter_data dataOperands(%in, %new : memref<8xi64>, memref<8xi64>)
  acc.parallel {
    acc.loop control(%i : index) = (%0 : index) to (%8 : index) step (%1 : index) {
      %x = memref.load %b[%i] : memref<8xi64> // FINDING: unwritten: a kernel reads `b`
      %k = arith.index_cast %i : index to i64
      %y = arith.addi %x, %k : i64
      memref.store %y, %a[%0] : memref<8xi64> // FINDING: race: a kernel writes `a`
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  %old = memref.load %a[%0] : memref<8xi64> // FINDING: stale-on-host: the host reads `a`
  vector.print %old : i64
  memref.dealloc %a : memref<8xi64> // FINDING: outlived: `a` is freed
  return
}
