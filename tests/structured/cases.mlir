// The bodies of constructs. `%a`, `%b` and `%c` are arrays of `%n` by `%n`, and `%s` is a scalar.
// Each says how many of its loops gangs must divide.

// case fill_and_add: 2
linalg.fill ins(%seven : i64) outs(%c : !m)
linalg.add ins(%a, %c : !m, !m) outs(%a : !m)

// case transpose_map_and_copy: 3
linalg.transpose ins(%a : !m) outs(%b : !m) permutation = [1, 0]
linalg.map { arith.muli } ins(%a, %b : !m, !m) outs(%c : !m)
memref.copy %c, %a : !m to !m

// case row_sums_column_sums_and_broadcast: 3
%x = memref.subview %b[0, 0] [1, %n] [1, 1] : !m to memref<?xi64, strided<[1]>>
linalg.reduce { arith.addi } ins(%a : !m) outs(%x : memref<?xi64, strided<[1]>>) dimensions = [1]
linalg.reduce { arith.maxsi } ins(%c : !m) outs(%x : memref<?xi64, strided<[1]>>) dimensions = [0]
linalg.broadcast ins(%x : memref<?xi64, strided<[1]>>) outs(%c : !m) dimensions = [1]

// case matmul: 1
linalg.matmul ins(%a, %b : !m, !m) outs(%c : !m)

// case reshaped_at_run_time: 1
%x = memref.collapse_shape %a [[0, 1]] : !m into !v
%m = arith.subi %all, %c1 : index
%half = arith.divui %m, %c2 : index
%part = memref.subview %x[%c1] [%m] [1] : !v to !row
%pairs = memref.expand_shape %part [[0, 1]] output_shape [%half, %c2] : !row into !tile
linalg.reduce { arith.addi } ins(%pairs : !tile) outs(%s : memref<i64>) dimensions = [0, 1]

// case convolution_of_subviews: 1
%m = arith.subi %n, %c2 : index
%filter = memref.subview %b[%c1, %c1] [3, 3] [2, 2] : !m to memref<3x3xi64, strided<[?, 2], offset: ?>>
%inside = memref.subview %c[%c1, %c1] [%m, %m] [1, 1] : !m to !tile
linalg.conv_2d ins(%a, %filter : !m, memref<3x3xi64, strided<[?, 2], offset: ?>>) outs(%inside : !tile)

// case several_strips: 1
%x = memref.collapse_shape %a [[0, 1]] : !m into !v
%y = memref.collapse_shape %c [[0, 1]] : !m into !v
%m = arith.subi %all, %last : index
%filter = memref.subview %b[%c1, 0] [1, %n] [1, 1] : !m to !row
%out = memref.subview %y[%c1] [%m] [1] : !v to !row
linalg.conv_1d ins(%x, %filter : !v, !row) outs(%out : !row)

