// The second loop reads what the first wrote through the result of an `scf.if`.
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
    %true = arith.cmpi eq, %zero, %zero : i64
    %u = scf.if %true -> memref<1000xi64> { scf.yield %b : memref<1000xi64> } else { scf.yield %a : memref<1000xi64> }
  acc.parallel  {
    acc.loop vector control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      memref.store %one, %u[%i] : memref<1000xi64>
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.loop vector control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      %j0 = arith.subi %n, %c1 : index
      %j = arith.subi %j0, %i : index
      %x = memref.load %b[%j] : memref<1000xi64>
      memref.store %x, %a[%i] : memref<1000xi64>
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
