// Kernels as a lowering leaves them, with TARGET for the device's name. primitives.c calls the
// launch_ functions and checks the results.

func.func private @acc_gpu_gang_number() -> i64
func.func private @acc_gpu_gang_count() -> i64
func.func private @acc_gpu_thread_number() -> i64
func.func private @acc_gpu_thread_count() -> i64
func.func private @acc_gpu_barrier()
func.func private @acc_gpu_group_memory(i64) -> !llvm.ptr

func.func private @first_and_step() -> (i64, i64) {
  %gang = call @acc_gpu_gang_number() : () -> i64
  %gangs = call @acc_gpu_gang_count() : () -> i64
  %thread = call @acc_gpu_thread_number() : () -> i64
  %threads = call @acc_gpu_thread_count() : () -> i64
  %start = arith.muli %gang, %threads : i64
  %first = arith.addi %start, %thread : i64
  %step = arith.muli %gangs, %threads : i64
  return %first, %step : i64, i64
}

// a += real(scale) * b
func.func private @acc_TARGET_kernel_triad(%queue: i64, %gangs: i64, %threads: i64,
    %a: memref<?xf64>, %scale: complex<f32>, %b: memref<?xf64>)
    attributes {melior_acc_kernel = "TARGET"} {
  %zero = arith.constant 0 : index
  %own:2 = call @first_and_step() : () -> (i64, i64)
  %first = arith.index_cast %own#0 : i64 to index
  %step = arith.index_cast %own#1 : i64 to index
  %count = memref.dim %a, %zero : memref<?xf64>
  %real = complex.re %scale : complex<f32>
  %factor = arith.extf %real : f32 to f64
  scf.for %i = %first to %count step %step {
    %x = memref.load %a[%i] : memref<?xf64>
    %y = memref.load %b[%i] : memref<?xf64>
    %sum = math.fma %factor, %y, %x : f64
    memref.store %sum, %a[%i] : memref<?xf64>
  }
  return
}

func.func @launch_triad(%queue: i64, %gangs: i64, %threads: i64, %a: memref<?xf64>, %real: f32,
    %b: memref<?xf64>) {
  %imaginary = arith.constant 9.0 : f32
  %scale = complex.create %real, %imaginary : complex<f32>
  call @acc_TARGET_kernel_triad(%queue, %gangs, %threads, %a, %scale, %b)
      : (i64, i64, i64, memref<?xf64>, complex<f32>, memref<?xf64>) -> () loc("triad.src":3:1)
  return
}

// A tree in group memory, which needs a power of two threads, and then one atomic for each gang.
func.func private @acc_TARGET_kernel_sum(%queue: i64, %gangs: i64, %threads: i64,
    %count: i64, %values: !llvm.ptr, %total: !llvm.ptr)
    attributes {melior_acc_kernel = "TARGET"} {
  %0 = arith.constant 0 : i64
  %1 = arith.constant 1 : i64
  %bytes = arith.constant 8192 : i64
  %nothing = arith.constant 0.0 : f64
  %own:2 = call @first_and_step() : () -> (i64, i64)
  %partial = scf.for %i = %own#0 to %count step %own#1 iter_args(%sum = %nothing) -> f64 : i64 {
    %address = llvm.getelementptr %values[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f64
    %value = llvm.load %address : !llvm.ptr -> f64
    %next = arith.addf %sum, %value : f64
    scf.yield %next : f64
  }
  %shared = call @acc_gpu_group_memory(%bytes) : (i64) -> !llvm.ptr
  %thread = call @acc_gpu_thread_number() : () -> i64
  %slot = llvm.getelementptr %shared[%thread] : (!llvm.ptr, i64) -> !llvm.ptr, f64
  llvm.store %partial, %slot : f64, !llvm.ptr
  %end = scf.while (%width = %threads) : (i64) -> i64 {
    func.call @acc_gpu_barrier() : () -> ()
    %half = arith.shrui %width, %1 : i64
    %goes_on = arith.cmpi ne, %half, %0 : i64
    scf.condition(%goes_on) %half : i64
  } do {
  ^next(%half: i64):
    %is_active = arith.cmpi ult, %thread, %half : i64
    scf.if %is_active {
      %other = llvm.getelementptr %slot[%half] : (!llvm.ptr, i64) -> !llvm.ptr, f64
      %x = llvm.load %slot : !llvm.ptr -> f64
      %y = llvm.load %other : !llvm.ptr -> f64
      %sum = arith.addf %x, %y : f64
      llvm.store %sum, %slot : f64, !llvm.ptr
    }
    scf.yield %half : i64
  }
  %is_first = arith.cmpi eq, %thread, %0 : i64
  scf.if %is_first {
    %sum = llvm.load %shared : !llvm.ptr -> f64
    %old = llvm.atomicrmw fadd %total, %sum seq_cst : !llvm.ptr, f64
  }
  return
}

