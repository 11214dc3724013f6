
// Finds the host's allocations that Flang's library frees or copies. It follows helpers.mlir.

llvm.func @macc_check_host_access(!llvm.ptr, i64, !llvm.ptr, i32, !llvm.ptr)

// Flang 22's `DerivedType`. Field 1 is the address of its components, and 3 their count. Fields 5
// to 7 say that it needs no destruction, no finalization and no defined assignment.
!type = !llvm.struct<(array<232 x i8>, ptr, array<24 x i8>, i64, array<158 x i8>, i8, i8, i8)>
// Its `Component`. Fields 1, 3, 4 and 6 are the genre, the rank, the offset and the type.
!component = !llvm.struct<(array<24 x i8>, i8, array<2 x i8>, i8, i64, array<16 x i8>, ptr,
                           array<192 x i8>)>

// Reports the span that a descriptor had, if it has another now.
llvm.func internal @replaced(%descriptor: !llvm.ptr, %old: !llvm.ptr, %old_bytes: i64,
                             %site: !llvm.ptr, %flags: i32) {
  %null = llvm.mlir.zero : !llvm.ptr
  %span = llvm.call @span(%descriptor) : (!llvm.ptr) -> !span
  %new = llvm.extractvalue %span[0] : !span
  %new_bytes = llvm.extractvalue %span[1] : !span
  %has_moved = llvm.icmp "ne" %old, %new : !llvm.ptr
  %is_resized = llvm.icmp "ne" %old_bytes, %new_bytes : i64
  %differs = llvm.or %has_moved, %is_resized : i1
  llvm.cond_br %differs, ^report, ^done
^report:
  llvm.call @macc_check_host_access(%old, %old_bytes, %site, %flags, %null)
      : (!llvm.ptr, i64, !llvm.ptr, i32, !llvm.ptr) -> ()
  llvm.br ^done
^done:
  llvm.return
}

llvm.func internal @all_components(%descriptor: !llvm.ptr, %site: !llvm.ptr, %flags: i32) {
  // A list may be longer than the stack is deep.
  %depth = llvm.mlir.constant(64 : i32) : i32
  llvm.call @components(%descriptor, %depth, %site, %flags) : (!llvm.ptr, i32, !llvm.ptr, i32) -> ()
  llvm.return
}

// An assignment to a parent type reads only a part of its source, so the sizes must be equal.
llvm.func internal @copied_components(%target: !llvm.ptr, %source: !llvm.ptr, %site: !llvm.ptr,
                                      %flags: i32) {
  %to = llvm.call @header(%target) : (!llvm.ptr) -> !header
  %from = llvm.call @header(%source) : (!llvm.ptr) -> !header
  %to_size = llvm.extractvalue %to[1] : !header
  %from_size = llvm.extractvalue %from[1] : !header
  %is_whole = llvm.icmp "eq" %to_size, %from_size : i64
  llvm.cond_br %is_whole, ^report, ^done
^report:
  llvm.call @all_components(%source, %site, %flags) : (!llvm.ptr, !llvm.ptr, i32) -> ()
  llvm.br ^done
^done:
  llvm.return
}

// Whether this is a type with allocatable components, for which the library runs no procedure of
// the program's. Such a procedure could fetch the data or end its mapping.
llvm.func internal @is_followed(%type: !llvm.ptr) -> i1 {
  %null = llvm.mlir.zero : !llvm.ptr
  %is_record = llvm.icmp "ne" %type, %null : !llvm.ptr
  llvm.cond_br %is_record, ^record, ^done(%is_record : i1)
^record:
  %flat_field = llvm.getelementptr %type[0, 5] : (!llvm.ptr) -> !llvm.ptr, !type
  %final_field = llvm.getelementptr %type[0, 6] : (!llvm.ptr) -> !llvm.ptr, !type
  %assignment_field = llvm.getelementptr %type[0, 7] : (!llvm.ptr) -> !llvm.ptr, !type
  %is_flat = llvm.load %flat_field : !llvm.ptr -> i8
  %has_no_final = llvm.load %final_field : !llvm.ptr -> i8
  %has_no_assignment = llvm.load %assignment_field : !llvm.ptr -> i8
  %is_plain = llvm.and %has_no_final, %has_no_assignment : i8
  %is_plain_and_deep = llvm.icmp "ugt" %is_plain, %is_flat : i8
  llvm.br ^done(%is_plain_and_deep : i1)
^done(%answer: i1):
  llvm.return %answer : i1
}

