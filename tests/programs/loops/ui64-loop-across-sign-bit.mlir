// Unsigned bounds may lie on both sides of the sign bit.
// EXPECT: 4
// EXPECT: 4
func.func @main() {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i64
  %out = memref.alloca() : memref<1xi64>
  %z = arith.constant 0 : i64
  memref.store %z, %out[%c0] : memref<1xi64>
  %l = arith.constant 9223372036854775806 : i64
  %h = arith.constant -9223372036854775806 : i64
  %lo = builtin.unrealized_conversion_cast %l : i64 to ui64
  %hi = builtin.unrealized_conversion_cast %h : i64 to ui64
  %st = builtin.unrealized_conversion_cast %one : i64 to ui64
  acc.serial {
    acc.loop control(%i : ui64) = (%lo : ui64) to (%hi : ui64) step (%st : ui64) {
      %x = memref.load %out[%c0] : memref<1xi64>
      %y = arith.addi %x, %one : i64
      memref.store %y, %out[%c0] : memref<1xi64>
      acc.yield
    } attributes {seq = [#acc.device_type<none>]}
    acc.yield
  }
  %v = memref.load %out[%c0] : memref<1xi64>
  vector.print %v : i64
  memref.store %z, %out[%c0] : memref<1xi64>
  %l2 = arith.constant 2147483646 : i32
  %h2 = arith.constant -2147483646 : i32
  %o2 = arith.constant 1 : i32
  %lo2 = builtin.unrealized_conversion_cast %l2 : i32 to ui32
  %hi2 = builtin.unrealized_conversion_cast %h2 : i32 to ui32
  %st2 = builtin.unrealized_conversion_cast %o2 : i32 to ui32
  acc.serial {
    acc.loop control(%i : ui32) = (%lo2 : ui32) to (%hi2 : ui32) step (%st2 : ui32) {
      %x = memref.load %out[%c0] : memref<1xi64>
      %y = arith.addi %x, %one : i64
      memref.store %y, %out[%c0] : memref<1xi64>
      acc.yield
    } attributes {seq = [#acc.device_type<none>]}
    acc.yield
  }
  %w = memref.load %out[%c0] : memref<1xi64>
  vector.print %w : i64
  return
}
