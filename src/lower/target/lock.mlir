// The symbols are weak, so that a program has one lock and LLVM assumes nothing of the functions.
// Device code replaces them by name, so MLIR must not inline them either.
llvm.mlir.global weak @macc.lock_owner(0 : i64) {alignment = 64 : i64} : i64
llvm.func @thrd_current() -> i64
llvm.func @thrd_yield()

// Returns the owner to put back: this thread if it held the lock already, and otherwise none.
llvm.func weak @acc_support_lock(%changed: !llvm.ptr) -> i64 attributes {no_inline} {
  %owner = llvm.mlir.addressof @macc.lock_owner : !llvm.ptr
  %none = llvm.mlir.constant(0 : i64) : i64
  %self = llvm.call @thrd_current() : () -> i64
  // A GPU's lock needs the address, which MLIR's `remove-dead-values` would drop if it had no use.
  %one = llvm.mlir.constant(1 : i64) : i64
  %slot = llvm.alloca %one x !llvm.ptr : (i64) -> !llvm.ptr
  llvm.store volatile %changed, %slot : !llvm.ptr, !llvm.ptr
  llvm.br ^try
^try:
  %outcome = llvm.cmpxchg %owner, %none, %self acquire monotonic : !llvm.ptr, i64
  %found = llvm.extractvalue %outcome[0] : !llvm.struct<(i64, i1)>
  %is_taken = llvm.extractvalue %outcome[1] : !llvm.struct<(i64, i1)>
  %was_held = llvm.icmp "eq" %found, %self : i64
  %is_held = llvm.or %is_taken, %was_held : i1
  llvm.cond_br %is_held, ^done, ^wait
^wait:
  llvm.call @thrd_yield() : () -> ()
  llvm.br ^try
^done:
  llvm.return %found : i64
}

llvm.func weak @acc_support_unlock(%previous: i64) attributes {no_inline} {
  %owner = llvm.mlir.addressof @macc.lock_owner : !llvm.ptr
  llvm.store %previous, %owner atomic release {alignment = 8 : i64} : i64, !llvm.ptr
  llvm.return
}
