// A rebuilt unsigned `max` stays unsigned.
// PASSES: --acc-create-recipes=rebuild=true --acc-lower-to-host
// EXPECT: 200
acc.reduction.recipe @umax : memref<i8> reduction_operator <max> init {
^bb0(%o: memref<i8>):
  %z = arith.constant 0 : i8
  %c = memref.alloca() : memref<i8>
  memref.store %z, %c[] : memref<i8>
  acc.yield %c : memref<i8>
} combiner {
^bb0(%a: memref<i8>, %b: memref<i8>):
  %x = memref.load %a[] : memref<i8>
  %y = memref.load %b[] : memref<i8>
  %m = arith.maxui %x, %y : i8
  memref.store %m, %a[] : memref<i8>
  acc.yield %a : memref<i8>
}
func.func @main() {
  %s = memref.alloca() : memref<i8>
  %five = arith.constant 5 : i8
  %big = arith.constant 200 : i8
  memref.store %five, %s[] : memref<i8>
  %r = acc.reduction varPtr(%s : memref<i8>) recipe(@umax) -> memref<i8>
  acc.serial reduction(%r : memref<i8>) {
    %x = memref.load %r[] : memref<i8>
    %m = arith.maxui %x, %big : i8
    memref.store %m, %r[] : memref<i8>
    acc.yield
  }
  %v = memref.load %s[] : memref<i8>
  %w = arith.extui %v : i8 to i32
  vector.print %w : i32
  return
}
