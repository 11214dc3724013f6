// The second loop of each region reads what the first wrote under another name.
// SKIP: check opencl nvidia: a memref of memrefs holds the host's addresses
// EXPECT: 1000
// EXPECT: 1000
// EXPECT: 1000
// EXPECT: 1000
// EXPECT: 1000
// EXPECT: 1000
// EXPECT: 1000
// EXPECT: 1000
// EXPECT: 1000
// EXPECT: 1000
func.func @same(%a: memref<1000xi64>) -> memref<1000xi64> {
  return %a : memref<1000xi64>
}
func.func @put(%a: memref<1000xi64>, %i: index) {
  %one = arith.constant 1 : i64
  memref.store %one, %a[%i] : memref<1000xi64>
  return
}
func.func @show(%a: memref<1000xi64>) {
  %zero = arith.constant 0 : i64
  %sum = affine.for %i = 0 to 1000 iter_args(%s = %zero) -> i64 {
    %x = affine.load %a[%i] : memref<1000xi64>
    %t = arith.addi %s, %x : i64
    affine.yield %t : i64
  }
  vector.print %sum : i64
  return
}
func.func @selected() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 1000 : index
  %last = arith.constant 999 : index
  %true = arith.constant true
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %a = memref.alloca() : memref<1000xi64>
  %b = memref.alloca() : memref<1000xi64>
  linalg.fill ins(%zero : i64) outs(%a : memref<1000xi64>)
  %w = arith.select %true, %a, %b : memref<1000xi64>
  acc.parallel {
    acc.loop control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      memref.store %one, %w[%i] : memref<1000xi64>
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.loop control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      %j = arith.subi %last, %i : index
      %z = memref.load %a[%j] : memref<1000xi64>
      memref.store %z, %b[%i] : memref<1000xi64>
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  call @show(%b) : (memref<1000xi64>) -> ()
  return
}
func.func @carried() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 1000 : index
  %last = arith.constant 999 : index
  %true = arith.constant true
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %a = memref.alloca() : memref<1000xi64>
  %b = memref.alloca() : memref<1000xi64>
  linalg.fill ins(%zero : i64) outs(%a : memref<1000xi64>)
  %w = scf.for %k = %c0 to %c1 step %c1 iter_args(%x = %b) -> memref<1000xi64> {
    scf.yield %a : memref<1000xi64>
  }
  acc.parallel {
    acc.loop control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      memref.store %one, %w[%i] : memref<1000xi64>
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.loop control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      %j = arith.subi %last, %i : index
      %z = memref.load %a[%j] : memref<1000xi64>
      memref.store %z, %b[%i] : memref<1000xi64>
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  call @show(%b) : (memref<1000xi64>) -> ()
  return
}
func.func @branched() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 1000 : index
  %last = arith.constant 999 : index
  %true = arith.constant true
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %a = memref.alloca() : memref<1000xi64>
  %b = memref.alloca() : memref<1000xi64>
  linalg.fill ins(%zero : i64) outs(%a : memref<1000xi64>)
  cf.br ^next(%a : memref<1000xi64>)
