// Counted loops of blocks in `kernels`, with their locals in allocas or in block arguments. The last
// two functions have loops that must stay in order.
// THREADED: 7
// EXPECT: 499500
// EXPECT: 1000
// EXPECT: 249500
// EXPECT: 999
// EXPECT: 1003
// EXPECT: 375500
// EXPECT: 0
// EXPECT: 376500
// EXPECT: 376500
// EXPECT: 1000
// EXPECT: 500500
// EXPECT: 99
!slice = !llvm.struct<(ptr, i64)>
!pair = !llvm.struct<(i32, i64)>
llvm.func @printI64(i64)
llvm.func @printNewline()
llvm.func @show(%x: i64) {
  llvm.call @printI64(%x) : (i64) -> ()
  llvm.call @printNewline() : () -> ()
  llvm.return
}
// for (i = 0; i < s.len; i++) { t = i; s[i] = t }, with an overflow check and a bounds check
llvm.func @fill(%given: !slice) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %true = arith.constant true
  %s = llvm.alloca %c1 x !slice : (i64) -> !llvm.ptr
  %i = llvm.alloca %c1 x i64 : (i64) -> !llvm.ptr
  %t = llvm.alloca %c1 x i64 : (i64) -> !llvm.ptr
  llvm.store %given, %s : !slice, !llvm.ptr
  acc.kernels {
    llvm.store %c0, %i : i64, !llvm.ptr
    llvm.br ^test
  ^test:
    %at = llvm.load %i : !llvm.ptr -> i64
    %field = llvm.getelementptr %s[0, 1] : (!llvm.ptr) -> !llvm.ptr, !slice
    %n = llvm.load %field : !llvm.ptr -> i64
    %more = llvm.icmp "ult" %at, %n : i64
    llvm.cond_br %more, ^body, ^done
  ^body:
    %k = llvm.load %i : !llvm.ptr -> i64
    llvm.store %k, %t : i64, !llvm.ptr
    %whole = llvm.load %s : !llvm.ptr -> !slice
    %data = llvm.extractvalue %whole[0] : !slice
    %length = llvm.extractvalue %whole[1] : !slice
    %fits = llvm.icmp "ult" %k, %length : i64
    cf.assert %fits, "out of range"
    %p = llvm.getelementptr inbounds %data[%k] : (!llvm.ptr, i64) -> !llvm.ptr, i64
    %x = llvm.load %t : !llvm.ptr -> i64
    llvm.store %x, %p : i64, !llvm.ptr
    %sum = "llvm.intr.uadd.with.overflow"(%k, %c1) : (i64, i64) -> !llvm.struct<(i64, i1)>
    %wraps = llvm.extractvalue %sum[1] : !llvm.struct<(i64, i1)>
    %ok = llvm.xor %wraps, %true : i1
    cf.assert %ok, "overflow"
    %next = llvm.extractvalue %sum[0] : !llvm.struct<(i64, i1)>
    llvm.store %next, %i : i64, !llvm.ptr
    llvm.br ^test
  ^done:
    acc.terminator
  }
  llvm.return
}
// A sum in a field of a struct, and a counter that is tested last and read afterwards.
llvm.func @total(%s: !slice, %shows_counter: i1) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %state = llvm.alloca %c1 x !pair : (i64) -> !llvm.ptr
  %sum = llvm.getelementptr %state[0, 1] : (!llvm.ptr) -> !llvm.ptr, !pair
  %end = llvm.alloca %c1 x i64 : (i64) -> !llvm.ptr
  llvm.store %c0, %sum : i64, !llvm.ptr
  acc.kernels {
    %data = llvm.extractvalue %s[0] : !slice
    %n = llvm.extractvalue %s[1] : !slice
    cf.br ^body(%c0 : i64)
  ^body(%i: i64):
    %p = llvm.getelementptr %data[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i64
    %x = llvm.load %p : !llvm.ptr -> i64
    %old = llvm.load %sum : !llvm.ptr -> i64
    %new = llvm.add %old, %x overflow<nsw> : i64
    llvm.store %new, %sum : i64, !llvm.ptr
    %next = llvm.add %i, %c1 : i64
    %ends = llvm.icmp "sge" %next, %n : i64
    cf.cond_br %ends, ^done, ^body(%next : i64)
  ^done:
    llvm.store %next, %end : i64, !llvm.ptr
    acc.terminator
  }
  %result = llvm.load %sum : !llvm.ptr -> i64
  llvm.call @show(%result) : (i64) -> ()
  scf.if %shows_counter {
    %last = llvm.load %end : !llvm.ptr -> i64
    llvm.call @show(%last) : (i64) -> ()
  }
  llvm.return
}
// The sum of the even elements, with `continue`, and then the greatest, all in block arguments.
llvm.func @folds(%s: !slice) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %sum = llvm.alloca %c1 x i64 : (i64) -> !llvm.ptr
  %most = llvm.alloca %c1 x i64 : (i64) -> !llvm.ptr
  %data = llvm.extractvalue %s[0] : !slice
  %n = llvm.extractvalue %s[1] : !slice
  acc.kernels {
    cf.br ^test(%c0, %c0 : i64, i64)
  ^test(%i: i64, %so_far: i64):
    %more = llvm.icmp "slt" %i, %n : i64
    cf.cond_br %more, ^body, ^second(%c0, %c0 : i64, i64)
  ^body:
    %next = llvm.add %i, %c1 : i64
    %p = llvm.getelementptr %data[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i64
    %x = llvm.load %p : !llvm.ptr -> i64
    %is_odd = llvm.trunc %x : i64 to i1
    cf.cond_br %is_odd, ^test(%next, %so_far : i64, i64), ^add
  ^add:
    %new = llvm.add %so_far, %x : i64
    cf.br ^test(%next, %new : i64, i64)
  ^second(%j: i64, %m: i64):
    %goes_on = llvm.icmp "ne" %j, %n : i64
    cf.cond_br %goes_on, ^compare, ^done
  ^compare:
    %q = llvm.getelementptr %data[%j] : (!llvm.ptr, i64) -> !llvm.ptr, i64
    %y = llvm.load %q : !llvm.ptr -> i64
    %is_greater = llvm.icmp "sgt" %y, %m : i64
    cf.cond_br %is_greater, ^latch(%y : i64), ^latch(%m : i64)
  ^latch(%greater: i64):
    %following = llvm.add %j, %c1 : i64
    cf.br ^second(%following, %greater : i64, i64)
  ^done:
    llvm.store %so_far, %sum : i64, !llvm.ptr
    llvm.store %m, %most : i64, !llvm.ptr
    acc.terminator
  }
  %a = llvm.load %sum : !llvm.ptr -> i64
  llvm.call @show(%a) : (i64) -> ()
  %b = llvm.load %most : !llvm.ptr -> i64
  llvm.call @show(%b) : (i64) -> ()
  llvm.return
}
// for (i = 3; i <= 999; i += 4) s[i] = 5, in 32 bits and by byte offsets; then down to 0, adding 1.
llvm.func @strides(%s: !slice, %last: i32) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %three = arith.constant 3 : i32
  %four = arith.constant 4 : i32
  %five = arith.constant 5 : i64
  %c3 = arith.constant 3 : i64
  %i = llvm.alloca %c1 x i32 : (i64) -> !llvm.ptr
  %j = llvm.alloca %c1 x i64 : (i64) -> !llvm.ptr
  %data = llvm.extractvalue %s[0] : !slice
  %n = llvm.extractvalue %s[1] : !slice
  %all = acc.bounds lowerbound(%c0 : i64) extent(%n : i64)
  %d = acc.copyin varPtr(%data : !llvm.ptr) varType(i64) bounds(%all) -> !llvm.ptr {dataClause = #acc<data_clause acc_copy>}
  llvm.store %three, %i : i32, !llvm.ptr
  acc.kernels dataOperands(%d : !llvm.ptr) {
    cf.br ^test
  ^test:
    %k = llvm.load %i : !llvm.ptr -> i32
    %more = llvm.icmp "sle" %k, %last : i32
    cf.cond_br %more, ^body, ^done
  ^body:
    %wide = llvm.sext %k : i32 to i64
    %bytes = llvm.shl %wide, %c3 : i64
    %p = llvm.getelementptr %data[%bytes] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    llvm.store %five, %p : i64, !llvm.ptr
    %next = llvm.add %k, %four overflow<nsw> : i32
    llvm.store %next, %i : i32, !llvm.ptr
    cf.br ^test
  ^done:
    acc.terminator
  }
  acc.copyout accPtr(%d : !llvm.ptr) bounds(%all) to varPtr(%data : !llvm.ptr) varType(i64) {dataClause = #acc<data_clause acc_copy>}
  %after = llvm.load %i : !llvm.ptr -> i32
  %shown = llvm.sext %after : i32 to i64
  llvm.call @show(%shown) : (i64) -> ()
  %false = arith.constant false
  llvm.call @total(%s, %false) : (!slice, i1) -> ()
  llvm.store %n, %j : i64, !llvm.ptr
  acc.kernels {
    cf.br ^test
  ^test:
    %k = llvm.load %j : !llvm.ptr -> i64
    %more = llvm.icmp "ugt" %k, %c0 : i64
    cf.cond_br %more, ^body, ^done
  ^body:
    %less = llvm.sub %k, %c1 : i64
    llvm.store %less, %j : i64, !llvm.ptr
    %fits = llvm.icmp "ult" %less, %n : i64
    cf.cond_br %fits, ^add, ^panic
  ^add:
    %p = llvm.getelementptr %data[%less] : (!llvm.ptr, i64) -> !llvm.ptr, i64
    %x = llvm.load %p : !llvm.ptr -> i64
    %y = llvm.add %x, %c1 : i64
    llvm.store %y, %p : i64, !llvm.ptr
    cf.br ^test
  ^panic:
    cf.assert %false, "out of range"
    llvm.unreachable
  ^done:
    acc.terminator
  }
  %left = llvm.load %j : !llvm.ptr -> i64
  llvm.call @show(%left) : (i64) -> ()
  llvm.call @total(%s, %false) : (!slice, i1) -> ()
  llvm.return
}
// The sum of a matrix in a nest, which also sets each element to 1.
llvm.func @nest(%data: !llvm.ptr, %rows: i64, %columns: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %sum = llvm.alloca %c1 x i64 : (i64) -> !llvm.ptr
  %n = llvm.mul %rows, %columns : i64
  acc.kernels {
    cf.br ^outer(%c0, %c0 : i64, i64)
  ^outer(%i: i64, %before: i64):
    %has_row = llvm.icmp "ult" %i, %rows : i64
    cf.cond_br %has_row, ^inner(%c0, %before : i64, i64), ^done
  ^inner(%j: i64, %so_far: i64):
    %has_column = llvm.icmp "ult" %j, %columns : i64
    cf.cond_br %has_column, ^body, ^latch
  ^body:
    %row = llvm.mul %i, %columns : i64
    %k = llvm.add %row, %j : i64
    %fits = llvm.icmp "ult" %k, %n : i64
    cf.assert %fits, "out of range"
    %p = llvm.getelementptr %data[%k] : (!llvm.ptr, i64) -> !llvm.ptr, i64
    %x = llvm.load %p : !llvm.ptr -> i64
    llvm.store %c1, %p : i64, !llvm.ptr
    %new = llvm.add %so_far, %x : i64
    %right = llvm.add %j, %c1 : i64
    cf.br ^inner(%right, %new : i64, i64)
  ^latch:
    %down = llvm.add %i, %c1 : i64
    cf.br ^outer(%down, %so_far : i64, i64)
  ^done:
    llvm.store %before, %sum : i64, !llvm.ptr
    acc.terminator
  }
  %result = llvm.load %sum : !llvm.ptr -> i64
  llvm.call @show(%result) : (i64) -> ()
  llvm.return
}
// s[i + 1] += s[i], where the store is 8 bytes past the load.
llvm.func @prefix(%s: !slice) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  acc.kernels {
    %data = llvm.extractvalue %s[0] : !slice
    %n = llvm.extractvalue %s[1] : !slice
    %end = llvm.sub %n, %c1 : i64
    cf.br ^test(%c0 : i64)
  ^test(%i: i64):
    %more = llvm.icmp "slt" %i, %end : i64
    cf.cond_br %more, ^body, ^done
  ^body:
    %p = llvm.getelementptr %data[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i64
    %q = llvm.getelementptr %p[8] : (!llvm.ptr) -> !llvm.ptr, i8
    %x = llvm.load %p : !llvm.ptr -> i64
    %y = llvm.load %q : !llvm.ptr -> i64
    %z = llvm.add %x, %y : i64
    llvm.store %z, %q : i64, !llvm.ptr
    %next = llvm.add %i, %c1 : i64
    cf.br ^test(%next : i64)
  ^done:
    acc.terminator
  }
  llvm.return
}
// A search, which leaves its loop early.
llvm.func @find(%s: !slice, %wanted: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %found = llvm.alloca %c1 x i64 : (i64) -> !llvm.ptr
  acc.kernels {
    %data = llvm.extractvalue %s[0] : !slice
    %n = llvm.extractvalue %s[1] : !slice
    cf.br ^test(%c0 : i64)
  ^test(%i: i64):
    %more = llvm.icmp "slt" %i, %n : i64
    cf.cond_br %more, ^body, ^done
  ^body:
    %fits = llvm.icmp "ult" %i, %n : i64
    cf.assert %fits, "out of range"
    %p = llvm.getelementptr %data[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i64
    %x = llvm.load %p : !llvm.ptr -> i64
    %is_it = llvm.icmp "sge" %x, %wanted : i64
    %next = llvm.add %i, %c1 : i64
    cf.cond_br %is_it, ^done, ^test(%next : i64)
  ^done:
    llvm.store %i, %found : i64, !llvm.ptr
    acc.terminator
  }
  %result = llvm.load %found : !llvm.ptr -> i64
  llvm.call @show(%result) : (i64) -> ()
  llvm.return
}
func.func @main() {
  %n = arith.constant 1000 : i64
  %last = arith.constant 999 : i32
  %rows = arith.constant 40 : i64
  %columns = arith.constant 25 : i64
  %wanted = arith.constant 100 : i64
  %true = arith.constant true
  %false = arith.constant false
  %data = llvm.alloca %n x i64 : (i64) -> !llvm.ptr
  %empty = llvm.mlir.undef : !slice
  %half = llvm.insertvalue %data, %empty[0] : !slice
  %s = llvm.insertvalue %n, %half[1] : !slice
  llvm.call @fill(%s) : (!slice) -> ()
  llvm.call @total(%s, %true) : (!slice, i1) -> ()
  llvm.call @folds(%s) : (!slice) -> ()
  llvm.call @strides(%s, %last) : (!slice, i32) -> ()
  llvm.call @nest(%data, %rows, %columns) : (!llvm.ptr, i64, i64) -> ()
  llvm.call @total(%s, %false) : (!slice, i1) -> ()
  llvm.call @prefix(%s) : (!slice) -> ()
  llvm.call @total(%s, %false) : (!slice, i1) -> ()
  llvm.call @find(%s, %wanted) : (!slice, i64) -> ()
  return
}
