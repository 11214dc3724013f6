// Floats of 16 bits as a kernel's argument, in a reduction and in atomics, and small arguments of
// `expm1` and `log1p`, which `exp(x) - 1` and `log(1 + x)` would round to 0.
// SKIP: stock: LLVM's own tools lack the conversion to `bf16`, and round these arguments to 0
// EXPECT: 192
// EXPECT: 32
// EXPECT: 64
// EXPECT: 1e-20
// EXPECT: 1e-20
func.func @f(%scale: f16, %step: bf16, %tiny: f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 64 : index
  %zero = arith.constant 0.0 : f16
  %none = arith.constant 0.0 : bf16
  %one = arith.constant 1.0 : f16
  %sum = memref.alloca() : memref<f16>
  %halves = memref.alloca() : memref<3xf16>
  %steps = memref.alloca() : memref<3xbf16>
  %small = memref.alloca() : memref<2xf64>
  memref.store %zero, %sum[] : memref<f16>
  memref.store %zero, %halves[%c1] : memref<3xf16>
  memref.store %none, %steps[%c1] : memref<3xbf16>
  acc.kernels {
    scf.for %i = %c0 to %n step %c1 {
      %old = memref.load %sum[] : memref<f16>
      %new = arith.addf %old, %scale : f16
      memref.store %new, %sum[] : memref<f16>
    }
    %less = math.expm1 %tiny : f64
    %more = math.log1p %tiny : f64
    memref.store %less, %small[%c0] : memref<2xf64>
    memref.store %more, %small[%c1] : memref<2xf64>
    acc.terminator
  }
  acc.parallel {
    acc.loop gang vector control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      %0 = memref.atomic_rmw addf %step, %steps[%c1] : (bf16, memref<3xbf16>) -> bf16
      %1 = memref.atomic_rmw addf %one, %halves[%c1] : (f16, memref<3xf16>) -> f16
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  %0 = memref.load %sum[] : memref<f16>
  %1 = memref.load %steps[%c1] : memref<3xbf16>
  %2 = memref.load %halves[%c1] : memref<3xf16>
  %3 = arith.fptosi %0 : f16 to i64
  %4 = arith.fptosi %1 : bf16 to i64
  %5 = arith.fptosi %2 : f16 to i64
  %6 = memref.load %small[%c0] : memref<2xf64>
  %7 = memref.load %small[%c1] : memref<2xf64>
  vector.print %3 : i64
  vector.print %4 : i64
  vector.print %5 : i64
  vector.print %6 : f64
  vector.print %7 : f64
  return
}

func.func @main() {
  %scale = arith.constant 3.0 : f16
  %step = arith.constant 0.5 : bf16
  %tiny = arith.constant 1.0e-20 : f64
  call @f(%scale, %step, %tiny) : (f16, bf16, f64) -> ()
  return
}
