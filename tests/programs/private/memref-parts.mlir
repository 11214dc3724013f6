// A clause covers the parts and globals of its variable, wherever the body's view of them is taken.
// EXPECT: 1
// EXPECT: 1
// EXPECT: 1
// EXPECT: 1
// EXPECT: 8
!half = memref<2xi64, strided<[1], offset: 2>>
memref.global "private" @g : memref<4xi64> = dense<1>
func.func @show(%a: memref<4xi64>) {
  %c2 = arith.constant 2 : index
  %v = memref.load %a[%c2] : memref<4xi64>
  vector.print %v : i64
  %one = arith.constant 1 : i64
  memref.store %one, %a[%c2] : memref<4xi64>
  return
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %seven = arith.constant 7 : i64
  %g = memref.get_global @g : memref<4xi64>
  %half = memref.subview %g[2] [2] [1] : memref<4xi64> to !half

  %p = acc.private varPtr(%g : memref<4xi64>) -> memref<4xi64>
  acc.serial private(%p : memref<4xi64>) {
    %again = memref.get_global @g : memref<4xi64>
    memref.store %seven, %again[%c2] : memref<4xi64>
    acc.yield
  }
  call @show(%g) : (memref<4xi64>) -> ()

  %q = acc.private varPtr(%g : memref<4xi64>) -> memref<4xi64>
  acc.serial private(%q : memref<4xi64>) {
    memref.store %seven, %half[%c0] : !half
    acc.yield
  }
  call @show(%g) : (memref<4xi64>) -> ()

  %r = acc.private varPtr(%half : !half) -> !half
  acc.serial private(%r : !half) {
    %again = memref.subview %g[2] [2] [1] : memref<4xi64> to !half
    memref.store %seven, %again[%c0] : !half
    acc.yield
  }
  call @show(%g) : (memref<4xi64>) -> ()

  %result = memref.alloca() : memref<4xi64>
  %s = acc.firstprivate varPtr(%g : memref<4xi64>) -> memref<4xi64>
  acc.serial firstprivate(%s : memref<4xi64>) {
    %old = memref.load %half[%c0] : !half
    %new = arith.addi %old, %seven : i64
    memref.store %new, %half[%c0] : !half
    memref.copy %g, %result : memref<4xi64> to memref<4xi64>
    acc.yield
  }
  call @show(%g) : (memref<4xi64>) -> ()
  call @show(%result) : (memref<4xi64>) -> ()
  return
}