// case fused_map_and_sum: 1
linalg.generic {indexing_maps = [#ij, #ij, #none_of_ij], iterator_types = ["reduction", "reduction"]}
    ins(%a : !m) outs(%b, %s : !m, memref<i64>) {
^bb0(%x: i64, %old: i64, %sum: i64):
  %y = arith.muli %x, %x : i64
  %new = arith.addi %sum, %y overflow<nsw> : i64
  linalg.yield %y, %new : i64, i64
}

// case reduction_that_is_proved_into_an_element: 1
%element = memref.subview %b[%c1, %c2] [1, 1] [1, 1] : !m to memref<i64, strided<[], offset: ?>>
linalg.reduce ins(%a : !m) outs(%element : memref<i64, strided<[], offset: ?>>) dimensions = [0, 1] (%x: i64, %most: i64) {
  %wins = arith.cmpi sgt, %x, %most : i64
  %new = arith.select %wins, %x, %most : i64
  linalg.yield %new : i64
}

// case temporaries_and_a_maximum_that_keeps_nan: 3
%t = memref.alloc(%n, %n) : memref<?x?xf64>
%most = memref.alloca() : memref<f64>
%low = arith.constant -1.0e9 : f64
linalg.fill ins(%low : f64) outs(%most : memref<f64>)
linalg.copy ins(%a : !m) outs(%t : memref<?x?xf64>)
linalg.reduce { arith.maximumf } ins(%t : memref<?x?xf64>) outs(%most : memref<f64>) dimensions = [0, 1]
linalg.generic {indexing_maps = [#none_of_ij, #ij], iterator_types = ["parallel", "parallel"]}
    ins(%most : memref<f64>) outs(%b : !m) {
^bb0(%x: f64, %old: i64):
  %y = arith.fptosi %x : f64 to i64
  %new = arith.addi %old, %y : i64
  linalg.yield %new : i64
}
memref.dealloc %t : memref<?x?xf64>

// case reduction_in_order: 0
linalg.reduce ins(%a : !m) outs(%s : memref<i64>) dimensions = [0, 1] (%x: i64, %old: i64) {
  %moved = arith.muli %old, %seven : i64
  %new = arith.addi %moved, %x : i64
  linalg.yield %new : i64
}

// case gather_by_index_with_run_time_strides: 1
%turned = memref.transpose %b (i, j) -> (j, i) : !m to memref<?x?xi64, strided<[1, ?]>>
%out = memref.cast %turned : memref<?x?xi64, strided<[1, ?]>> to !any
linalg.generic {indexing_maps = [#ij], iterator_types = ["parallel", "parallel"]} outs(%out : !any) {
^bb0(%old: i64):
  %i = linalg.index 0 : index
  %j = linalg.index 1 : index
  %k = affine.apply affine_map<(i, j) -> ((i - j * 3) mod 37)>(%i, %j)
  %x = memref.load %a[%k, %j] : !m
  linalg.yield %x : i64
}

// case two_columns_of_one_array: 2
%from = memref.subview %a[0, 1] [%n, 1] [1, 1] : !m to memref<?xi64, strided<[?], offset: 1>>
%to = memref.subview %a[0, 2] [%n, 1] [1, 1] : !m to memref<?xi64, strided<[?], offset: 2>>
memref.copy %from, %to : memref<?xi64, strided<[?], offset: 1>> to memref<?xi64, strided<[?], offset: 2>>

// case overlap_that_only_shows_at_run_time: 2
%x = memref.collapse_shape %a [[0, 1]] : !m into !v
%m = arith.subi %all, %c1 : index
%from = memref.subview %x[%c0] [%m] [1] : !v to !row
%to = memref.subview %x[%c1] [%m] [1] : !v to !row
%is_first = arith.cmpi ne, %n, %c0 : index
%same = arith.select %is_first, %b, %c : !m
linalg.add ins(%from, %to : !row, !row) outs(%to : !row)
linalg.matmul ins(%b, %c : !m, !m) outs(%same : !m)

// case transpose_in_place: 1
linalg.transpose ins(%a : !m) outs(%a : !m) permutation = [1, 0]

// case steps_around_operations: 2
scf.for %step = %c0 to %c2 step %c1 {
  linalg.add ins(%a, %b : !m, !m) outs(%c : !m)
  linalg.transpose ins(%c : !m) outs(%a : !m) permutation = [1, 0]
}

// case below_a_directive: 1
acc.loop gang control(%i : index) = (%c0 : index) to (%n : index) step (%c1 : index) {
  %x = memref.subview %a[%i, 0] [1, %n] [1, 1] : !m to !row
  %y = memref.subview %b[%i, 0] [1, %n] [1, 1] : !m to !row
  %z = memref.subview %c[%i, 0] [1, 1] [1, 1] : !m to memref<i64, strided<[], offset: ?>>
  linalg.add ins(%x, %y : !row, !row) outs(%y : !row)
  linalg.dot ins(%x, %y : !row, !row) outs(%z : memref<i64, strided<[], offset: ?>>)
  acc.yield
} attributes {independent = [#independent]}

// case tiles_of_forall: 1
scf.forall (%i, %j) = (0, 0) to (%n, 37) step (8, 20) {
  %rows = affine.min affine_map<(i)[n] -> (8, n - i)>(%i)[%n]
  %columns = affine.min affine_map<(j) -> (20, 37 - j)>(%j)
  %x = memref.subview %a[%i, %j] [%rows, %columns] [1, 1] : !m to !tile
  %y = memref.subview %b[%i, %j] [%rows, %columns] [1, 1] : !m to !tile
  linalg.mul ins(%x, %y : !tile, !tile) outs(%y : !tile)
}

// case scf_reductions: 1
%prime = arith.constant 1000003 : i64
%wide = arith.index_cast %all : index to i64
%r:3 = scf.parallel (%j, %i) = (%c1, %c0) to (%n, %n) step (%c2, %c1) init (%seven, %seven, %seven) -> (i64, i64, i64) {
  %x = memref.load %a[%i, %j] : !m
  %y = arith.maxsi %x, %seven : i64
  scf.reduce(%x, %y, %y : i64, i64, i64) {
  ^bb0(%l: i64, %r: i64):
    %t = arith.addi %r, %l : i64
    scf.reduce.return %t : i64
  }, {
  ^bb0(%l: i64, %r: i64):
    %t = arith.muli %l, %r : i64
    %u = arith.remui %t, %prime : i64
    scf.reduce.return %u : i64
  }, {
  ^bb0(%l: i64, %r: i64):
    %t = arith.addi %l, %r : i64
    %u = arith.remui %t, %wide : i64
    scf.reduce.return %u : i64
  }
}
memref.store %r#0, %b[%c0, %c0] : !m
memref.store %r#1, %b[%c0, %c1] : !m
memref.store %r#2, %b[%c0, %c2] : !m

// case nested_reductions: 1
scf.parallel (%i) = (%c0) to (%n) step (%c1) {
  %r:2 = scf.parallel (%j) = (%c0) to (%i) step (%c1) init (%seven, %zero) -> (i64, i64) {
    %x = memref.load %a[%i, %j] : !m
    scf.reduce(%x, %x : i64, i64) {
    ^bb0(%l: i64, %r: i64):
      %t = arith.addi %l, %r : i64
      scf.reduce.return %t : i64
    }, {
    ^bb0(%l: i64, %r: i64):
      %less = arith.cmpi slt, %l, %r : i64
      %t = arith.select %less, %l, %r : i64
      scf.reduce.return %t : i64
    }
  }
  %sum = scf.for %j = %c0 to %n step %c1 iter_args(%old = %r#0) -> i64 {
    %x = memref.load %c[%i, %j] : !m
    %new = arith.addi %old, %x : i64
    scf.yield %new : i64
  }
  memref.store %sum, %b[%i, %c0] : !m
  memref.store %r#1, %b[%i, %c1] : !m
}

// case affine_tiles: 1
affine.for %t = 0 to %n step 8 {
  affine.for %i = max affine_map<(t) -> (t, 1)>(%t) to min affine_map<(t)[n] -> (t + 8, n)>(%t)[%n] {
    affine.for %j = 0 to %n {
      affine.if affine_set<(i, j) : (i - j >= 0, (i + j) mod 2 == 0)>(%i, %j) {
        %x = affine.load %a[%i - 1, (%j - 5) floordiv 2 + 3] : !m
        %y = affine.load %a[%j ceildiv 3, %i] : !m
        %z = arith.subi %x, %y : i64
        affine.store %z, %b[%i, %j] : !m
      }
    }
  }
}

// case affine_sums: 2
%sum = affine.for %k = 0 to %all iter_args(%old = %seven) -> i64 {
  %x = affine.load %a[%k floordiv 37, %k mod 37] : !m
  %new = arith.addi %old, %x : i64
  affine.store %zero, %a[%k floordiv 37, %k mod 37] : !m
  affine.yield %new : i64
}
%r:2 = affine.parallel (%i, %j) = (max(1, 2), 0) to (min(symbol(%n), 30), symbol(%n)) step (3, 1) reduce ("addi", "andi") -> (i64, i64) {
  %x = affine.load %b[%i, %j] : !m
  %y = arith.addi %x, %sum : i64
  affine.yield %y, %x : i64, i64
}
affine.store %r#0, %c[0, 0] : !m
affine.store %r#1, %c[0, 1] : !m

// case affine_recurrence: 0
affine.for %i = 1 to %n {
  %x = affine.load %a[%i - 1, 0] : !m
  %y = affine.load %a[%i, 0] : !m
  %z = arith.addi %x, %y : i64
  affine.store %z, %a[%i, 0] : !m
}

// case scatter_with_no_output: 1
linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]} ins(%a : !m) {
^bb0(%x: i64):
  %i = linalg.index 0 : index
  %j = linalg.index 1 : index
  %k = arith.subi %last, %i : index
  memref.store %x, %b[%k, %j] : !m
  linalg.yield
}

// case delinearized: 1
affine.for %k = 0 to %all {
  %at:2 = affine.delinearize_index %k into (37, 37) : index, index
  %below = arith.subi %k, %n : index
  %parts:3 = affine.delinearize_index %below into (5, %n) : index, index, index
  %mixed = affine.linearize_index [%parts#2, %parts#0, %parts#1] by (%n, 11, %all) : index
  %x = arith.index_cast %mixed : index to i64
  memref.store %x, %b[%at#0, %at#1] : !m
}

// case unsigned_subscript: 1
affine.for %k = 0 to 37 {
  %narrow = arith.index_cast %k : index to i32
  %i = arith.index_castui %narrow : i32 to index
  memref.store %seven, %b[%i, %c1] : !m
}