func.func @launch_sum(%queue: i64, %gangs: i64, %threads: i64, %count: i64, %values: !llvm.ptr,
    %total: !llvm.ptr) {
  call @acc_TARGET_kernel_sum(%queue, %gangs, %threads, %count, %values, %total)
      : (i64, i64, i64, i64, !llvm.ptr, !llvm.ptr) -> ()
  return
}

!counters = !llvm.struct<(i64, i64, i32, f32, i16, i8, i8, f32)>

// The counters are reached through memory.
func.func private @acc_TARGET_kernel_atomics(%queue: i64, %gangs: i64, %threads: i64,
    %small: i8, %holder: !llvm.ptr)
    attributes {melior_acc_kernel = "TARGET"} {
  %all = llvm.load %holder : !llvm.ptr -> !llvm.ptr
  %own:2 = call @first_and_step() : () -> (i64, i64)
  %number = arith.trunci %own#0 : i64 to i32
  %short = arith.trunci %own#0 : i64 to i16
  %real = arith.sitofp %own#0 : i64 to f32
  %swapped = llvm.getelementptr %all[0, 1] : (!llvm.ptr) -> !llvm.ptr, !counters
  %largest = llvm.getelementptr %all[0, 2] : (!llvm.ptr) -> !llvm.ptr, !counters
  %difference = llvm.getelementptr %all[0, 3] : (!llvm.ptr) -> !llvm.ptr, !counters
  %shorts = llvm.getelementptr %all[0, 4] : (!llvm.ptr) -> !llvm.ptr, !counters
  %bytes = llvm.getelementptr %all[0, 6] : (!llvm.ptr) -> !llvm.ptr, !counters
  %largest_real = llvm.getelementptr %all[0, 7] : (!llvm.ptr) -> !llvm.ptr, !counters
  %0 = llvm.atomicrmw add %all, %own#0 seq_cst : !llvm.ptr, i64
  %1 = llvm.atomicrmw max %largest, %number seq_cst : !llvm.ptr, i32
  %2 = llvm.atomicrmw fsub %difference, %real seq_cst : !llvm.ptr, f32
  %3 = llvm.atomicrmw add %shorts, %short seq_cst : !llvm.ptr, i16
  %4 = llvm.atomicrmw add %bytes, %small seq_cst : !llvm.ptr, i8
  %5 = llvm.atomicrmw fmax %largest_real, %real seq_cst : !llvm.ptr, f32
  %first = llvm.load %swapped atomic seq_cst {alignment = 8} : !llvm.ptr -> i64
  cf.br ^try(%first : i64)
^try(%old: i64):
  %new = arith.addi %old, %own#1 : i64
  %pair = llvm.cmpxchg %swapped, %old, %new seq_cst seq_cst : !llvm.ptr, i64
  %seen = llvm.extractvalue %pair[0] : !llvm.struct<(i64, i1)>
  %is_done = llvm.extractvalue %pair[1] : !llvm.struct<(i64, i1)>
  cf.cond_br %is_done, ^done, ^try(%seen : i64)
^done:
  return
}

func.func @launch_atomics(%queue: i64, %gangs: i64, %threads: i64, %holder: !llvm.ptr) {
  %small = arith.constant 3 : i8
  call @acc_TARGET_kernel_atomics(%queue, %gangs, %threads, %small, %holder)
      : (i64, i64, i64, i8, !llvm.ptr) -> ()
  return
}

// More arguments than any device takes as parameters, and a stack allocation of any size.
!many = !llvm.array<520 x i64>

func.func private @acc_TARGET_kernel_large(%queue: i64, %gangs: i64, %threads: i64,
    %many: !many, %result: !llvm.ptr)
    attributes {melior_acc_kernel = "TARGET"} {
  %one = arith.constant 1 : i8
  %bytes = llvm.extractvalue %many[519] : !many
  %memory = llvm.alloca %bytes x i8 : (i64) -> !llvm.ptr
  "llvm.intr.memset"(%memory, %one, %bytes) <{isVolatile = false}> : (!llvm.ptr, i8, i64) -> ()
  %index = llvm.extractvalue %many[0] : !many
  %last = llvm.getelementptr %memory[%index] : (!llvm.ptr, i64) -> !llvm.ptr, i8
  %eight = arith.constant 8 : i64
  "llvm.intr.memcpy"(%result, %last, %eight) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  return
}

func.func @launch_large(%queue: i64, %bytes: i64, %result: !llvm.ptr) {
  %none = arith.constant 0 : i64
  %eight = arith.constant 8 : i64
  %index = arith.subi %bytes, %eight : i64
  %zeros = llvm.mlir.zero : !many
  %partial = llvm.insertvalue %index, %zeros[0] : !many
  %many = llvm.insertvalue %bytes, %partial[519] : !many
  call @acc_TARGET_kernel_large(%queue, %none, %none, %many, %result)
      : (i64, i64, i64, !many, !llvm.ptr) -> () loc("large.src":5:1)
  return
}
