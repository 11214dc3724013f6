// An offloaded array that the host has no room for is an error, and no crash.
// FLANG: --acc-offload
// SKIP: stock: that route has no run-time library
// ERROR: the host has no room
func.func @main() {
  %n = arith.constant 1125899906842624 : index
  %c0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f64
  %t = memref.alloc(%n) : memref<?xf64>
  linalg.fill ins(%one : f64) outs(%t : memref<?xf64>)
  %x = memref.load %t[%c0] : memref<?xf64>
  vector.print %x : f64
  return
}
