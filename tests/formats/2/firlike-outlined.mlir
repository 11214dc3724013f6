module {
  acc.firstprivate.recipe @acc_firstprivate_firlike_ref_firlike_record_t_count_step_i64_i64 : !firlike.ref<!firlike.record<"t", ["count", "step"], [i64, i64]>> init {
  ^bb0(%arg0: !firlike.ref<!firlike.record<"t", ["count", "step"], [i64, i64]>>):
    %0 = "firlike.alloca"() : () -> !firlike.ref<!firlike.record<"t", ["count", "step"], [i64, i64]>>
    acc.yield %0 : !firlike.ref<!firlike.record<"t", ["count", "step"], [i64, i64]>>
  } copy {
  ^bb0(%arg0: !firlike.ref<!firlike.record<"t", ["count", "step"], [i64, i64]>>, %arg1: !firlike.ref<!firlike.record<"t", ["count", "step"], [i64, i64]>>):
    %0 = "firlike.load"(%arg0) : (!firlike.ref<!firlike.record<"t", ["count", "step"], [i64, i64]>>) -> !firlike.record<"t", ["count", "step"], [i64, i64]>
    "firlike.store"(%0, %arg1) : (!firlike.record<"t", ["count", "step"], [i64, i64]>, !firlike.ref<!firlike.record<"t", ["count", "step"], [i64, i64]>>) -> ()
    acc.terminator
  }
  func.func private @record(i64)
  func.func private @acc_kernel_main_0(%arg0: !firlike.ref<!firlike.record<"t", ["count", "step"], [i64, i64]>>, %arg1: !firlike.ref<i64>) attributes {acc.outlined} {
    %c0_i64 = arith.constant 0 : i64
    %c100_i64 = arith.constant 100 : i64
    %c1_i64 = arith.constant 1 : i64
    %0 = "firlike.field_index"() {name = "step"} : () -> !firlike.field
    acc.loop gang control(%arg2 : i64) = (%c0_i64 : i64) to (%c100_i64 : i64)  step (%c1_i64 : i64) {
      %1 = "firlike.field"(%arg0, %0) : (!firlike.ref<!firlike.record<"t", ["count", "step"], [i64, i64]>>, !firlike.field) -> !firlike.ref<i64>
      %2 = "firlike.load"(%1) : (!firlike.ref<i64>) -> i64
      acc.atomic.update %arg1 : !firlike.ref<i64> {
      ^bb0(%arg3: i64):
        %3 = arith.addi %arg3, %2 : i64
        acc.yield %3 : i64
      }
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    return
  }
  func.func @main() {
    %c0_i64 = arith.constant 0 : i64
    %c3_i64 = arith.constant 3 : i64
    %0 = "firlike.alloca"() : () -> !firlike.ref<!firlike.record<"t", ["count", "step"], [i64, i64]>>
    %1 = "firlike.declare"(%0) {name = "r"} : (!firlike.ref<!firlike.record<"t", ["count", "step"], [i64, i64]>>) -> !firlike.ref<!firlike.record<"t", ["count", "step"], [i64, i64]>>
    %2 = "firlike.field_index"() {name = "step"} : () -> !firlike.field
    %3 = "firlike.field"(%1, %2) : (!firlike.ref<!firlike.record<"t", ["count", "step"], [i64, i64]>>, !firlike.field) -> !firlike.ref<i64>
    "firlike.store"(%c3_i64, %3) : (i64, !firlike.ref<i64>) -> ()
    %4 = "firlike.alloca"() : () -> !firlike.ref<i64>
    "firlike.store"(%c0_i64, %4) : (i64, !firlike.ref<i64>) -> ()
    %5 = acc.firstprivate varPtr(%1 : !firlike.ref<!firlike.record<"t", ["count", "step"], [i64, i64]>>) recipe(@acc_firstprivate_firlike_ref_firlike_record_t_count_step_i64_i64) -> !firlike.ref<!firlike.record<"t", ["count", "step"], [i64, i64]>> {acc.default_recipe = "acc_firstprivate_firlike_ref_firlike_record_t_count_step_i64_i64"}
    %6 = acc.copyin varPtr(%4 : !firlike.ref<i64>) -> !firlike.ref<i64>
    acc.parallel dataOperands(%6 : !firlike.ref<i64>) firstprivate(%5 : !firlike.ref<!firlike.record<"t", ["count", "step"], [i64, i64]>>) {
      func.call @acc_kernel_main_0(%5, %6) : (!firlike.ref<!firlike.record<"t", ["count", "step"], [i64, i64]>>, !firlike.ref<i64>) -> ()
      acc.yield
    }
    %7 = "firlike.load"(%4) : (!firlike.ref<i64>) -> i64
    call @record(%7) : (i64) -> ()
    return
  }
}