^next(%w: memref<1000xi64>):
  acc.parallel {
    acc.loop control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      memref.store %one, %w[%i] : memref<1000xi64>
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.loop control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      %j = arith.subi %last, %i : index
      %z = memref.load %a[%j] : memref<1000xi64>
      memref.store %z, %b[%i] : memref<1000xi64>
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  call @show(%b) : (memref<1000xi64>) -> ()
  return
}
func.func @returned() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 1000 : index
  %last = arith.constant 999 : index
  %true = arith.constant true
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %a = memref.alloca() : memref<1000xi64>
  %b = memref.alloca() : memref<1000xi64>
  linalg.fill ins(%zero : i64) outs(%a : memref<1000xi64>)
  %w = call @same(%a) : (memref<1000xi64>) -> memref<1000xi64>
  acc.parallel {
    acc.loop control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      memref.store %one, %w[%i] : memref<1000xi64>
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.loop control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      %j = arith.subi %last, %i : index
      %z = memref.load %a[%j] : memref<1000xi64>
      memref.store %z, %b[%i] : memref<1000xi64>
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  call @show(%b) : (memref<1000xi64>) -> ()
  return
}
func.func @stored() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 1000 : index
  %last = arith.constant 999 : index
  %true = arith.constant true
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %a = memref.alloca() : memref<1000xi64>
  %b = memref.alloca() : memref<1000xi64>
  linalg.fill ins(%zero : i64) outs(%a : memref<1000xi64>)
  %h = memref.alloca() : memref<1xmemref<1000xi64>>
  memref.store %a, %h[%c0] : memref<1xmemref<1000xi64>>
  acc.parallel {
    acc.loop control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      %w = memref.load %h[%c0] : memref<1xmemref<1000xi64>>
      memref.store %one, %w[%i] : memref<1000xi64>
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.loop control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      %j = arith.subi %last, %i : index
      %z = memref.load %a[%j] : memref<1000xi64>
      memref.store %z, %b[%i] : memref<1000xi64>
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  call @show(%b) : (memref<1000xi64>) -> ()
  return
}
func.func @indirect() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 1000 : index
  %last = arith.constant 999 : index
  %true = arith.constant true
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %a = memref.alloca() : memref<1000xi64>
  %b = memref.alloca() : memref<1000xi64>
  linalg.fill ins(%zero : i64) outs(%a : memref<1000xi64>)
  %f = constant @put : (memref<1000xi64>, index) -> ()
  acc.parallel {
    acc.loop control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      func.call_indirect %f(%a, %i) : (memref<1000xi64>, index) -> ()
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.loop control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      %j = arith.subi %last, %i : index
      %z = memref.load %a[%j] : memref<1000xi64>
      memref.store %z, %b[%i] : memref<1000xi64>
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  call @show(%b) : (memref<1000xi64>) -> ()
  return
}
func.func @numbered() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 1000 : index
  %last = arith.constant 999 : index
  %true = arith.constant true
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %a = memref.alloca() : memref<1000xi64>
  %b = memref.alloca() : memref<1000xi64>
  linalg.fill ins(%zero : i64) outs(%a : memref<1000xi64>)
  %x = memref.extract_aligned_pointer_as_index %a : memref<1000xi64> -> index
  %y = arith.index_cast %x : index to i64
  acc.parallel {
    acc.loop control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      %k = arith.index_cast %i : index to i64
      %p = llvm.inttoptr %y : i64 to !llvm.ptr
      %e = llvm.getelementptr %p[%k] : (!llvm.ptr, i64) -> !llvm.ptr, i64
      llvm.store %one, %e : i64, !llvm.ptr
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.loop control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      %j = arith.subi %last, %i : index
      %z = memref.load %a[%j] : memref<1000xi64>
      memref.store %z, %b[%i] : memref<1000xi64>
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  call @show(%b) : (memref<1000xi64>) -> ()
  return
}
func.func @taken_apart() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 1000 : index
  %last = arith.constant 999 : index
  %true = arith.constant true
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %a = memref.alloca() : memref<1000xi64>
  %b = memref.alloca() : memref<1000xi64>
  linalg.fill ins(%zero : i64) outs(%a : memref<1000xi64>)
  %base, %offset, %size, %stride = memref.extract_strided_metadata %a : memref<1000xi64> -> memref<i64>, index, index, index
  %w = memref.reinterpret_cast %base to offset: [0], sizes: [1000], strides: [1] : memref<i64> to memref<1000xi64>
  acc.parallel {
    acc.loop control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      memref.store %one, %w[%i] : memref<1000xi64>
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.loop control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      %j = arith.subi %last, %i : index
      %z = memref.load %a[%j] : memref<1000xi64>
      memref.store %z, %b[%i] : memref<1000xi64>
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  call @show(%b) : (memref<1000xi64>) -> ()
  return
}
func.func @exchanged() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 1000 : index
  %last = arith.constant 999 : index
  %true = arith.constant true
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %a = memref.alloca() : memref<1000xi64>
  %b = memref.alloca() : memref<1000xi64>
  linalg.fill ins(%zero : i64) outs(%a : memref<1000xi64>)
  acc.parallel {
    acc.loop control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      %old = memref.atomic_rmw addi %one, %a[%i] : (i64, memref<1000xi64>) -> i64
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.loop control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      %j = arith.subi %last, %i : index
      %z = memref.load %a[%j] : memref<1000xi64>
      memref.store %z, %b[%i] : memref<1000xi64>
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  call @show(%b) : (memref<1000xi64>) -> ()
  return
}
func.func @vectors() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 1000 : index
  %last = arith.constant 999 : index
  %true = arith.constant true
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %a = memref.alloca() : memref<1000xi64>
  %b = memref.alloca() : memref<1000xi64>
  linalg.fill ins(%zero : i64) outs(%a : memref<1000xi64>)
  %v = arith.constant dense<1> : vector<1xi64>
  acc.parallel {
    acc.loop control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      vector.store %v, %a[%i] : memref<1000xi64>, vector<1xi64>
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.loop control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      %j = arith.subi %last, %i : index
      %z = memref.load %a[%j] : memref<1000xi64>
      memref.store %z, %b[%i] : memref<1000xi64>
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  call @show(%b) : (memref<1000xi64>) -> ()
  return
}
func.func @main() {
  call @selected() : () -> ()
  call @carried() : () -> ()
  call @branched() : () -> ()
  call @returned() : () -> ()
  call @stored() : () -> ()
  call @indirect() : () -> ()
  call @numbered() : () -> ()
  call @taken_apart() : () -> ()
  call @exchanged() : () -> ()
  call @vectors() : () -> ()
  return
}
