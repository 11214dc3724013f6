// Each subscript of these kernels has an assertion.
func.func @map(%n: index, %x: memref<?xf64>, %y: memref<?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  acc.parallel {
    scf.parallel (%i) = (%c0) to (%n) step (%c1) {
      %n1 = memref.dim %x, %c0 : memref<?xf64>
      %ok1 = arith.cmpi ult, %i, %n1 : index
      cf.assert %ok1, "subscript out of range"
      %a = memref.load %x[%i] : memref<?xf64>
      %b = arith.mulf %a, %a : f64
      %n2 = memref.dim %y, %c0 : memref<?xf64>
      %ok2 = arith.cmpi ult, %i, %n2 : index
      cf.assert %ok2, "subscript out of range"
      memref.store %b, %y[%i] : memref<?xf64>
    }
    acc.yield
  }
  return
}

func.func @map_and_sum(%n: index, %x: memref<?xf64>, %y: memref<?xf64>, %out: memref<?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  acc.kernels {
    %sum = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%zero) -> f64 {
      %n3 = memref.dim %x, %c0 : memref<?xf64>
      %ok3 = arith.cmpi ult, %i, %n3 : index
      cf.assert %ok3, "subscript out of range"
      %a = memref.load %x[%i] : memref<?xf64>
      %n4 = memref.dim %y, %c0 : memref<?xf64>
      %ok4 = arith.cmpi ult, %i, %n4 : index
      cf.assert %ok4, "subscript out of range"
      %b = memref.load %y[%i] : memref<?xf64>
      %p = arith.mulf %a, %b : f64
      scf.reduce(%p : f64) {
      ^bb0(%l: f64, %r: f64):
        %s = arith.addf %l, %r : f64
        scf.reduce.return %s : f64
      }
    }
    memref.store %sum, %out[%c0] : memref<?xf64>
    acc.terminator
  }
  return
}

func.func @stencil(%n: index, %m: index, %x: memref<?x?xf64>, %y: memref<?x?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  acc.parallel {
    scf.parallel (%i, %j) = (%c1, %c1) to (%n, %m) step (%c1, %c1) {
      %up = arith.subi %i, %c1 : index
      %down = arith.addi %i, %c1 : index
      %left = arith.subi %j, %c1 : index
      %right = arith.addi %j, %c1 : index
      %n5 = memref.dim %x, %c0 : memref<?x?xf64>
      %ok5 = arith.cmpi ult, %up, %n5 : index
      cf.assert %ok5, "subscript out of range"
      %n6 = memref.dim %x, %c1 : memref<?x?xf64>
      %ok6 = arith.cmpi ult, %j, %n6 : index
      cf.assert %ok6, "subscript out of range"
      %a = memref.load %x[%up, %j] : memref<?x?xf64>
      %n7 = memref.dim %x, %c0 : memref<?x?xf64>
      %ok7 = arith.cmpi ult, %down, %n7 : index
      cf.assert %ok7, "subscript out of range"
      %n8 = memref.dim %x, %c1 : memref<?x?xf64>
      %ok8 = arith.cmpi ult, %j, %n8 : index
      cf.assert %ok8, "subscript out of range"
      %b = memref.load %x[%down, %j] : memref<?x?xf64>
      %n9 = memref.dim %x, %c0 : memref<?x?xf64>
      %ok9 = arith.cmpi ult, %i, %n9 : index
      cf.assert %ok9, "subscript out of range"
      %n10 = memref.dim %x, %c1 : memref<?x?xf64>
      %ok10 = arith.cmpi ult, %left, %n10 : index
      cf.assert %ok10, "subscript out of range"
      %c = memref.load %x[%i, %left] : memref<?x?xf64>
      %n11 = memref.dim %x, %c0 : memref<?x?xf64>
      %ok11 = arith.cmpi ult, %i, %n11 : index
      cf.assert %ok11, "subscript out of range"
      %n12 = memref.dim %x, %c1 : memref<?x?xf64>
      %ok12 = arith.cmpi ult, %right, %n12 : index
      cf.assert %ok12, "subscript out of range"
      %d = memref.load %x[%i, %right] : memref<?x?xf64>
      %ab = arith.addf %a, %b : f64
      %cd = arith.addf %c, %d : f64
      %all = arith.addf %ab, %cd : f64
      %n13 = memref.dim %y, %c0 : memref<?x?xf64>
      %ok13 = arith.cmpi ult, %i, %n13 : index
      cf.assert %ok13, "subscript out of range"
      %n14 = memref.dim %y, %c1 : memref<?x?xf64>
      %ok14 = arith.cmpi ult, %j, %n14 : index
      cf.assert %ok14, "subscript out of range"
      memref.store %all, %y[%i, %j] : memref<?x?xf64>
    }
    acc.yield
  }
  return
}

func.func @row_sums(%n: index, %m: index, %x: memref<?x?xf64>, %y: memref<?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  acc.parallel {
    scf.parallel (%i) = (%c0) to (%n) step (%c1) {
      %sum = scf.parallel (%j) = (%c0) to (%m) step (%c1) init (%zero) -> f64 {
        %n15 = memref.dim %x, %c0 : memref<?x?xf64>
        %ok15 = arith.cmpi ult, %i, %n15 : index
        cf.assert %ok15, "subscript out of range"
        %n16 = memref.dim %x, %c1 : memref<?x?xf64>
        %ok16 = arith.cmpi ult, %j, %n16 : index
        cf.assert %ok16, "subscript out of range"
        %a = memref.load %x[%i, %j] : memref<?x?xf64>
        scf.reduce(%a : f64) {
        ^bb0(%l: f64, %r: f64):
          %s = arith.addf %l, %r : f64
          scf.reduce.return %s : f64
        }
      }
      %n17 = memref.dim %y, %c0 : memref<?xf64>
      %ok17 = arith.cmpi ult, %i, %n17 : index
      cf.assert %ok17, "subscript out of range"
      memref.store %sum, %y[%i] : memref<?xf64>
    }
    acc.yield
  }
  return
}
