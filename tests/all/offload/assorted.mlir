// Operations and kinds of control that front ends emit. Each call of @show prints a digest.
!v = memref<?xf32>
!m = memref<?x?xf32>
memref.global "private" constant @w : memref<3xf32> = dense<[1.0, 2.0, 3.0]>
memref.global "private" @acc : memref<8xi32> = dense<0>
func.func private @sq(%x: f32) -> f32 {
  %y = arith.mulf %x, %x : f32
  return %y : f32
}
func.func private @twice(%a: !v) {
  linalg.add ins(%a, %a : !v, !v) outs(%a : !v)
  return
}
func.func private @rec(%a: !v, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %go = arith.cmpi sgt, %n, %c0 : index
  scf.if %go {
    func.call @twice(%a) : (!v) -> ()
    %k = arith.subi %n, %c1 : index
    func.call @rec(%a, %k) : (!v, index) -> ()
  }
  return
}
func.func private @show(%a: !v) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %z = arith.constant 0.0 : f32
  %h = arith.constant 0.5 : f32
  %n = memref.dim %a, %c0 : !v
  %s = scf.for %i = %c0 to %n step %c1 iter_args(%t = %z) -> f32 {
    %x = memref.load %a[%i] : !v
    %u = arith.mulf %t, %h : f32
    %r = arith.addf %u, %x : f32
    scf.yield %r : f32
  }
  vector.print %s : f32
  return
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c64 = arith.constant 64 : index
  %z = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %a = memref.alloc(%c64) : !v
  %b = memref.alloc(%c64) : !v
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%a : !v) {
  ^bb0(%o: f32):
    %i = linalg.index 0 : index
    %k = arith.index_cast %i : index to i32
    %f = arith.sitofp %k : i32 to f32
    linalg.yield %f : f32
  }
  %A = memref.expand_shape %a [[0, 1]] output_shape [%c8, %c8] : !v into !m
  %B = memref.expand_shape %b [[0, 1]] output_shape [%c8, %c8] : !v into !m
  linalg.fill ins(%z : f32) outs(%B : !m)
  linalg.matmul ins(%A, %A : !m, !m) outs(%B : !m)
  call @show(%b) : (!v) -> ()
  linalg.transpose ins(%A : !m) outs(%B : !m) permutation = [1, 0]
  call @show(%b) : (!v) -> ()
  %w = memref.get_global @w : memref<3xf32>
  %o = memref.subview %b[0][62][1] : !v to memref<62xf32, strided<[1]>>
  linalg.conv_1d ins(%a, %w : !v, memref<3xf32>) outs(%o : memref<62xf32, strided<[1]>>)
  call @show(%b) : (!v) -> ()
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%b : !v) {
  ^bb0(%x: f32):
    %i = linalg.index 0 : index
    %k = arith.remui %i, %c2 : index
    %ok = arith.cmpi ult, %k, %c64 : index
    cf.assert %ok, "range"
    %g = memref.get_global @w : memref<3xf32>
    %f = memref.load %g[%k] : memref<3xf32>
    %e = memref.load %a[%k] : !v
    %q = func.call @sq(%f) : (f32) -> f32
    %r = arith.addf %q, %e : f32
    linalg.yield %r : f32
  }
  call @show(%b) : (!v) -> ()
  scf.parallel (%i) = (%c0) to (%c64) step (%c4) {
    %x = vector.transfer_read %a[%i], %z : !v, vector<4xf32>
    %y = arith.addf %x, %x : vector<4xf32>
    vector.transfer_write %y, %b[%i] : vector<4xf32>, !v
  }
  call @show(%b) : (!v) -> ()
  scf.parallel (%i) = (%c0) to (%c64) step (%c1) {
    %g = memref.get_global @acc : memref<8xi32>
    %k = arith.remui %i, %c8 : index
    %u = arith.index_cast %i : index to i32
    %old = memref.atomic_rmw addi %u, %g[%k] : (i32, memref<8xi32>) -> i32
  }
  %g = memref.get_global @acc : memref<8xi32>
  %g1 = memref.load %g[%c1] : memref<8xi32>
  vector.print %g1 : i32
  %mx:2 = affine.parallel (%i) = (0) to (64) reduce ("maximumf", "addf") -> (f32, f32) {
    %x = affine.load %a[%i] : !v
    affine.yield %x, %x : f32, f32
  }
  vector.print %mx#0 : f32
  vector.print %mx#1 : f32
  call @rec(%a, %c2) : (!v, index) -> ()
  %f = func.constant @twice : (!v) -> ()
  func.call_indirect %f(%a) : (!v) -> ()
  call @twice(%a) : (!v) -> ()
  call @show(%a) : (!v) -> ()
  %lim = arith.constant 1.0e5 : f32
  scf.while : () -> () {
    %x = memref.load %a[%c1] : !v
    %go = arith.cmpf olt, %x, %lim : f32
    scf.condition(%go)
  } do {
    memref.alloca_scope {
      %t = memref.alloca(%c64) : !v
      memref.copy %a, %t : !v to !v
      linalg.add ins(%t, %a : !v, !v) outs(%a : !v)
    }
    scf.yield
  }
  call @show(%a) : (!v) -> ()
  %raw = memref.alloc() : memref<512xi8>
  %v1 = memref.view %raw[%c0][%c64] : memref<512xi8> to !v
  %c256 = arith.constant 256 : index
  %v2 = memref.view %raw[%c256][%c64] : memref<512xi8> to !v
  linalg.fill ins(%one : f32) outs(%v1 : !v)
  linalg.add ins(%v1, %b : !v, !v) outs(%v2 : !v)
  call @show(%v2) : (!v) -> ()
  %base, %off, %sz, %st = memref.extract_strided_metadata %b : !v -> memref<f32>, index, index, index
  %rev = memref.reinterpret_cast %base to offset: [63], sizes: [64], strides: [-1] : memref<f32> to memref<64xf32, strided<[-1], offset: 63>>
  linalg.copy ins(%rev : memref<64xf32, strided<[-1], offset: 63>>) outs(%v1 : !v)
  call @show(%v1) : (!v) -> ()
  linalg.fill ins(%one : f32) outs(%B : !m)
  linalg.softmax dimension(1) ins(%B : !m) outs(%A : !m)
  call @show(%a) : (!v) -> ()
  %i0 = arith.constant 0 : i32
  %i1 = arith.constant 1 : i32
  %i64 = arith.constant 64 : i32
  %cx = memref.alloc() : memref<64xcomplex<f32>>
  %mask = memref.alloc() : memref<64xi1>
  scf.for %i = %i0 to %i64 step %i1 : i32 {
    %k = arith.index_cast %i : i32 to index
    %x = arith.sitofp %i : i32 to f32
    %c = complex.create %x, %one : complex<f32>
    memref.store %c, %cx[%k] : memref<64xcomplex<f32>>
    %p = arith.trunci %i : i32 to i1
    memref.store %p, %mask[%k] : memref<64xi1>
  }
  scf.forall (%i, %j) in (8, 8) {
    %k = affine.apply affine_map<(i, j) -> (i * 8 + j)>(%i, %j)
    %c = memref.load %cx[%k] : memref<64xcomplex<f32>>
    %p = memref.load %mask[%k] : memref<64xi1>
    %re = complex.re %c : complex<f32>
    %x = arith.select %p, %re, %z : f32
    memref.store %x, %B[%j, %i] : !m
  }
  call @show(%b) : (!v) -> ()
  scf.forall (%t) in (8) {
    %row = memref.subview %B[%t, 0][1, 8][1, 1] : !m to memref<8xf32, strided<[1], offset: ?>>
    %tmp = memref.alloc() : memref<8xf32>
    linalg.add ins(%row, %row : memref<8xf32, strided<[1], offset: ?>>, memref<8xf32, strided<[1], offset: ?>>) outs(%tmp : memref<8xf32>)
    memref.copy %tmp, %row : memref<8xf32> to memref<8xf32, strided<[1], offset: ?>>
    memref.dealloc %tmp : memref<8xf32>
  }
  call @show(%b) : (!v) -> ()
  affine.for %t = 0 to 3 {
    affine.for %i = 1 to 8 {
      affine.for %j = 0 to affine_map<(i) -> (i)>(%i) {
        %x = affine.load %B[%i - 1, %j] : !m
        %y = affine.load %B[%i, %j] : !m
        %s = arith.addf %x, %y : f32
        affine.store %s, %B[%i, %j] : !m
      }
    }
  }
  call @show(%b) : (!v) -> ()
  linalg.fill ins(%one : f32) outs(%b : !v)
  memref.dealloc %base : memref<f32>
  memref.dealloc %a : !v
  return
}
