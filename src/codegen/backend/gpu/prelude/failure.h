// How a thread fails; see failure.rs. The build defines the ABI's constants,
// such as MACC_GPU_STOPPED, as macros.

// Ends the calling thread.
_Noreturn void macc_leave(void);

// A gang has at most 2^THREAD_BITS threads.
enum { THREAD_BITS = 10 };

// The status with no failure in it. That of an earlier thread is greater.
static uint64_t place(uint64_t thread) {
  return ~(acc_gpu_gang_number() << THREAD_BITS | thread)
         << MACC_GPU_FAILURE_BITS;
}

static _Noreturn void fail(uint64_t failure) {
  __atomic_fetch_max(&macc_status.failure,
                     place(acc_gpu_thread_number()) | failure,
                     __ATOMIC_RELAXED);
  macc_leave();
}

// The compiler has put the assertion's number in place of its message.
_Noreturn void acc_support_fail(void *number) { fail((uintptr_t)number); }
_Noreturn void abort(void) { fail(MACC_GPU_CHECK_FAILED); }
_Noreturn void acc_gpu_stop(void) { fail(MACC_GPU_STOPPED); }
_Noreturn void acc_gpu_refuse_to_reallocate(void) {
  fail(MACC_GPU_REALLOCATION);
}
_Noreturn void macc_llvm_trap(void) { abort(); }
_Noreturn void macc_llvm_debugtrap(void) { abort(); }
_Noreturn void macc_llvm_ubsantrap(int8_t) { abort(); }

// A thread calls this after a barrier, at which another may be missing. A later
// gang's failure does not count, so that the first gang's is always recorded.
void macc_leave_if_failed(void) {
  if (*(volatile uint64_t *)&macc_status.failure >
      place((1 << THREAD_BITS) - 1))
    macc_leave();
}

void macc_note_lock(uint64_t token) { macc_thread.lock = token + 1; }

void macc_give_up_lock(void) {
  if (macc_thread.lock)
    acc_support_unlock(macc_thread.lock - 1);
}

void macc_begin_gathering(uint64_t flags[2]) {
  if (acc_gpu_thread_number() == 0)
    flags[0] = flags[1] = 0;
  acc_gpu_barrier();
}

// A barrier that tells all the gang's threads whether any has failed. The two
// flags take turns, since one thread may fail before another has read the last.
uint64_t macc_gather(volatile uint64_t flags[2], uint64_t has_failed) {
  volatile uint64_t *flag = &flags[macc_thread.gatherings++ & 1];
  if (has_failed)
    *flag = 1;
  acc_gpu_barrier();
  return *flag;
}
