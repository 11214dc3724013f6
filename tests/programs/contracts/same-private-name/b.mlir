// Two files may each have a private function of the same name.
// EXPECT: 3
// SKIP: nvidia: it launches no kernel
func.func private @helper() -> i32 {
  %c = arith.constant 1 : i32
  return %c : i32
}
func.func private @other() -> i32
func.func @main() {
  %a = call @helper() : () -> i32
  %b = call @other() : () -> i32
  %s = arith.addi %a, %b : i32
  vector.print %s : i32
  return
}