// Reports the allocatable components of what a descriptor describes. Its type follows its dimensions.
llvm.func internal @components(%descriptor: !llvm.ptr, %depth: i32, %site: !llvm.ptr, %flags: i32) {
  %null = llvm.mlir.zero : !llvm.ptr
  %header = llvm.call @header(%descriptor) : (!llvm.ptr) -> !header
  %base = llvm.extractvalue %header[0] : !header
  %rank = llvm.extractvalue %header[2] : !header
  %is_allocated = llvm.icmp "ne" %base, %null : !llvm.ptr
  llvm.cond_br %is_allocated, ^allocated, ^done
^allocated:
  %extra_field = llvm.getelementptr %descriptor[0, 6] : (!llvm.ptr) -> !llvm.ptr, !descriptor
  %extra = llvm.load %extra_field : !llvm.ptr -> i8
  %has_type = llvm.trunc %extra : i8 to i1
  llvm.cond_br %has_type, ^typed, ^done
^typed:
  %type_field = llvm.getelementptr %descriptor[0, 7, %rank] : (!llvm.ptr, i64) -> !llvm.ptr, !descriptor
  %type = llvm.load %type_field : !llvm.ptr -> !llvm.ptr
  %is_followed = llvm.call @is_followed(%type) : (!llvm.ptr) -> i1
  llvm.cond_br %is_followed, ^follow, ^done
^follow:
  llvm.call @elements(%descriptor, %rank, %base, %type, %depth, %site, %flags)
      : (!llvm.ptr, i64, !llvm.ptr, !llvm.ptr, i32, !llvm.ptr, i32) -> ()
  llvm.br ^done
^done:
  llvm.return
}

// Visits each record that the first `rank` dimensions reach from `base`.
llvm.func internal @elements(%descriptor: !llvm.ptr, %rank: i64, %base: !llvm.ptr, %type: !llvm.ptr,
                             %depth: i32, %site: !llvm.ptr, %flags: i32) {
  %zero = llvm.mlir.constant(0 : i64) : i64
  %one = llvm.mlir.constant(1 : i64) : i64
  %is_scalar = llvm.icmp "eq" %rank, %zero : i64
  llvm.cond_br %is_scalar, ^scalar, ^array
^scalar:
  llvm.call @record(%base, %type, %depth, %site, %flags)
      : (!llvm.ptr, !llvm.ptr, i32, !llvm.ptr, i32) -> ()
  llvm.return
^array:
  %last = llvm.sub %rank, %one : i64
  %extent_field = llvm.getelementptr %descriptor[0, 7, %last, 1]
      : (!llvm.ptr, i64) -> !llvm.ptr, !descriptor
  %stride_field = llvm.getelementptr %descriptor[0, 7, %last, 2]
      : (!llvm.ptr, i64) -> !llvm.ptr, !descriptor
  %extent = llvm.load %extent_field : !llvm.ptr -> i64
  %stride = llvm.load %stride_field : !llvm.ptr -> i64
  llvm.br ^next(%extent, %base : i64, !llvm.ptr)
^next(%left: i64, %address: !llvm.ptr):
  %is_left = llvm.icmp "sgt" %left, %zero : i64
  llvm.cond_br %is_left, ^element, ^done
^element:
  llvm.call @elements(%descriptor, %last, %address, %type, %depth, %site, %flags)
      : (!llvm.ptr, i64, !llvm.ptr, !llvm.ptr, i32, !llvm.ptr, i32) -> ()
  %fewer = llvm.sub %left, %one : i64
  %following = llvm.getelementptr %address[%stride] : (!llvm.ptr, i64) -> !llvm.ptr, i8
  llvm.br ^next(%fewer, %following : i64, !llvm.ptr)
^done:
  llvm.return
}

