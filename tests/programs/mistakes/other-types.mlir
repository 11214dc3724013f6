// The same findings on `firlike`'s records, and on a private copy of the `llvm` dialect's.
// SKIP: host opencl nvidia: only `check` reports these
// EXPECT: 0
!record = !firlike.record<"t", ["count", "step"], [i64, i64]>
acc.private.recipe @own : !llvm.ptr init {
^bb0(%original: !llvm.ptr):
  %one = arith.constant 1 : i64
  %copy = llvm.alloca %one x i64 : (i64) -> !llvm.ptr
  acc.yield %copy : !llvm.ptr
}
func.func @main() {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %8 = arith.constant 8 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %memory = "firlike.alloca"() : () -> !firlike.ref<!record>
  %r = "firlike.declare"(%memory) {name = "r"} : (!firlike.ref<!record>) -> !firlike.ref<!record>
  %step = "firlike.field_index"() {name = "step"} : () -> !firlike.field
  %t = llvm.alloca %one x i64 : (i64) -> !llvm.ptr
  acc.parallel {
    %own = acc.private varPtr(%t : !llvm.ptr) varType(i64) recipe(@own) -> !llvm.ptr {name = "t"}
    acc.loop private(%own : !llvm.ptr) control(%i : index) = (%0 : index) to (%8 : index) step (%1 : index) {
      %x = llvm.load %own : !llvm.ptr -> i64 // FINDING: unwritten: a kernel reads `t`
      %k = arith.index_cast %i : index to i64
      %y = arith.addi %x, %k : i64
      %field = "firlike.field"(%r, %step) : (!firlike.ref<!record>, !firlike.field) -> !firlike.ref<i64>
      "firlike.store"(%y, %field) : (i64, !firlike.ref<i64>) -> () // FINDING: race: a kernel writes `r%step`
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  vector.print %zero : i64
  return
}
