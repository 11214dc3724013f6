// What checked code calls. A module gets a copy of each symbol that it needs.

// The linker gathers a pair of a host function and its device version for each routine, and
// defines these two around them.
llvm.mlir.global extern_weak hidden @__start_macc_check_routines() : !llvm.ptr
llvm.mlir.global extern_weak hidden @__stop_macc_check_routines() : !llvm.ptr

llvm.func internal @find_routine(%function: !llvm.ptr) -> !llvm.ptr {
  %start = llvm.mlir.addressof @__start_macc_check_routines : !llvm.ptr
  %stop = llvm.mlir.addressof @__stop_macc_check_routines : !llvm.ptr
  llvm.br ^next(%start : !llvm.ptr)
^next(%pair: !llvm.ptr):
  %is_left = llvm.icmp "ult" %pair, %stop : !llvm.ptr
  llvm.cond_br %is_left, ^compare, ^done(%function : !llvm.ptr)
^compare:
  %second = llvm.getelementptr %pair[1] : (!llvm.ptr) -> !llvm.ptr, !llvm.ptr
  %following = llvm.getelementptr %pair[2] : (!llvm.ptr) -> !llvm.ptr, !llvm.ptr
  %host = llvm.load %pair : !llvm.ptr -> !llvm.ptr
  %device = llvm.load %second : !llvm.ptr -> !llvm.ptr
  %is_found = llvm.icmp "eq" %host, %function : !llvm.ptr
  llvm.cond_br %is_found, ^done(%device : !llvm.ptr), ^next(%following : !llvm.ptr)
^done(%result: !llvm.ptr):
  llvm.return %result : !llvm.ptr
}
