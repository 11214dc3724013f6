// Each function that takes `%at` reads `%from` at those subscripts, and leaves its results in `%to`.
!array = memref<?xi64>

func.func private @checked(%subscript: i64, %array: !array) -> index {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i64
  %length = memref.dim %array, %c0 : !array
  %index = arith.index_cast %subscript : i64 to index
  %is_natural = arith.cmpi sge, %subscript, %zero : i64
  cf.assert %is_natural, "100% \22negative\22: %s\00\0A\C3\A9" loc("re:pl":2:1)
  %is_inside = arith.cmpi slt, %index, %length : index
  cf.assert %is_inside, "subscript out of range" loc("repl":3:7)
  return %index : index
}

// The subscript is used where it is not checked, so a failure that went on would crash.
func.func private @element(%at: !array, %from: !array, %i: index) -> i64 {
  %subscript = memref.load %at[%i] : !array
  %index = call @checked(%subscript, %from) : (i64, !array) -> index
  %value = memref.load %from[%index] : !array
  return %value : i64
}

func.func @in_order(%at: !array, %from: !array, %to: !array) attributes {llvm.emit_c_interface} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %at, %c0 : !array
  %temporary = memref.alloc(%n) {alignment = 64} : !array
  scf.for %i = %c0 to %n step %c1 {
    %value = func.call @element(%at, %from, %i) : (!array, !array, index) -> i64
    memref.store %value, %temporary[%i] : !array
  }
  memref.copy %temporary, %to : !array to !array
  memref.dealloc %temporary : !array
  return
}

func.func @gather(%at: !array, %from: !array, %to: !array) attributes {llvm.emit_c_interface} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %at, %c0 : !array
  %temporary = memref.alloc(%n) : !array
  %kept = acc.create varPtr(%temporary : !array) -> !array
  acc.enter_data dataOperands(%kept : !array)
  acc.parallel {
    acc.loop gang vector control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      %value = func.call @element(%at, %from, %i) : (!array, !array, index) -> i64
      memref.store %value, %temporary[%i] : !array
      memref.store %value, %to[%i] : !array
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  %going = acc.getdeviceptr varPtr(%temporary : !array) -> !array {dataClause = #acc<data_clause acc_delete>}
  acc.exit_data dataOperands(%going : !array)
  acc.delete accPtr(%going : !array)
  memref.dealloc %temporary : !array
  return
}

// The gangs take turns on the host, and have barriers on a GPU.
func.func @sum(%at: !array, %from: !array, %to: !array) attributes {llvm.emit_c_interface} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i64
  %n = memref.dim %at, %c0 : !array
  %total = memref.alloca() : memref<i64>
  memref.store %zero, %total[] : memref<i64>
  acc.kernels {
    scf.for %i = %c0 to %n step %c1 {
      %value = func.call @element(%at, %from, %i) : (!array, !array, index) -> i64
      %old = memref.load %total[] : memref<i64>
      %new = arith.addi %old, %value : i64
      memref.store %new, %total[] : memref<i64>
    }
    acc.terminator
  }
  %result = memref.load %total[] : memref<i64>
  memref.store %result, %to[%c0] : !array
  return
}

