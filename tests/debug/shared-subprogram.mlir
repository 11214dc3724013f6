// No kernel, declaration or recipe shares a function's subprogram.
#file = #llvm.di_file<"a.c" in "/">
#cu = #llvm.di_compile_unit<id = distinct[0]<>, sourceLanguage = DW_LANG_C, file = #file, isOptimized = false, emissionKind = Full>
#ty = #llvm.di_subroutine_type<callingConvention = DW_CC_normal>
#sp = #llvm.di_subprogram<id = distinct[1]<>, compileUnit = #cu, scope = #file, name = "f", file = #file, line = 1, subprogramFlags = Definition, type = #ty>
#int = #llvm.di_basic_type<tag = DW_TAG_base_type, name = "long", sizeInBits = 64, encoding = DW_ATE_signed>
#var = #llvm.di_local_variable<scope = #sp, name = "i", file = #file, line = 3, type = #int>
#l = loc(fused<#sp>["a.c":3:1])
#sq = #llvm.di_subprogram<id = distinct[2]<>, compileUnit = #cu, scope = #file, name = "g", file = #file, line = 11, subprogramFlags = Definition, type = #ty>
#m = loc(fused<#sq>["a.c":13:1])
llvm.func @f(%p: !llvm.ptr, %n: i64) {
  %c0 = llvm.mlir.constant(0 : i64) : i64 loc(#l)
  %c1 = llvm.mlir.constant(1 : i64) : i64 loc(#l)
  %d = acc.copyin varPtr(%p : !llvm.ptr) varType(i64) -> !llvm.ptr loc(#l)
  %t = memref.alloca() : memref<i64> loc(#l)
  acc.parallel dataOperands(%d : !llvm.ptr) {
    %u = memref.load %t[] : memref<i64> loc(#l)
    acc.loop gang control(%i : i64) = (%c0 : i64) to (%n : i64) step (%c1 : i64) {
      llvm.intr.dbg.value #var = %i : i64 loc(#l)
      %e = llvm.getelementptr %d[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i64 loc(#l)
      llvm.store %i, %e : i64, !llvm.ptr loc(#l)
      acc.yield loc(#l)
    } attributes {independent = [#acc.device_type<none>]} loc(#l)
    acc.yield loc(#l)
  } loc(#l)
  llvm.return loc(#l)
} loc(fused<#sp>["a.c":1:1])
llvm.func @g(%p: !llvm.ptr, %n: i64) {
  %c0 = llvm.mlir.constant(0 : i64) : i64 loc(#m)
  %c1 = llvm.mlir.constant(1 : i64) : i64 loc(#m)
  %d = acc.copyin varPtr(%p : !llvm.ptr) varType(i64) -> !llvm.ptr loc(#m)
  %t = memref.alloca() : memref<i64> loc(#m)
  acc.parallel dataOperands(%d : !llvm.ptr) {
    %u = memref.load %t[] : memref<i64> loc(#m)
    acc.loop gang control(%i : i64) = (%c0 : i64) to (%n : i64) step (%c1 : i64) {
      %e = llvm.getelementptr %d[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i64 loc(#m)
      llvm.store %i, %e : i64, !llvm.ptr loc(#m)
      acc.yield loc(#m)
    } attributes {independent = [#acc.device_type<none>]} loc(#m)
    acc.yield loc(#m)
  } loc(#m)
  llvm.return loc(#m)
} loc(fused<#sq>["a.c":1:1])
