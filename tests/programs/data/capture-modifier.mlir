// `capture` gives a region a copy of its own, even on shared memory.
// EXPECT: 1
func.func @main() {
  %s = memref.alloca() : memref<i32>
  %c = arith.constant 1 : i32
  %d = arith.constant 7 : i32
  memref.store %c, %s[] : memref<i32>
  %dev = acc.copyin varPtr(%s : memref<i32>) -> memref<i32> {modifiers = #acc<data_clause_modifier capture>}
  acc.serial dataOperands(%dev : memref<i32>) {
    memref.store %d, %dev[] : memref<i32>
    acc.yield
  }
  acc.delete accPtr(%dev : memref<i32>) {dataClause = #acc<data_clause acc_copyin>, modifiers = #acc<data_clause_modifier capture>}
  %v = memref.load %s[] : memref<i32> // FINDING: stale-on-host
  vector.print %v : i32
  return
}