// Each of five gangs has an array on the heap, and loops with barriers whose trip counts are loaded.
func.func @rows(%at: !array, %from: !array, %to: !array) attributes {llvm.emit_c_interface} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %n = memref.dim %at, %c0 : !array
  %width = arith.divui %n, %c5 : index
  %row = memref.alloc(%width) : !array
  acc.parallel num_gangs({%c5 : index}) {
    %own = acc.private varPtr(%row : !array) -> !array
    acc.loop gang private(%own : !array) control(%r : index) = (%c0 : index) to (%c5 : index) step (%c1 : index) {
      %start = arith.muli %r, %width : index
      %first = func.call @element(%at, %from, %start) : (!array, !array, index) -> i64
      %more = arith.index_cast %first : i64 to index
      %odd = arith.andi %more, %c1 : index
      %rounds = arith.addi %odd, %c1 : index
      scf.for %round = %c0 to %rounds step %c1 {
        acc.loop vector control(%j : index) = (%c0 : index) to (%width : index) step (%c1 : index) {
          %i = arith.addi %start, %j : index
          %value = func.call @element(%at, %from, %i) : (!array, !array, index) -> i64
          memref.store %value, %own[%j] : !array
          acc.yield
        } attributes {independent = [#acc.device_type<none>]}
        acc.loop vector control(%j : index) = (%c0 : index) to (%width : index) step (%c1 : index) {
          %last = arith.subi %width, %c1 : index
          %mirror = arith.subi %last, %j : index
          %i = arith.addi %start, %mirror : index
          %value = memref.load %own[%mirror] : !array
          memref.store %value, %to[%i] : !array
          acc.yield
        } attributes {independent = [#acc.device_type<none>]}
      }
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  memref.dealloc %row : !array
  return
}

// The first loop's assertions are all that guards the second, which takes the subscripts backwards.
func.func @validated(%at: !array {llvm.noalias}, %from: !array {llvm.noalias}, %to: !array {llvm.noalias})
    attributes {llvm.emit_c_interface} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %at, %c0 : !array
  %last = arith.subi %n, %c1 : index
  acc.parallel {
    acc.loop control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      %subscript = memref.load %at[%i] : !array
      %index = func.call @checked(%subscript, %from) : (i64, !array) -> index
      acc.yield
    } attributes {auto_ = [#acc.device_type<none>]}
    acc.loop control(%j : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      %i = arith.subi %last, %j : index
      %subscript = memref.load %at[%i] : !array
      %index = arith.index_cast %subscript : i64 to index
      %value = memref.load %from[%index] : !array
      memref.store %value, %to[%i] : !array
      acc.yield
    } attributes {auto_ = [#acc.device_type<none>]}
    acc.yield
  }
  return
}

// An atomic update of a complex number takes the lock, under which the assertion fails.
func.func @locked(%at: !array, %from: !array, %to: !array) attributes {llvm.emit_c_interface} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %at, %c0 : !array
  %zero = complex.constant [0.0, 0.0] : complex<f64>
  %total = memref.alloca() : memref<complex<f64>>
  memref.store %zero, %total[] : memref<complex<f64>>
  %copy = acc.copyin varPtr(%total : memref<complex<f64>>) -> memref<complex<f64>> {dataClause = #acc<data_clause acc_copy>}
  acc.parallel dataOperands(%copy : memref<complex<f64>>) {
    acc.loop gang vector control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      %subscript = memref.load %at[%i] : !array
      acc.atomic.update %copy : memref<complex<f64>> {
      ^bb0(%old: complex<f64>):
        %unused = complex.im %old : complex<f64>
        %none = arith.fptosi %unused : f64 to i64
        %same = arith.addi %subscript, %none : i64
        %index = func.call @checked(%same, %from) : (i64, !array) -> index
        %value = memref.load %from[%index] : !array
        %real = arith.sitofp %value : i64 to f64
        %term = complex.create %real, %unused : complex<f64>
        %new = complex.add %old, %term : complex<f64>
        acc.yield %new : complex<f64>
      }
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  acc.copyout accPtr(%copy : memref<complex<f64>>) to varPtr(%total : memref<complex<f64>>) {dataClause = #acc<data_clause acc_copy>}
  %sum = memref.load %total[] : memref<complex<f64>>
  %real = complex.re %sum : complex<f64>
  %result = arith.fptosi %real : f64 to i64
  memref.store %result, %to[%c0] : !array
  return
}

func.func @launch(%at: !array, %from: !array, %to: !array) attributes {llvm.emit_c_interface} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %queue = arith.constant 77 : i32
  %n = memref.dim %at, %c0 : !array
  acc.parallel async(%queue : i32) {
    acc.loop gang vector control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
      %value = func.call @element(%at, %from, %i) : (!array, !array, index) -> i64
      memref.store %value, %to[%i] : !array
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  return
}

func.func @wait() attributes {llvm.emit_c_interface} {
  %queue = arith.constant 77 : i32
  acc.wait(%queue : i32)
  return
}

func.func @queued(%at: !array, %from: !array, %to: !array) attributes {llvm.emit_c_interface} {
  call @launch(%at, %from, %to) : (!array, !array, !array) -> ()
  call @launch(%at, %from, %to) : (!array, !array, !array) -> ()
  call @wait() : () -> ()
  return
}

func.func @absent(%mapped: !array, %a: !array) attributes {llvm.emit_c_interface} {
  %0 = acc.copyin varPtr(%mapped : !array) -> !array
  acc.data dataOperands(%0 : !array) {
    %1 = acc.present varPtr(%a : !array) -> !array {name = "a"} loc("repl":5:2)
    acc.data dataOperands(%1 : !array) { acc.terminator } loc("repl":5:2)
    acc.delete accPtr(%1 : !array) {dataClause = #acc<data_clause acc_present>}
    acc.terminator
  }
  acc.delete accPtr(%0 : !array) {dataClause = #acc<data_clause acc_copyin>}
  return
}

func.func @too_large(%n: index) attributes {llvm.emit_c_interface} {
  %nowhere = llvm.mlir.constant(4611686018427387904 : i64) : i64
  %address = llvm.inttoptr %nowhere : i64 to !llvm.ptr
  %bytes = arith.index_cast %n : index to i64
  %0 = llvm.call @acc_create(%address, %bytes) : (!llvm.ptr, i64) -> !llvm.ptr
  return
}
llvm.func @acc_create(!llvm.ptr, i64) -> !llvm.ptr

// The kernel has a temporary of `%n` elements, and reads `%a` at `%i`.
func.func @temporary(%a: !array, %n: index, %i: index) attributes {llvm.emit_c_interface} {
  acc.serial {
    %c0 = arith.constant 0 : index
    %own = memref.alloc(%n) : !array
    %value = memref.load %a[%i] : !array loc("repl":8:4)
    memref.store %value, %own[%i] : !array
    %first = memref.load %own[%c0] : !array
    memref.store %first, %a[%c0] : !array
    memref.dealloc %own : !array
    acc.yield
  } loc("repl":7:1)
  return
}
