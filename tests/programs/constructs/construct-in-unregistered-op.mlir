// No call can be resolved from inside an unregistered operation.
// SKIP: host check opencl nvidia: acc-build takes no unregistered dialect
// PASSES: --allow-unregistered-dialect --acc-lower-to-host=threads=true
// ERROR: which no loaded dialect defines
func.func @f(%a: memref<9xi64>, %t: memref<i64>, %o: !my.ty) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  "my.wrap"() ({
  acc.parallel {
    acc.loop gang control(%i : index) = (%c0 : index) to (%c1 : index) step (%c1 : index) {
      "my.use"(%t, %o) : (memref<i64>, !my.ty) -> ()
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  "my.end"() : () -> ()
  }) : () -> ()
  return
}
