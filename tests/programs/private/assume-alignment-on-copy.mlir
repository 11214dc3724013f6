// A private copy has the alignment that the region assumes of it.
// EXPECT: 3
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 100000 : index
  %one = arith.constant 1.0 : f32
  %three = arith.constant 3.0 : f32
  %raw = memref.alloc() {alignment = 64} : memref<100000xf32>
  %a = memref.assume_alignment %raw, 64 : memref<100000xf32>
  %out = memref.alloca() : memref<1xf32>
  %p = acc.private varPtr(%raw : memref<100000xf32>) -> memref<100000xf32>
  acc.serial private(%p : memref<100000xf32>) {
    scf.for %i = %c0 to %n step %c1 {
      memref.store %three, %a[%i] : memref<100000xf32>
    }
    %x = func.call @peek(%a) : (memref<100000xf32>) -> f32
    memref.store %x, %out[%c0] : memref<1xf32>
    acc.yield
  }
  %v = memref.load %out[%c0] : memref<1xf32>
  vector.print %v : f32
  return
}
func.func @peek(%a: memref<100000xf32>) -> f32 attributes {no_inline} {
  %c = arith.constant 99999 : index
  %x = memref.load %a[%c] : memref<100000xf32>
  return %x : f32
}
