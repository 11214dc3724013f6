// What checked code calls. A module gets a copy of each symbol that it needs.

llvm.func @macc_register_target(i32)
llvm.func @macc_launch(!llvm.ptr, i64, !llvm.ptr, !llvm.ptr, i64)
llvm.func @macc_check_access(!llvm.ptr, i64, !llvm.ptr, i32) -> !llvm.struct<(i64, i64)>
llvm.func @macc_check_global(!llvm.ptr, i64, !llvm.ptr) -> !llvm.ptr
llvm.func @macc_check_adopt(!llvm.ptr, i64)

llvm.func internal @macc.register_check() {
  %check = llvm.mlir.constant(7 : i32) : i32
  llvm.call @macc_register_target(%check) : (i32) -> ()
  llvm.return
}

// A cache serves accesses of one size. It holds the lowest valid address, and how many from there
// are valid, so that a hit takes one comparison and zeroes never hit.
llvm.func internal @macc.check_cached(%cache: !llvm.ptr, %address: !llvm.ptr, %bytes: i64,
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

llvm.func internal @macc.find_routine(%function: !llvm.ptr) -> !llvm.ptr {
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

// Flang's descriptor: address, element size, version, rank, three bytes of codes, and for each
// dimension a lower bound, an extent and a stride in bytes.
!descriptor = !llvm.struct<(ptr, i64, i32, i8, i8, i8, i8, array<0 x array<3 x i64>>)>
!span = !llvm.struct<(ptr, i64)>

// The lowest address and the length of what a descriptor describes; 0 bytes if that is nothing.
llvm.func internal @macc.span(%descriptor: !llvm.ptr) -> !span {
  %zero = llvm.mlir.constant(0 : i64) : i64
  %one = llvm.mlir.constant(1 : i64) : i64
  %null = llvm.mlir.zero : !llvm.ptr
  %nothing = llvm.mlir.zero : !span
  %is_absent = llvm.icmp "eq" %descriptor, %null : !llvm.ptr
  llvm.cond_br %is_absent, ^empty, ^present
^present:
  %size_field = llvm.getelementptr %descriptor[0, 1] : (!llvm.ptr) -> !llvm.ptr, !descriptor
  %rank_field = llvm.getelementptr %descriptor[0, 3] : (!llvm.ptr) -> !llvm.ptr, !descriptor
  %base = llvm.load %descriptor : !llvm.ptr -> !llvm.ptr
  %size = llvm.load %size_field : !llvm.ptr -> i64
  %rank_byte = llvm.load %rank_field : !llvm.ptr -> i8
  %rank = llvm.zext %rank_byte : i8 to i64
  %is_unallocated = llvm.icmp "eq" %base, %null : !llvm.ptr
  llvm.cond_br %is_unallocated, ^empty, ^next(%zero, %zero, %size : i64, i64, i64)
^next(%index: i64, %low: i64, %length: i64):
  %is_left = llvm.icmp "ult" %index, %rank : i64
  llvm.cond_br %is_left, ^dimension, ^done
^dimension:
  %extent_field = llvm.getelementptr %descriptor[0, 7, %index, 1]
      : (!llvm.ptr, i64) -> !llvm.ptr, !descriptor
  %stride_field = llvm.getelementptr %descriptor[0, 7, %index, 2]
      : (!llvm.ptr, i64) -> !llvm.ptr, !descriptor
  %extent = llvm.load %extent_field : !llvm.ptr -> i64
  %stride = llvm.load %stride_field : !llvm.ptr -> i64
  %steps = llvm.sub %extent, %one : i64
  %reach = llvm.mul %steps, %stride : i64
  %downward = llvm.intr.smin(%reach, %zero) : (i64, i64) -> i64
  %upward = llvm.intr.smax(%reach, %zero) : (i64, i64) -> i64
  %distance = llvm.sub %upward, %downward : i64
  %new_low = llvm.add %low, %downward : i64
  %new_length = llvm.add %length, %distance : i64
  %following = llvm.add %index, %one : i64
  %has_elements = llvm.icmp "sgt" %extent, %zero : i64
  llvm.cond_br %has_elements, ^next(%following, %new_low, %new_length : i64, i64, i64), ^empty
^done:
  %lowest = llvm.getelementptr %base[%low] : (!llvm.ptr, i64) -> !llvm.ptr, i8
  %partial = llvm.insertvalue %lowest, %nothing[0] : !span
  %span = llvm.insertvalue %length, %partial[1] : !span
  llvm.return %span : !span
^empty:
  llvm.return %nothing : !span
}

llvm.func internal @macc.check_described(%descriptor: !llvm.ptr, %site: !llvm.ptr, %is_store: i32) {
  %null = llvm.mlir.zero : !llvm.ptr
  %is_absent = llvm.icmp "eq" %descriptor, %null : !llvm.ptr
  llvm.cond_br %is_absent, ^done, ^present
^present:
  %header = llvm.mlir.constant(24 : i64) : i64
  %load = llvm.mlir.constant(0 : i32) : i32
  %own = llvm.call @macc_check_access(%descriptor, %header, %site, %load)
      : (!llvm.ptr, i64, !llvm.ptr, i32) -> !llvm.struct<(i64, i64)>
  %span = llvm.call @macc.span(%descriptor) : (!llvm.ptr) -> !span
  %lowest = llvm.extractvalue %span[0] : !span
  %length = llvm.extractvalue %span[1] : !span
  %data = llvm.call @macc_check_access(%lowest, %length, %site, %is_store)
      : (!llvm.ptr, i64, !llvm.ptr, i32) -> !llvm.struct<(i64, i64)>
  llvm.br ^done
^done:
  llvm.return
}

llvm.func internal @macc.adopt_described(%descriptor: !llvm.ptr) {
  %span = llvm.call @macc.span(%descriptor) : (!llvm.ptr) -> !span
  %lowest = llvm.extractvalue %span[0] : !span
  %length = llvm.extractvalue %span[1] : !span
  llvm.call @macc_check_adopt(%lowest, %length) : (!llvm.ptr, i64) -> ()
  llvm.return
}
