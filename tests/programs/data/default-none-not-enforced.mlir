// `default(none)` needs a clause for a scalar.
// ERROR: default(none)
func.func @main() {
  %s = memref.alloca() : memref<i32>
  %c = arith.constant 1 : i32
  %d = arith.constant 7 : i32
  memref.store %c, %s[] : memref<i32>
  acc.serial {
    memref.store %d, %s[] : memref<i32>
    acc.yield
  } attributes {defaultAttr = #acc<defaultvalue none>}
  %v = memref.load %s[] : memref<i32>
  vector.print %v : i32
  return
}
