// An atomic read converts its value.
// EXPECT: 5
func.func @main() {
  %x = memref.alloca() : memref<i32>
  %v = memref.alloca() : memref<i64>
  %five = arith.constant 5 : i32
  memref.store %five, %x[] : memref<i32>
  acc.atomic.read %v = %x : memref<i64>, memref<i32>, i32
  %w = memref.load %v[] : memref<i64>
  vector.print %w : i64
  return
}
