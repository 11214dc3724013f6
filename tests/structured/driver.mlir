// What `tests/all/structured.rs` puts around the cases.
!m = memref<?x?xi64>
!v = memref<?xi64>
!row = memref<?xi64, strided<[1], offset: ?>>
!column = memref<?xi64, strided<[?], offset: ?>>
!tile = memref<?x?xi64, strided<[?, 1], offset: ?>>
!any = memref<?x?xi64, strided<[?, ?], offset: ?>>
#i = affine_map<(i) -> (i)>
#ij = affine_map<(i, j) -> (i, j)>
#i_of_ij = affine_map<(i, j) -> (i)>
#j_of_ij = affine_map<(i, j) -> (j)>
#none_of_i = affine_map<(i) -> ()>
#none_of_ij = affine_map<(i, j) -> ()>
#independent = #acc.device_type<none>

func.func private @reset(%m: !m, %seed: index) {
  linalg.generic {indexing_maps = [#ij], iterator_types = ["parallel", "parallel"]} outs(%m : !m) {
  ^bb0(%old: i64):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %k = affine.apply affine_map<(i, j)[s] -> ((i * 31 + j * 17 + s) mod 101 - 40)>(%i, %j)[%seed]
    %new = arith.index_cast %k : index to i64
    linalg.yield %new : i64
  }
  return
}

func.func private @hash(%m: !m, %first: i64) -> i64 {
  %cell = memref.alloca() : memref<i64>
  %factor = arith.constant 1000003 : i64
  memref.store %first, %cell[] : memref<i64>
  linalg.reduce ins(%m : !m) outs(%cell : memref<i64>) dimensions = [0, 1] (%x: i64, %old: i64) {
    %moved = arith.muli %old, %factor : i64
    %new = arith.addi %moved, %x : i64
    linalg.yield %new : i64
  }
  %hash = memref.load %cell[] : memref<i64>
  return %hash : i64
}

// Runs a case on new arrays, and records a hash of all that it leaves.
func.func private @run(%case: (!m, !m, !m, memref<i64>) -> ()) {
  %n = arith.constant 37 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %five = arith.constant 5 : i64
  %a = memref.alloc(%n, %n) : !m
  %b = memref.alloc(%n, %n) : !m
  %c = memref.alloc(%n, %n) : !m
  %s = memref.alloca() : memref<i64>
  func.call @reset(%a, %n) : (!m, index) -> ()
  func.call @reset(%b, %c1) : (!m, index) -> ()
  func.call @reset(%c, %c2) : (!m, index) -> ()
  memref.store %five, %s[] : memref<i64>
  func.call_indirect %case(%a, %b, %c, %s) : (!m, !m, !m, memref<i64>) -> ()
  %0 = memref.load %s[] : memref<i64>
  %1 = func.call @hash(%a, %0) : (!m, i64) -> i64
  %2 = func.call @hash(%b, %1) : (!m, i64) -> i64
  %3 = func.call @hash(%c, %2) : (!m, i64) -> i64
  func.call @record(%3) : (i64) -> ()
  memref.dealloc %a : !m
  memref.dealloc %b : !m
  memref.dealloc %c : !m
  return
}

// Each case:
func.func private @NAME(%a: !m, %b: !m, %c: !m, %s: memref<i64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0 : i64
  %seven = arith.constant 7 : i64
  %n = memref.dim %a, %c0 : !m
  %last = arith.subi %n, %c1 : index
  %all = arith.muli %n, %n : index
  BODY
  return
}