// Reports one record's allocatable components, and those of its scalar components, such as its parent.
llvm.func internal @record(%base: !llvm.ptr, %type: !llvm.ptr, %depth: i32, %site: !llvm.ptr,
                           %flags: i32) {
  %null = llvm.mlir.zero : !llvm.ptr
  %zero = llvm.mlir.constant(0 : i64) : i64
  %one = llvm.mlir.constant(1 : i64) : i64
  %level = llvm.mlir.constant(1 : i32) : i32
  %rank_of_scalar = llvm.mlir.constant(0 : i8) : i8
  %deeper = llvm.sub %depth, %level : i32
  %list_field = llvm.getelementptr %type[0, 1] : (!llvm.ptr) -> !llvm.ptr, !type
  %count_field = llvm.getelementptr %type[0, 3] : (!llvm.ptr) -> !llvm.ptr, !type
  %list = llvm.load %list_field : !llvm.ptr -> !llvm.ptr
  %count = llvm.load %count_field : !llvm.ptr -> i64
  %is_in_reach = llvm.icmp "sge" %depth, %level : i32
  llvm.cond_br %is_in_reach, ^next(%zero : i64), ^done
^next(%index: i64):
  %following = llvm.add %index, %one : i64
  %is_left = llvm.icmp "slt" %index, %count : i64
  llvm.cond_br %is_left, ^component, ^done
^component:
  %genre_field = llvm.getelementptr %list[%index, 1] : (!llvm.ptr, i64) -> !llvm.ptr, !component
  %offset_field = llvm.getelementptr %list[%index, 4] : (!llvm.ptr, i64) -> !llvm.ptr, !component
  %genre = llvm.load %genre_field : !llvm.ptr -> i8
  %offset = llvm.load %offset_field : !llvm.ptr -> i64
  %address = llvm.getelementptr %base[%offset] : (!llvm.ptr, i64) -> !llvm.ptr, i8
  llvm.switch %genre : i8, ^next(%following : i64) [1: ^data, 3: ^allocatable]
^allocatable:
  %span = llvm.call @span(%address) : (!llvm.ptr) -> !span
  %lowest = llvm.extractvalue %span[0] : !span
  %bytes = llvm.extractvalue %span[1] : !span
  llvm.call @components(%address, %deeper, %site, %flags) : (!llvm.ptr, i32, !llvm.ptr, i32) -> ()
  llvm.call @macc_check_host_access(%lowest, %bytes, %site, %flags, %null)
      : (!llvm.ptr, i64, !llvm.ptr, i32, !llvm.ptr) -> ()
  llvm.br ^next(%following : i64)
^data:
  %rank_field = llvm.getelementptr %list[%index, 3] : (!llvm.ptr, i64) -> !llvm.ptr, !component
  %inner_field = llvm.getelementptr %list[%index, 6] : (!llvm.ptr, i64) -> !llvm.ptr, !component
  %rank = llvm.load %rank_field : !llvm.ptr -> i8
  %inner = llvm.load %inner_field : !llvm.ptr -> !llvm.ptr
  %is_scalar = llvm.icmp "eq" %rank, %rank_of_scalar : i8
  %is_followed = llvm.call @is_followed(%inner) : (!llvm.ptr) -> i1
  %is_visited = llvm.and %is_scalar, %is_followed : i1
  llvm.cond_br %is_visited, ^nested, ^next(%following : i64)
^nested:
  llvm.call @record(%address, %inner, %deeper, %site, %flags)
      : (!llvm.ptr, !llvm.ptr, i32, !llvm.ptr, i32) -> ()
  llvm.br ^next(%following : i64)
^done:
  llvm.return
}
