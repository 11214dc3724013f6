// Unsigned bounds and steps past the sign bit, and a count of gangs that is unsigned.
// EXPECT: 100
// EXPECT: 2
// EXPECT: 4
// EXPECT: 4
func.func @count(%c: memref<i64>) {
  %one = arith.constant 1 : i64
  acc.atomic.update %c : memref<i64> {
  ^bb0(%old: i64):
    %new = arith.addi %old, %one : i64
    acc.yield %new : i64
  }
  return
}
func.func @show(%c: memref<i64>) {
  %zero = arith.constant 0 : i64
  %v = memref.load %c[] : memref<i64>
  vector.print %v : i64
  memref.store %zero, %c[] : memref<i64>
  return
}
func.func @main() {
  %zero = arith.constant 0 : i64
  %c = memref.alloca() : memref<i64>
  memref.store %zero, %c[] : memref<i64>
  %0 = arith.constant 100 : i8
  %1 = arith.constant 200 : i8
  %2 = arith.constant 1 : i8
  %3 = arith.constant 0 : i8
  %4 = arith.constant 255 : i8
  %5 = arith.constant -1 : i64
  %6 = arith.constant 4611686018427387904 : i64
  %u100 = builtin.unrealized_conversion_cast %0 : i8 to ui8
  %u200 = builtin.unrealized_conversion_cast %1 : i8 to ui8
  %u1 = builtin.unrealized_conversion_cast %2 : i8 to ui8
  %u0 = builtin.unrealized_conversion_cast %3 : i8 to ui8
  %u255 = builtin.unrealized_conversion_cast %4 : i8 to ui8
  %none = builtin.unrealized_conversion_cast %zero : i64 to ui64
  %all = builtin.unrealized_conversion_cast %5 : i64 to ui64
  %quarter = builtin.unrealized_conversion_cast %6 : i64 to ui64
  %least = arith.constant -9223372036854775808 : i64
  %most = arith.constant 9223372036854775807 : i64
  %shared0 = acc.copyin varPtr(%c : memref<i64>) -> memref<i64>
  acc.parallel dataOperands(%shared0 : memref<i64>) num_gangs({%u200 : ui8}) {
    acc.loop gang control(%i : ui8) = (%u100 : ui8) to (%u200 : ui8) step (%u1 : ui8) {
      func.call @count(%shared0) : (memref<i64>) -> ()
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  acc.copyout accPtr(%shared0 : memref<i64>) to varPtr(%c : memref<i64>)
  call @show(%c) : (memref<i64>) -> ()
  %shared1 = acc.copyin varPtr(%c : memref<i64>) -> memref<i64>
  acc.parallel dataOperands(%shared1 : memref<i64>) {
    acc.loop gang control(%i : ui8) = (%u0 : ui8) to (%u255 : ui8) step (%u200 : ui8) {
      func.call @count(%shared1) : (memref<i64>) -> ()
      acc.yield
    } attributes {independent = [#acc.device_type<none>], inclusiveUpperbound = array<i1: true>}
    acc.yield
  }
  acc.copyout accPtr(%shared1 : memref<i64>) to varPtr(%c : memref<i64>)
  call @show(%c) : (memref<i64>) -> ()
  %shared2 = acc.copyin varPtr(%c : memref<i64>) -> memref<i64>
  acc.parallel dataOperands(%shared2 : memref<i64>) {
    acc.loop gang control(%i : ui64) = (%none : ui64) to (%all : ui64) step (%quarter : ui64) {
      func.call @count(%shared2) : (memref<i64>) -> ()
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  acc.copyout accPtr(%shared2 : memref<i64>) to varPtr(%c : memref<i64>)
  call @show(%c) : (memref<i64>) -> ()
  %shared3 = acc.copyin varPtr(%c : memref<i64>) -> memref<i64>
  acc.parallel dataOperands(%shared3 : memref<i64>) {
    acc.loop gang control(%i : i64) = (%least : i64) to (%most : i64) step (%6 : i64) {
      func.call @count(%shared3) : (memref<i64>) -> ()
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  acc.copyout accPtr(%shared3 : memref<i64>) to varPtr(%c : memref<i64>)
  call @show(%c) : (memref<i64>) -> ()
  return
}
