// The variable that holds a carried value takes no new stack memory in each round of an `scf.while`.
// EXPECT: 2000000
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %many = arith.constant 2000000 : index
  %out = memref.alloc() : memref<1xindex>
  acc.kernels {
    %last = scf.while (%n = %c0) : (index) -> index {
      %more = arith.cmpi ult, %n, %many : index
      scf.condition(%more) %n : index
    } do {
    ^bb0(%n: index):
      %next = scf.for %i = %c0 to %c2 step %c1 iter_args(%s = %n) -> index {
        %t = arith.addi %s, %i : index
        memref.store %t, %out[%c0] : memref<1xindex>
        scf.yield %t : index
      }
      scf.yield %next : index
    }
    memref.store %last, %out[%c0] : memref<1xindex>
    acc.terminator
  }
  %r = memref.load %out[%c0] : memref<1xindex>
  vector.print %r : index
  return
}
