// On a processor with no instruction for it, LLVM narrows a float to `bf16` by a call of one of
// these two functions. GCC's library has them only from version 13 on.

// Adds half of the dropped range, less one unless the kept part is odd, so that a tie goes to even.
llvm.func weak_odr hidden @__truncsfbf2(%x: f32) -> bf16 {
  %c1 = llvm.mlir.constant(1 : i32) : i32
  %c16 = llvm.mlir.constant(16 : i32) : i32
  %almost_half = llvm.mlir.constant(0x7fff : i32) : i32
  %quiet = llvm.mlir.constant(0x400000 : i32) : i32
  %bits = llvm.bitcast %x : f32 to i32
  %kept = llvm.lshr %bits, %c16 : i32
  %is_odd = llvm.and %kept, %c1 : i32
  %bias = llvm.add %almost_half, %is_odd : i32
  %rounded = llvm.add %bits, %bias : i32
  %is_nan = llvm.fcmp "uno" %x, %x : f32
  %nan = llvm.or %bits, %quiet : i32
  %wide = llvm.select %is_nan, %nan, %rounded : i1, i32
  %high = llvm.lshr %wide, %c16 : i32
  %short = llvm.trunc %high : i32 to i16
  %result = llvm.bitcast %short : i16 to bf16
  llvm.return %result : bf16
}

// Goes through the `f32` next to `%x` whose last bit is set, so that rounding twice changes nothing.
llvm.func weak_odr hidden @__truncdfbf2(%x: f64) -> bf16 {
  %near = llvm.fptrunc %x : f64 to f32
  %back = llvm.fpext %near : f32 to f64
  %size = llvm.intr.fabs(%x) : (f64) -> f64
  %near_size = llvm.intr.fabs(%back) : (f64) -> f64
  %is_above = llvm.fcmp "ogt" %near_size, %size : f64
  %is_inexact = llvm.fcmp "one" %back, %x : f64
  %above = llvm.zext %is_above : i1 to i32
  %inexact = llvm.zext %is_inexact : i1 to i32
  %bits = llvm.bitcast %near : f32 to i32
  %toward_zero = llvm.sub %bits, %above : i32
  %odd_bits = llvm.or %toward_zero, %inexact : i32
  %odd = llvm.bitcast %odd_bits : i32 to f32
  %result = llvm.call @__truncsfbf2(%odd) : (f32) -> bf16
  llvm.return %result : bf16
}
