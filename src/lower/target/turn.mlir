// The symbols are weak, so that LLVM assumes nothing of the functions.
llvm.func @thrd_yield()

// Spins for about a microsecond, and then lets other threads run between tries.
llvm.func weak @acc_support_await_turn(%turn: !llvm.ptr, %gang: i64) {
  %zero = llvm.mlir.constant(0 : i64) : i64
  %one = llvm.mlir.constant(1 : i64) : i64
  %patience = llvm.mlir.constant(2000 : i64) : i64
  llvm.br ^try(%zero : i64)
^try(%tries: i64):
  %now = llvm.load %turn atomic acquire {alignment = 8 : i64} : !llvm.ptr -> i64
  %is_own = llvm.icmp "eq" %now, %gang : i64
  llvm.cond_br %is_own, ^done, ^again
^again:
  %more = llvm.add %tries, %one : i64
  %is_patient = llvm.icmp "ult" %tries, %patience : i64
  llvm.cond_br %is_patient, ^try(%more : i64), ^wait
^wait:
  llvm.call @thrd_yield() : () -> ()
  llvm.br ^try(%tries : i64)
^done:
  llvm.return
}

llvm.func weak @acc_support_pass_turn(%turn: !llvm.ptr, %gang: i64) {
  %one = llvm.mlir.constant(1 : i64) : i64
  %next = llvm.add %gang, %one : i64
  llvm.store %next, %turn atomic release {alignment = 8 : i64} : i64, !llvm.ptr
  llvm.return
}
