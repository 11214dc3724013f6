// A `linalg` operation outside the loops has its effect once.
// EXPECT: 1000
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 1000 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %a = memref.alloc() : memref<1000xi64>
  %b = memref.alloc() : memref<1000xi64>
  linalg.fill ins(%zero : i64) outs(%a : memref<1000xi64>)
  linalg.fill ins(%zero : i64) outs(%b : memref<1000xi64>)
  linalg.fill ins(%one : i64) outs(%b : memref<1000xi64>)
  %c = memref.alloc() : memref<1000xi64>
  acc.parallel  {
    linalg.add ins(%a, %b : memref<1000xi64>, memref<1000xi64>) outs(%a : memref<1000xi64>)
    acc.loop  control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      memref.store %one, %c[%i] : memref<1000xi64>
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %zero) -> i64 {
    %v = memref.load %a[%i] : memref<1000xi64>
    %t = arith.addi %s, %v : i64
    scf.yield %t : i64
  }
  vector.print %sum : i64
  return
}
