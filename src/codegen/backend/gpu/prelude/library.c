// Device versions of library functions, for every target. A kernel gets only
// those that it calls, inlined. A function named macc_llvm_X stands for the
// intrinsic llvm.X. Any name that is neither C's nor in the ABI's table must
// start with macc, which keeps it apart from users' names; see names.rs.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The compiler gives each kernel its own of these. The first is laid out in
// melior_acc_runtime.h.
extern struct {
  uint64_t failure, used, capacity;
} macc_status;
extern char macc_heap[];

// This is private to the thread, and zero at first.
extern struct {
  struct block *idle, *stack;
  uint64_t lanes;
} macc_thread;

// Ends the calling thread.
_Noreturn void macc_leave(void);

// The build defines the ABI's constants, such as MACC_GPU_STOPPED, as macros.
static _Noreturn void fail(uint64_t failure) {
  __atomic_store_n(&macc_status.failure, failure, __ATOMIC_RELAXED);
  macc_leave();
}

// A thread calls this after a barrier, at which another may be missing.
void macc_leave_if_failed(void) {
  if (*(volatile uint64_t *)&macc_status.failure)
    macc_leave();
}

_Noreturn void abort(void) { fail(MACC_GPU_CHECK_FAILED); }
_Noreturn void acc_gpu_stop(void) { fail(MACC_GPU_STOPPED); }
_Noreturn void acc_gpu_refuse_to_reallocate(void) {
  fail(MACC_GPU_REALLOCATION);
}
_Noreturn void macc_llvm_trap(void) { abort(); }
_Noreturn void macc_llvm_debugtrap(void) { abort(); }
_Noreturn void macc_llvm_ubsantrap(int8_t) { abort(); }

// Each GPU's back end defines these.
int32_t macc_device_type_here(void);
uint64_t acc_gpu_thread_number(void);
uint64_t acc_gpu_thread_count(void);

void acc_gpu_form_workers(uint64_t lanes) { macc_thread.lanes = lanes; }

uint64_t acc_gpu_lane_number(void) {
  return acc_gpu_thread_number() & (macc_thread.lanes - 1);
}

uint64_t acc_gpu_lane_count(void) {
  return macc_thread.lanes ? macc_thread.lanes : acc_gpu_thread_count();
}

int32_t acc_on_device(int32_t type) {
  return type == MACC_DEVICE_NOT_HOST || type == macc_device_type_here();
}

// Each of these may use those above it.
// clang-format off
#include "integers.h"
#include "floats.h"
#include "atomics.h"
#include "math.h"
#include "memory.h"
// clang-format on
