// A front end's own debug info: on operations, block arguments, a loop's annotation and a global.
#file = #llvm.di_file<"a.c" in "/">
#unit = #llvm.di_compile_unit<id = distinct[0]<>, sourceLanguage = DW_LANG_C, file = #file, isOptimized = false, emissionKind = Full>
#type = #llvm.di_subroutine_type<callingConvention = DW_CC_normal>
#long = #llvm.di_basic_type<tag = DW_TAG_base_type, name = "long", sizeInBits = 64, encoding = DW_ATE_signed>
#triangle = #llvm.di_subprogram<id = distinct[1]<>, compileUnit = #unit, scope = #file, name = "triangle", file = #file, line = 2, subprogramFlags = Definition, type = #type>
#main = #llvm.di_subprogram<id = distinct[2]<>, compileUnit = #unit, scope = #file, name = "main", file = #file, line = 10, subprogramFlags = Definition, type = #type>
#block = #llvm.di_lexical_block<scope = #main, file = #file, line = 12>
#i = #llvm.di_local_variable<scope = #block, name = "i", file = #file, line = 12, type = #long>
#k = #llvm.di_local_variable<scope = #triangle, name = "k", file = #file, line = 3, type = #long>
#scale = #llvm.di_global_variable<scope = #unit, name = "scale", file = #file, line = 1, type = #long, isDefined = true>
#t = loc(fused<#triangle>["a.c":3:1])
#m = loc(fused<#main>["a.c":11:1])
#b = loc(fused<#block>["a.c":12:1])

llvm.mlir.global internal constant @scale(6 : i64) {dbg_exprs = [#llvm.di_global_variable_expression<var = #scale, expr = <>>]} : i64
llvm.func @printI64(i64)

acc.routine @routine func(@triangle) seq
llvm.func @triangle(%n: i64 loc(#t)) -> i64 attributes {acc.routine_info = #acc.routine_info<[@routine]>} {
  %c0 = llvm.mlir.constant(0 : i64) : i64 loc(#t)
  %c1 = llvm.mlir.constant(1 : i64) : i64 loc(#t)
  %address = llvm.mlir.addressof @scale : !llvm.ptr loc(#t)
  %scale = llvm.load %address : !llvm.ptr -> i64 loc(#t)
  llvm.br ^test(%c0, %c0 : i64, i64) loc(#t)
^test(%k: i64 loc(#t), %sum: i64 loc(#t)):
  llvm.intr.dbg.value #k = %k : i64 loc(#t)
  %more = llvm.icmp "slt" %k, %n : i64 loc(#t)
  llvm.cond_br %more, ^body, ^done loc(#t)
^body:
  %next = llvm.add %k, %c1 : i64 loc(#t)
  %new = llvm.add %sum, %next : i64 loc(#t)
  llvm.br ^test(%next, %new : i64, i64) {loop_annotation = #llvm.loop_annotation<mustProgress = true, startLoc = #t, endLoc = #t>} loc(#t)
^done:
  %result = llvm.mul %sum, %scale : i64 loc(#t)
  llvm.return %result : i64 loc(#t)
} loc(fused<#triangle>["a.c":2:1])

llvm.func @main() -> i32 {
  %c0 = llvm.mlir.constant(0 : i64) : i64 loc(#m)
  %c1 = llvm.mlir.constant(1 : i64) : i64 loc(#m)
  %c10 = llvm.mlir.constant(10 : i64) : i64 loc(#m)
  %total = memref.alloca() : memref<i64> loc(#m)
  memref.store %c0, %total[] : memref<i64> loc(#m)
  %own = acc.reduction varPtr(%total : memref<i64>) recipe(@sum) -> memref<i64> loc(#m)
  acc.parallel reduction(%own : memref<i64>) {
    acc.loop gang vector control(%i : i64 loc(#b)) = (%c0 : i64) to (%c10 : i64) step (%c1 : i64) {
      llvm.intr.dbg.value #i = %i : i64 loc(#b)
      %term = llvm.call @triangle(%i) : (i64) -> i64 loc(#b)
      %old = memref.load %own[] : memref<i64> loc(#b)
      %new = llvm.add %old, %term : i64 loc(callsite(#t at #b))
      memref.store %new, %own[] : memref<i64> loc(#b)
      acc.yield loc(#b)
    } attributes {independent = [#acc.device_type<none>]} loc(#b)
    acc.yield loc(#m)
  } loc(#m)
  %result = memref.load %total[] : memref<i64> loc(#m)
  llvm.call @printI64(%result) : (i64) -> () loc(#m)
  %status = llvm.mlir.constant(0 : i32) : i32 loc(#m)
  llvm.return %status : i32 loc(#m)
} loc(fused<#main>["a.c":10:1])

acc.reduction.recipe @sum : memref<i64> reduction_operator <add> init {
^bb0(%original: memref<i64>):
  %zero = arith.constant 0 : i64
  %copy = memref.alloca() : memref<i64>
  memref.store %zero, %copy[] : memref<i64>
  acc.yield %copy : memref<i64>
} combiner {
^bb0(%original: memref<i64>, %copy: memref<i64>):
  %first = memref.load %original[] : memref<i64>
  %second = memref.load %copy[] : memref<i64>
  %sum = arith.addi %first, %second : i64
  memref.store %sum, %original[] : memref<i64>
  acc.yield %original : memref<i64>
}
