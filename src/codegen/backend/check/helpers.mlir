// What checked code calls. A module gets a copy of each symbol that it needs.

llvm.func @macc_check_access(!llvm.ptr, i64, !llvm.ptr, i32) -> !llvm.struct<(i64, i64)>

// A cache serves accesses of one size. It holds the lowest valid address, and how many from there
// are valid, so that a hit takes one comparison and zeroes never hit.
llvm.func internal @check_cached(%cache: !llvm.ptr, %address: !llvm.ptr, %bytes: i64,
                                 %site: !llvm.ptr, %is_store: i32) attributes {always_inline} {
  %count_field = llvm.getelementptr %cache[1] : (!llvm.ptr) -> !llvm.ptr, i64
  %first = llvm.load %cache : !llvm.ptr -> i64
  %count = llvm.load %count_field : !llvm.ptr -> i64
  %number = llvm.ptrtoint %address : !llvm.ptr to i64
  %offset = llvm.sub %number, %first : i64
  %is_hit = llvm.icmp "ult" %offset, %count : i64
  llvm.cond_br %is_hit weights([2000, 1]), ^done, ^miss
^miss:
  %range = llvm.call @macc_check_access(%address, %bytes, %site, %is_store)
      : (!llvm.ptr, i64, !llvm.ptr, i32) -> !llvm.struct<(i64, i64)>
  %start = llvm.extractvalue %range[0] : !llvm.struct<(i64, i64)>
  %end = llvm.extractvalue %range[1] : !llvm.struct<(i64, i64)>
  %one = llvm.mlir.constant(1 : i64) : i64
  %last = llvm.sub %end, %bytes : i64
  %distance = llvm.sub %last, %start : i64
  %new_count = llvm.add %distance, %one : i64
  llvm.store %start, %cache : i64, !llvm.ptr
  llvm.store %new_count, %count_field : i64, !llvm.ptr
  llvm.br ^done
^done:
  llvm.return
}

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
