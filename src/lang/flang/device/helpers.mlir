// What the `check` device's guards of Flang's library call.

// Flang's descriptor: address, element size, version, rank, three bytes of codes, and for each
// dimension a lower bound, an extent and a stride in bytes.
!descriptor = !llvm.struct<(ptr, i64, i32, i8, i8, i8, i8, array<0 x array<3 x i64>>)>
!span = !llvm.struct<(ptr, i64)>

// The lowest address and the length of what a descriptor describes; 0 bytes if that is nothing.
llvm.func internal @span(%descriptor: !llvm.ptr) -> !span {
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

// The address, the element size and the rank; all are 0 if the descriptor is absent.
!header = !llvm.struct<(ptr, i64, i64)>
llvm.func internal @header(%descriptor: !llvm.ptr) -> !header {
  %null = llvm.mlir.zero : !llvm.ptr
  %nothing = llvm.mlir.zero : !header
  %is_absent = llvm.icmp "eq" %descriptor, %null : !llvm.ptr
  llvm.cond_br %is_absent, ^absent, ^present
^present:
  %size_field = llvm.getelementptr %descriptor[0, 1] : (!llvm.ptr) -> !llvm.ptr, !descriptor
  %rank_field = llvm.getelementptr %descriptor[0, 3] : (!llvm.ptr) -> !llvm.ptr, !descriptor
  %base = llvm.load %descriptor : !llvm.ptr -> !llvm.ptr
  %size = llvm.load %size_field : !llvm.ptr -> i64
  %rank_byte = llvm.load %rank_field : !llvm.ptr -> i8
  %rank = llvm.zext %rank_byte : i8 to i64
  %with_base = llvm.insertvalue %base, %nothing[0] : !header
  %with_size = llvm.insertvalue %size, %with_base[1] : !header
  %header = llvm.insertvalue %rank, %with_size[2] : !header
  llvm.return %header : !header
^absent:
  llvm.return %nothing : !header
}
