// What host code calls. A module gets a copy of each symbol that it needs.

llvm.func @macc_register_target(i32)
llvm.func @macc_launch_gpu(!llvm.ptr, i64, !llvm.ptr, !llvm.ptr, i64)
llvm.func @macc_link_with_acc_build_and_acc_targets()

llvm.func internal @macc.register_nvidia() {
  %nvidia = llvm.mlir.constant(4 : i32) : i32
  llvm.call @macc_register_target(%nvidia) : (i32) -> ()
  llvm.return
}

llvm.func internal @macc.register_opencl() {
  %opencl = llvm.mlir.constant(6 : i32) : i32
  llvm.call @macc_register_target(%opencl) : (i32) -> ()
  llvm.return
}

// Only a link that finishes device code defines the callee.
llvm.func internal @macc.require_device_link() {
  llvm.call @macc_link_with_acc_build_and_acc_targets() : () -> ()
  llvm.return
}

// A constructor reads the file's bitcode, so that no linker drops it as unused.
llvm.mlir.global internal constant @macc.device_unit("") {alignment = 1 : i64}

llvm.func internal @macc.keep_device_unit() {
  %unit = llvm.mlir.addressof @macc.device_unit : !llvm.ptr
  %first = llvm.load volatile %unit : !llvm.ptr -> i8
  llvm.return
}
